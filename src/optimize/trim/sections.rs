//! Which functions share an input section. A linker can only keep or drop a section whole.

use std::ops::Range;

use super::Error;
use crate::binary::{Binary, InputSections, LinkMap, SymbolId};

/// The input sections of a binary's code.
pub(super) struct SectionMembers {
    /// Runs of symbol indexes that cover all symbols, in rising order.
    ranges: Vec<Range<usize>>,
    /// For each symbol, its object file. Empty without a link map.
    objects: Vec<Option<Box<str>>>,
}

impl SectionMembers {
    pub fn from_map(binary: &Binary, map: &LinkMap) -> Result<Self, Error> {
        let inputs = InputSections::new(binary, Some(map))?;
        let places = Vec::from_iter(binary.symbols().iter().map(|symbol| inputs.at(symbol.address)));
        let objects = places.iter().map(|place| place.and_then(|input| inputs.get(input).object).map(Box::from));
        let ranges = runs(places.len(), |next| places[next].is_some() && places[next] == places[next - 1]);
        Ok(Self { ranges, objects: objects.collect() })
    }

    /// Without a map, they are inferred from debug information and from the padding between functions.
    pub fn guessed(binary: &Binary) -> Result<Self, Error> {
        let inputs = InputSections::new(binary, None)?;
        let shared = Vec::from_iter(binary.symbols().iter().map(|symbol| inputs.shared_section(symbol.address)));
        let ranges = runs(shared.len(), |next| shared[next].is_some() && shared[next] == shared[next - 1]);
        Ok(Self { ranges, objects: Vec::new() })
    }

    /// Whether they were guessed, for want of a map.
    pub fn are_guessed(&self) -> bool {
        self.objects.is_empty()
    }

    /// The symbols in the section of this one, itself included.
    pub fn members(&self, symbol: SymbolId) -> impl ExactSizeIterator<Item = SymbolId> + use<> {
        let section = self.ranges.partition_point(|range| range.end <= symbol.index());
        self.ranges[section].clone().map(SymbolId::new)
    }

    /// For each symbol, whether its section holds one that `is_marked`.
    pub fn spread(&self, is_marked: &[bool]) -> Vec<bool> {
        let spread = |range: &Range<usize>| std::iter::repeat_n(is_marked[range.clone()].contains(&true), range.len());
        self.ranges.iter().flat_map(spread).collect()
    }

    pub fn object(&self, symbol: SymbolId) -> Option<&str> {
        self.objects.get(symbol.index())?.as_deref()
    }
}

/// Cuts `0..count` wherever an index is not joined to the one before it.
fn runs(count: usize, is_joined: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    for index in 0..count {
        match runs.last_mut() {
            Some(run) if is_joined(index) => run.end += 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}
