//! Which addresses code and data refer to, read from the binary alone.

use object::LittleEndian;
use object::elf::{R_AARCH64_RELATIVE, R_X86_64_RELATIVE};

use super::{Reference, ReferenceKind, aarch64, x86_64};
use crate::binary::elf::DataSymbol;
use crate::binary::{Architecture, Binary, Section, SymbolId, within};

impl Binary {
    /// Reports the references in a symbol's code, by rising address.
    pub(crate) fn references(&self, symbol: SymbolId, report: impl FnMut(Reference)) {
        let (code, symbol) = (self.code(symbol), self.symbol(symbol));
        match self.architecture() {
            Architecture::X86_64 => x86_64::references(code, symbol.address, !self.is_pie(), report),
            Architecture::AArch64 => aarch64::references(code, symbol.address, report),
        }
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
    pub(crate) fn relocated_slots(&self) -> impl Iterator<Item = u64> {
        self.relocations().map(|entry| entry.r_offset.get(LittleEndian))
    }

    /// Whether a variable holds addresses from the middle of a function, as the table of a computed goto does. The
    /// table of a `switch` does not count, since it has no name.
    pub(crate) fn has_label_tables(&self) -> bool {
        let labels = Vec::from_iter(self.pointers().into_iter().filter(|pointer| self.is_inside_function(pointer.to)));
        let has_labels = |table: &DataSymbol| {
            !within(&labels, table.address..table.address + table.size, |label| label.from).is_empty()
        };
        self.data_symbols().iter().any(has_labels)
    }

    /// Whether an address is in a function, and not its start.
    pub(crate) fn is_inside_function(&self, address: u64) -> bool {
        self.symbol_at(address).is_some_and(|id| self.symbol(id).address != address)
    }

    /// The words of data that point into the binary, by rising address.
    pub(crate) fn pointers(&self) -> Vec<Reference> {
        let pointer = |from, to| Reference { from, to, kind: ReferenceKind::Address };
        let contents = |section: &Section| self.bytes(section.address, section.size).unwrap_or_default();
        let relative = self
            .relocations()
            .filter(|entry| [R_X86_64_RELATIVE, R_AARCH64_RELATIVE].contains(&entry.r_type(LittleEndian, false)));
        let mut pointers: Vec<_> = relative
            .map(|entry| pointer(entry.r_offset.get(LittleEndian), entry.r_addend.get(LittleEndian).cast_unsigned()))
            .collect();
        // Without a relocation that has its own addend, the pointer is in place.
        let in_place = !self.is_pie() || self.has_packed_relocations();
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
