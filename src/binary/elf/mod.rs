//! A linked ELF file and its sections.

mod address_map;
mod linkage;
mod linked_file;
mod sections;
mod symbol_table;
mod symbols;
mod toolchain;

use std::ops::Range;
use std::path::{Path, PathBuf};

use object::elf::Rela64;
use object::{LittleEndian, Object, ObjectKind, ObjectSegment};

pub use address_map::{AddressMap, MappedBlock};
pub(crate) use linkage::Linkage;
pub use linked_file::LinkedFile;
pub(super) use linked_file::executable_bytes;
pub(super) use sections::Elf;
pub use sections::{Section, SectionKind};
pub use symbol_table::{Alias, Binding, Symbol, SymbolId};
pub(super) use symbols::{DataSymbol, unversioned};
pub use toolchain::{Linker, Toolchain};

use super::Error;
use sections::{loaded_sections, section_at};
use symbol_table::SymbolTable;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// x86-64.
    X86_64,
    /// 64-bit Arm.
    AArch64,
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
    table: SymbolTable,
}

impl Binary {
    /// Reads the whole file, so it may be overwritten or truncated while this value lives.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read, is no linked ELF file for x86-64 or AArch64, or has no symbols.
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
        let sections = loaded_sections(&file);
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

    /// Whether it was linked with `-z pack-relative-relocs`.
    pub fn has_packed_relocations(&self) -> bool {
        self.sections.iter().any(|section| section.name == ".relr.dyn")
    }

    /// The bytes in its executable sections.
    pub fn code_size(&self) -> u64 {
        Elf::parse(self.data()).map_or(0, |file| executable_bytes(&file))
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

    /// The relocations that the loader applies.
    pub(super) fn relocations(&self) -> impl Iterator<Item = &Rela64<LittleEndian>> {
        let tables = self.sections().iter().filter(|section| section.name.starts_with(".rela."));
        tables
            .filter_map(|table| object::pod::slice_from_all_bytes(self.bytes(table.address, table.size)?).ok())
            .flatten()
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
