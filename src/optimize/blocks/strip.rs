//! Strips a file that BOLT wrote.
//!
//! BOLT puts the program headers into the middle of the file. GNU strip and llvm-strip both move the segments about,
//! and then often leave them misplaced. Here nothing that is loaded moves, and the rest is cut off.

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, elf, pod};

/// A copy of an ELF file without its symbols and debug information. `None` if the file is damaged.
pub fn without_symbols(data: &[u8]) -> Option<Vec<u8>> {
    let mut file = *elf::FileHeader64::<LE>::parse(data).ok()?;
    let segments = file.program_headers(LE, data).ok()?;
    let loaded_end = segments.iter().map(|it| it.p_offset(LE).saturating_add(it.p_filesz(LE))).max()?;
    let mut copy = data.get(..usize::try_from(loaded_end).ok()?)?.to_vec();

    let mut headers = file.section_headers(LE, data).ok()?.to_vec();
    let empty = *headers.first()?;
    let mut names = *headers.get(file.shstrndx(LE, data).ok()? as usize)?;
    let is_loaded = |header: &elf::SectionHeader64<LE>| header.sh_flags(LE).contains(elf::SHF_ALLOC);
    headers.truncate(headers.iter().rposition(is_loaded)? + 1);
    // The loaded sections keep their numbers, by which the dynamic symbols know them.
    let count = headers.len();
    for header in &mut headers {
        if !is_loaded(header) {
            *header = empty;
        } else if header.sh_link(LE) as usize >= count {
            header.sh_link.set(LE, 0);
        }
    }
    let text = names.data(LE, data).ok()?;
    names.sh_offset.set(LE, copy.len() as u64);
    copy.extend_from_slice(text);
    headers.push(names);

    copy.resize(copy.len().next_multiple_of(size_of::<u64>()), 0);
    file.e_shoff.set(LE, copy.len() as u64);
    file.e_shnum.set(LE, u16::try_from(headers.len()).ok()?);
    file.e_shstrndx.set(LE, elf::SymbolSection(u16::try_from(count).ok()?));
    copy.extend_from_slice(pod::bytes_of_slice(&headers));
    copy.get_mut(..size_of_val(&file))?.copy_from_slice(pod::bytes_of(&file));
    Some(copy)
}
