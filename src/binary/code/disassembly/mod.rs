//! How control went through the instructions of one function, on x86-64.

mod decode;
mod jump_tables;

use crate::binary::{Addresses, Binary, FunctionParts, Transfer, sum_by_key, within};

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// To the next one.
    Next,
    /// To the next one, and it does nothing but fill room.
    Padding,
    /// To itself, and then to the next one: a `rep` prefix.
    Repeat,
    /// To a callee, and then usually to the next one.
    Call,
    /// To this address or to the next one.
    Conditional(u64),
    /// To this address.
    Jump(u64),
    /// To an address from a table or a register.
    Indirect,
    /// Out of the function: a return or a trap.
    Stop,
}

impl Exit {
    /// Whether it is a jump of any kind.
    pub fn is_jump(self) -> bool {
        matches!(self, Self::Conditional(_) | Self::Jump(_) | Self::Indirect)
    }

    /// Whether the next instruction can follow.
    pub fn goes_on(self) -> bool {
        !matches!(self, Self::Jump(_) | Self::Indirect | Self::Stop)
    }
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its link-time address.
    pub address: u64,
    /// Its bytes.
    pub length: u8,
    /// Where it can go.
    pub exit: Exit,
    /// Whether a jump of the function can land on it.
    pub is_target: bool,
    /// How often it was reached, without the repeats and the PLT stubs that valgrind adds to its cost.
    pub count: u64,
    /// How often the next instruction followed.
    pub onward: u64,
}

impl Instruction {
    /// The address behind it.
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.length.into())
    }

    /// How often it jumped, if it is a conditional branch that ran.
    pub fn branches_taken(&self) -> Option<u64> {
        (self.count > 0 && matches!(self.exit, Exit::Conditional(_))).then(|| self.count.saturating_sub(self.onward))
    }
}

/// The instructions of a function, and the branches among them.
#[derive(Clone, Debug)]
pub struct Disassembly {
    /// By rising address, those that never ran too.
    pub instructions: Vec<Instruction>,
    /// Every jump that stays in the function, with how often it was taken. Sorted.
    pub jumps: Vec<Transfer>,
}

impl Disassembly {
    /// The costs in `addresses` have to be executed instructions. Another architecture gives nonsense.
    pub fn of(binary: &Binary, body: &FunctionParts, addresses: &Addresses) -> Self {
        let mut parts = body.parts.clone();
        parts.sort_unstable();
        let mut disassembly = Self { instructions: Vec::new(), jumps: Vec::new() };
        for part in parts.iter().map(|&part| binary.symbol(part)) {
            let code = binary.bytes(part.address, part.size).unwrap_or_default();
            let ran = addresses.instructions_in(part.range());
            decode::append(code, part.address, ran, &mut disassembly.instructions);
        }
        // Valgrind takes a jump to the start of a symbol for a call.
        let recorded = parts.iter().flat_map(|&part| {
            [&addresses.jumps, &addresses.calls]
                .map(|transfers| within(transfers, binary.symbol(part).range(), |transfer| transfer.from))
        });
        let direct = disassembly.instructions.iter().filter_map(|instruction| match instruction.exit {
            Exit::Conditional(to) | Exit::Jump(to) => Some(Transfer { from: instruction.address, to, count: 0 }),
            _ => None,
        });
        let is_jump =
            |jump: &Transfer| disassembly.instruction(jump.from).is_some_and(|instruction| instruction.exit.is_jump());
        let mut jumps = Vec::from_iter(recorded.flatten().copied().filter(is_jump).chain(direct));
        jumps.retain(|jump| disassembly.instruction(jump.to).is_some());
        sum_by_key(&mut jumps, |jump| (jump.from, jump.to), |jump| &mut jump.count);
        disassembly.jumps = jumps;
        disassembly.jumps.extend(jump_tables::jumps(binary, &parts, &disassembly));
        sum_by_key(&mut disassembly.jumps, |jump| (jump.from, jump.to), |jump| &mut jump.count);
        disassembly.correct_counts(addresses);
        disassembly
    }

    /// The place in `instructions` of the instruction that starts at an address.
    pub fn position(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |instruction| instruction.address).ok()
    }

    fn instruction(&self, address: u64) -> Option<&Instruction> {
        self.position(address).map(|position| &self.instructions[position])
    }

    /// The jumps of one instruction.
    pub fn jumps_from(&self, instruction: &Instruction) -> &[Transfer] {
        if instruction.exit.is_jump() {
            within(&self.jumps, instruction.address..instruction.end(), |jump| jump.from)
        } else {
            &[]
        }
    }

    /// How often one instruction jumped within the function.
    pub fn taken(&self, instruction: &Instruction) -> u64 {
        self.jumps_from(instruction).iter().fold(0, |sum, jump| sum.saturating_add(jump.count))
    }

    /// Turns costs into counts. The cost of a call, a jump out or a `rep` is too high, but what flows in is not.
    fn correct_counts(&mut self, addresses: &Addresses) {
        let mut arriving = vec![0u64; self.instructions.len()];
        for jump in &self.jumps {
            if let Some(to) = self.position(jump.to) {
                arriving[to] = arriving[to].saturating_add(jump.count);
                self.instructions[to].is_target = true;
            }
        }
        let mut falling_in = 0u64;
        for (position, arriving) in arriving.into_iter().enumerate() {
            let instruction = self.instructions[position];
            let follows = position > 0 && self.instructions[position - 1].end() == instruction.address;
            if !follows {
                falling_in = 0;
            }
            let leaves = instruction.exit.is_jump() && self.jumps_from(&instruction).is_empty();
            let mut count = instruction.count;
            if count > 0 && (leaves || matches!(instruction.exit, Exit::Call | Exit::Repeat)) {
                // Calls flow into a function's first instruction, and they are not among the jumps.
                let inflow = if follows { falling_in.saturating_add(arriving) } else { 0 };
                let recorded = match instruction.exit {
                    Exit::Conditional(_) => 0,
                    Exit::Repeat => count.saturating_sub(addresses.repeats_at(instruction.address)),
                    _ => addresses.calls_from(instruction.address),
                };
                count = [inflow, recorded].into_iter().filter(|&bound| bound > 0).fold(count, u64::min);
            }
            self.instructions[position].count = count;
            if follows {
                self.instructions[position - 1].onward = falling_in.min(count.saturating_sub(arriving));
            }
            falling_in = if instruction.exit.goes_on() { count.saturating_sub(self.taken(&instruction)) } else { 0 };
        }
    }
}
