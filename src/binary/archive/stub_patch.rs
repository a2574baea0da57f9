//! Copies an object with the bodies of some functions replaced by jumps, since no linker option reaches a local one.

use foldhash::{HashMap, HashSet};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{I64, LittleEndian as LE, SectionIndex, U64, elf, pod};

use super::Failure;
use super::member::{DAMAGED, Header, overwrite};

/// `endbr64`, then `jmp` with room for its distance.
const JUMP: [u8; 9] = [0xf3, 0x0f, 0x1e, 0xfa, 0xe9, 0, 0, 0, 0];

/// A function that is to jump into a table.
#[derive(Clone, Copy, Debug)]
pub struct StubPatch<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// Its bytes, which are all that its section holds.
    pub size: u64,
    /// Where it jumps, as an offset from the table's symbol.
    pub target: u64,
}

/// The names by which a copy and the rest of the link know each other.
#[derive(Clone, Copy, Debug)]
pub struct StubTable<'a> {
    /// The symbol at the start of the table.
    pub symbol: &'a str,
    /// A symbol that the copy defines, by which a linker script tells that it was read.
    pub marker: &'a str,
}

/// A function that refers to nothing has no relocation to reuse, and stays.
pub(super) fn functions(data: &[u8], wanted: &[StubPatch], table: StubTable) -> Result<Vec<u8>, Failure> {
    let file = Header::parse(data)?;
    let sections = file.sections(LE, data)?;
    let symbols = sections.symbols(LE, data, elf::SHT_SYMTAB)?;
    let (mut headers, mut entries) = (file.section_headers(LE, data)?.to_vec(), symbols.symbols().to_vec());
    let relocations = sections.enumerate().filter(|(_, header)| header.sh_type(LE) == elf::SHT_RELA);
    let relocations = HashMap::from_iter(relocations.map(|(index, header)| (header.info_link(LE), index.0)));
    let wanted = HashMap::from_iter(wanted.iter().map(|patch| ((patch.name.as_bytes(), patch.size), patch.target)));

    // New contents go behind the file, so that nothing else moves.
    let mut copy = data.to_vec();
    let mut replace = |index: usize, bytes: &[u8]| -> Result<(), Failure> {
        copy.resize(copy.len().next_multiple_of(8), 0);
        let header = headers.get_mut(index).ok_or(DAMAGED)?;
        header.sh_offset.set(LE, copy.len() as u64);
        header.sh_size.set(LE, bytes.len() as u64);
        copy.extend_from_slice(bytes);
        Ok(())
    };
    let mut shortened = HashSet::default();
    let table_symbol = u32::try_from(entries.len())?;
    for (index, symbol) in symbols.enumerate().filter(|(_, symbol)| symbol.st_value(LE) == 0) {
        let size = symbol.st_size(LE);
        if let Some(&target) = wanted.get(&(symbols.symbol_name(LE, symbol)?, size))
            && let Some(section) = symbols.symbol_section(LE, symbol, index)?
            && let Some(&relocations) = relocations.get(&section)
            && sections.section(section)?.sh_size(LE) == size
            && size >= JUMP.len() as u64
        {
            let relocation = elf::Rela64 {
                r_offset: U64::new(LE, 5),
                r_info: elf::Rela64::r_info(LE, false, table_symbol, elf::R_X86_64_PC32),
                r_addend: I64::new(LE, target.cast_signed() - 4),
            };
            replace(section.0, &JUMP)?;
            replace(relocations, pod::bytes_of(&relocation))?;
            entries[index.0].st_size.set(LE, JUMP.len() as u64);
            shortened.insert(section);
        }
    }
    let strings = sections.section(symbols.string_section())?.data(LE, data)?;
    let mut undefined = *entries.first().ok_or(DAMAGED)?;
    undefined.st_name.set(LE, u32::try_from(strings.len())?);
    undefined.set_st_info(elf::STB_GLOBAL, elf::STT_NOTYPE);
    entries.push(undefined);
    let mut marker = undefined;
    marker.st_name.set(LE, u32::try_from(strings.len() + table.symbol.len() + 1)?);
    marker.set_st_info(elf::STB_WEAK, elf::STT_NOTYPE);
    marker.st_shndx.set(LE, elf::SHN_ABS);
    entries.push(marker);
    let names = format!("{}\0{}\0", table.symbol, table.marker);
    replace(symbols.string_section().0, &[strings, names.as_bytes()].concat())?;
    replace(symbols.section().0, pod::bytes_of_slice(&entries))?;
    if symbols.shndx_section().0 != 0 {
        let indexes = sections.section(symbols.shndx_section())?.data(LE, data)?;
        replace(symbols.shndx_section().0, &[indexes, &[0; 8]].concat())?;
    }
    for (offset, width) in frame_lengths(data, &shortened)? {
        overwrite(&mut copy, offset, &(JUMP.len() as u64).to_le_bytes()[..width])?;
    }
    // An archive's padding stays right if the growth is even.
    copy.resize(copy.len() + (copy.len() - data.len()) % 2, 0);
    overwrite(&mut copy, file.e_shoff(LE), pod::bytes_of_slice(&headers))?;
    Ok(copy)
}

/// The file offset and width of each field in `.eh_frame` that gives the length of the code in one of these sections.
/// GNU ld refuses frame descriptions that overlap, so they have to shrink with the code.
fn frame_lengths(data: &[u8], code: &HashSet<SectionIndex>) -> Result<Vec<(u64, usize)>, Failure> {
    let sections = Header::parse(data)?.sections(LE, data)?;
    let symbols = sections.symbols(LE, data, elf::SHT_SYMTAB)?;
    let mut fields = Vec::new();
    for header in sections.iter() {
        let Some((relocations, _)) = header.rela(LE, data)? else { continue };
        let frames = sections.section(header.info_link(LE))?;
        if sections.section_name(LE, frames)? != b".eh_frame" {
            continue;
        }
        for relocation in relocations {
            let index = object::SymbolIndex(relocation.r_sym(LE, false) as usize);
            let section = symbols.symbol_section(LE, symbols.symbol(index)?, index)?;
            if section.is_some_and(|section| code.contains(&section)) {
                // The relocation is of the code's start, and the length follows that in the same width.
                let is_wide = [elf::R_X86_64_64, elf::R_X86_64_PC64].contains(&relocation.r_type(LE, false));
                let width = if is_wide { 8 } else { 4 };
                let start = frames.sh_offset(LE).saturating_add(relocation.r_offset.get(LE));
                fields.push((start.saturating_add(width as u64), width));
            }
        }
    }
    Ok(fields)
}
