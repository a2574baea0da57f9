//! Decodes the AArch64 instructions that branch or make an address.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Opcode, Operand, SizeCode};

use super::operands::{Flow, Reference, ReferenceKind};

/// Every instruction has this many bytes.
pub(super) const LENGTH: u64 = 4;
/// `adrp` counts from the start of the 4 KiB page that it lies on.
const PAGE_MASK: u64 = !0xfff;

/// `None` for data among the code, and for extensions that the decoder does not know. Those do not branch.
fn decode(word: &[u8; 4]) -> Option<Instruction> {
    InstDecoder::default().decode(&mut U8Reader::new(word)).ok()
}

/// Where control can go after the instruction at `address`.
pub(super) fn flow(word: &[u8; 4], address: u64) -> Flow {
    decode(word).map_or(Flow::Next, |instruction| flow_of(&instruction, address))
}

fn flow_of(instruction: &Instruction, address: u64) -> Flow {
    use Opcode::*;
    match (instruction.opcode, instruction.operands) {
        (B | BL | Bcc(_) | BCcc(_), [Operand::PCOffset(distance), ..])
        | (CBZ | CBNZ, [_, Operand::PCOffset(distance), ..])
        | (TBZ | TBNZ, [_, _, Operand::PCOffset(distance), _]) => Flow::To(address.wrapping_add_signed(distance)),
        (BR | BRAA | BRAAZ | BRAB | BRABZ | BLR | BLRAA | BLRAAZ | BLRAB | BLRABZ, _)
        | (RET | RETAA | RETAB | RETAASPPC | RETABSPPC | RETAASPPCR | RETABSPPCR, _)
        | (SVC | BRK | HLT, _) => Flow::Anywhere,
        _ => Flow::Next,
    }
}

/// An address takes two instructions: `adrp` for its page, then an `add` or a load for the rest.
pub(super) fn references(code: &[u8], address: u64, mut report: impl FnMut(Reference)) {
    let mut page_in_register = [None::<u64>; 32];
    for (index, word) in (0..).zip(code.as_chunks().0) {
        let from = address.wrapping_add(LENGTH * index);
        let Some(instruction) = decode(word) else { continue };
        if let Flow::To(to) = flow_of(&instruction, from) {
            report(Reference { from, to, kind: ReferenceKind::Branch });
            continue;
        }
        let (base, offset, kind) = match (instruction.opcode, instruction.operands) {
            (Opcode::ADRP, [Operand::Register(_, target), Operand::PCOffset(distance), ..]) => {
                page_in_register[usize::from(target)] = Some((from & PAGE_MASK).wrapping_add_signed(distance));
                continue;
            }
            (Opcode::ADR, [_, Operand::PCOffset(distance), ..]) => {
                report(Reference { from, to: from.wrapping_add_signed(distance), kind: ReferenceKind::Address });
                continue;
            }
            (Opcode::ADD, [_, Operand::RegisterOrSP(SizeCode::X, base), Operand::ImmShift(offset, 0), _]) => {
                (base, offset.into(), ReferenceKind::Address)
            }
            (Opcode::ADD, [_, Operand::RegisterOrSP(SizeCode::X, base), Operand::Immediate(offset), _]) => {
                (base, offset.into(), ReferenceKind::Address)
            }
            (_, [_, Operand::RegPreIndex(base, offset, false), ..]) => (base, offset.into(), ReferenceKind::Access),
            _ => continue,
        };
        let Some(page) = page_in_register[usize::from(base)] else { continue };
        report(Reference { from, to: page.wrapping_add_signed(offset), kind });
        if let Operand::Register(_, target) | Operand::RegisterOrSP(_, target) = instruction.operands[0]
            && target == base
        {
            page_in_register[usize::from(base)] = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_put_together_from_pages_and_offsets() {
        let words: [u32; 8] = [
            0xb000_0001, // adrp x1, 0x11000
            0xf940_0822, // ldr x2, [x1, #16]
            0x9100_8021, // add x1, x1, #32
            0xf940_0822, // ldr x2, [x1, #16], where x1 no longer holds a page
            0x97ff_fffc, // bl 0x10000
            0x3600_0040, // tbz w0, #0, 0x1001c
            0xb400_0040, // cbz x0, 0x10020
            0x1000_0043, // adr x3, 0x10024
        ];
        let mut found = Vec::new();
        references(&words.map(u32::to_le_bytes).concat(), 0x10000, |it| found.push((it.to, it.kind)));
        use ReferenceKind::*;
        let branches = [0x10000, 0x1001c, 0x10020].map(|to| (to, Branch));
        assert_eq!(found, [&[(0x11010, Access), (0x11020, Address)][..], &branches, &[(0x10024, Address)]].concat());
    }
}
