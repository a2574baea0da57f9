//! A linked ELF file and its sections.

use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::elf::{ElfFile64, ElfSection64, SectionHeader};
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSegment, elf};

use super::Error;
use super::symbols::SymbolTable;

pub(super) type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// x86-64.
    X86_64,
    /// 64-bit Arm.
    AArch64,
}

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

/// An ELF executable or shared library that has its symbols.
#[derive(Debug)]
pub struct Binary {
    path: PathBuf,
    data: Vec<u8>,
    architecture: Architecture,
    pie: bool,
    library: bool,
    sections: Vec<Section>,
    pub(super) table: SymbolTable,
}

impl Binary {
    /// The same as [`open`](Self::open).
    #[deprecated(note = "`open` makes a copy too")]
    pub fn copy_of(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open(path)
    }

    /// Reads the whole file, so it may be overwritten or truncated while this value lives.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        let unsupported = |cause: &str| Error::Unsupported { path: path.clone(), cause: cause.into() };
        let io = |cause| Error::Io { path: path.clone(), cause };
        if !path.metadata().map_err(io)?.is_file() {
            return Err(unsupported("not a regular file"));
        }
        let data = std::fs::read(&path).map_err(io)?;
        if !data.starts_with(b"\x7fELF") {
            return Err(unsupported("not an ELF executable or shared library"));
        }
        const OTHER_MACHINE: &str = "only little-endian ELF for x86-64 and AArch64 is supported";
        if data.get(4..6).is_some_and(|class_and_order| class_and_order != [2, 1]) {
            return Err(unsupported(OTHER_MACHINE));
        }
        let file = Elf::parse(&*data).map_err(|error| unsupported(&format!("damaged ELF file: {error}")))?;
        let architecture = match file.architecture() {
            object::Architecture::X86_64 => Architecture::X86_64,
            object::Architecture::Aarch64 => Architecture::AArch64,
            _ => return Err(unsupported(OTHER_MACHINE)),
        };
        let pie = match file.kind() {
            ObjectKind::Executable => false,
            ObjectKind::Dynamic => true,
            ObjectKind::Relocatable => return Err(unsupported("a relocatable object; pass the linked program")),
            _ => return Err(unsupported("not an executable or shared library")),
        };
        let sections = sections(&file);
        if sections.iter().any(|section| section.executable && section.offset.is_none()) {
            return Err(unsupported("holds debug information but no code; pass the program itself"));
        }
        let table = SymbolTable::read(&file, &sections);
        if table.is_empty() {
            return Err(Error::Stripped { path });
        }
        // A static PIE has no interpreter either, but it has an entry point with the usual name.
        let interpreted = sections.iter().any(|section| section.name == ".interp");
        let entry = file.entry();
        let mut binary = Self { path, data, architecture, pie, library: false, sections, table };
        let starts = binary.symbol_at(entry).is_some_and(|id| binary.aliases(id).any(|alias| alias.name == "_start"));
        binary.library = pie && !interpreted && !starts;
        Ok(binary)
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its instruction set.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// Whether it can be loaded at any address, as a PIE or a shared library can.
    pub fn is_pie(&self) -> bool {
        self.pie
    }

    /// Whether it is a shared library.
    pub fn is_library(&self) -> bool {
        self.library
    }

    /// Whether it was linked with `--emit-relocs`, which lets a tool move its functions.
    pub fn has_code_relocations(&self) -> bool {
        Elf::parse(self.data()).is_ok_and(|file| file.section_by_name(".rela.text").is_some())
    }

    /// The whole file.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The sections that take up addresses, in rising order.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The section that holds a link-time address.
    pub fn section_at(&self, address: u64) -> Option<&Section> {
        section_at(&self.sections, address)
    }

    /// The addresses of the loaded segment that holds a link-time address.
    pub(crate) fn segment_at(&self, address: u64) -> Option<Range<u64>> {
        let file = Elf::parse(self.data()).ok()?;
        let mut ranges = file.segments().map(|it| it.address()..it.address().saturating_add(it.size()));
        ranges.find(|range| range.contains(&address))
    }

    /// What its load address is a multiple of.
    pub(crate) fn load_alignment(&self) -> u64 {
        let file = Elf::parse(self.data()).ok();
        file.and_then(|file| file.segments().map(|segment| segment.align()).max()).unwrap_or(1)
    }

    /// The bytes at a link-time address, if the file has them all in one section.
    pub fn bytes(&self, address: u64, length: u64) -> Option<&[u8]> {
        self.bytes_from(address)?.get(..usize::try_from(length).ok()?)
    }

    /// The bytes from an address to the end of its section.
    pub(super) fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let section = self.section_at(address)?;
        let bytes = self.data.get(usize::try_from(section.offset?).ok()?..)?;
        bytes.get(usize::try_from(address - section.address).ok()?..usize::try_from(section.size).ok()?)
    }
}

/// Whether a section has addresses of its own. `.tbss` shares those of the sections after it.
pub(super) fn takes_addresses(section: &ElfSection64<LittleEndian>) -> bool {
    let flags = section.elf_section_header().sh_flags(LittleEndian);
    let overlaid = flags.contains(elf::SHF_TLS) && section.file_range().is_none();
    flags.contains(elf::SHF_ALLOC) && !overlaid
}

fn sections(file: &Elf) -> Vec<Section> {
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
