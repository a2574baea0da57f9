//! The code symbols of a binary, by address and by name.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::fast::FixedState;
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian, Object, ObjectSymbol, SymbolSection, elf};

use super::elf::{Elf, section_at, takes_addresses};
use super::{Binary, Section};
use crate::id::id;

id! {
    /// A piece of code in a [`Binary`]. Ids rise with the address.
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
struct Entry {
    address: u64,
    size: u64,
    name: u32,
    file: Option<u32>,
    binding: Binding,
    ifunc: bool,
    /// A label in assembly, which may lie inside a function.
    untyped: bool,
}

#[derive(Debug, Default)]
pub(super) struct SymbolTable {
    symbols: Vec<Symbol>,
    /// Symbol `i` has `entries[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<usize>,
    entries: Vec<Entry>,
    strings: Range<usize>,
    /// The names, sorted by hash. Matching by address seldom needs them.
    by_name: OnceLock<Vec<HashedName>>,
    /// For each symbol, the name to give a linker. It is chosen once, since folding can leave thousands.
    best_names: OnceLock<Vec<u32>>,
}

/// A name less its version. It carries its text, so a lookup need not search the symbol's other names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct HashedName {
    hash: u64,
    symbol: SymbolId,
    name: u32,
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

/// The name less its `@VERSION` or `@@VERSION`.
pub(super) fn unversioned(name: &str) -> &str {
    memchr::memchr(b'@', name.as_bytes()).map_or(name, |at| &name[..at])
}

fn hash(name: &str) -> u64 {
    FixedState::default().hash_one(name)
}

impl Binary {
    /// The code, one symbol for each address, indexed by [`SymbolId`].
    pub fn symbols(&self) -> &[Symbol] {
        &self.table.symbols
    }

    /// Every symbol, by rising address.
    pub fn symbol_ids(&self) -> impl ExactSizeIterator<Item = SymbolId> + DoubleEndedIterator + Clone + use<> {
        (0..self.table.symbols.len()).map(SymbolId::new)
    }

    /// One symbol.
    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.table.symbols[id.index()]
    }

    /// The symbol that holds a link-time address.
    pub fn symbol_at(&self, address: u64) -> Option<SymbolId> {
        let index = self.symbols().partition_point(|symbol| symbol.address <= address).checked_sub(1)?;
        self.symbols()[index].contains(address).then(|| SymbolId::new(index))
    }

    /// The symbol that begins at a link-time address.
    pub fn symbol_starting_at(&self, address: u64) -> Option<SymbolId> {
        self.symbol_at(address).filter(|&id| self.symbol(id).address == address)
    }

    /// A symbol's machine code.
    pub fn code(&self, id: SymbolId) -> &[u8] {
        self.bytes(self.symbol(id).address, self.symbol(id).size).unwrap_or_default()
    }

    /// The best name to give a linker: one that no other symbol has, and a global one, if there is a choice.
    pub fn name(&self, id: SymbolId) -> &str {
        if let [only] = self.entries(id) {
            return self.text(only.name);
        }
        let best_names = self.table.best_names.get_or_init(|| self.symbol_ids().map(|id| self.best_name(id)).collect());
        self.text(best_names[id.index()])
    }

    fn best_name(&self, id: SymbolId) -> u32 {
        let rank = |entry: &&Entry| {
            let name = self.text(entry.name);
            let shared = self.symbols_named(name).nth(1).is_some();
            (entry.untyped, name.contains('@'), shared, entry.ifunc, entry.binding)
        };
        match self.entries(id) {
            [only] => only.name,
            entries => entries.iter().min_by_key(rank).map_or(0, |entry| entry.name),
        }
    }

    /// All names of a symbol. There is at least one.
    pub fn aliases(&self, id: SymbolId) -> impl ExactSizeIterator<Item = Alias<'_>> + Clone {
        self.entries(id).iter().map(|entry| Alias {
            name: self.text(entry.name),
            binding: entry.binding,
            ifunc: entry.ifunc,
            file: entry.file.map(|file| self.text(file)).filter(|file| !file.is_empty()),
        })
    }

    /// The symbols with this raw name, whatever its `@VERSION`, by rising address.
    pub fn symbols_named(&self, raw: &str) -> impl Iterator<Item = SymbolId> {
        let by_name = self.table.by_name.get_or_init(|| self.hashed_names());
        let raw = unversioned(raw);
        let wanted = hash(raw);
        let from = by_name[by_name.partition_point(|entry| entry.hash < wanted)..].iter();
        let candidates = from.take_while(move |entry| entry.hash == wanted);
        candidates.filter(move |entry| self.raw_text(entry.name) == raw).map(|entry| entry.symbol)
    }

    fn hashed_names(&self) -> Vec<HashedName> {
        let hashed = |symbol, name| HashedName { hash: hash(self.raw_text(name)), symbol, name };
        let of_symbol = |symbol| self.entries(symbol).iter().map(move |entry| hashed(symbol, entry.name));
        let mut names = Vec::from_iter(self.symbol_ids().flat_map(of_symbol));
        names.sort_unstable();
        names.dedup_by(|a, b| {
            (a.hash, a.symbol) == (b.hash, b.symbol) && self.raw_text(a.name) == self.raw_text(b.name)
        });
        names
    }

    /// The name and value of every local symbol outside `.tbss` and debug information, be it code or data.
    pub(crate) fn loaded_locals(&self) -> Vec<(&str, u64)> {
        let Ok(file) = Elf::parse(self.data()) else { return Vec::new() };
        let is_loaded = |section| match section {
            SymbolSection::Section(index) => file.section_by_index(index).is_ok_and(|it| takes_addresses(&it)),
            other => other == SymbolSection::Absolute,
        };
        let locals = file.symbols().filter(|symbol| symbol.is_local() && is_loaded(symbol.section()));
        locals.filter_map(|symbol| Some((symbol.name().ok()?, symbol.address()))).collect()
    }

    /// The names of a symbol, less their versions.
    pub(super) fn raw_names(&self, id: SymbolId) -> impl Iterator<Item = &str> {
        self.entries(id).iter().map(|entry| self.raw_text(entry.name))
    }

    fn raw_text(&self, offset: u32) -> &str {
        unversioned(self.text(offset))
    }

    fn entries(&self, id: SymbolId) -> &[Entry] {
        &self.table.entries[self.table.bounds[id.index()]..self.table.bounds[id.index() + 1]]
    }

    /// Empty for a name that is not UTF-8, since any other spelling would name something else.
    fn text(&self, offset: u32) -> &str {
        let strings = self.data().get(self.table.strings.clone()).unwrap_or_default();
        let rest = strings.get(offset as usize..).unwrap_or_default();
        str::from_utf8(&rest[..memchr::memchr(0, rest).unwrap_or(0)]).unwrap_or_default()
    }
}
