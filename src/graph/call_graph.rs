//! One node for each function and one edge for each pair that calls.

use foldhash::{HashMap, HashMapExt};
use petgraph::Direction;

use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;

use super::Stacks;
use super::costs::{Figure, FunctionCosts, is_bounded};
use crate::model::{Cost, Level};
use crate::parallel::join;
use crate::profile::{Cycles, FunctionId, Profile};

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
struct EdgeWeight {
    calls: u64,
    /// The cost of calls that cannot be nested in another of this edge, as one end is outermost.
    outer: Cost,
    /// The cost of the other calls.
    inner: Cost,
    /// Whether the caller was running at a switch of stacks, so that its calls had to be repaired.
    spans_switch: bool,
}

/// The call graph for one event.
#[derive(Clone, Debug)]
pub struct CallGraph {
    /// A node's index is its function's.
    graph: DiGraph<FunctionCosts, EdgeWeight>,
    cycles: Cycles,
    total: Cost,
    bounded: bool,
    /// For each function, whether its inclusive cost was read off estimated stacks, so that it may be too small.
    is_from_stacks: Vec<bool>,
}

impl CallGraph {
    /// The graph for the profile's first event.
    pub fn new(profile: &Profile) -> Self {
        Self::for_event(profile, 0)
    }

    /// The graph for `profile.events()[event]`.
    pub fn for_event(profile: &Profile, event: usize) -> Self {
        Self::with_costs(profile, event, || FunctionCosts::of(profile, event))
    }

    /// The graph for the profile and the event of stacks that were not reshaped. This spares estimating them again.
    pub fn of_stacks(stacks: &Stacks) -> Self {
        let (profile, event) = (stacks.profile(), stacks.event());
        Self::with_costs(profile, event, || FunctionCosts::with_widths(profile, event, || stacks.widths()))
    }

    pub(super) fn with_costs(profile: &Profile, event: usize, costs: impl FnOnce() -> Vec<FunctionCosts>) -> Self {
        let (graph, cycles) = join(|| Self::connect(profile, event, costs()), || profile.cycles());
        let bounded = is_bounded(graph.node_weights());
        let is_open = |id| graph[node(id)].inclusive.estimated;
        let is_from_stacks = profile.functions().map(|(id, it)| is_open(id) && profile.is_inlined(it.name)).collect();
        Self { graph, cycles, total: profile.totals()[event], bounded, is_from_stacks }
    }

    fn connect(profile: &Profile, event: usize, costs: Vec<FunctionCosts>) -> DiGraph<FunctionCosts, EdgeWeight> {
        let calls = profile.measurements().calls.rows();
        let mut graph = DiGraph::with_capacity(costs.len(), 0);
        costs.iter().for_each(|&costs| _ = graph.add_node(costs));
        let mut edges = HashMap::with_capacity(calls.len().min(4 * costs.len()));
        for row in calls {
            let (caller, callee) = (profile.record(row.key.caller), profile.record(row.key.callee));
            let (from, to) = (node(caller.function), node(callee.function));
            let edge = *edges.entry((from, to)).or_insert_with(|| graph.add_edge(from, to, EdgeWeight::default()));
            let weight = &mut graph[edge];
            weight.calls = weight.calls.saturating_add(row.count);
            weight.spans_switch = profile.function(caller.function).spans_switch;
            // Where a record stands for all levels of direct recursion, it calls itself.
            let within = from == to && caller.level == callee.level;
            let outer = !within && (caller.level == Level::Outermost || callee.level == Level::Outermost);
            *(if outer { &mut weight.outer } else { &mut weight.inner }) += row.costs[event];
        }
        graph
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

    /// Each edge, with the sum of its calls' costs. That counts a call again inside another.
    pub(super) fn edges_with_sums(&self) -> impl Iterator<Item = (Edge, Cost)> {
        self.graph.edge_references().map(|edge| (self.edge(edge), edge.weight().outer + edge.weight().inner))
    }

    /// Whether a call may lead back to its caller.
    pub(super) fn is_recursive(&self, caller: FunctionId, callee: FunctionId) -> bool {
        caller == callee || self.is_in_cycle(caller, callee)
    }

    fn is_in_cycle(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.cycles.of(caller).is_some() && self.cycles.of(caller) == self.cycles.of(callee)
    }

    fn edge(&self, edge: EdgeReference<EdgeWeight>) -> Edge {
        let (from, to, &EdgeWeight { calls, outer, inner, spans_switch }) =
            (edge.source(), edge.target(), edge.weight());
        let (caller, callee) = (FunctionId::new(from.index()), FunctionId::new(to.index()));
        let least_of = |ends: &[Option<NodeIndex>], cost: Cost| {
            let ends = ends.iter().flatten().filter(|_| self.bounded);
            ends.map(|&end| self.graph[end].inclusive.cost).fold(cost, Cost::min)
        };
        // No calls cost more than either of their ends. An end that may be too small limits only a guess.
        let bounds = [from, to].map(|end| Some(end).filter(|end| !self.is_from_stacks[end.index()]));
        let (least, most) = (least_of(&bounds, outer), least_of(&bounds, outer + inner));
        let inclusive = match (self.is_in_cycle(caller, callee), from == to) {
            (false, false) => Figure { cost: most, estimated: false },
            // Plain recursion: every deeper call is inside a call from the first level.
            (false, true) if outer != 0 => Figure { cost: least, estimated: false },
            _ => {
                Figure { cost: least_of(&[Some(from), Some(to)], most).max(least.min(most)), estimated: most != least }
            }
        };
        Edge {
            caller,
            callee,
            calls,
            inclusive: Figure { estimated: inclusive.estimated || spans_switch, ..inclusive },
        }
    }
}

fn node(function: FunctionId) -> NodeIndex {
    NodeIndex::new(function.index())
}
