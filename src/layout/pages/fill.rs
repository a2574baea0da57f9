//! Turns addresses into an order. A linker leaves no gaps, so the other functions fill them.

use std::collections::BTreeSet;

use super::footprints::Footprints;
use crate::layout::{NodeId, PAGE, Program, c3};

/// The hot items at their `starts`, as far as the others fit between them, and then the rest.
pub(super) fn fill(program: &Program, footprints: &Footprints, starts: &[u64]) -> Vec<NodeId> {
    let mut is_placed = vec![false; program.nodes.len()];
    footprints.items.iter().for_each(|item| is_placed[item.node.index()] = true);
    let rest: Vec<_> = c3(program).into_iter().filter(|node| !is_placed[node.index()]).collect();
    // Among functions of one size, the coldest loses least by leaving its caller.
    let filler = |&node: &NodeId| (program.nodes[node.index()].room(), !program.nodes[node.index()].heat, node);
    let mut fillers: BTreeSet<_> =
        rest.iter().filter(|node| !program.nodes[node.index()].attached).map(filler).collect();
    let mut hot: Vec<_> = starts.iter().zip(&footprints.items).collect();
    hot.sort_by_key(|&(&start, _)| start);
    let (mut order, mut at) = (Vec::with_capacity(program.nodes.len()), program.start % PAGE);
    for (&start, item) in hot {
        while let Some(&fitting) = fillers.range(..(start.saturating_sub(at) + 1, 0, NodeId(0))).next_back() {
            fillers.remove(&fitting);
            is_placed[fitting.2.index()] = true;
            order.push(fitting.2);
            at += fitting.0;
        }
        order.push(item.node);
        at += item.room;
    }
    order.extend(rest.into_iter().filter(|node| !is_placed[node.index()]));
    order
}
