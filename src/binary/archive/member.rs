//! Reads the sections, symbols and relocations of one ELF object.

use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, elf};

use super::{Archive, BITCODE, Contents, Definition, ELF, Failure, MemberSection, MemberSectionId, RelocationTarget};
use crate::binary::elf::unversioned;

pub(super) type Header = elf::FileHeader64<LE>;

/// What the bytes are, if they are not an object that can be read.
pub(super) fn obstacle(data: &[u8]) -> Option<&'static str> {
    if BITCODE.iter().any(|magic| data.starts_with(magic)) {
        Some("LLVM bitcode, which has no sections until it is linked; compile without -flto")
    } else if !data.starts_with(ELF) {
        Some("not an ELF object or an archive of them")
    } else if data.get(4..6).is_some_and(|class_and_order| class_and_order != [2, 1]) {
        Some("not 64-bit little-endian ELF")
    } else if Header::parse(data).is_ok_and(|header| header.e_type(LE) != elf::ET_REL) {
        Some("a linked program or library, not an object file")
    } else {
        None
    }
}

/// Adds the object in `data` to the archive's tables.
pub(super) fn read<'a>(archive: &mut Archive<'a>, member: usize, data: &'a [u8]) -> Result<(), Failure> {
    let table = Header::parse(data)?.sections(LE, data)?;
    let mut ids = vec![None; table.len()];
    for (SectionIndex(index), header) in table.enumerate() {
        if header.sh_flags(LE).contains(elf::SHF_ALLOC) {
            let name = text(table.section_name(LE, header)?);
            let (size, contents) = (header.sh_size(LE), contents(header, name));
            ids[index] = Some(MemberSectionId::new(archive.sections.len()));
            let section =
                MemberSection { name, size, contents, names_group: false, targets: Vec::new(), member, index };
            archive.sections.push(section);
        }
    }
    let id = |SectionIndex(index)| ids.get(index).copied().flatten();

    let symbols = table.symbols(LE, data, elf::SHT_SYMTAB)?;
    // For each symbol: what a relocation means by it, and the section that it takes its name from.
    let (mut targets, mut namesakes, mut file) = (Vec::new(), Vec::new(), None);
    for (index, symbol) in symbols.enumerate() {
        let name = unversioned(text(symbols.symbol_name(LE, symbol)?));
        let (section, local) = (symbols.symbol_section(LE, symbol, index)?.and_then(id), symbol.is_local());
        targets.push(if local { section.map(RelocationTarget::Section) } else { Some(RelocationTarget::Global(name)) });
        namesakes.push(section.filter(|_| symbol.st_type() == elf::STT_SECTION));
        // `$x` and `$d` only tell Arm code from data.
        let is_label = name.is_empty() || name.starts_with(".L") || local && name.starts_with('$');
        match (symbol.st_type(), section) {
            (elf::STT_FILE, _) => file = Some(name),
            (elf::STT_SECTION, _) => {}
            (_, Some(section)) if !is_label => {
                archive.definitions.push(Definition { name, section, local, file: file.filter(|_| local) });
            }
            _ => {}
        }
    }

    for header in table.iter() {
        if header.sh_type(LE) == elf::SHT_GROUP {
            if let Some(Some(section)) = namesakes.get(header.sh_info(LE) as usize) {
                archive.sections[section.index()].names_group = true;
            }
        } else if let Some(section) = id(header.info_link(LE)).map(|id| &mut archive.sections[id.index()])
            && section.contents != Contents::Other
        {
            let symbols = relocation_symbols(header, data)?.into_iter();
            section.targets.extend(symbols.filter_map(|symbol| *targets.get(symbol as usize)?));
        }
    }
    Ok(())
}

fn contents(header: &elf::SectionHeader64<LE>, name: &str) -> Contents {
    let flags = header.sh_flags(LE);
    if header.sh_type(LE) != elf::SHT_PROGBITS || flags.contains(elf::SHF_MERGE) {
        Contents::Other
    } else if flags.contains(elf::SHF_WRITE) {
        if name.starts_with(".data.rel.ro") { Contents::Pointers } else { Contents::Other }
    } else if flags.contains(elf::SHF_EXECINSTR) {
        Contents::Code
    } else {
        Contents::ReadOnly
    }
}

/// The distinct symbols of a relocation section, and none for any other.
fn relocation_symbols(header: &elf::SectionHeader64<LE>, data: &[u8]) -> object::Result<Vec<u32>> {
    let mut symbols = Vec::new();
    if let Some((relocations, _)) = header.rela(LE, data)? {
        symbols.extend(relocations.iter().map(|relocation| Rela::r_sym(relocation, LE, false)));
    } else if let Some((relocations, _)) = header.rel(LE, data)? {
        symbols.extend(relocations.iter().map(|relocation| Rel::r_sym(relocation, LE)));
    } else if let Some((relocations, _)) = header.crel(LE, data)? {
        for relocation in relocations {
            symbols.push(relocation?.r_sym);
        }
    }
    symbols.sort_unstable();
    symbols.dedup();
    Ok(symbols)
}

/// Empty for a name that is not UTF-8, which no profile or pattern can spell.
fn text(name: &[u8]) -> &str {
    str::from_utf8(name).unwrap_or_default()
}

pub(super) const DAMAGED: &str = "damaged section headers";

/// Writes changed headers into the copy of an object.
pub(super) fn overwrite(copy: &mut [u8], offset: u64, bytes: &[u8]) -> Result<(), Failure> {
    let place = copy.get_mut(usize::try_from(offset)?..).and_then(|rest| rest.get_mut(..bytes.len()));
    place.ok_or(DAMAGED)?.copy_from_slice(bytes);
    Ok(())
}
