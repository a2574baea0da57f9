//! Matching by name.

mod cpp;
mod rust;
mod spelling;
mod suffix;
mod words;

use foldhash::HashMap;

use super::Method;
use crate::binary::elf::unversioned;
use crate::binary::{Binary, SymbolId};
use crate::symbol::demangle::{self, is_rust, readable_rust};
use crate::symbol::suffix::split;
use crate::symbol::{is_mangled, is_placeholder};

/// Valgrind's name for `_start` and the C library's functions between it and `main`.
pub(super) const BELOW_MAIN: &str = "(below main)";
const STARTERS: [&str; 4] = ["_start", "__libc_start_main", "__libc_start_call_main", "generic_start_main"];

/// The symbols that a function may be: sorted, and at least one.
#[derive(Clone, Debug)]
pub(super) struct Found {
    pub method: Method,
    pub symbols: Vec<SymbolId>,
}

impl Found {
    fn new(method: Method, symbols: impl IntoIterator<Item = SymbolId>) -> Option<Self> {
        let mut symbols = Vec::from_iter(symbols);
        symbols.sort_unstable();
        symbols.dedup();
        (!symbols.is_empty()).then_some(Self { method, symbols })
    }
}

/// One name of a symbol, cut before its suffix.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    symbol: SymbolId,
    stem: &'a str,
    suffix: &'a str,
}

/// Whether valgrind could have given the symbol this name. It errs toward yes, and needs no index.
pub(super) fn may_mean(binary: &Binary, name: &str, symbol: SymbolId) -> bool {
    let name = unversioned(name);
    let spells = |raw: &str| match (split(raw).0, split(name).0) {
        (raw, name) if is_rust(raw) => demangle::rust(raw).is_none_or(|text| rust::may_be(name, &text)),
        (raw, name) => raw.starts_with("_Z") && name.contains('(') && words::are_all_in(name, raw),
    };
    // Empty names are those that are not UTF-8.
    let same = |raw: &str| raw == name || raw.is_empty() || name == BELOW_MAIN && STARTERS.contains(&raw);
    is_placeholder(name)
        || binary.raw_names(symbol).any(same)
        || !is_mangled(name) && binary.raw_names(symbol).any(spells)
}

/// The symbols that each name may mean.
pub(super) fn find(binary: &Binary, names: &[&str]) -> Vec<Option<Found>> {
    let symbols = binary.symbol_ids().flat_map(|symbol| binary.raw_names(symbol).map(move |raw| (symbol, raw)));
    complete(names.iter().map(|name| exact(binary, name)).collect(), symbols, names)
}

/// For each raw name of code that is not linked yet, whether one of `names` may mean it.
pub(in crate::binary) fn meant(raw: &[&str], names: &[&str]) -> Vec<bool> {
    let symbols = raw.iter().enumerate().map(|(index, &raw)| (SymbolId::new(index), raw));
    let mut meant = vec![false; raw.len()];
    for found in complete(vec![None; names.len()], symbols, names).into_iter().flatten() {
        found.symbols.iter().for_each(|symbol| meant[symbol.index()] = true);
    }
    meant
}

/// Looks among `symbols` for the names that were not `found` yet.
fn complete<'a>(
    mut found: Vec<Option<Found>>,
    symbols: impl Iterator<Item = (SymbolId, &'a str)>,
    names: &[&str],
) -> Vec<Option<Found>> {
    let open: Vec<_> = (0..names.len()).filter(|&name| found[name].is_none() && !is_placeholder(names[name])).collect();
    if open.is_empty() {
        return found;
    }
    let (stems, suffixes): (Vec<_>, Vec<_>) = open.iter().map(|&name| split(unversioned(names[name]))).unzip();

    let mut by_stem: HashMap<_, _> = stems.iter().map(|&stem| (stem, Vec::new())).collect();
    let (mut rust_symbols, mut cpp_symbols) = (Vec::new(), Vec::new());
    for (symbol, raw) in symbols {
        let (stem, suffix) = split(raw);
        let candidate = Candidate { symbol, stem, suffix };
        by_stem.get_mut(stem).into_iter().for_each(|same| same.push(candidate));
        if is_rust(stem) {
            rust_symbols.push(candidate);
        } else if stem.starts_with("_Z") {
            cpp_symbols.push(candidate);
        }
    }
    let rust = rust::Index::new(&rust_symbols);
    let cpp = cpp::find(&cpp_symbols, &stems);
    for (((name, stem), suffix), cpp) in open.into_iter().zip(stems).zip(suffixes).zip(cpp) {
        let closest = |method, candidates: &[Candidate]| Found::new(method, suffix::closest(suffix, candidates));
        found[name] = closest(Method::Symbol, &by_stem[stem])
            .or_else(|| closest(Method::Demangled, &cpp))
            .or_else(|| closest(Method::Demangled, &rust.find(&readable_rust(stem))));
    }
    found
}

fn exact(binary: &Binary, name: &str) -> Option<Found> {
    if name == BELOW_MAIN {
        return Found::new(Method::Symbol, STARTERS.iter().flat_map(|raw| binary.symbols_named(raw)));
    }
    // Valgrind passes over symbols without a size, such as those of the C runtime.
    if let Some(address) = name.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()) {
        let starts_there = |&id: &SymbolId| binary.symbol(id).address == address && !binary.symbol(id).sized;
        return Found::new(Method::Symbol, binary.symbol_at(address).filter(starts_there));
    }
    Found::new(Method::Symbol, binary.symbols_named(name))
}
