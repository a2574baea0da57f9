//! The blocks and transitions that the counts of instructions and jumps imply. No code is decoded.

use super::{Block, BlockGraph, NOWHERE, Transition};
use crate::layout::{Boundaries, Counts, Place, Transfer, basic_blocks};

/// No instruction is longer, so a larger step between two that ran is over code that did not.
const LONGEST_INSTRUCTION: u32 = 15;

pub(super) fn block_graph(counts: &Counts) -> BlockGraph {
    // A `rep` prefix shows as a jump to itself.
    let jumps = counts.jumps.iter().filter(|jump| jump.from != jump.to);
    let blocks = cut_blocks(counts, jumps.clone().chain(&counts.calls));
    let starts = Vec::from_iter(blocks.iter().map(Block::start));
    let block_at = |place: Place| {
        let block = starts.partition_point(|&start| start <= place).checked_sub(1)?;
        (starts[block].node == place.node).then_some(block as u32)
    };
    let transition = |transfer: &Transfer| {
        Some(Transition { from: block_at(transfer.from)?, to: block_at(transfer.to)?, count: transfer.count })
    };
    let calls = counts.calls.iter().filter_map(transition).collect();
    let successors = jumps.filter_map(transition).collect();
    let mut graph = BlockGraph { blocks, calls, successors };
    add_unrecorded(&mut graph);
    graph
}

fn cut_blocks<'a>(counts: &Counts, transfers: impl Iterator<Item = &'a Transfer> + Clone) -> Vec<Block> {
    let instructions = &counts.instructions;
    let mut is_source = rising_lookup(transfers.clone().map(|transfer| transfer.from).collect());
    let mut is_target = rising_lookup(transfers.map(|transfer| transfer.to).collect());
    let boundaries = |position: usize| {
        let place = instructions[position].place;
        let follows = position > 0 && adjoin(instructions[position - 1].place, place);
        Boundaries { is_target: is_target(place), branches: is_source(place), follows }
    };
    let block = |span: std::ops::Range<usize>| {
        let (first, last) = (instructions[span.start].place, instructions[span.end - 1].place);
        // A call through the PLT is counted too often, so the least count is the true one.
        let count = instructions[span.clone()].iter().map(|ran| ran.count).min().unwrap_or(0);
        Block { node: first.node, first: first.offset, last: last.offset, instructions: span.len() as u32, count }
    };
    basic_blocks(0..instructions.len(), boundaries).into_iter().map(block).collect()
}

/// Tells whether a place is one of `places`. It has to be asked in rising order.
fn rising_lookup(mut places: Vec<Place>) -> impl FnMut(Place) -> bool {
    places.sort_unstable();
    let mut places = places.into_iter().peekable();
    move |place| {
        while places.next_if(|&next| next < place).is_some() {}
        places.peek() == Some(&place)
    }
}

fn adjoin(earlier: Place, later: Place) -> bool {
    earlier.node == later.node && later.offset - earlier.offset <= LONGEST_INSTRUCTION
}

/// Adds what a profile has no record of: falling through, returning, and passing a call by.
fn add_unrecorded(BlockGraph { blocks, calls, successors }: &mut BlockGraph) {
    let sums = |transitions: &[Transition], end: fn(&Transition) -> u32| {
        let mut sums = vec![0u64; blocks.len()];
        for transition in transitions {
            let sum = &mut sums[end(transition) as usize];
            *sum = sum.saturating_add(transition.count);
        }
        sums
    };
    let (jumped_from, jumped_to) = (sums(successors, |it| it.from), sums(successors, |it| it.to));
    let (called_from, called_to) = (sums(calls, |it| it.from), sums(calls, |it| it.to));
    for (id, block) in blocks.iter().enumerate() {
        let not_jumping = block.count.saturating_sub(jumped_from[id]);
        let end = Place { node: block.node, offset: block.last };
        let falling = match blocks.get(id + 1).filter(|next| adjoin(end, next.start())) {
            Some(next) => next.count.saturating_sub(jumped_to[id + 1]).saturating_sub(called_to[id + 1]),
            None => 0,
        };
        let falling = falling.min(not_jumping);
        // A block that falls through at all has no return, whatever the noise in the counts says.
        let never_returns = falling > 0 && called_from[id] == 0 || falling == not_jumping;
        let from = id as u32;
        let rest_goes_to = if never_returns { from + 1 } else { NOWHERE };
        successors.push(Transition { from, to: rest_goes_to, count: not_jumping - falling });
        successors.push(Transition { from, to: from + 1, count: falling });
        if called_from[id] > 0 {
            calls.push(Transition { from, to: NOWHERE, count: block.count.saturating_sub(called_from[id]) });
        }
    }
}

impl Block {
    fn start(&self) -> Place {
        Place { node: self.node, offset: self.first }
    }
}
