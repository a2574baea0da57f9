//! The map that clang's `-fbasic-block-address-map` leaves, which gives each block the id that clang knows it by.

use std::collections::BTreeMap;
use std::ops::Range;

use nom::bytes::complete::{take, take_while_m_n};
use nom::number::complete::{le_u8, le_u16, le_u64};
use nom::{IResult, Parser};
use object::{Object, ObjectSection};

use super::{Binary, Elf, SymbolId};
use crate::binary::Error;

const VERSIONS: Range<u8> = 2..6;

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
    pub fn of(binary: &Binary) -> Result<Self, Error> {
        let unsupported = |cause: String| Error::Unsupported { path: binary.path().into(), cause };
        let (mut map, Ok(file)) = (Self::default(), Elf::parse(binary.data())) else { return Ok(Self::default()) };
        for section in file.sections().filter(|section| section.name() == Ok(".llvm_bb_addr_map")) {
            let mut rest = section.data().unwrap_or_default();
            while let Some(version) = rest.first() {
                if !VERSIONS.contains(version) {
                    return Err(unsupported(format!(
                        "version {version} of the basic-block address map is not supported; use clang 16 to 22"
                    )));
                }
                let blocks;
                (rest, blocks) = function(rest).map_err(|_| unsupported("damaged basic-block address map".into()))?;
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

fn function(input: &[u8]) -> IResult<&[u8], Vec<MappedBlock>> {
    let (input, version) = le_u8(input)?;
    let (mut input, features) = if version >= 5 { le_u16(input)? } else { le_u8.map(u16::from).parse(input)? };
    let has = |feature| features & feature != 0;
    let (mut blocks, mut all) = (Vec::new(), 0u64);
    let ranges = if has(RANGES) { number(&mut input)? } else { 1 };
    for _ in 0..ranges {
        let mut end;
        (input, end) = le_u64(input)?;
        let count = number(&mut input)?;
        all = all.saturating_add(count);
        for _ in (0..count).take_while(|_| !has(NO_BLOCKS)) {
            let id = number(&mut input)?;
            let start = end.saturating_add(number(&mut input)?);
            end = start;
            // The size counts from the last call.
            for _ in 0..=if has(CALL_SITES) { number(&mut input)? } else { 0 } {
                end = end.saturating_add(number(&mut input)?);
            }
            skip(&mut input, 1)?;
            (input, _) = take(if has(HASHES) { 8usize } else { 0 })(input)?;
            blocks.push(MappedBlock { id, range: start..end });
        }
    }
    skip(&mut input, has(ENTRY_COUNT).into())?;
    for _ in (0..all).take_while(|_| has(FREQUENCIES | PROBABILITIES)) {
        let extra = u64::from(has(POST_LINK));
        skip(&mut input, if has(FREQUENCIES) { 1 + extra } else { 0 })?;
        let successors = if has(PROBABILITIES) { number(&mut input)? } else { 0 };
        skip(&mut input, successors.saturating_mul(2 + extra))?;
    }
    Ok((input, blocks))
}

type Failure<'a> = nom::Err<nom::error::Error<&'a [u8]>>;

/// Takes an unsigned LEB128 number.
fn number<'a>(input: &mut &'a [u8]) -> Result<u64, Failure<'a>> {
    let (rest, (low, high)) = (take_while_m_n(0, 9, |byte: u8| byte >= 0x80), le_u8).parse(*input)?;
    *input = rest;
    Ok(low.iter().rfold(high.into(), |value: u64, byte| value << 7 | u64::from(byte & 0x7f)))
}

fn skip<'a>(input: &mut &'a [u8], numbers: u64) -> Result<(), Failure<'a>> {
    (0..numbers).try_for_each(|_| number(input).map(drop))
}
