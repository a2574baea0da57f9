//! Cuts a function's instructions into basic blocks, and joins them by edges.

use std::ops::Range;

use crate::binary::{Binary, Disassembly, Exit, FunctionParts, Instruction, MappedBlock, sum_by_key};
use crate::layout::blocks::{BlockId, Edge, Graph};
use crate::layout::{Boundaries, basic_blocks};

/// A basic block in a binary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its link-time addresses.
    pub range: Range<u64>,
    /// How many instructions it has.
    pub instructions: usize,
    /// Where its last instruction can go.
    pub exit: Exit,
    /// Its numbers in the binary's address map: those of any empty blocks before it, then its own.
    pub ids: Vec<u64>,
}

/// The control-flow graph of one function.
#[derive(Clone, Debug)]
pub struct ControlFlowGraph {
    /// The blocks of the symbol that is called, then those of its other parts.
    pub blocks: Vec<Block>,
    /// Their sizes, counts and edges.
    pub graph: Graph,
}

/// The instructions of a block, and its ids.
type Span = (Range<usize>, Vec<u64>);

impl ControlFlowGraph {
    /// `None` for a function without instructions.
    pub(super) fn new(
        binary: &Binary,
        body: &FunctionParts,
        disassembly: &Disassembly,
        map: Option<&[MappedBlock]>,
    ) -> Option<Self> {
        let instructions = &disassembly.instructions;
        let parts = body.parts.iter().map(|&part| binary.symbol(part));
        let spans = match map {
            Some(map) => mapped(instructions, map),
            None => parts
                .clone()
                .flat_map(|part| natural(instructions, positions_in(instructions, &part.range())))
                .collect(),
        };
        let mut owners = vec![None; instructions.len()];
        for (block, (span, _)) in (0..).map(BlockId).zip(&spans) {
            owners[span.clone()].fill(Some(block));
        }
        // Padding belongs to no block, and leads to the next one.
        let entered = |position: usize| owners[position..].iter().find_map(|&owner| owner);

        let mut edges = Vec::new();
        for (from, (span, _)) in (0..).map(BlockId).zip(&spans) {
            let last = &instructions[span.end - 1];
            let mut add = |to: Option<BlockId>, count, indirect| {
                edges.extend(to.map(|to| Edge { from, to, count, indirect }));
            };
            if last.exit.goes_on() && instructions.get(span.end).is_some_and(|next| next.address == last.end()) {
                add(entered(span.end), last.onward, false);
            }
            for instruction in &instructions[span.clone()] {
                for jump in disassembly.jumps_from(instruction) {
                    // A jump into the middle of a block is the compiler's own business, as in inline assembly.
                    let starts = |&to: &usize| owners[to].is_none_or(|owner| spans[owner.index()].0.start == to);
                    add(
                        disassembly.position(jump.to).filter(starts).and_then(entered),
                        jump.count,
                        instruction.exit == Exit::Indirect,
                    );
                }
            }
        }
        // The fall-through comes first, so that a tie keeps it.
        let key = |edge: &Edge| (edge.from, edge.to.0 != edge.from.0 + 1, edge.to, edge.indirect);
        sum_by_key(&mut edges, key, |edge| &mut edge.count);

        let counts = spans.iter().map(|(span, _)| instructions[span.start].count).collect();
        let blocks = Vec::from_iter(spans.into_iter().map(|(span, ids)| Block {
            range: instructions[span.start].address..instructions[span.end - 1].end(),
            instructions: span.len(),
            exit: instructions[span.end - 1].exit,
            ids,
        }));
        let sizes = blocks.iter().map(|block| block.range.end - block.range.start).collect();
        let first_block = |start| owners[disassembly.position(start)?];
        let detached = parts.skip(1).filter_map(|part| first_block(part.address)).collect();
        let graph = Graph { sizes, counts, edges, entry: BlockId(0), detached };
        (!blocks.is_empty()).then_some(Self { blocks, graph })
    }
}

fn positions_in(instructions: &[Instruction], addresses: &Range<u64>) -> Range<usize> {
    let position = |address| instructions.partition_point(|instruction| instruction.address < address);
    position(addresses.start)..position(addresses.end)
}

/// A block ends at a branch, before a branch's target, and at a call that did not always return.
fn natural(instructions: &[Instruction], part: Range<usize>) -> Vec<Span> {
    let boundaries = |position: usize| {
        let instruction = &instructions[position];
        Boundaries {
            is_target: instruction.is_target,
            branches: instruction.exit.is_jump() || !instruction.exit.goes_on(),
            follows: position > 0 && instructions[position - 1].count == instruction.count,
        }
    };
    let mut spans = Vec::new();
    for span in basic_blocks(part.clone(), boundaries) {
        let block = &instructions[span.clone()];
        let is_reached = span.start == part.start || block[0].count > 0 || block[0].is_target;
        let padding = block.iter().take_while(|instruction| instruction.exit == Exit::Padding).count();
        let dead = if is_reached || instructions[span.start - 1].exit.goes_on() { 0 } else { padding };
        if dead < block.len() {
            spans.push((span.start + dead..span.end, Vec::new()));
        }
    }
    spans
}

fn mapped(instructions: &[Instruction], map: &[MappedBlock]) -> Vec<Span> {
    let (mut spans, mut ids) = (Vec::new(), Vec::new());
    for block in map {
        ids.push(block.id);
        let span = positions_in(instructions, &block.range);
        if !span.is_empty() {
            spans.push((span, std::mem::take(&mut ids)));
        }
    }
    spans
}
