//! Tells the instructions that throw, clean up or catch from the rest of a function.

use crate::binary::{CrossReference, Disassembly, Exit, FunctionParts, Instruction, Target};
use crate::optimize::trim::Reachability;

/// What a call does to the flow of its caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallOutcome {
    /// It comes back, for all that is known.
    Returns,
    /// It always throws or panics.
    Throws,
    /// It ends the program, or goes on unwinding.
    Leaves,
}

/// The control-flow graph of one function. An instruction is known by its position in the disassembly.
pub(super) struct InstructionGraph<'a> {
    disassembly: Disassembly,
    entry: Option<usize>,
    /// What the instructions refer to outside the function.
    references: Vec<(usize, CrossReference<'a>)>,
    successors: Vec<Vec<usize>>,
    /// The calls that always throw.
    throws: Vec<usize>,
    /// The other instructions that leave the function.
    exits: Vec<usize>,
}

impl<'a> InstructionGraph<'a> {
    pub fn of(reachability: &Reachability<'a>, body: &FunctionParts, outcome: impl Fn(Target) -> CallOutcome) -> Self {
        let Reachability { binary, links, linkage, .. } = reachability;
        let disassembly = Disassembly::of(binary, body, &reachability.addresses);
        let mut outcomes = vec![CallOutcome::Returns; disassembly.instructions.len()];
        let mut references = Vec::new();
        let is_own = |target| matches!(target, Target::Code(symbol) if body.parts.contains(&symbol));
        for &part in &body.parts {
            for (address, link) in links.with_addresses(binary, linkage, part) {
                let Some(position) = disassembly.position(address).filter(|_| !is_own(link.target)) else { continue };
                references.push((position, link));
                if link.is_call && !matches!(disassembly.instructions[position].exit, Exit::Conditional(_)) {
                    outcomes[position] = outcome(link.target);
                }
            }
        }

        let (mut successors, mut throws, mut exits) = (Vec::new(), Vec::new(), Vec::new());
        for (position, instruction) in disassembly.instructions.iter().enumerate() {
            let next = match outcomes[position] {
                CallOutcome::Returns => successors_of(&disassembly, position),
                CallOutcome::Throws | CallOutcome::Leaves => Vec::new(),
            };
            if outcomes[position] == CallOutcome::Throws {
                throws.push(position);
            } else if next.is_empty() || instruction.exit.is_jump() && disassembly.jumps_from(instruction).is_empty() {
                exits.push(position);
            }
            successors.push(next);
        }
        let entry = disassembly.position(binary.symbol(body.symbol()).address);
        Self { disassembly, entry, references, successors, throws, exits }
    }

    /// For each instruction, whether a throw is the only way on from it. Such code builds the exception.
    pub fn throwing_code(&self) -> Vec<bool> {
        let mut predecessors = vec![Vec::new(); self.successors.len()];
        for (position, successors) in self.successors.iter().enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(position));
        }
        let may_exit = flood(&predecessors, self.exits.clone(), |_| true);
        flood(&predecessors, self.throws.clone(), |position| !may_exit[position])
    }

    /// Whether the function never does anything but throw.
    pub fn always_throws(&self) -> bool {
        self.entry.is_some_and(|entry| self.throwing_code()[entry])
    }

    /// For each instruction, whether it lies between one of these `pads` and the path that the profile took without
    /// an exception. `is_pad` knows all pads of the function.
    pub fn handling_code(&self, pads: impl Iterator<Item = u64>, is_pad: impl Fn(u64) -> bool) -> Vec<bool> {
        let instructions = &self.disassembly.instructions;
        // A pad may follow a call that never returns, and is not reached from it.
        let ran = |position: usize| instructions[position].count > 0 && !is_pad(instructions[position].address);
        let is_usual = flood(&self.successors, Vec::from_iter(self.entry), ran);
        let starts = pads.filter_map(|address| self.disassembly.position(address)).collect();
        let handling = flood(&self.successors, starts, |position| !is_usual[position]);

        let has_unknown_targets = |instruction: &Instruction| {
            instruction.exit == Exit::Indirect && self.disassembly.jumps_from(instruction).is_empty()
        };
        if instructions
            .iter()
            .zip(&handling)
            .any(|(instruction, &is_handling)| is_handling && has_unknown_targets(instruction))
        {
            return is_usual.into_iter().map(|is_usual| !is_usual).collect();
        }
        handling
    }

    /// What the chosen instructions refer to.
    pub fn references_of(&self, is_chosen: &[bool]) -> Vec<Target<'a>> {
        self.references.iter().filter(|&&(position, _)| is_chosen[position]).map(|(_, link)| link.target).collect()
    }

    /// The functions whose address the instructions that ran have taken. Without addresses, any may have run.
    pub fn callbacks(&self) -> Vec<Target<'a>> {
        let has_counts = self.disassembly.instructions.iter().any(|instruction| instruction.count > 0);
        let ran = self
            .references
            .iter()
            .filter(|&&(position, _)| !has_counts || self.disassembly.instructions[position].count > 0);
        let taken = ran.filter(|(_, link)| !link.is_call).map(|(_, link)| link.target);
        taken.filter(|target| matches!(target, Target::Code(_))).collect()
    }
}

fn successors_of(disassembly: &Disassembly, position: usize) -> Vec<usize> {
    let instruction = &disassembly.instructions[position];
    let mut successors =
        Vec::from_iter(disassembly.jumps_from(instruction).iter().filter_map(|jump| disassembly.position(jump.to)));
    if instruction.exit.goes_on()
        && disassembly.instructions.get(position + 1).is_some_and(|next| next.address == instruction.end())
    {
        successors.push(position + 1);
    }
    successors
}

/// For each node, whether the `edges` lead to it from the `pending` ones, through nodes that one `may_enter`.
fn flood(edges: &[Vec<usize>], mut pending: Vec<usize>, may_enter: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    while let Some(node) = pending.pop() {
        if !reached[node] && may_enter(node) {
            reached[node] = true;
            pending.extend(&edges[node]);
        }
    }
    reached
}
