//! Likely traces of a program, made by following its counts at random with a call stack.
//!
//! A profile says how often each edge was taken, not when. A walk brings back what it can: which
//! callees alternate, and which parts of a function run between which calls.

mod guessed;
mod measured;

use fastrand::Rng;

use super::{NodeId, Program};
use crate::groups::Groups;

/// Runaway recursion in a walk stops here. Real stacks that are deeper repeat the same few functions.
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

/// How often control went from one block to another.
#[derive(Clone, Copy)]
struct Transition {
    from: u32,
    to: u32,
    count: u64,
}

/// The blocks of all functions, and the two ways from one to another.
#[derive(Default)]
struct BlockGraph {
    blocks: Vec<Block>,
    calls: Vec<Transition>,
    successors: Vec<Transition>,
}

/// For each source, some targets with their odds.
struct Choices {
    starts: Vec<u32>,
    /// A target, and the largest 32-bit draw that picks it or an earlier one.
    targets: Vec<(u32, u32)>,
}

impl Choices {
    fn new(sources: usize, edges: &[Transition]) -> Self {
        let by_source = Groups::new(sources, edges.iter().map(|edge| edge.from as usize));
        let (mut starts, mut targets) = (vec![0], Vec::with_capacity(edges.len()));
        for source in 0..sources {
            let edges = by_source.of(source).map(|edge| edges[edge]).filter(|edge| edge.count > 0);
            let (total, mut sum) = (edges.clone().map(|edge| edge.count as f64).sum::<f64>(), 0.0);
            targets.extend(edges.map(|Transition { to: target, count, .. }| {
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
pub(super) struct RandomWalk {
    /// Sorted by node.
    pub blocks: Vec<Block>,
    starts: Choices,
    callees: Choices,
    successors: Choices,
    /// By node, the blocks that call it.
    callers: Choices,
}

impl RandomWalk {
    pub fn new(program: &Program) -> Self {
        let BlockGraph { blocks, calls, successors } = match &program.counts {
            Some(counts) => measured::block_graph(counts),
            None => guessed::block_graph(program),
        };
        let starts: Vec<_> =
            blocks.iter().zip(0..).map(|(block, id)| Transition { from: 0, to: id, count: block.count }).collect();
        let callers = calls.iter().filter(|call| call.to != NOWHERE).map(|call| Transition {
            from: blocks[call.to as usize].node.0,
            to: call.from,
            count: call.count,
        });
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
    pub fn sample(&self, rng: &mut Rng, steps: usize, mut visit: impl FnMut(usize)) {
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

    /// The block after `block` and its call. Below the sample's start, the stack is made up.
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
