//! Likely traces of a program, made by following its counts at random with a call stack.
//!
//! A profile says how often each edge was taken, not when. A walk brings back what it can: which
//! callees alternate, and which parts of a function run between which calls.

use fastrand::Rng;

use super::program::{Counts, Place};
use super::{NodeId, Program};
use crate::groups::Groups;

/// No instruction is longer, so a larger step between two that ran is over code that did not.
const LONGEST_INSTRUCTION: u32 = 15;
const DEEPEST_STACK: usize = 4096;
/// As a callee, no call; as a successor, a return; as a caller, none known.
const NOWHERE: u32 = u32::MAX;

/// Code that runs from end to end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub node: NodeId,
    /// The offsets of its first and last bytes.
    pub first: u32,
    pub last: u32,
    pub instructions: u32,
    pub count: u64,
}

/// For each source, some targets with their odds.
struct Choices {
    starts: Vec<u32>,
    /// A target, and the largest 32-bit draw that picks it or an earlier one.
    targets: Vec<(u32, u32)>,
}

/// A source, a target and a count.
type Edge = (u32, u32, u64);

impl Choices {
    fn new(sources: usize, edges: &[Edge]) -> Self {
        let by_source = Groups::new(sources, edges.iter().map(|edge| edge.0 as usize));
        let (mut starts, mut targets) = (vec![0], Vec::with_capacity(edges.len()));
        for source in 0..sources {
            let edges = by_source.of(source).map(|edge| edges[edge]).filter(|edge| edge.2 > 0);
            let (total, mut sum) = (edges.clone().map(|edge| edge.2 as f64).sum::<f64>(), 0.0);
            targets.extend(edges.map(|(_, target, count)| {
                sum += count as f64;
                (target, (sum / total * f64::from(u32::MAX)) as u32)
            }));
            starts.push(targets.len() as u32);
        }
        Self { starts, targets }
    }

    #[inline]
    fn pick(&self, source: u32, rng: &mut Rng) -> u32 {
        match &self.targets[self.starts[source as usize] as usize..self.starts[source as usize + 1] as usize] {
            [] => NOWHERE,
            [only] => only.0,
            targets => {
                let draw = rng.u32(..);
                targets[targets.partition_point(|&(_, bound)| bound < draw).min(targets.len() - 1)].0
            }
        }
    }
}

/// Blocks, each of which may make a call and then goes on to a successor.
pub(super) struct Walker {
    /// Sorted by node.
    pub blocks: Vec<Block>,
    starts: Choices,
    callees: Choices,
    successors: Choices,
    /// By node, the blocks that call it.
    callers: Choices,
}

impl Walker {
    pub fn new(program: &Program) -> Self {
        let (blocks, calls, successors) = program.counts.as_ref().map_or_else(|| guessed(program), measured);
        let starts: Vec<_> = blocks.iter().zip(0..).map(|(block, id)| (0, id, block.count)).collect();
        let callers = calls
            .iter()
            .filter(|call| call.1 != NOWHERE)
            .map(|&(from, to, count)| (blocks[to as usize].node.0, from, count));
        Self {
            starts: Choices::new(1, &starts),
            callees: Choices::new(blocks.len(), &calls),
            successors: Choices::new(blocks.len(), &successors),
            callers: Choices::new(program.nodes.len(), &callers.collect::<Vec<_>>()),
            blocks,
        }
    }

    /// Visits up to `steps` blocks, from a moment of the run chosen at random.
    #[inline]
    pub fn burst(&self, rng: &mut Rng, steps: usize, mut visit: impl FnMut(usize)) {
        let (mut block, mut stack) = (self.starts.pick(0, rng), Vec::new());
        for _ in 0..steps {
            if block == NOWHERE {
                return;
            }
            visit(block as usize);
            let callee = self.callees.pick(block, rng);
            if callee != NOWHERE && stack.len() < DEEPEST_STACK {
                stack.push(block);
                block = callee;
            } else {
                block = self.after(block, &mut stack, rng);
            }
        }
    }

    /// The block after `block` and its call. Below the burst's start, the stack is made up.
    #[inline]
    fn after(&self, mut block: u32, stack: &mut Vec<u32>, rng: &mut Rng) -> u32 {
        for _ in 0..2 * DEEPEST_STACK {
            let next = self.successors.pick(block, rng);
            if next != NOWHERE {
                return next;
            }
            block = stack.pop().unwrap_or_else(|| self.callers.pick(self.blocks[block as usize].node.0, rng));
            if block == NOWHERE {
                break;
            }
        }
        NOWHERE
    }
}

