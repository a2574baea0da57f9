//! Where the code of each compilation unit lies.

use std::ops::Range;

use addr2line::gimli::{EndianSlice, LittleEndian};

use super::load_sections;
use crate::binary::Binary;

/// The address ranges of the compilation units, sorted. None spans two sections, since the compiler
/// cannot know where they will lie.
pub(in crate::binary) fn unit_ranges(binary: &Binary) -> Option<Vec<Range<u64>>> {
    let sections = load_sections(binary.data())?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
    let (mut headers, mut found) = (dwarf.units(), Vec::new());
    while let Some(header) = headers.next().ok()? {
        let mut ranges = dwarf.unit_ranges(&dwarf.unit(header).ok()?).ok()?;
        while let Some(range) = ranges.next().ok()? {
            // A section that the linker dropped keeps its range, at or near address 0.
            found.extend(binary.symbol_starting_at(range.begin).map(|_| range.begin..range.end));
        }
    }
    found.sort_unstable_by_key(|range| (range.start, range.end));
    Some(found)
}
