//! Which functions ran as inlined copies, by the debug information.

use std::ops::Range;

use addr2line::Context;
use addr2line::gimli::{EndianSlice, LittleEndian};
use foldhash::HashSet;

use super::load_sections;
use crate::binary::{Binary, Execution, SymbolId};
use crate::symbol::{bare_name, demangle, suffix, untemplated};

/// The names of the functions that were inlined into some code.
#[derive(Clone, Debug, Default)]
pub struct Inlined {
    /// Symbols, or bare names where the compiler gave no more.
    names: HashSet<String>,
    /// Whether nearly all that code has debug information.
    pub is_complete: bool,
}

impl Inlined {
    /// Those in the code that ran. Without addresses, all of a function counts as run.
    pub fn that_ran(binary: &Binary, execution: &Execution) -> Self {
        let symbols = binary.symbol_ids().filter(|id| execution.usage[id.index()].ran);
        let ran = |row| execution.addresses.as_ref().is_none_or(|all| !all.instructions_in(row).is_empty());
        Self::read(binary, symbols, ran).unwrap_or_default()
    }

    /// Those anywhere in the binary.
    pub fn all(binary: &Binary) -> Self {
        Self::read(binary, binary.symbol_ids(), |_| true).unwrap_or_default()
    }

    /// `None` for damaged debug information.
    fn read(
        binary: &Binary,
        symbols: impl Iterator<Item = SymbolId>,
        is_wanted: impl Fn(Range<u64>) -> bool,
    ) -> Option<Self> {
        let sections = load_sections(binary.data())?;
        let context = Context::from_dwarf(sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian))).ok()?;
        let (mut names, mut described, mut all) = (HashSet::default(), 0, 0);
        for id in symbols {
            let (symbol, mut is_described) = (binary.symbol(id), false);
            let rows = context.find_location_range(symbol.address, symbol.range().end).ok()?;
            for (start, _, _) in rows.filter(|&(start, length, _)| is_wanted(start..start.saturating_add(length))) {
                let (mut frames, mut inner) = (context.find_frames(start).skip_all_loads().ok()?, None);
                while let Some(frame) = frames.next().ok()? {
                    is_described |= frame.function.is_some();
                    names.extend(std::mem::replace(&mut inner, frame.function.map(|function| function.name.slice())));
                }
            }
            // The C runtime's own functions never have any.
            if symbol.sized && binary.name(id) != "_start" {
                all += symbol.size;
                described += if is_described { symbol.size } else { 0 };
            }
        }
        let names = names.into_iter().map(|name| untemplated(&String::from_utf8_lossy(name)).into()).collect();
        Some(Self { names, is_complete: described > 0 && described >= all - all / 10 })
    }

    /// The names that `other` lacks.
    pub fn without<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.names.difference(&other.names).map(String::as_str)
    }

    /// Whether the function may be among them.
    pub fn contains(&self, binary: &Binary, symbol: SymbolId) -> bool {
        let is_listed = |raw: &str| self.names.contains(raw) || self.names.contains(bare_name(&demangle(raw)));
        !self.names.is_empty() && binary.raw_names(symbol).any(|raw| is_listed(suffix::split(raw).0))
    }
}
