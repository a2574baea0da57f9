//! Follows the large costs round the cycles of a call graph.
//!
//! An acyclic flow takes the cost away from every function that sits on a cycle, such as a callback under a
//! dispatcher that is entered again. So the cycles are walked first, on the ways that the recursion marks allow and as
//! long as their edges have cost left.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::graph::{KnownWidth, RecordGraph};
use super::marks::{FunctionSet, RecursionMarks};
use crate::graph::flow::{FlowEdge, Inflow, Outflow, float, merge_equal_labels, scale};
use crate::model::{ContextId, Contexts, Cost};

/// Each step looks at all the edges that it can choose from, so only this many of a record's largest are walked.
const MOST_OUTFLOWS: usize = 256;
/// A guess about deeper recursion tells nobody anything, and each folded stack would spell it out.
const DEEPEST: usize = 250;

/// The way by which some cost has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Path {
    stack: ContextId,
    /// The number of calls that were walked.
    depth: usize,
    /// The tracked functions on the stack.
    running: FunctionSet,
}

/// Walks the cost from the roots until it has left the recursion or is too small to follow, and takes what it used of
/// each edge out of the flow. Returns for each record the cost that stopped there, by its stack.
pub(super) fn unroll(
    graph: &mut RecordGraph,
    tree: &mut Contexts,
    known: &[KnownWidth],
    min_split: Cost,
) -> Vec<Vec<Inflow<ContextId>>> {
    let (records, marks) = (graph.frames.len(), RecursionMarks::new(graph, known));
    let mut ranks = vec![0; records];
    graph.flow.order.iter().enumerate().for_each(|(rank, &record)| ranks[record] = rank);
    // Callers have their turn first, so that the inflows of a record gather.
    let mut pending = BTreeMap::from_iter(graph.roots().map(|(record, Inflow { label: stack, cost })| {
        let running = tree.frames(stack).take(DEEPEST).fold(0, |set, frame| set | marks.set_of(frame));
        (ranks[record], vec![Inflow { label: Path { stack, depth: 0, running }, cost }])
    }));
    let (mut stopped, mut outflows) = (vec![Vec::new(); records], HashMap::default());
    while let Some((rank, mut inflows)) = pending.pop_first() {
        let record = graph.flow.order[rank];
        let outflows = outflows.entry(record).or_insert_with(|| walked_outflows(graph, &marks, record, min_split));
        merge_equal_labels(&mut inflows);
        for Inflow { label: path, mut cost } in inflows {
            let callee = |outflow: &Outflow| outflow.edge.map(|edge| graph.flow.edges[edge].to);
            let goes_on = cost >= min_split && path.depth < DEEPEST;
            let is_allowed = |it: &&mut Outflow| goes_on && callee(it).is_none_or(|to| marks.allows(path.running, to));
            let mut allowed = Vec::from_iter(outflows.iter_mut().filter(is_allowed));
            divide(cost, &mut allowed, min_split, |edge, piece| {
                cost -= piece;
                graph.flow.edges[edge].cost -= piece;
                let (callee, stack) = (graph.flow.edges[edge].to, graph.follow(edge, path.stack, tree));
                let running = path.running | marks.set_of(graph.frames[callee]);
                let label = Path { stack, depth: path.depth + 1, running };
                pending.entry(ranks[callee]).or_default().push(Inflow { label, cost: piece });
            });
            if cost > 0 {
                stopped[record].push(Inflow { label: path.stack, cost });
            }
        }
    }
    stopped
}

/// The large edges that lead to recursion. The outflow without an edge stands for the self cost and all other edges:
/// cost that takes it stops, and the acyclic flow chooses among those.
fn walked_outflows(graph: &RecordGraph, marks: &RecursionMarks, record: usize, min_split: Cost) -> Vec<Outflow> {
    let (flow, recursing) = (&graph.flow, &graph.leads_to_recursion);
    let is_walked = |&edge: &usize| {
        let FlowEdge { to, cost, .. } = flow.edges[edge];
        recursing[record] && cost >= min_split && (recursing[to] || marks.has_condition(to))
    };
    let mut outflows = Vec::from_iter(flow.leaving.of(record).filter(is_walked).map(|edge| flow.outflow(edge)));
    outflows.sort_by_key(|outflow| -outflow.capacity);
    outflows.truncate(MOST_OUTFLOWS);
    let walked: Cost = outflows.iter().map(|outflow| outflow.capacity).sum();
    outflows.push(Outflow { edge: None, capacity: flow.through(record) - walked });
    outflows
}

/// Divides a cost among outflows in proportion to their capacity, and up to it. `send` learns what each edge gets.
fn divide(mut cost: Cost, outflows: &mut [&mut Outflow], min_split: Cost, mut send: impl FnMut(usize, Cost)) {
    let capacity: Cost = outflows.iter().map(|outflow| outflow.capacity).sum();
    let share = float(cost) / float(capacity.max(1));
    let mut fill = |outflow: &mut Outflow, cost: &mut Cost, most: Cost| {
        let piece = outflow.take(cost, most);
        if let Some(edge) = outflow.edge.filter(|_| piece > 0) {
            send(edge, piece);
        }
    };
    for outflow in outflows.iter_mut() {
        let piece = scale(outflow.capacity, share);
        if piece >= min_split {
            fill(outflow, &mut cost, piece);
        }
    }
    // The pieces that were too small stay together.
    while let Some(largest) = outflows.iter_mut().filter(|it| cost > 0 && it.capacity > 0).max_by_key(|it| it.capacity)
    {
        fill(largest, &mut cost, Cost::MAX);
    }
}
