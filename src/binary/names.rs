//! Matching by name.

use super::symbols::unversioned;
use super::{Binary, Method, SymbolId};
use crate::profile::{FunctionId, Profile};

/// Valgrind's name for `_start` and the C library's functions between it and `main`.
pub(super) const BELOW_MAIN: &str = "(below main)";
const STARTERS: [&str; 4] = ["_start", "__libc_start_main", "__libc_start_call_main", "generic_start_main"];

/// Whether valgrind knew no name and wrote the address.
pub(crate) fn is_address(name: &str) -> bool {
    name.starts_with("0x") || name == "???"
}

/// The symbols that a function may be: sorted, and at least one.
#[derive(Clone, Debug)]
pub(super) struct Found {
    pub method: Method,
    pub symbols: Vec<SymbolId>,
}

/// Compares the names of a profile with those of a binary.
pub(super) struct Names<'a> {
    profile: &'a Profile,
    binary: &'a Binary,
}

impl<'a> Names<'a> {
    pub fn new(profile: &'a Profile, binary: &'a Binary) -> Self {
        Self { profile, binary }
    }

    /// Whether valgrind could have given the symbol this function's name.
    pub fn may_mean(&self, function: FunctionId, symbol: SymbolId) -> bool {
        let name = unversioned(self.profile.function_name(function));
        let mangled = |raw: &str| raw.starts_with("_Z") || raw.starts_with("_R");
        is_address(name)
            || self.binary.raw_names(symbol).any(|raw| {
                raw == name || name == BELOW_MAIN && STARTERS.contains(&raw) || mangled(raw) && !mangled(name)
            })
    }

    /// The symbols of each function.
    pub fn find(&self, functions: &[FunctionId]) -> Vec<Option<Found>> {
        let find = |&function: &FunctionId| {
            let name = self.profile.function_name(function);
            let raw = if name == BELOW_MAIN { &STARTERS[..] } else { &[name] };
            let mut symbols: Vec<_> = raw.iter().flat_map(|raw| self.binary.symbols_named(raw)).collect();
            symbols.sort_unstable();
            symbols.dedup();
            (!symbols.is_empty()).then_some(Found { method: Method::Symbol, symbols })
        };
        functions.iter().map(find).collect()
    }
}
