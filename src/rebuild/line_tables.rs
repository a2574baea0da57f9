//! Checks the debug information that BOLT has rewritten against that of its input.

use std::hash::BuildHasher;

use addr2line::Location;
use addr2line::gimli::{EndianSlice, LittleEndian};
use anyhow::{Context, Result, ensure};
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use object::read::elf::ElfFile64;
use object::{CompressionFormat, Object, ObjectSection};

use crate::binary::dwarf::load_sections;
use crate::binary::{Addresses, Binary, Disassembly, Exit, FunctionParts};
use crate::symbol::{base_name, stem};

type Elf<'a> = ElfFile64<'a, object::LittleEndian>;
/// An instruction is known in both binaries by the name of its function and by its bytes.
type Instruction<'a> = (&'a str, &'a [u8]);

/// Fails for debug information that BOLT must not be given.
pub(super) fn require_rewritable(binary: &Binary) -> Result<()> {
    // On this, BOLT may never end.
    if let Some(section) = Elf::parse(binary.data())?.section_by_name(".debug_info") {
        let is_plain = section.compressed_file_range()?.format == CompressionFormat::None;
        ensure!(is_plain, "BOLT cannot rewrite it when it is compressed; build without -gz");
    }
    let sections = load_sections(binary.data()).context("it cannot be read")?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
    for header in dwarf.units() {
        ensure!(dwarf.unit(header?)?.dwo_id.is_none(), "it is split, and BOLT would write new files among the build's");
    }
    Ok(())
}

/// Fails unless each instruction has a source line and inlined callers that it had `before`.
pub(super) fn compare(before: &Binary, after: &Binary) -> Result<()> {
    // In gcc's own cold parts, BOLT forgets the inlined callers and now and then a line. What is left is right.
    let split = FunctionParts::all(before).into_iter().filter(|function| function.parts.len() > 1);
    let split = HashSet::from_iter(split.map(|function| stem(before.name(function.symbol()))));
    let (before, after) = (places(before, &split)?, places(after, &split)?);
    let pairs = after.iter().filter_map(|(instruction, places)| Some((before.get(instruction)?, places)));
    let (all, wrong) = (pairs.clone().count(), pairs.filter(|(old, new)| !new.is_subset(old)).count());
    ensure!(all > 0, "it cannot be checked");
    ensure!(wrong == 0, "BOLT gave {wrong} of {all} instructions a wrong source line; with gcc, try -gdwarf-4");
    Ok(())
}

/// The hashes of the places in the source at which each instruction is found. They include the inlined callers,
/// except in the functions that are `split`.
fn places<'a>(binary: &'a Binary, split: &HashSet<&str>) -> Result<HashMap<Instruction<'a>, HashSet<u64>>> {
    let sections = load_sections(binary.data()).context("it cannot be read")?;
    let context = addr2line::Context::from_dwarf(sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian)))?;
    let mut places = HashMap::<_, HashSet<u64>>::default();
    for function in FunctionParts::all(binary) {
        let name = stem(binary.name(function.symbol()));
        let instructions = Disassembly::of(binary, &function, &Addresses::default()).instructions;
        // BOLT makes its own jumps, and gives calls other bytes.
        for instruction in instructions.iter().filter(|it| it.exit == Exit::Next) {
            let bytes = binary.bytes(instruction.address, instruction.length.into()).unwrap_or_default();
            let own_line = line(context.find_location(instruction.address)?);
            if own_line.is_none() && split.contains(name) {
                continue;
            }
            let mut place = FixedState::default().hash_one(own_line);
            let mut frames = context.find_frames(instruction.address).skip_all_loads()?;
            while let Some(frame) = frames.next()?.filter(|_| !split.contains(name)) {
                let function = frame.function.map(|it| it.name.slice());
                place = FixedState::default().hash_one((place, line(frame.location), function));
            }
            places.entry((name, bytes)).or_default().insert(place);
        }
    }
    Ok(places)
}

/// The line, and the name of the file. BOLT may spell its folder in another way.
fn line(location: Option<Location<'_>>) -> Option<(&str, u32)> {
    location.and_then(|it| Some((base_name(it.file?), it.line?)))
}
