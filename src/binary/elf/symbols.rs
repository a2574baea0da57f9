//! The code symbols of a binary, by address and by name.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use object::{Object, ObjectSymbol, SymbolKind, SymbolSection};

use super::Binary;
use super::sections::{Elf, takes_addresses};
use super::symbol_table::{Alias, Entry, HashedName, Symbol, SymbolId};

/// A named variable or constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::binary) struct DataSymbol<'a> {
    pub address: u64,
    pub size: u64,
    pub name: &'a str,
}

/// The name less its `@VERSION` or `@@VERSION`.
pub(in crate::binary) fn unversioned(name: &str) -> &str {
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

    /// The data symbols that have a size, by rising address.
    pub(in crate::binary) fn data_symbols(&self) -> Vec<DataSymbol<'_>> {
        let Ok(file) = Elf::parse(self.data()) else { return Vec::new() };
        let mut symbols = Vec::new();
        for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.is_definition()) {
            let (address, size) = (symbol.address(), symbol.size());
            if size > 0
                && address.checked_add(size).is_some()
                && let Ok(name) = symbol.name()
            {
                symbols.push(DataSymbol { address, size, name });
            }
        }
        symbols.sort_unstable();
        symbols
    }

    /// The names of a symbol, less their versions.
    pub(in crate::binary) fn raw_names(&self, id: SymbolId) -> impl Iterator<Item = &str> {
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
