//! Follows the large parcels of cost round the cycles of a call graph.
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
use crate::graph::flow::{FlowEdge, Parcel, float, merge_equal_labels, scale};
use crate::model::{ContextId, Contexts, Cost};

/// The walk chooses among this many of a record's edges. The acyclic flow fills the others afterwards.
const MOST_OUTLETS: usize = 256;
/// A guess about recursion that is deeper than this tells nobody anything.
const DEEPEST: u32 = 250;

struct WalkOutlet {
    /// `None` stands for the self cost and for all edges that are small or lead to no recursion. A parcel that takes
    /// it stops, and the acyclic flow chooses among those.
    edge: Option<usize>,
    room: Cost,
    /// Whether the marks let the parcel in hand take it.
    is_allowed: bool,
    /// What it was due by proportion and has not been given, since pieces below the grain are pooled.
    credit: f64,
}

impl WalkOutlet {
    fn is_open(&self) -> bool {
        self.is_allowed && self.room > 0
    }
}

struct Walk<'a, 'p> {
    graph: &'a mut RecordGraph<'p>,
    tree: &'a mut Contexts,
    grain: Cost,
    marks: RecursionMarks,
    /// Parcels that are still to be walked, and the records that have some, by round and by rank.
    moving: Waiting,
    due: BinaryHeap<Reverse<(u32, u32)>>,
    ranks: Vec<u32>,
    stopped: Waiting,
}

/// Walks the parcels of `sources` until each has left the recursion or is too small to follow, and takes the edges
/// that it used out of the flow. Returns the parcels where they stopped.
pub(super) fn unroll(
    graph: &mut RecordGraph,
    tree: &mut Contexts,
    sources: Waiting,
    known: &[KnownWidth],
    grain: Cost,
) -> Waiting {
    let (records, marks) = (sources.len(), RecursionMarks::new(graph, known));
    let mut ranks = vec![0; records];
    graph.flow.order.iter().zip(0..).for_each(|(&record, rank)| ranks[record] = rank);
    let due = (0..records).filter(|&record| !sources[record].is_empty()).map(|record| Reverse((0, ranks[record])));
    let (due, stopped) = (due.collect(), vec![Vec::new(); records]);
    let mut walk = Walk { graph, tree, grain, marks, moving: sources, due, ranks, stopped };

    let mut outlets = HashMap::default();
    while let Some(Reverse((round, rank))) = walk.due.pop() {
        let record = walk.graph.flow.order[rank as usize];
        let outlets = outlets.entry(record).or_insert_with(|| walk.outlets(record));
        let mut parcels = std::mem::take(&mut walk.moving[record]);
        merge_equal_labels(&mut parcels);
        parcels.sort_by_key(|parcel| -parcel.cost);
        walk.marks.catch_up(walk.tree);
        parcels.into_iter().for_each(|parcel| walk.divide(record, round, parcel, outlets));
    }
    walk.stopped
}

impl Walk<'_, '_> {
    /// A parcel that has shrunk to this is left to the acyclic flow.
    fn smallest(&self) -> Cost {
        (self.grain / 4).max(1)
    }

    fn outlets(&self, record: usize) -> Vec<WalkOutlet> {
        let (flow, recursing, smallest) = (&self.graph.flow, &self.graph.leads_to_recursion, self.smallest());
        let is_walked = |&edge: &usize| {
            let FlowEdge { to, cost, .. } = flow.edges[edge];
            recursing[record] && cost >= smallest && (recursing[to] || self.marks.has_condition(to))
        };
        let mut edges = Vec::from_iter(flow.leaving.of(record).filter(is_walked));
        edges.sort_by_key(|&edge| -flow.edges[edge].cost);
        edges.truncate(MOST_OUTLETS);
        let rest = flow.through(record) - edges.iter().map(|&edge| flow.edges[edge].cost).sum::<Cost>();
        let rooms = edges.into_iter().map(|edge| (Some(edge), flow.edges[edge].cost)).chain([(None, rest)]);
        rooms.map(|(edge, room)| WalkOutlet { edge, room, is_allowed: true, credit: 0.0 }).collect()
    }

    fn divide(&mut self, record: usize, round: u32, mut parcel: Parcel<ContextId>, outlets: &mut [WalkOutlet]) {
        let stack = parcel.label;
        if parcel.cost < self.smallest() || self.marks.depth(stack) >= DEEPEST || outlets.len() == 1 {
            return self.stopped[record].push(parcel);
        }
        for outlet in outlets.iter_mut().filter(|outlet| outlet.room > 0) {
            let callee = outlet.edge.map(|edge| self.graph.flow.edges[edge].to);
            outlet.is_allowed = callee.is_none_or(|callee| self.marks.allows(stack, callee));
        }
        let room: Cost = outlets.iter().filter(|outlet| outlet.is_open()).map(|outlet| outlet.room).sum();
        let (share, is_large) = ((float(parcel.cost) / float(room.max(1))).min(1.0), parcel.cost >= 2 * self.grain);
        for outlet in outlets.iter_mut().filter(|outlet| outlet.is_open()) {
            // What stops here makes no new stack, so a large parcel can keep that share exactly.
            let is_exact = share == 1.0 || is_large && outlet.edge.is_none();
            match scale(outlet.room, share) {
                due if due >= self.grain || is_exact => self.send(record, round, &mut parcel, outlet, due),
                due => outlet.credit += float(due),
            }
        }
        while parcel.cost > 0 {
            let open = outlets.iter_mut().filter(|outlet| outlet.is_open());
            let Some(outlet) = open.max_by(|a, b| a.credit.total_cmp(&b.credit)) else {
                return self.stopped[record].push(parcel);
            };
            let piece = if parcel.cost < 2 * self.grain { parcel.cost } else { self.grain }.min(outlet.room);
            outlet.credit -= float(piece);
            self.send(record, round, &mut parcel, outlet, piece);
        }
    }

    fn send(&mut self, record: usize, round: u32, parcel: &mut Parcel<ContextId>, outlet: &mut WalkOutlet, most: Cost) {
        let (stack, cost) = (parcel.label, most.min(parcel.cost));
        if cost == 0 {
            return;
        }
        parcel.cost -= cost;
        outlet.room -= cost;
        let Some(edge) = outlet.edge else { return self.stopped[record].push(Parcel { label: stack, cost }) };
        self.graph.flow.edges[edge].cost -= cost;
        let callee = self.graph.flow.edges[edge].to;
        if self.moving[callee].is_empty() {
            // A record that has had its turn waits for the next round, so that its parcels gather.
            let round = if self.ranks[callee] > self.ranks[record] { round } else { round + 1 };
            self.due.push(Reverse((round, self.ranks[callee])));
        }
        self.moving[callee].push(Parcel { label: self.graph.follow(edge, stack, self.tree), cost });
    }
}
