//! Reads the code symbols out of an ELF symbol table.

use std::ops::Range;
use std::sync::OnceLock;

use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian, elf};

use super::sections::{Elf, Section, section_at};
use crate::id::id;

id! {
    /// A piece of code in a [`Binary`](crate::binary::Binary). Ids rise with the address.
    pub SymbolId
}

/// The code at one address, under all its names. Symbols do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its link-time address.
    pub address: u64,
    /// Its bytes. Where the file gives no size, it reaches to the next symbol.
    pub size: u64,
    /// Whether the file gives a size.
    pub sized: bool,
}

impl Symbol {
    /// Its addresses.
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    /// Whether the address is inside.
    pub fn contains(&self, address: u64) -> bool {
        address.checked_sub(self.address).is_some_and(|offset| offset < self.size)
    }
}

/// Who can refer to a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    /// Any object file.
    Global,
    /// Any object file, and another definition may replace it.
    Weak,
    /// Its own object file, or it was hidden and the linker made it local.
    Local,
}

/// One name of a [`Symbol`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alias<'a> {
    /// The name as the linker knows it.
    pub name: &'a str,
    /// Who can refer to it.
    pub binding: Binding,
    /// Whether the code is a resolver, which returns the function that this name stands for.
    pub ifunc: bool,
    /// For a local name, the source file that the symbol table lists it under.
    pub file: Option<&'a str>,
}

/// An entry of the file's table. Texts are offsets into its strings.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub address: u64,
    pub size: u64,
    pub name: u32,
    pub file: Option<u32>,
    pub binding: Binding,
    pub ifunc: bool,
    /// A label in assembly, which may lie inside a function.
    pub untyped: bool,
}

#[derive(Debug, Default)]
pub(super) struct SymbolTable {
    pub symbols: Vec<Symbol>,
    /// Symbol `i` has `entries[bounds[i]..bounds[i + 1]]`.
    pub bounds: Vec<usize>,
    pub entries: Vec<Entry>,
    pub strings: Range<usize>,
    /// The names, sorted by hash. Matching by address seldom needs them.
    pub by_name: OnceLock<Vec<HashedName>>,
    /// For each symbol, the name to give a linker. It is chosen once, since folding can leave thousands.
    pub best_names: OnceLock<Vec<u32>>,
}

/// A name less its version. It carries its text, so a lookup need not search the symbol's other names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct HashedName {
    pub hash: u64,
    pub symbol: SymbolId,
    pub name: u32,
}

impl SymbolTable {
    pub fn read(file: &Elf, sections: &[Section]) -> Self {
        let strings = file.elf_section_table().section(file.elf_symbol_table().string_section());
        let Some((start, size)) = strings.ok().and_then(|header| header.file_range(LittleEndian)) else {
            return Self::default();
        };
        let mut table = Self { strings: start as usize..start.saturating_add(size) as usize, ..Self::default() };
        let entries = code_entries(file, sections, file.data().get(table.strings.clone()).unwrap_or_default());
        let mut covered = 0;
        for aliases in entries.chunk_by(|a, b| a.address == b.address) {
            let address = aliases[0].address;
            let size = aliases.iter().map(|entry| entry.size).max().unwrap_or(0);
            if address < covered && aliases.iter().all(|entry| entry.untyped) {
                continue;
            }
            if let Some(last) = table.symbols.last_mut() {
                last.size = last.size.min(address - last.address);
            }
            let room = section_at(sections, address).map_or(0, |section| section.size - (address - section.address));
            // A second entry point takes over the rest of the function around it.
            covered = covered.max(address + size.min(room));
            table.symbols.push(Symbol {
                address,
                size: if size > 0 { covered - address } else { room },
                sized: size > 0,
            });
            table.bounds.push(table.entries.len());
            table.entries.extend(aliases);
        }
        table.bounds.push(table.entries.len());
        table
    }

    pub fn is_empty(&self) -> bool {
        self.symbols.is_empty()
    }
}

/// The entries that name code, by address.
fn code_entries(file: &Elf, sections: &[Section], strings: &[u8]) -> Vec<Entry> {
    let (mut entries, mut source) = (Vec::new(), None);
    for symbol in file.elf_symbol_table().iter() {
        let (name, address, kind) = (symbol.st_name(LittleEndian), symbol.st_value(LittleEndian), symbol.st_type());
        let text = || strings.get(name as usize..).unwrap_or_default();
        match kind {
            elf::STT_FILE => {
                source = Some(name);
                continue;
            }
            elf::STT_FUNC | elf::STT_GNU_IFUNC => {}
            // `$x` and `$d` only tell Arm code from data.
            elf::STT_NOTYPE if !matches!(text(), [b'$', ..] | [b'.', b'L', ..]) => {}
            _ => continue,
        }
        let defined = ![elf::SHN_UNDEF, elf::SHN_ABS].contains(&symbol.st_shndx(LittleEndian));
        if name == 0 || !defined || !section_at(sections, address).is_some_and(|section| section.executable) {
            continue;
        }
        let binding = match symbol.st_bind() {
            elf::STB_LOCAL => Binding::Local,
            elf::STB_WEAK => Binding::Weak,
            _ => Binding::Global,
        };
        entries.push(Entry {
            address,
            size: symbol.st_size(LittleEndian),
            name,
            file: source.filter(|_| binding == Binding::Local),
            binding,
            ifunc: kind == elf::STT_GNU_IFUNC,
            untyped: kind == elf::STT_NOTYPE,
        });
    }
    entries.sort_by_key(|entry| (entry.address, entry.untyped));
    entries
}
