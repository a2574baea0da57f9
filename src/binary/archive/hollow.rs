//! Copies an object with the bodies of some functions replaced by jumps, since no linker option reaches a local one.

use foldhash::HashMap;
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{I64, LittleEndian as LE, U64, elf, pod};

use super::Failure;
use super::member::{DAMAGED, Header, overwrite};

/// `endbr64`, then `jmp` with room for its distance.
const JUMP: [u8; 9] = [0xf3, 0x0f, 0x1e, 0xfa, 0xe9, 0, 0, 0, 0];

/// A function that is to jump into a table.
#[derive(Clone, Copy, Debug)]
pub struct Hollow<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// Its bytes, which are all that its section holds.
    pub size: u64,
    /// Where it jumps, as an offset from the table's symbol.
    pub target: u64,
}

/// A function that refers to nothing has no relocation to reuse, and stays.
pub(super) fn functions(data: &[u8], wanted: &[Hollow], table: &str) -> Result<Vec<u8>, Failure> {
    let file = Header::parse(data)?;
    let sections = file.sections(LE, data)?;
    let symbols = sections.symbols(LE, data, elf::SHT_SYMTAB)?;
    let (mut headers, mut entries) = (file.section_headers(LE, data)?.to_vec(), symbols.symbols().to_vec());
    let relocations = sections.enumerate().filter(|(_, header)| header.sh_type(LE) == elf::SHT_RELA);
    let relocations = HashMap::from_iter(relocations.map(|(index, header)| (header.info_link(LE), index.0)));
    let wanted = HashMap::from_iter(wanted.iter().map(|hollow| ((hollow.name.as_bytes(), hollow.size), hollow.target)));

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
        }
    }
    let strings = sections.section(symbols.string_section())?.data(LE, data)?;
    let mut undefined = *entries.first().ok_or(DAMAGED)?;
    undefined.st_name.set(LE, u32::try_from(strings.len())?);
    undefined.set_st_info(elf::STB_GLOBAL, elf::STT_NOTYPE);
    entries.push(undefined);
    replace(symbols.string_section().0, &[strings, table.as_bytes(), b"\0"].concat())?;
    replace(symbols.section().0, pod::bytes_of_slice(&entries))?;
    if symbols.shndx_section().0 != 0 {
        let indexes = sections.section(symbols.shndx_section())?.data(LE, data)?;
        replace(symbols.shndx_section().0, &[indexes, &[0; 4]].concat())?;
    }
    // An archive's padding stays right if the growth is even.
    copy.resize(copy.len() + (copy.len() - data.len()) % 2, 0);
    overwrite(&mut copy, file.e_shoff(LE), pod::bytes_of_slice(&headers))?;
    Ok(copy)
}
