//! Infers the stacks from the calls, where the contexts do not give them whole.

use std::ops::RangeInclusive;

use super::certainty::{CertainFrame, Certainty, certain_frames};
use super::graph::{KnownWidth, RecordGraph};
use super::unroll::unroll;
use super::widths::fit_widths;
use super::{SelfCost, Waiting};
use crate::graph::flow::{Inflow, Precision};
use crate::model::{Contexts, Cost};

/// Cost is not split into pieces below this fraction of the total, which is half of the narrowest frame drawn.
const FINEST_SPLIT: Cost = 20_000;
/// Recursion is walked more coarsely where it would otherwise take more steps than this for each record. A profile
/// with callers has more records, and can say more. Even a small one gets the least, which takes milliseconds.
const STEPS_PER_RECORD: usize = 2;
const STEP_BUDGET: RangeInclusive<usize> = 40_000..=500_000;
/// Outside recursion most inflows end soon, so they can be split this much more finely.
const ACYCLIC_REFINEMENT: Cost = 12;
/// Filling each call exactly takes a few more stacks for each call of a real profile. Beyond these, in a graph that is
/// built to need more, the smallest stacks are merged.
const PIECES_PER_CALL: usize = 16;
const SPARE_PIECES: usize = 600_000;
/// If a width stays further off than this share of the total, the stacks were too few to choose from, and the estimate
/// is made again with so many times the steps.
const LARGEST_ERROR: f64 = 0.009;
const RETRY_FACTOR: usize = 8;

/// Each record's self cost, divided among stacks of the tree, and what is certain of each stack.
pub(super) struct Estimate {
    pub costs: Vec<SelfCost>,
    pub certainty: Vec<Certainty>,
    /// The largest error in a function's width, as a share of the total.
    error: f64,
}

pub(super) fn estimate(mut graph: RecordGraph, tree: &mut Contexts) -> Estimate {
    tree.reserve(2 * graph.flow.edges.len());
    let (certain, known) = (certain_frames(&graph, tree), graph.known_widths());
    let steps = (STEPS_PER_RECORD * graph.frames.len()).clamp(*STEP_BUDGET.start(), *STEP_BUDGET.end());
    let may_retry = graph.leads_to_recursion.contains(&true) && steps < *STEP_BUDGET.end();
    let untouched = may_retry.then(|| (graph.flow.edges.clone(), graph.flow.order.clone(), graph.flow.as_root.clone()));
    let first = attempt(&mut graph, tree, &certain, &known, steps);
    let Some(flow) = untouched.filter(|_| first.error > LARGEST_ERROR) else { return first };
    (graph.flow.edges, graph.flow.order, graph.flow.as_root) = flow;
    attempt(&mut graph, tree, &certain, &known, (RETRY_FACTOR * steps).min(*STEP_BUDGET.end()))
}

fn attempt(
    graph: &mut RecordGraph,
    tree: &mut Contexts,
    certain: &[CertainFrame],
    known: &[KnownWidth],
    steps: usize,
) -> Estimate {
    let passing: Cost = graph.total + graph.flow.edges.iter().map(|edge| edge.cost).sum::<Cost>();
    let (finest, affordable) = ((graph.total / FINEST_SPLIT).max(1), passing / steps as Cost);
    let mut waiting = roots(graph);
    if graph.leads_to_recursion.contains(&true) {
        waiting = unroll(graph, tree, waiting, known, affordable.max(finest));
        if !graph.flow.cancel_cycles(|_, _| ()) {
            graph.flow.balance();
            waiting = roots(graph);
        }
    }
    let most_pieces = PIECES_PER_CALL * graph.flow.edges.len() + SPARE_PIECES;
    let precision = Precision { min_split: (affordable / ACYCLIC_REFINEMENT).max(finest), most_pieces };
    let mut costs = Vec::new();
    let follow = |edge, stack| graph.follow(edge, stack, tree);
    let keep = |record, Inflow { label: stack, cost }| costs.push(SelfCost { record, stack, cost });
    graph.flow.spread(waiting, precision, follow, keep);

    let mut inclusive = vec![0; tree.count()];
    costs.iter().for_each(|own| inclusive[own.stack.index()] += own.cost);
    tree.iter().rev().for_each(|(stack, parent, _)| inclusive[parent.index()] += inclusive[stack.index()]);
    let mut certainty = vec![Certainty::Guess; tree.count()];
    // Merging stacks can move cost from one certain frame to another, and then nothing is claimed.
    if certain.iter().all(|frame| frame.width.is_none_or(|width| width == inclusive[frame.stack.index()])) {
        certain.iter().for_each(|frame| certainty[frame.stack.index()] = frame.certainty);
    }
    let error = fit_widths(tree, &certainty, known, &inclusive, &mut costs);
    Estimate { costs, certainty, error }
}

fn roots(graph: &RecordGraph) -> Waiting {
    let inflows = graph.flow.as_root.iter().zip(&graph.recorded);
    inflows.map(|(&cost, &label)| Vec::from_iter((cost > 0).then_some(Inflow { label, cost }))).collect()
}
