//! The sections of a linked file that take up addresses.

use object::read::elf::{ElfFile64, ElfSection64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, elf};

pub(in crate::binary) type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// A section that is loaded into memory.
#[derive(Clone, Debug)]
pub struct Section {
    /// Such as `.text`.
    pub name: String,
    /// Its link-time address.
    pub address: u64,
    /// Its bytes in memory.
    pub size: u64,
    /// Whether it holds code.
    pub executable: bool,
    /// Whether the program or the loader may write to it.
    pub writable: bool,
    /// Where its bytes are in the file. `.bss` has none.
    pub offset: Option<u64>,
}

impl Section {
    /// Whether the address is inside.
    pub fn contains(&self, address: u64) -> bool {
        address.checked_sub(self.address).is_some_and(|offset| offset < self.size)
    }
}

/// What an output section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SectionKind {
    /// `.text`
    Code,
    /// `.rodata`
    ReadOnly,
    /// `.data.rel.ro`: constant once the loader has filled in its pointers.
    Relocated,
    /// `.data`, which is never moved but may point to what is.
    Writable,
}

impl SectionKind {
    /// The name of its output section, with which those of its input sections start.
    pub fn section(self) -> &'static str {
        match self {
            Self::Code => ".text",
            Self::ReadOnly => ".rodata",
            Self::Relocated => ".data.rel.ro",
            Self::Writable => ".data",
        }
    }

    /// The kind of an input or output section.
    pub fn of(section: &str) -> Option<Self> {
        let starts = |kind: &Self| {
            section.strip_prefix(kind.section()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        [Self::Code, Self::ReadOnly, Self::Relocated, Self::Writable].into_iter().find(starts)
    }
}

/// Whether a section has addresses of its own. `.tbss` shares those of the sections after it.
pub(super) fn takes_addresses(section: &ElfSection64<LittleEndian>) -> bool {
    let flags = section.elf_section_header().sh_flags(LittleEndian);
    let overlaid = flags.contains(elf::SHF_TLS) && section.file_range().is_none();
    flags.contains(elf::SHF_ALLOC) && !overlaid
}

pub(super) fn loaded_sections(file: &Elf) -> Vec<Section> {
    let mut sections = Vec::new();
    for section in file.sections() {
        let flags = section.elf_section_header().sh_flags(LittleEndian);
        let offset = section.file_range().map(|(offset, _)| offset);
        if takes_addresses(&section) && section.size() > 0 {
            sections.push(Section {
                name: String::from_utf8_lossy(section.name_bytes().unwrap_or_default()).into_owned(),
                address: section.address(),
                size: section.size().min(u64::MAX - section.address()),
                executable: flags.contains(elf::SHF_EXECINSTR),
                writable: flags.contains(elf::SHF_WRITE),
                offset,
            });
        }
    }
    sections.sort_by_key(|section| section.address);
    sections
}

pub(super) fn section_at(sections: &[Section], address: u64) -> Option<&Section> {
    let after = sections.partition_point(|section| section.address <= address);
    sections[..after].last().filter(|section| section.contains(address))
}
