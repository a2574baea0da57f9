//! Renames sections of an ELF object.
//!
//! The new names go at the end of the section name table. No index and no old string changes, so groups,
//! relocations and symbols stay valid, even where the symbols' names are in the same table.

use std::collections::BTreeMap;

use foldhash::HashMap;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, elf, pod};

use super::Failure;
use super::member::{DAMAGED, Header, overwrite};

/// What follows the table moves by a multiple of this, and so stays aligned.
const ALIGNMENT: usize = 16;

/// A copy of the object with new names for the sections at these indexes, and for their relocations.
pub(super) fn sections(data: &[u8], names: &BTreeMap<usize, &str>) -> Result<Vec<u8>, Failure> {
    let file = Header::parse(data)?;
    let mut headers = file.section_headers(LE, data)?.to_vec();
    let table = file.shstrndx(LE, data)? as usize;
    let strings = headers.get(table).filter(|header| header.sh_type(LE) == elf::SHT_STRTAB).ok_or(DAMAGED)?;
    let size = strings.data(LE, data)?.len();
    let end = strings.sh_offset(LE).saturating_add(size as u64);

    let mut relocations = HashMap::default();
    for (index, header) in headers.iter().enumerate() {
        let prefix = match header.sh_type(LE) {
            elf::SHT_RELA => ".rela",
            elf::SHT_REL => ".rel",
            elf::SHT_CREL => ".crel",
            _ => continue,
        };
        relocations.insert(header.info_link(LE).0, (index, prefix));
    }
    let mut added = Vec::new();
    for (&index, name) in names {
        // A section's name is the tail of its relocations' name.
        for (index, text) in relocations.get(&index).copied().into_iter().chain([(index, *name)]) {
            headers[index].sh_name.set(LE, u32::try_from(size + added.len())?);
            added.extend_from_slice(text.as_bytes());
        }
        added.push(0);
    }
    added.resize(added.len().next_multiple_of(ALIGNMENT), 0);

    let moved = |offset: u64| if offset >= end { offset.saturating_add(added.len() as u64) } else { offset };
    headers.iter_mut().for_each(|header| header.sh_offset.set(LE, moved(header.sh_offset(LE))));
    headers[table].sh_size.set(LE, (size + added.len()) as u64);
    let mut file = *file;
    file.e_shoff.set(LE, moved(file.e_shoff(LE)));

    let (before, after) = data.split_at_checked(usize::try_from(end)?).ok_or(DAMAGED)?;
    let mut copy = [before, &added, after].concat();
    overwrite(&mut copy, 0, pod::bytes_of(&file))?;
    overwrite(&mut copy, file.e_shoff(LE), pod::bytes_of_slice(&headers))?;
    Ok(copy)
}
