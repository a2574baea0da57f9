//! One node for each function and one edge for each pair that calls.

use foldhash::{HashMap, HashMapExt};
use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::callgrind::{Cost, Level};
use crate::profile::{FunctionId, Profile};

/// A cost that may not be a measurement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figure {
    /// The cost.
    pub cost: Cost,
    /// Whether recursion may have made it too large.
    pub estimated: bool,
}

/// What a function cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionCosts {
    /// The cost of its own code.
    pub own: Cost,
    /// The cost while it was anywhere on the stack, counted once.
    pub inclusive: Figure,
    /// How often it was called, recursive calls included.
    pub calls: u64,
}

/// All calls from one function to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Who calls.
    pub caller: FunctionId,
    /// Who is called.
    pub callee: FunctionId,
    /// How often.
    pub calls: u64,
    /// The cost while such a call was anywhere on the stack, counted once.
    pub inclusive: Figure,
}

#[derive(Clone, Copy, Debug, Default)]
struct Weight {
    calls: u64,
    /// The cost of calls that cannot be nested in another of this edge, as one end is outermost.
    outer: Cost,
    /// The cost of the other calls.
    inner: Cost,
}

/// The call graph for one event.
#[derive(Clone, Debug)]
pub struct CallGraph {
    /// A node's index is its function's.
    graph: DiGraph<FunctionCosts, Weight>,
    /// For a function in a cycle of two or more, one member that stands for it.
    cycles: Vec<Option<NodeIndex>>,
    total: Cost,
    /// Without negative costs, no part exceeds the whole.
    bounded: bool,
}

/// A function's self cost and calls, by the level of the record that had them.
#[derive(Clone, Copy, Default)]
struct Spent {
    outermost: Cost,
    unknown: Cost,
    /// At any level, on calls of other functions.
    on_others: Cost,
}

impl CallGraph {
    /// The graph for the profile's first event.
    pub fn new(profile: &Profile) -> Self {
        Self::for_event(profile, 0)
    }

    /// The graph for `profile.events()[event]`.
    pub fn for_event(profile: &Profile, event: usize) -> Self {
        let (functions, figures) = (profile.functions().len(), profile.measurements());
        let mut graph = DiGraph::with_capacity(functions, 0);
        (0..functions).for_each(|_| _ = graph.add_node(FunctionCosts::default()));
        let (mut spent, mut bounded) = (vec![Spent::default(); functions], true);
        for (index, record) in profile.records().iter().enumerate() {
            let own = figures.own.row(index)[event];
            graph[node(record.function)].own += own;
            spent[record.function.index()].add(record.level, own);
            bounded &= own >= 0;
        }
        let mut edges = HashMap::with_capacity(figures.calls.rows().len().min(4 * functions));
        for row in figures.calls.rows() {
            let (caller, callee, cost) =
                (profile.record(row.key.caller), profile.record(row.key.callee), row.costs[event]);
            let (from, to) = (node(caller.function), node(callee.function));
            let edge = *edges.entry((from, to)).or_insert_with(|| graph.add_edge(from, to, Weight::default()));
            graph[to].calls = graph[to].calls.saturating_add(row.count);
            let weight = &mut graph[edge];
            weight.calls = weight.calls.saturating_add(row.count);
            // Where a record stands for all levels of direct recursion, it calls itself.
            let within = from == to && caller.level == callee.level;
            let outer = !within && (caller.level == Level::Outermost || callee.level == Level::Outermost);
            *(if outer { &mut weight.outer } else { &mut weight.inner }) += cost;
            let spent = &mut spent[from.index()];
            spent.on_others += if from == to { 0 } else { cost };
            spent.add(caller.level, if within { 0 } else { cost });
        }
        let mut this = Self { graph, cycles: vec![None; functions], total: profile.totals()[event], bounded };
        kosaraju_scc(&this.graph).iter().for_each(|cycle| this.set_inclusive(cycle, &spent));
        this
    }

    /// `cycle` is a group of functions that all reach each other.
    fn set_inclusive(&mut self, cycle: &[NodeIndex], spent: &[Spent]) {
        if let [alone] = *cycle {
            let cost = self.graph[alone].own + spent[alone.index()].on_others;
            self.graph[alone].inclusive.cost = self.clamp(cost, alone);
            return;
        }
        cycle.iter().for_each(|member| self.cycles[member.index()] = Some(cycle[0]));
        let leaving = cycle
            .iter()
            .flat_map(|&member| self.graph.edges(member))
            .filter(|edge| !self.share_cycle(edge.source(), edge.target()));
        let own = cycle.iter().map(|&member| self.graph[member].own);
        let entering: Cost = leaving.map(|edge| edge.weight().outer + edge.weight().inner).chain(own).sum();
        for &member in cycle {
            let Spent { outermost, unknown, .. } = spent[member.index()];
            let estimated = unknown != 0;
            let cost =
                if estimated && self.bounded { (outermost + unknown).min(entering) } else { outermost + unknown };
            self.graph[member].inclusive = Figure { cost: self.clamp(cost, member), estimated };
        }
    }

    fn share_cycle(&self, a: NodeIndex, b: NodeIndex) -> bool {
        self.cycles[a.index()].is_some() && self.cycles[a.index()] == self.cycles[b.index()]
    }

    /// Call costs can be a little off the sum of the self costs.
    fn clamp(&self, cost: Cost, function: NodeIndex) -> Cost {
        if self.bounded { cost.min(self.total).max(self.graph[function].own) } else { cost }
    }

    /// The sum of the self costs.
    pub fn total(&self) -> Cost {
        self.total
    }

    /// What a function cost.
    pub fn costs(&self, function: FunctionId) -> FunctionCosts {
        self.graph[node(function)]
    }

    /// Every edge.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.graph.edge_references().map(|edge| self.edge(edge))
    }

    /// The edges into a function.
    pub fn callers(&self, function: FunctionId) -> impl Iterator<Item = Edge> {
        self.graph.edges_directed(node(function), Direction::Incoming).map(|edge| self.edge(edge))
    }

    /// The edges out of a function.
    pub fn callees(&self, function: FunctionId) -> impl Iterator<Item = Edge> {
        self.graph.edges(node(function)).map(|edge| self.edge(edge))
    }

    fn edge(&self, edge: EdgeReference<Weight>) -> Edge {
        let (from, to, &Weight { calls, outer, inner }) = (edge.source(), edge.target(), edge.weight());
        let ends = self.graph[from].inclusive.cost.min(self.graph[to].inclusive.cost);
        let cap = |cost: Cost| if self.bounded { cost.min(ends) } else { cost };
        let inclusive = match (self.share_cycle(from, to), from == to) {
            (false, false) => Figure { cost: cap(outer + inner), estimated: false },
            // Plain recursion: every deeper call is inside a call from the first level.
            (false, true) if outer != 0 => Figure { cost: cap(outer), estimated: false },
            _ => Figure { cost: cap(outer + inner), estimated: cap(outer + inner) != cap(outer) },
        };
        Edge { caller: FunctionId::new(from.index()), callee: FunctionId::new(to.index()), calls, inclusive }
    }
}

impl Spent {
    fn add(&mut self, level: Level, cost: Cost) {
        match level {
            Level::Outermost => self.outermost += cost,
            Level::Unknown => self.unknown += cost,
            Level::Inner => {}
        }
    }
}

fn node(function: FunctionId) -> NodeIndex {
    NodeIndex::new(function.index())
}
