//! Blocks and transitions for a profile without addresses.
//!
//! Each function is taken to run from its start, and to make its calls in the order of its code, each as often as
//! the counts say on average.

use super::{Block, BlockGraph, Transition};
use crate::groups::Groups;
use crate::layout::Program;

/// More than the mean length of an instruction, since a run also skips some code.
const BYTES_PER_INSTRUCTION: u64 = 6;
/// The bytes on either side of a call that prepare its arguments and use its result.
const AROUND_CALL: u32 = 40;
/// A bound that keeps sums of instructions from overflowing.
const MOST_INSTRUCTIONS: u64 = 1 << 20;

pub(super) fn block_graph(program: &Program) -> BlockGraph {
    let by_caller = Groups::new(program.nodes.len(), program.calls.iter().map(|call| call.caller.index()));
    let mut entered = vec![0u64; program.nodes.len()];
    for call in &program.calls {
        entered[call.callee.index()] = entered[call.callee.index()].saturating_add(call.count);
    }
    let mut graph = BlockGraph::default();
    let mut entry_blocks = Vec::new();
    for (id, node) in program.ids().zip(&program.nodes) {
        let runs = entered[id.index()].max(1);
        let end = node.size.saturating_sub(1);
        let extent = (node.heat / runs).saturating_mul(BYTES_PER_INSTRUCTION).min(end.into()) as u32;
        let offset = |call: usize| program.call_offsets.get(call).copied().flatten().unwrap_or(extent / 2).min(end);
        let mut sites = Vec::from_iter(by_caller.of(id.index()).map(|call| (offset(call), program.calls[call])));
        sites.sort_by_key(|&(offset, call)| (offset, call.callee));

        let instructions = (node.heat / runs).clamp(1, MOST_INSTRUCTIONS) as u32;
        let entry = Block { node: id, first: 0, last: extent, instructions, count: runs };
        entry_blocks.push(graph.blocks.len() as u32);
        graph.blocks.push(entry);
        for (offset, call) in sites {
            // The block before decides whether the call is made, and the one after is a mere junction.
            let site = graph.blocks.len() as u32;
            let (before, after) = (site - 1, site + 1);
            let (first, last) = (offset.saturating_sub(AROUND_CALL), offset.saturating_add(AROUND_CALL).min(end));
            graph.blocks.push(Block { node: id, first, last, instructions: 0, count: call.count });
            graph.blocks.push(Block { last: 0, instructions: 0, ..entry });
            let made = call.count.min(runs);
            graph.successors.extend([
                Transition { from: before, to: site, count: made },
                Transition { from: before, to: after, count: runs - made },
                Transition { from: site, to: site, count: call.count - made },
                Transition { from: site, to: after, count: made },
            ]);
            graph.calls.push(Transition { from: site, to: call.callee.0, count: call.count });
        }
    }
    // Until now a call named the callee's node, whose entry block may not have been made yet.
    for call in &mut graph.calls {
        call.to = entry_blocks[call.to as usize];
    }
    graph
}
