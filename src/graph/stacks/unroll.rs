//! Follows the large inflows of cost round the cycles of a call graph.
//!
//! An acyclic flow takes the cost away from every function that sits on a cycle, such as a callback under a
//! dispatcher that is entered again. So the cycles are walked first, on the ways that the recursion marks allow and as
//! long as their edges have cost left.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::Waiting;
use super::graph::{KnownWidth, RecordGraph};
use super::marks::RecursionMarks;
use crate::graph::flow::{FlowEdge, Inflow, float, merge_equal_labels, scale};
use crate::model::{ContextId, Contexts, Cost};

/// The walk chooses among this many of a record's edges. The acyclic flow fills the others afterwards.
const MOST_OUTFLOWS: usize = 256;
/// A guess about recursion that is deeper than this tells nobody anything.
const DEEPEST: u32 = 250;

struct WalkOutflow {
    /// `None` stands for the self cost and for all edges that are small or lead to no recursion. An inflow that takes
    /// it stops, and the acyclic flow chooses among those.
    edge: Option<usize>,
    capacity: Cost,
    /// Whether the marks let the inflow in hand take it.
    is_allowed: bool,
    /// What it was due by proportion and has not been given, since pieces below the min_split are pooled.
    credit: f64,
}

impl WalkOutflow {
    fn is_open(&self) -> bool {
        self.is_allowed && self.capacity > 0
    }
}

struct Walk<'a, 'p> {
    graph: &'a mut RecordGraph<'p>,
    tree: &'a mut Contexts,
    min_split: Cost,
    marks: RecursionMarks,
    /// Inflows that are still to be walked, and the records that have some, by round and by rank.
    moving: Waiting,
    due: BinaryHeap<Reverse<(u32, u32)>>,
    ranks: Vec<u32>,
    stopped: Waiting,
}

/// Walks the inflows of `sources` until each has left the recursion or is too small to follow, and takes the edges
/// that it used out of the flow. Returns the inflows where they stopped.
pub(super) fn unroll(
    graph: &mut RecordGraph,
    tree: &mut Contexts,
    sources: Waiting,
    known: &[KnownWidth],
    min_split: Cost,
) -> Waiting {
    let (records, marks) = (sources.len(), RecursionMarks::new(graph, known));
    let mut ranks = vec![0; records];
    graph.flow.order.iter().zip(0..).for_each(|(&record, rank)| ranks[record] = rank);
    let due = (0..records).filter(|&record| !sources[record].is_empty()).map(|record| Reverse((0, ranks[record])));
    let (due, stopped) = (due.collect(), vec![Vec::new(); records]);
    let mut walk = Walk { graph, tree, min_split, marks, moving: sources, due, ranks, stopped };

    let mut outflows = HashMap::default();
    while let Some(Reverse((round, rank))) = walk.due.pop() {
        let record = walk.graph.flow.order[rank as usize];
        let outflows = outflows.entry(record).or_insert_with(|| walk.outflows(record));
        let mut inflows = std::mem::take(&mut walk.moving[record]);
        merge_equal_labels(&mut inflows);
        inflows.sort_by_key(|inflow| -inflow.cost);
        walk.marks.catch_up(walk.tree);
        inflows.into_iter().for_each(|inflow| walk.divide(record, round, inflow, outflows));
    }
    walk.stopped
}

impl Walk<'_, '_> {
    /// An inflow that has shrunk to this is left to the acyclic flow.
    fn smallest(&self) -> Cost {
        (self.min_split / 4).max(1)
    }

    fn outflows(&self, record: usize) -> Vec<WalkOutflow> {
        let (flow, recursing, smallest) = (&self.graph.flow, &self.graph.leads_to_recursion, self.smallest());
        let is_walked = |&edge: &usize| {
            let FlowEdge { to, cost, .. } = flow.edges[edge];
            recursing[record] && cost >= smallest && (recursing[to] || self.marks.has_condition(to))
        };
        let mut edges = Vec::from_iter(flow.leaving.of(record).filter(is_walked));
        edges.sort_by_key(|&edge| -flow.edges[edge].cost);
        edges.truncate(MOST_OUTFLOWS);
        let rest = flow.through(record) - edges.iter().map(|&edge| flow.edges[edge].cost).sum::<Cost>();
        let capacities = edges.into_iter().map(|edge| (Some(edge), flow.edges[edge].cost)).chain([(None, rest)]);
        capacities.map(|(edge, capacity)| WalkOutflow { edge, capacity, is_allowed: true, credit: 0.0 }).collect()
    }

    fn divide(&mut self, record: usize, round: u32, mut inflow: Inflow<ContextId>, outflows: &mut [WalkOutflow]) {
        let stack = inflow.label;
        if inflow.cost < self.smallest() || self.marks.depth(stack) >= DEEPEST || outflows.len() == 1 {
            return self.stopped[record].push(inflow);
        }
        for outflow in outflows.iter_mut().filter(|outflow| outflow.capacity > 0) {
            let callee = outflow.edge.map(|edge| self.graph.flow.edges[edge].to);
            outflow.is_allowed = callee.is_none_or(|callee| self.marks.allows(stack, callee));
        }
        let capacity: Cost = outflows.iter().filter(|outflow| outflow.is_open()).map(|outflow| outflow.capacity).sum();
        let (share, is_large) =
            ((float(inflow.cost) / float(capacity.max(1))).min(1.0), inflow.cost >= 2 * self.min_split);
        for outflow in outflows.iter_mut().filter(|outflow| outflow.is_open()) {
            // What stops here makes no new stack, so a large inflow can keep that share exactly.
            let is_exact = share == 1.0 || is_large && outflow.edge.is_none();
            match scale(outflow.capacity, share) {
                due if due >= self.min_split || is_exact => self.send(record, round, &mut inflow, outflow, due),
                due => outflow.credit += float(due),
            }
        }
        while inflow.cost > 0 {
            let open = outflows.iter_mut().filter(|outflow| outflow.is_open());
            let Some(outflow) = open.max_by(|a, b| a.credit.total_cmp(&b.credit)) else {
                return self.stopped[record].push(inflow);
            };
            let piece =
                if inflow.cost < 2 * self.min_split { inflow.cost } else { self.min_split }.min(outflow.capacity);
            outflow.credit -= float(piece);
            self.send(record, round, &mut inflow, outflow, piece);
        }
    }

    fn send(
        &mut self,
        record: usize,
        round: u32,
        inflow: &mut Inflow<ContextId>,
        outflow: &mut WalkOutflow,
        most: Cost,
    ) {
        let (stack, cost) = (inflow.label, most.min(inflow.cost));
        if cost == 0 {
            return;
        }
        inflow.cost -= cost;
        outflow.capacity -= cost;
        let Some(edge) = outflow.edge else { return self.stopped[record].push(Inflow { label: stack, cost }) };
        self.graph.flow.edges[edge].cost -= cost;
        let callee = self.graph.flow.edges[edge].to;
        if self.moving[callee].is_empty() {
            // A record that has had its turn waits for the next round, so that its inflows gather.
            let round = if self.ranks[callee] > self.ranks[record] { round } else { round + 1 };
            self.due.push(Reverse((round, self.ranks[callee])));
        }
        self.moving[callee].push(Inflow { label: self.graph.follow(edge, stack, self.tree), cost });
    }
}
