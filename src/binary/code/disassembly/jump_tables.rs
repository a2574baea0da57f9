//! Finds where a `switch` can go, also in the cases that never ran.

use foldhash::HashSet;
use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic};

use super::{Disassembly, Exit, Instruction};
use crate::binary::{Binary, ReferenceKind, SymbolId, Transfer};

/// The entries of the function's jump tables, as jumps that were not taken.
pub(super) fn jumps(binary: &Binary, parts: &[SymbolId], disassembly: &Disassembly) -> Vec<Transfer> {
    let mut indirect = disassembly
        .instructions
        .iter()
        .enumerate()
        .filter(|(_, instruction)| instruction.exit == Exit::Indirect)
        .peekable();
    if indirect.peek().is_none() {
        return Vec::new();
    }
    let mut references = Vec::new();
    for &part in parts {
        binary.references(part, |reference| {
            let is_data = || binary.section_at(reference.to).is_some_and(|section| !section.executable);
            references.extend(Some(reference).filter(|_| reference.kind != ReferenceKind::Branch && is_data()));
        });
    }
    let mut starts = Vec::from_iter(references.iter().map(|reference| reference.to));
    starts.sort_unstable();
    starts.dedup();
    // A table does not say how long it is, but it ends where other data of the function begins.
    let ends = starts.iter().skip(1).copied().chain([u64::MAX]);
    let tables = Vec::from_iter(starts.iter().zip(ends).map(|(&start, end)| targets(binary, disassembly, start, end)));
    let table = |address| &tables[starts.partition_point(|&start| start < address)];
    references.retain(|reference| !table(reference.to).is_empty());

    let mut jumps = Vec::new();
    let landings = HashSet::from_iter(disassembly.jumps.iter().map(|jump| jump.to));
    let starts_a_block = |to: &&u64| {
        let before = disassembly.position(**to).and_then(|position| {
            disassembly.instructions[..position].iter().rfind(|instruction| instruction.exit != Exit::Padding)
        });
        landings.contains(to) || before.is_some_and(|instruction| !instruction.exit.goes_on())
    };
    for (position, instruction) in indirect {
        let seen = disassembly.jumps_from(instruction);
        let fits = |targets: &&Vec<u64>| seen.iter().all(|jump| targets.contains(&jump.to));
        let (before, after) =
            references.split_at(references.partition_point(|found| found.from <= instruction.address));
        // The table's address is loaded just before the jump, unless that was hoisted out of a loop.
        let near = |from: u64| !seen.is_empty() || instruction.count == 0 && instruction.address.abs_diff(from) < 64;
        let candidates = before.iter().rev().chain(after).take_while(|found| near(found.from));
        if let Some(targets) = candidates.map(|found| table(found.to)).find(fits) {
            // What lies behind a table can look like more entries, so without a length they cut no block in two.
            let length = checked_length(binary, &disassembly.instructions[..position]);
            let targets =
                targets.iter().take(length.unwrap_or(usize::MAX)).filter(|to| length.is_some() || starts_a_block(to));
            jumps.extend(targets.map(|&to| Transfer { from: instruction.address, to, count: 0 }));
        }
    }
    jumps
}

/// The table's length, if the instructions before its jump end with `cmp INDEX, LAST` and `ja DEFAULT`.
fn checked_length(binary: &Binary, before: &[Instruction]) -> Option<usize> {
    let decode = |instruction: &Instruction| {
        Some(Decoder::new(64, binary.bytes_from(instruction.address)?, DecoderOptions::NONE).decode())
    };
    let mut backwards = before.iter().rev().take(16).map_while(decode);
    backwards
        .find(|decoded| decoded.flow_control() != FlowControl::Next)
        .filter(|jump| jump.mnemonic() == Mnemonic::Ja)?;
    let compare =
        backwards.find(|decoded| decoded.rflags_modified() != 0).filter(|found| found.mnemonic() == Mnemonic::Cmp)?;
    usize::try_from(compare.try_immediate(1).ok()?).ok()?.checked_add(1)
}

/// The instructions that the data names, as offsets from its start or as addresses.
fn targets(binary: &Binary, disassembly: &Disassembly, start: u64, end: u64) -> Vec<u64> {
    let bytes = binary.bytes_from(start).unwrap_or_default();
    let bytes = &bytes[..bytes.len().min(usize::try_from(end - start).unwrap_or(usize::MAX))];
    let is_instruction = |address: &u64| disassembly.position(*address).is_some();
    let offsets = bytes.as_chunks().0.iter().map(|&entry| start.wrapping_add_signed(i32::from_le_bytes(entry).into()));
    let mut targets = Vec::from_iter(offsets.take_while(is_instruction));
    if targets.is_empty() {
        targets.extend(bytes.as_chunks().0.iter().map(|&entry| u64::from_le_bytes(entry)).take_while(is_instruction));
    }
    targets
}
