//! Finds an object's debug information: in the object itself, or in a separate file where gdb would look.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use addr2line::gimli::{Dwarf, DwarfSections, SectionId};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef};

use super::{Bytes, bytes, sections_of};
use crate::binary::elf::executable_bytes;

/// Distributions install their debug files below this.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// An ELF file of which only the parts in use are read.
pub(super) struct LazyElf {
    pub path: PathBuf,
    cache: ReadCache<File>,
}

pub(super) type ParsedElf<'a> = ElfFile64<'a, LittleEndian, &'a ReadCache<File>>;

impl LazyElf {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a named pipe would wait for a writer.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let file = Self { path: path.into(), cache: ReadCache::new(File::open(path)?) };
        file.parse().ok_or_else(|| io::Error::other("not a little-endian 64-bit ELF file"))?;
        Ok(file)
    }

    pub fn parse(&self) -> Option<ParsedElf<'_>> {
        ElfFile64::parse(&self.cache).ok()
    }

    pub fn read(&self, offset: u64, length: u64) -> Option<&[u8]> {
        (&self.cache).read_bytes_at(offset, length).ok()
    }

    /// `name` gives each section's name, which differs in the files of split DWARF.
    pub fn sections(&self, name: fn(SectionId) -> Option<&'static str>) -> Option<DwarfSections<Cow<'_, [u8]>>> {
        sections_of(&self.parse()?, name)
    }

    /// The bytes of `.debug_info`, once decompressed.
    fn debug_bytes(&self) -> u64 {
        let bytes =
            || Some(self.parse()?.section_by_name(".debug_info")?.compressed_file_range().ok()?.uncompressed_size);
        bytes().unwrap_or(0)
    }

    fn build_id(&self) -> Option<&[u8]> {
        self.parse()?.build_id().ok()?
    }

    /// The file that `dwz` moved the shared part of the debug information to.
    fn supplement(&self) -> Option<Self> {
        let (name, id) = self.parse()?.gnu_debugaltlink().ok()??;
        let named = self.path.canonicalize().ok()?.with_file_name(as_path(name)?);
        let mut files = [named].into_iter().chain(path_by_build_id(id)).filter_map(|path| Self::open(&path).ok());
        files.find(|file| file.build_id() == Some(id))
    }
}

/// An executable or a library, with the file that holds its debug information.
pub(crate) struct DebugObject {
    pub(super) object: LazyElf,
    separate: Option<LazyElf>,
}

impl DebugObject {
    /// Reads no more than the headers and the symbol table.
    pub fn open(path: &Path) -> io::Result<Self> {
        let object = LazyElf::open(path)?;
        let separate = (object.debug_bytes() == 0).then(|| by_build_id(&object).or_else(|| by_debug_link(&object)));
        Ok(Self { separate: separate.flatten(), object })
    }

    pub(super) fn debug_file(&self) -> &LazyElf {
        self.separate.as_ref().unwrap_or(&self.object)
    }

    /// The size of the debug information's entries, which the time to read them follows. It is 0 if there are none.
    pub fn debug_bytes(&self) -> u64 {
        self.debug_file().debug_bytes()
    }

    /// The size of its machine code.
    pub fn code_bytes(&self) -> u64 {
        self.object.parse().map_or(0, |file| executable_bytes(&file))
    }

    /// Whether it has more symbols than the dynamic linker needs.
    pub fn has_symbols(&self) -> bool {
        [&self.object, self.debug_file()].iter().any(|file| file.parse().is_some_and(|it| it.symbol_table().is_some()))
    }

