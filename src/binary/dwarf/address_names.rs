//! Names the code that valgrind knows only by its address: symbols without a size, and the stubs of the PLT.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionKind, SymbolKind,
};

use super::DebugObject;
use super::debug_file::ParsedElf;
use crate::binary::{Architecture, ReferenceKind, code};
use crate::symbol::{PLT_SUFFIX, demangle};

/// Objects are loaded at multiples of this.
const PAGE: u64 = 4096;
/// Any call instruction fits into this, and any stub has read its slot by then.
const CODE_BYTES: u64 = 16;

/// An object's code outside `.text`, which valgrind books to `???` at its run-time addresses.
#[derive(Default)]
pub(crate) struct OutsideText {
    /// What the loader added to the link-time addresses.
    pub bias: u64,
    sections: Vec<Range<u64>>,
}

impl OutsideText {
    /// The link-time address, if the run-time address is in that code.
    pub fn locate(&self, address: u64) -> Option<u64> {
        address.checked_sub(self.bias).filter(|address| self.sections.iter().any(|range| range.contains(address)))
    }
}

impl DebugObject {
    /// Finds where the object was loaded. `calls` go from a link-time address in it to a run-time address under `???`.
    pub fn outside_text(&self, calls: &BTreeMap<u64, u64>) -> OutsideText {
        let find = || {
            let file = self.object.parse()?;
            let is_outside =
                |it: &_| ObjectSection::kind(it) == SectionKind::Text && ObjectSection::name(it) != Ok(".text");
            let sections = file.sections().filter(is_outside);
            let sections = Vec::from_iter(sections.map(|it| it.address()..it.address().saturating_add(it.size())));
            // A direct call holds the link-time address of its target.
            let bias_of = |(&site, &target): (&u64, &u64)| {
                let linked = self.reference(&file, site, ReferenceKind::Branch).filter(|call| call.from == site)?.to;
                let is_outside = sections.iter().any(|range| range.contains(&linked));
                target.checked_sub(linked).filter(|bias| is_outside && bias % PAGE == 0)
            };
            let bias = if file.kind() == ObjectKind::Executable { 0 } else { calls.iter().find_map(bias_of)? };
            Some(OutsideText { bias, sections })
        };
        find().unwrap_or_default()
    }

    /// The names of the functions that start at some link-time addresses, as far as they are known.
    pub fn function_names(&self, addresses: &BTreeSet<u64>) -> BTreeMap<u64, String> {
        let Some(file) = self.object.parse().filter(|_| !addresses.is_empty()) else { return BTreeMap::new() };
        let mut names = self.stub_names(&file, addresses);
        for file in [self.debug_file().parse(), Some(file)].into_iter().flatten() {
            let symbols = file.symbols().chain(file.dynamic_symbols());
            for symbol in symbols.filter(|it| matches!(it.kind(), SymbolKind::Text | SymbolKind::Unknown)) {
                let extent = symbol.address()..symbol.address().saturating_add(symbol.size().max(1));
                for &address in addresses.range(extent).filter(|_| !symbol.is_undefined()) {
                    // On Arm, `$x` marks where code starts.
                    if let Some(name) = symbol.name().ok().filter(|name| !name.is_empty() && !name.starts_with('$')) {
                        names.entry(address).or_insert_with(|| demangle(name).into());
                    }
                }
            }
        }
        names
    }

    /// A stub jumps through a slot, and the slot's relocation names the function.
    fn stub_names(&self, file: &ParsedElf, addresses: &BTreeSet<u64>) -> BTreeMap<u64, String> {
        let tables = file.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(".plt")));
        let stubs = tables.flat_map(|it| addresses.range(it.address()..it.address().saturating_add(it.size())));
        let slot = |&stub: &u64| Some((self.reference(file, stub, ReferenceKind::Access)?.to, stub));
        let slots = BTreeMap::from_iter(stubs.filter_map(slot));
        let relocations = (!slots.is_empty()).then(|| file.dynamic_relocations()).flatten().into_iter().flatten();
        let names = relocations.filter_map(|(slot, relocation)| {
            let (&stub, RelocationTarget::Symbol(index)) = (slots.get(&slot)?, relocation.target()) else {
                return None;
            };
            let name = file.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name().ok()?;
            Some((stub, format!("{}{PLT_SUFFIX}", demangle(name))))
        });
        names.collect()
    }

    /// The first reference of its kind in the few instructions at an address.
    pub(super) fn reference(&self, file: &ParsedElf, address: u64, kind: ReferenceKind) -> Option<code::Reference> {
        let architecture = match file.architecture() {
            object::Architecture::X86_64 => Architecture::X86_64,
            object::Architecture::Aarch64 => Architecture::AArch64,
            _ => return None,
        };
        let bytes = file.sections().filter(|section| section.kind() == SectionKind::Text).find_map(|section| {
            let (start, size) = section.file_range()?;
            let offset = address.checked_sub(section.address()).filter(|&offset| offset < size)?;
            self.object.read(start.checked_add(offset)?, CODE_BYTES.min(size - offset))
        })?;
        code::references_in(architecture, bytes, address).into_iter().find(|reference| reference.kind == kind)
    }
}
