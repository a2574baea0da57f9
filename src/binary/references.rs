//! Which addresses code and data refer to, read from the binary alone.

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind};
use object::LittleEndian;
use object::elf::{R_AARCH64_RELATIVE, R_X86_64_RELATIVE, Rela64};

use super::code::{Flow, aarch64};
use super::{Architecture, Binary, Section, SymbolId};

/// An address that an instruction or a word of data holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    /// The address of the instruction or the word.
    pub from: u64,
    /// The address that it holds, which need not be inside the binary.
    pub to: u64,
    /// What is done with it.
    pub kind: ReferenceKind,
}

/// What an instruction does with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceKind {
    /// Jumps to it or calls it.
    Branch,
    /// Reads or writes there.
    Access,
    /// Only takes it, to pass it on or to index from it.
    Address,
}

impl Binary {
    /// Reports the references in a symbol's code, by rising address.
    pub fn references(&self, symbol: SymbolId, report: impl FnMut(Reference)) {
        let (code, symbol) = (self.code(symbol), self.symbol(symbol));
        match self.architecture() {
            Architecture::X86_64 => x86_64(code, symbol.address, !self.is_pie(), report),
            Architecture::AArch64 => aarch64_references(code, symbol.address, report),
        }
    }

    pub(super) fn relocations(&self) -> impl Iterator<Item = &Rela64<LittleEndian>> {
        let tables = self.sections().iter().filter(|section| section.name.starts_with(".rela."));
        tables
            .filter_map(|table| object::pod::slice_from_all_bytes(self.bytes(table.address, table.size)?).ok())
            .flatten()
    }

    /// Where the instruction at an address calls, if it is a direct call on x86-64.
    pub(crate) fn direct_call(&self, address: u64) -> Option<u64> {
        let &[0xe8, a, b, c, d] = self.bytes(address, 5).filter(|_| self.architecture() == Architecture::X86_64)?
        else {
            return None;
        };
        Some((address + 5).wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()))
    }

    /// The addresses that the loader writes.
    pub fn relocated_slots(&self) -> impl Iterator<Item = u64> {
        self.relocations().map(|entry| entry.r_offset.get(LittleEndian))
    }

    /// The words of data that point into the binary, by rising address.
    pub fn pointers(&self) -> Vec<Reference> {
        let pointer = |from, to| Reference { from, to, kind: ReferenceKind::Address };
        let contents = |section: &Section| self.bytes(section.address, section.size).unwrap_or_default();
        let relative = self
            .relocations()
            .filter(|entry| [R_X86_64_RELATIVE, R_AARCH64_RELATIVE].contains(&entry.r_type(LittleEndian, false)));
        let mut pointers: Vec<_> = relative
            .map(|entry| pointer(entry.r_offset.get(LittleEndian), entry.r_addend.get(LittleEndian).cast_unsigned()))
            .collect();
        // Without a relocation that has its own addend, the pointer is in place.
        let in_place = !self.is_pie() || self.sections().iter().any(|section| section.name == ".relr.dyn");
        let holds_pointers = |section: &&Section| {
            section.name.starts_with(".data")
                // A program names its own sections without a dot, as glibc does for the methods of streams.
                || section.writable && !section.name.starts_with('.')
                || section.name == ".got"
                || !self.is_pie() && section.name.starts_with(".rodata")
        };
        let ends = self.sections().first().zip(self.sections().last());
        let image = ends.map_or(0..0, |(first, last)| first.address..last.address.saturating_add(last.size));
        for section in self.sections().iter().filter(|_| in_place).filter(holds_pointers) {
            let skipped = section.address.wrapping_neg() % 8;
            let (words, _) = contents(section).get(skipped as usize..).unwrap_or_default().as_chunks();
            let words =
                words.iter().enumerate().map(|(index, &word)| (skipped + 8 * index as u64, u64::from_le_bytes(word)));
            pointers.extend(
                words
                    .filter(|(_, to)| image.contains(to))
                    .map(|(offset, to)| pointer(section.address.wrapping_add(offset), to)),
            );
        }
        pointers.sort_unstable();
        pointers.dedup();
        pointers
    }
}

/// Where addresses are `fixed`, any large constant may be one.
fn x86_64(code: &[u8], address: u64, fixed: bool, mut report: impl FnMut(Reference)) {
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

/// An address takes two instructions: `adrp` for its page, then an `add` or a load for the rest.
fn aarch64_references(code: &[u8], address: u64, mut report: impl FnMut(Reference)) {
    let mut pages = [None::<u64>; 32];
    for (index, &word) in code.as_chunks().0.iter().enumerate() {
        let (word, from) = (u32::from_le_bytes(word), address.wrapping_add(4 * index as u64));
        let (target, base, immediate) =
            (word as usize & 31, pages[(word >> 5) as usize & 31], u64::from(word >> 10 & 0xfff));
        let distance = i64::from((word << 8).cast_signed() >> 13) << 2 | i64::from(word >> 29 & 3);
        let found = match (aarch64(word, from), base) {
            (Flow::To(to), _) => Some((to, ReferenceKind::Branch)),
            _ if word & 0x9f00_0000 == 0x9000_0000 => {
                pages[target] = Some((from & !0xfff).wrapping_add_signed(distance << 12));
                None
            }
            _ if word & 0x9f00_0000 == 0x1000_0000 => {
                Some((from.wrapping_add_signed(distance), ReferenceKind::Address))
            }
            (_, Some(page)) if word & 0xffc0_0000 == 0x9100_0000 => Some((page | immediate, ReferenceKind::Address)),
            (_, Some(page)) if word & 0x3b00_0000 == 0x3900_0000 => {
                let scale = if word & 0x0480_0000 == 0x0480_0000 { 4 } else { word >> 30 };
                Some((page.wrapping_add(immediate << scale), ReferenceKind::Access))
            }
            _ => None,
        };
        if let Some((to, kind)) = found {
            if kind != ReferenceKind::Branch && target == (word >> 5) as usize & 31 {
                pages[target] = None;
            }
            report(Reference { from, to, kind });
        }
    }
}
