//! Decodes x86-64 instructions.

mod processor;
mod text;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, OpKind};

pub(crate) use text::Disassembler;

use super::operands::{Flow, Reference, ReferenceKind};

/// The length and the flow of the instruction that `bytes` start with.
pub(super) fn flow(bytes: &[u8], address: u64) -> Option<(u64, Flow)> {
    let instruction = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode();
    let flow = match (instruction.flow_control(), instruction.near_branch_target()) {
        _ if instruction.is_invalid() => return None,
        (FlowControl::Next, _) => Flow::Next,
        (_, 0) => Flow::Anywhere,
        (_, target) => Flow::To(target),
    };
    Some((instruction.len() as u64, flow))
}

/// Where addresses are `fixed`, any large constant may be one.
pub(super) fn references(code: &[u8], address: u64, fixed: bool, mut report: impl FnMut(Reference)) {
    const LOWEST_ADDRESS: u64 = 1 << 16;
    let (mut decoder, mut instruction) =
        (Decoder::with_ip(64, code, address, DecoderOptions::NONE), Instruction::default());
    while decoder.can_decode() {
        decoder.decode_out(&mut instruction);
        for (operand, kind) in (0..).zip(instruction.op_kinds()) {
            let taken = instruction.mnemonic() == iced_x86::Mnemonic::Lea;
            let (to, kind) = match kind {
                OpKind::NearBranch64 => (instruction.near_branch64(), ReferenceKind::Branch),
                OpKind::Memory if instruction.is_ip_rel_memory_operand() => (
                    instruction.ip_rel_memory_address(),
                    if taken { ReferenceKind::Address } else { ReferenceKind::Access },
                ),
                OpKind::Memory if fixed && instruction.memory_displacement64() >= LOWEST_ADDRESS => {
                    let indexed = instruction.memory_base() != iced_x86::Register::None
                        || instruction.memory_index() != iced_x86::Register::None;
                    (
                        instruction.memory_displacement64(),
                        if taken || indexed { ReferenceKind::Address } else { ReferenceKind::Access },
                    )
                }
                OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64
                    if fixed && instruction.immediate(operand) >= LOWEST_ADDRESS =>
                {
                    (instruction.immediate(operand), ReferenceKind::Address)
                }
                _ => continue,
            };
            report(Reference { from: instruction.ip(), to, kind });
        }
    }
}
