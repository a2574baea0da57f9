//! The map that clang's `-fbasic-block-address-map` leaves, which gives each block the id that clang knows it by.

use std::collections::BTreeMap;
use std::ops::Range;

use addr2line::gimli::{self, EndianSlice, LittleEndian, Reader};
use object::{Object, ObjectSection};

use super::{Binary, Elf, SymbolId};
use crate::binary::Error;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

const VERSIONS: Range<u8> = 2..6;

// The features that an entry may announce.
const ENTRY_COUNT: u16 = 1;
const FREQUENCIES: u16 = 1 << 1;
const PROBABILITIES: u16 = 1 << 2;
const RANGES: u16 = 1 << 3;
const NO_BLOCKS: u16 = 1 << 4;
const CALL_SITES: u16 = 1 << 5;
const HASHES: u16 = 1 << 6;
const POST_LINK: u16 = 1 << 7;

/// A basic block of the compiler's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MappedBlock {
    /// Its number in a cluster file.
    pub id: u64,
    /// Its link-time addresses. It may be empty.
    pub range: Range<u64>,
}

/// The blocks of each function that was compiled with the map, the entry first.
#[derive(Clone, Debug, Default)]
pub struct AddressMap(BTreeMap<SymbolId, Vec<MappedBlock>>);

impl AddressMap {
    /// Empty for a binary that has none.
    ///
    /// # Errors
    ///
    /// Fails if the map is damaged, or of a version that is not known.
    pub fn of(binary: &Binary) -> Result<Self, Error> {
        let unsupported = |cause: String| Error::Unsupported { path: binary.path().into(), cause };
        let mut map = Self::default();
        let Ok(file) = Elf::parse(binary.data()) else { return Ok(map) };
        for section in file.sections().filter(|section| section.name() == Ok(".llvm_bb_addr_map")) {
            let mut rest = Bytes::new(section.data().unwrap_or_default(), LittleEndian);
            while let Some(version) = rest.first() {
                if !VERSIONS.contains(version) {
                    return Err(unsupported(format!(
                        "version {version} of the basic-block address map is not supported; use clang 16 to 22"
                    )));
                }
                let blocks =
                    read_function(&mut rest).map_err(|_| unsupported("damaged basic-block address map".into()))?;
                // A function that the linker dropped keeps its entry, at address 0.
                let start = blocks.first().map_or(0, |entry| entry.range.start);
                map.0.extend(binary.symbol_starting_at(start).map(|symbol| (symbol, blocks)));
            }
        }
        Ok(map)
    }

    /// The blocks of one function.
    pub fn blocks(&self, function: SymbolId) -> Option<&[MappedBlock]> {
        self.0.get(&function).map(Vec::as_slice)
    }
}

/// Takes one function's entry off the section.
fn read_function(bytes: &mut Bytes) -> gimli::Result<Vec<MappedBlock>> {
    let version = bytes.read_u8()?;
    let features = if version >= 5 { bytes.read_u16()? } else { bytes.read_u8()?.into() };
    let has = |feature| features & feature != 0;
    let mut blocks = Vec::new();
    let mut block_count = 0u64;
    let ranges = if has(RANGES) { bytes.read_uleb128()? } else { 1 };
    for _ in 0..ranges {
        let mut end = bytes.read_u64()?;
        let count = bytes.read_uleb128()?;
        block_count = block_count.saturating_add(count);
        if has(NO_BLOCKS) {
            continue;
        }
        for _ in 0..count {
            let id = bytes.read_uleb128()?;
            let start = end.saturating_add(bytes.read_uleb128()?);
            // The distances between the block's calls come first, and its size counts from the last of them.
            let calls = if has(CALL_SITES) { bytes.read_uleb128()? } else { 0 };
            end = start;
            for _ in 0..=calls {
                end = end.saturating_add(bytes.read_uleb128()?);
            }
            let _flags = bytes.read_uleb128()?;
            if has(HASHES) {
                let _hash = bytes.read_u64()?;
            }
            blocks.push(MappedBlock { id, range: start..end });
        }
    }
    skip_profile(bytes, features, block_count)?;
    Ok(blocks)
}

/// Steps over the counts that a build with PGO adds to an entry.
fn skip_profile(bytes: &mut Bytes, features: u16, blocks: u64) -> gimli::Result<()> {
    let has = |feature| features & feature != 0;
    let numbers_per_count = if has(POST_LINK) { 2 } else { 1 };
    if has(ENTRY_COUNT) {
        skip_numbers(bytes, 1)?;
    }
    if !has(FREQUENCIES | PROBABILITIES) {
        return Ok(());
    }
    for _ in 0..blocks {
        if has(FREQUENCIES) {
            skip_numbers(bytes, numbers_per_count)?;
        }
        if has(PROBABILITIES) {
            // Each successor has an id and a count.
            let successors = bytes.read_uleb128()?;
            skip_numbers(bytes, successors.saturating_mul(1 + numbers_per_count))?;
        }
    }
    Ok(())
}

fn skip_numbers(bytes: &mut Bytes, count: u64) -> gimli::Result<()> {
    (0..count).try_for_each(|_| bytes.skip_leb128())
}
