//! The rule that cuts instructions into basic blocks, whether they were decoded or only counted.

use std::ops::Range;

/// What decides whether an instruction is in one block with its neighbours.
#[derive(Clone, Copy)]
pub(crate) struct Boundaries {
    /// Whether a branch can land on it.
    pub is_target: bool,
    /// Whether control can go elsewhere than to the next instruction.
    pub branches: bool,
    /// Whether whatever ran the instruction before it goes on to this one.
    pub follows: bool,
}

/// The positions of each block's instructions. A block ends at a branch, before a target, and where the flow breaks.
pub(crate) fn basic_blocks(positions: Range<usize>, mut at: impl FnMut(usize) -> Boundaries) -> Vec<Range<usize>> {
    let mut blocks = Vec::<Range<usize>>::new();
    let mut is_open = false;
    for position in positions {
        let instruction = at(position);
        match blocks.last_mut() {
            Some(block) if is_open && instruction.follows && !instruction.is_target => block.end += 1,
            _ => blocks.push(position..position + 1),
        }
        is_open = !instruction.branches;
    }
    blocks
}
