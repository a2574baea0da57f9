//! Splits machine code into instructions.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};

use super::{Exit, Step};

/// Appends the instructions of `code`, each with its cost in `ran`.
pub(super) fn append(code: &[u8], start: u64, mut ran: &[(u64, u64)], steps: &mut Vec<Step>) {
    let (mut decoder, mut instruction) =
        (Decoder::with_ip(64, code, start, DecoderOptions::NONE), Instruction::default());
    while decoder.can_decode() {
        let address = decoder.ip();
        decoder.decode_out(&mut instruction);
        let count = ran.split_first().filter(|(first, _)| first.0 == address).map_or(0, |(first, rest)| {
            ran = rest;
            first.1
        });
        let mut step = Step {
            address,
            length: instruction.len() as u8,
            exit: exit(&instruction),
            is_target: false,
            count,
            onward: 0,
        };
        // Data among the code, or a jump over a prefix: what ran shows where an instruction starts.
        if let Some(&(next, _)) = ran.first().filter(|&&(next, _)| next < step.end()) {
            (step.length, step.exit) = ((next - address) as u8, Exit::Next);
            decoder.set_ip(next);
            _ = decoder.set_position((next - start) as usize);
        }
        steps.push(step);
    }
}

fn exit(instruction: &Instruction) -> Exit {
    let repeats = || instruction.has_rep_prefix() || instruction.has_repne_prefix();
    match instruction.flow_control() {
        _ if matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3) => Exit::Padding,
        FlowControl::Next if instruction.is_string_instruction() && repeats() => Exit::Repeat,
        FlowControl::Next if instruction.mnemonic() == Mnemonic::Hlt => Exit::Stop,
        FlowControl::Call if instruction.mnemonic() == Mnemonic::Syscall => Exit::Next,
        FlowControl::Next | FlowControl::Interrupt | FlowControl::XbeginXabortXend => Exit::Next,
        FlowControl::Call | FlowControl::IndirectCall => Exit::Call,
        FlowControl::ConditionalBranch => Exit::Conditional(instruction.near_branch_target()),
        FlowControl::UnconditionalBranch => Exit::Jump(instruction.near_branch_target()),
        FlowControl::IndirectBranch => Exit::Indirect,
        FlowControl::Return | FlowControl::Exception => Exit::Stop,
    }
}
