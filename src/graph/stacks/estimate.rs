//! Infers the stacks from the calls, where the contexts do not give them whole.
//!
//! docs/flamegraphs.md says what each pass is worth, and tests/cli/accuracy.rs measures the result.

use super::certainty::{Certainty, certain_frames};
use super::graph::RecordGraph;
use super::unroll::unroll;
use super::widths::{SelfCost, fit_widths};
use crate::graph::flow::{Inflow, Precision};
use crate::model::{ContextId, Contexts, Cost};

/// Cost is split so finely that following it round the cycles takes at most about this many steps.
const CYCLE_STEPS: Cost = 100_000;
/// The same for following it down the acyclic rest, where a step takes less time.
const ACYCLIC_STEPS: Cost = 750_000;
/// Filling each call exactly takes a few more steps. A graph can be built to need a number that grows with the square
/// of its size, so stacks are merged beyond this many for each call.
const STEPS_PER_CALL: usize = 64;

/// Adds the inferred stacks to the tree. Returns their self costs, and what is certain of each stack.
pub(super) fn estimate(mut graph: RecordGraph, tree: &mut Contexts) -> (Vec<(ContextId, Cost)>, Vec<Certainty>) {
    let calls = graph.flow.edges.len();
    tree.reserve(2 * calls);
    let (certain, known) = (certain_frames(&graph, tree), graph.known_widths());
    // A unit of cost takes one step for each call that it passes through.
    let unit_steps = graph.total + graph.flow.edges.iter().map(|edge| edge.cost).sum::<Cost>();

    let mut inflows = unroll(&mut graph, tree, &known, (unit_steps / CYCLE_STEPS).max(1));
    if !graph.flow.cancel_cycles(|_, _| ()) {
        // Some cycles were cut, so what the walk has left no longer fits the flow.
        graph.flow.balance();
        inflows.iter_mut().for_each(Vec::clear);
        graph.roots().for_each(|(record, root)| inflows[record].push(root));
    }
    let most_pieces = ACYCLIC_STEPS as usize + STEPS_PER_CALL * calls;
    let precision = Precision { min_split: (unit_steps / ACYCLIC_STEPS).max(1), most_pieces };
    let mut costs = Vec::new();
    let follow = |edge, stack| graph.follow(edge, stack, tree);
    let keep = |record, Inflow { label: stack, cost }| costs.push(SelfCost { record, stack, cost });
    graph.flow.spread(inflows, precision, follow, keep);

    let mut own = vec![0; tree.count()];
    costs.iter().for_each(|it| own[it.stack.index()] += it.cost);
    let inclusive = tree.subtree_sums(own);
    let mut certainty = vec![Certainty::Guess; tree.count()];
    // Merging stacks can move cost from one certain frame to another, and then nothing is claimed.
    if certain.iter().all(|frame| frame.width.is_none_or(|width| width == inclusive[frame.stack.index()])) {
        certain.iter().for_each(|frame| certainty[frame.stack.index()] = frame.certainty);
    }
    fit_widths(tree, &certainty, &known, &inclusive, &mut costs);
    (costs.into_iter().map(|it| (it.stack, it.cost)).collect(), certainty)
}
