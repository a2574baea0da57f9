//! Splits machine code into instructions.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic};

use super::{Exit, Instruction};
use crate::binary::AddressCount;

/// Appends the instructions of `code`, each with its cost in `ran`.
pub(super) fn append(code: &[u8], start: u64, mut ran: &[AddressCount], instructions: &mut Vec<Instruction>) {
    let (mut decoder, mut decoded) =
        (Decoder::with_ip(64, code, start, DecoderOptions::NONE), iced_x86::Instruction::default());
    while decoder.can_decode() {
        let address = decoder.ip();
        decoder.decode_out(&mut decoded);
        let mut count = 0;
        if let [first, rest @ ..] = ran
            && first.address == address
        {
            count = first.count;
            ran = rest;
        }
        let mut instruction = Instruction {
            address,
            length: decoded.len() as u8,
            exit: exit(&decoded),
            is_target: false,
            count,
            onward: 0,
        };
        // Data among the code, or a jump over a prefix: what ran shows where an instruction starts.
        if let Some(next) = ran.first().map(|next| next.address).filter(|&next| next < instruction.end()) {
            (instruction.length, instruction.exit) = ((next - address) as u8, Exit::Next);
            decoder.set_ip(next);
            _ = decoder.set_position((next - start) as usize);
        }
        instructions.push(instruction);
    }
}

fn exit(decoded: &iced_x86::Instruction) -> Exit {
    let repeats = || decoded.has_rep_prefix() || decoded.has_repne_prefix();
    match decoded.flow_control() {
        _ if matches!(decoded.mnemonic(), Mnemonic::Nop | Mnemonic::Int3) => Exit::Padding,
        FlowControl::Next if decoded.is_string_instruction() && repeats() => Exit::Repeat,
        FlowControl::Next if decoded.mnemonic() == Mnemonic::Hlt => Exit::Stop,
        FlowControl::Call if decoded.mnemonic() == Mnemonic::Syscall => Exit::Next,
        FlowControl::Next | FlowControl::Interrupt | FlowControl::XbeginXabortXend => Exit::Next,
        FlowControl::Call | FlowControl::IndirectCall => Exit::Call,
        FlowControl::ConditionalBranch => Exit::Conditional(decoded.near_branch_target()),
        FlowControl::UnconditionalBranch => Exit::Jump(decoded.near_branch_target()),
        FlowControl::IndirectBranch => Exit::Indirect,
        FlowControl::Return | FlowControl::Exception => Exit::Stop,
    }
}
