//! Which functions share an input section. A linker can only keep or drop a section whole.

use std::ops::Range;

use super::Error;
use crate::binary::{Binary, LinkMap, Linker, Pieces, SymbolId};

/// The `nop` of ten bytes, which is the longest that GNU ld pads with. An assembler adds prefixes to it.
const LONGEST_LINKER_NOP: [u8; 10] = [0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0];
const INT3: u8 = 0xcc;

/// The input sections of a binary's code.
pub(super) struct InputSections {
    /// Runs of symbol indexes that cover all symbols, in rising order.
    ranges: Vec<Range<usize>>,
    /// For each symbol, its object file. Empty without a link map.
    objects: Vec<Option<Box<str>>>,
}

impl InputSections {
    pub fn from_map(binary: &Binary, map: &LinkMap) -> Result<Self, Error> {
        let pieces = Pieces::new(binary, Some(map))?;
        let places = Vec::from_iter(binary.symbols().iter().map(|symbol| pieces.at(symbol.address)));
        let objects = places.iter().map(|place| place.and_then(|piece| pieces.get(piece).object).map(Box::from));
        let ranges = runs(places.len(), |next| places[next].is_some() && places[next] == places[next - 1]);
        Ok(Self { ranges, objects: objects.collect() })
    }

    /// Without a map, the padding between two functions tells who put it there: the assembler pads within a section,
    /// and the linker between sections. Where it tells nothing, the nearest padding on both sides decides.
    pub fn from_padding(binary: &Binary, linker: Linker) -> Self {
        let symbols = binary.symbols();
        let evidence = Vec::from_iter(symbols.windows(2).map(|pair| {
            let end = pair[0].range().end;
            binary.bytes(end, pair[1].address - end).map_or(Some(false), |padding| is_within_section(padding, linker))
        }));
        let carry = |last: &mut Option<bool>, found: &Option<bool>| {
            *last = found.or(*last);
            Some(*last)
        };
        let before = Vec::from_iter(evidence.iter().scan(None, carry));
        let mut after = Vec::from_iter(evidence.iter().rev().scan(None, carry));
        after.reverse();
        let is_joined = |next: usize| before[next - 1] == Some(true) || after[next - 1] == Some(true);
        Self { ranges: runs(symbols.len(), is_joined), objects: Vec::new() }
    }

    /// Whether they were guessed from the padding.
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

/// `None` if the assembler and the linker would have written the same bytes.
fn is_within_section(padding: &[u8], linker: Linker) -> Option<bool> {
    match padding {
        [] => None,
        [INT3 | 0, ..] => Some(false),
        _ if linker == Linker::Lld => Some(true),
        _ if linker != Linker::Gnu || padding.len() <= LONGEST_LINKER_NOP.len() => None,
        _ => Some(!padding.starts_with(&LONGEST_LINKER_NOP)),
    }
}