    /// Whether it has debug information beyond that of Rust's standard library, which comes without asking.
    pub fn has_own_debug_info(&self) -> bool {
        /// The standard library has far less, and reading more would take a while.
        const SURELY_OWN: u64 = 8 << 20;
        let has_own_unit = |dwarf: &Dwarf<Bytes>| {
            let folders = dwarf.units().filter_map(|header| dwarf.unit(header.ok()?).ok()).map(|unit| unit.comp_dir);
            { folders }
                .any(|folder| folder.is_none_or(|it| !it.starts_with(b"/rustc/") && !it.starts_with(b"/rust/deps")))
        };
        self.debug_bytes() > SURELY_OWN || self.debug_bytes() > 0 && self.with_dwarf(has_own_unit).unwrap_or(true)
    }

    /// Whether it has the forms of DWARF 5 that clang writes, and that valgrind reads only since version 3.20.
    pub fn has_indexed_dwarf(&self) -> bool {
        self.debug_file().parse().is_some_and(|file| file.section_by_name(".debug_str_offsets").is_some())
    }

    /// Whether it was built with a sanitizer that claims the address space which valgrind needs.
    pub fn has_sanitizer(&self) -> bool {
        let is_sanitizer = |name| matches!(name, "__asan_init" | "__tsan_init" | "__msan_init");
        self.object.parse().is_some_and(|file| file.dynamic_symbols().any(|it| it.name().is_ok_and(is_sanitizer)))
    }

    /// The dynamic loader, unless it is a static executable or a library.
    pub fn loader(&self) -> Option<PathBuf> {
        let name = self.object.parse()?.section_by_name(".interp")?.data().ok()?;
        as_path(name.strip_suffix(b"\0")?).map(PathBuf::from)
    }

    /// Whether reading the debug information is quick beside the time that valgrind took for so many instructions.
    pub fn is_worth_reading(&self, instructions: u64) -> bool {
        /// A byte takes about as long to decompress and read as callgrind takes for one instruction, or less.
        const INSTRUCTIONS_PER_BYTE: u64 = 16;
        instructions / INSTRUCTIONS_PER_BYTE >= self.debug_bytes()
    }

    /// Runs a job on the debug information. `None` if that is damaged.
    pub(super) fn with_dwarf<T>(&self, job: impl for<'a> FnOnce(&'a Dwarf<Bytes<'a>>) -> T) -> Option<T> {
        let name = |id: SectionId| Some(id.name());
        let (sections, supplement) = (self.debug_file().sections(name)?, self.debug_file().supplement());
        let shared = supplement.as_ref().and_then(|file| file.sections(name));
        Some(job(&sections.borrow_with_sup(shared.as_ref(), |section| bytes(section))))
    }
}

fn by_build_id(object: &LazyElf) -> Option<LazyElf> {
    let id = object.build_id()?;
    LazyElf::open(&path_by_build_id(id)?).ok().filter(|file| file.build_id() == Some(id))
}

fn path_by_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest = String::from_iter(rest.iter().map(|byte| format!("{byte:02x}")));
    Some(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into())
}

fn by_debug_link(object: &LazyElf) -> Option<LazyElf> {
    let (name, checksum) = object.parse()?.gnu_debuglink().ok()??;
    let (name, path) = (as_path(name)?, object.path.canonicalize().ok()?);
    let folder = path.parent()?;
    let folders = [folder.into(), folder.join(".debug"), Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?)];
    let mut files = folders.iter().filter_map(|folder: &PathBuf| LazyElf::open(&folder.join(name)).ok());
    // A debug file that is left over from an earlier build describes other code.
    files.find(|file| match (object.build_id(), file.build_id()) {
        _ if file.path == path => false,
        (Some(wanted), Some(found)) => wanted == found,
        _ => checksum_of(&file.path).is_ok_and(|found| found == checksum),
    })
}

fn checksum_of(path: &Path) -> io::Result<u32> {
    let mut reader = flate2::CrcReader::new(File::open(path)?);
    io::copy(&mut reader, &mut io::sink())?;
    Ok(reader.crc().sum())
}

fn as_path(name: &[u8]) -> Option<&Path> {
    Some(Path::new(OsStr::new(str::from_utf8(name).ok()?)))
}
