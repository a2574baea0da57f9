//! Finds the frames whose width follows from the file, so that they are the same in every tree that fits it.
//!
//! A frame that holds all of a record's cost has all of that record's calls, and their costs are the widths of the
//! frames above it. Where a record's cost is divided among several stacks, the file does not say which share made
//! which call.

use foldhash::{HashMap, HashSet};

use super::graph::RecordGraph;
use crate::graph::flow::{FlowEdge, Inflow, merge_equal_labels};
use crate::model::{ContextId, Contexts, Cost};
use crate::profile::Function;

/// How much is known of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    Guess,
    /// Its width is known, but not how that divides.
    Width,
    /// Its width, its self cost and the width of each callee are known.
    Divided,
}

pub(super) struct CertainFrame {
    pub stack: ContextId,
    pub certainty: Certainty,
    /// It is not worked out for a frame that has a root above it.
    pub width: Option<Cost>,
}

/// What is known of the frames that are no guess. Their stacks are added to the tree.
pub(super) fn certain_frames(graph: &RecordGraph, tree: &mut Contexts) -> Vec<CertainFrame> {
    let flow = &graph.flow;
    // For each stack that is reached, the records that enter it.
    let mut entering = HashMap::<ContextId, Vec<Inflow<usize>>>::default();
    let mut below_roots = HashMap::<ContextId, Vec<ContextId>>::default();
    let (mut guessed, guessed_callees) = (HashSet::default(), guessed_callees(graph));
    for (record, Inflow { label: root, cost }) in graph.roots() {
        // A root has the cost that its callers leave, so it is a guess if theirs is.
        guessed.extend(guessed_callees.contains(&record).then_some(root));
        let mut stack = root;
        // A root's context may name callers that have no records.
        while let Some((parent, _)) = tree.split(stack).filter(|_| !entering.contains_key(&stack)) {
            entering.insert(stack, Vec::new());
            below_roots.entry(parent).or_default().push(stack);
            stack = parent;
        }
        entering.entry(root).or_default().push(Inflow { label: record, cost });
    }

    let mut known = Vec::new();
    let mut pending = vec![ContextId::EMPTY];
    while let Some(stack) = pending.pop() {
        let mut records = entering.remove(&stack).unwrap_or_default();
        let roots_above = below_roots.remove(&stack).unwrap_or_default();
        let width = roots_above.is_empty().then(|| records.iter().map(|inflow| inflow.cost).sum());
        let holds_all = holds_all_calls(graph, &mut records);
        let functions = || records.iter().map(|inflow| graph.function(inflow.label));
        if guessed.contains(&stack) || functions().any(|function| function.spans_switch) {
            continue;
        }
        let is_shared_out = functions().any(|function| function.is_shared_out);
        let is_guessed_callee =
            |function: &Function| is_shared_out && graph.profile.may_be_guessed_callee(function.name);
        let certainty = if holds_all && !is_shared_out { Certainty::Divided } else { Certainty::Width };
        known.push(CertainFrame { stack, certainty, width });
        // A guessed call of the function itself would add to all that it calls.
        if !holds_all || functions().any(is_guessed_callee) {
            continue;
        }
        pending.extend(roots_above);
        for edge in records.iter().flat_map(|inflow| flow.leaving.of(inflow.label)) {
            let call = flow.edges[edge];
            if call.cost > 0 && !graph.recurs(call) {
                let callee = graph.follow(edge, stack, tree);
                guessed.extend(is_guessed_callee(graph.function(call.to)).then_some(callee));
                let inflows = entering.entry(callee).or_insert_with(|| {
                    pending.push(callee);
                    Vec::new()
                });
                inflows.push(Inflow { label: call.to, cost: call.cost });
            }
        }
    }
    known
}

/// The records that get a call whose cost was shared out.
fn guessed_callees(graph: &RecordGraph) -> HashSet<usize> {
    let is_guess = |call: &&FlowEdge| {
        graph.function(call.from).is_shared_out && graph.profile.may_be_guessed_callee(graph.function(call.to).name)
    };
    let calls = graph.profile.is_estimated().then_some(&graph.flow.edges).into_iter().flatten();
    calls.filter(is_guess).map(|call| call.to).collect()
}

/// Whether the frame holds all of each record that makes calls. It adds the records of direct recursion.
fn holds_all_calls(graph: &RecordGraph, records: &mut Vec<Inflow<usize>>) -> bool {
    let flow = &graph.flow;
    merge_equal_labels(records);
    let mut next = 0;
    while let Some(&Inflow { label: record, .. }) = records.get(next) {
        next += 1;
        for call in flow.leaving.of(record).map(|edge| flow.edges[edge]) {
            if call.cost > 0 && graph.recurs(call) {
                match records.iter_mut().find(|inflow| inflow.label == call.to) {
                    Some(inflow) => inflow.cost += call.cost,
                    None => records.push(Inflow { label: call.to, cost: call.cost }),
                }
            }
        }
    }
    records.iter().all(|&Inflow { label: record, cost }| {
        let through = flow.through(record);
        cost == through || through == flow.own[record]
    })
}