/// The blocks, calls and successors that the counts imply. No code is decoded.
fn measured(counts: &Counts) -> (Vec<Block>, Vec<Edge>, Vec<Edge>) {
    // A `rep` prefix shows as a jump to itself.
    let jumps = || counts.jumps.iter().filter(|jump| jump.from != jump.to);
    let sorted = |mut places: Vec<Place>| {
        places.sort_unstable();
        places.into_iter().peekable()
    };
    let mut sources = sorted(jumps().chain(&counts.calls).map(|transfer| transfer.from).collect());
    let mut targets = sorted(jumps().chain(&counts.calls).map(|transfer| transfer.to).collect());
    let (mut blocks, mut ended) = (Vec::<Block>::new(), true);
    for &(place, count) in &counts.instructions {
        let [is_source, is_target] = [&mut sources, &mut targets]
            .map(|places| std::iter::from_fn(|| places.next_if(|&next| next <= place)).last() == Some(place));
        match blocks.last_mut().filter(|block| !ended && !is_target && adjoins(block, place)) {
            // A call through the PLT is counted too often, so the least count is the true one.
            Some(block) => {
                *block = Block {
                    last: place.offset,
                    instructions: block.instructions + 1,
                    count: block.count.min(count),
                    ..*block
                }
            }
            None => {
                blocks.push(Block { node: place.node, first: place.offset, last: place.offset, instructions: 1, count })
            }
        }
        ended = is_source;
    }
    let firsts: Vec<_> = blocks.iter().map(|block| Place { node: block.node, offset: block.first }).collect();
    let block_at = |place: Place| {
        firsts.partition_point(|&first| first <= place).checked_sub(1).filter(|&block| firsts[block].node == place.node)
    };
    let edge = |transfer: &super::Transfer| {
        Some((block_at(transfer.from)? as u32, block_at(transfer.to)? as u32, transfer.count))
    };
    let (mut calls, mut successors): (Vec<_>, Vec<_>) =
        (counts.calls.iter().filter_map(edge).collect(), jumps().filter_map(edge).collect());
    let sums = |edges: &[Edge], end: fn(&Edge) -> u32| {
        let mut sums = vec![0u64; blocks.len() + 1];
        edges.iter().for_each(|edge| sums[end(edge) as usize] = sums[end(edge) as usize].saturating_add(edge.2));
        sums
    };
    let (jumped_from, jumped_to) = (sums(&successors, |edge| edge.0), sums(&successors, |edge| edge.1));
    let (called_from, called_to) = (sums(&calls, |edge| edge.0), sums(&calls, |edge| edge.1));
    for (id, block) in blocks.iter().enumerate() {
        let stays = block.count.saturating_sub(jumped_from[id]);
        let next = blocks.get(id + 1).filter(|_| adjoins(block, firsts[id + 1]));
        let falls = next.map_or(0, |next| {
            next.count.saturating_sub(jumped_to[id + 1]).saturating_sub(called_to[id + 1]).min(stays)
        });
        // A block that falls through at all has no return, whatever the counts' noise says.
        successors.push((
            id as u32,
            if falls > 0 && called_from[id] == 0 || falls == stays { id as u32 + 1 } else { NOWHERE },
            stays - falls,
        ));
        successors.push((id as u32, id as u32 + 1, falls));
        calls.extend((called_from[id] > 0).then_some((
            id as u32,
            NOWHERE,
            block.count.saturating_sub(called_from[id]),
        )));
    }
    (blocks, calls, successors)
}

fn adjoins(block: &Block, next: Place) -> bool {
    block.node == next.node && next.offset - block.last <= LONGEST_INSTRUCTION
}

/// Without addresses: each function runs from its start, and makes its calls in the order of its
/// code, each as often as the counts say on average.
fn guessed(program: &Program) -> (Vec<Block>, Vec<Edge>, Vec<Edge>) {
    const BYTES_PER_INSTRUCTION: u64 = 6;
    const AROUND_CALL: u32 = 40;
    let by_caller = Groups::new(program.nodes.len(), program.calls.iter().map(|call| call.caller.index()));
    let mut entered = vec![0u64; program.nodes.len()];
    program
        .calls
        .iter()
        .for_each(|call| entered[call.callee.index()] = entered[call.callee.index()].saturating_add(call.count));
    let (mut blocks, mut calls, mut successors, mut entries) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (id, node) in program.ids().zip(&program.nodes) {
        let (runs, end) = (entered[id.index()].max(1), node.size.saturating_sub(1));
        let extent = (node.heat / runs).saturating_mul(BYTES_PER_INSTRUCTION).min(end.into()) as u32;
        let offset = |call: usize| program.call_offsets.get(call).copied().flatten().unwrap_or(extent / 2).min(end);
        let mut sites: Vec<_> = by_caller.of(id.index()).map(|call| (offset(call), program.calls[call])).collect();
        sites.sort_by_key(|&(offset, call)| (offset, call.callee));
        entries.push(blocks.len() as u32);
        let instructions = (node.heat / runs).clamp(1, 1 << 20) as u32;
        let entry = Block { node: id, first: 0, last: extent, instructions, count: runs };
        blocks.push(entry);
        for (offset, call) in sites {
            // The block before decides whether the call is made, and the one after is a mere junction.
            let (site, made) = (blocks.len() as u32, call.count.min(runs));
            let last = offset.saturating_add(AROUND_CALL).min(end);
            blocks.push(Block {
                node: id,
                first: offset.saturating_sub(AROUND_CALL),
                last,
                instructions: 0,
                count: call.count,
            });
            blocks.push(Block { last: 0, instructions: 0, ..entry });
            successors.extend([
                (site - 1, site, made),
                (site - 1, site + 1, runs - made),
                (site, site, call.count - made),
                (site, site + 1, made),
            ]);
            calls.push((site, call.callee.0, call.count));
        }
    }
    calls.iter_mut().for_each(|call| call.1 = entries[call.1 as usize]);
    (blocks, calls, successors)
}
