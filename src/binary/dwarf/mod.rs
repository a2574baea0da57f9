//! What the debug information and the unwinding tables say about a binary's code.

mod address_names;
mod build_check;
mod corrections;
mod debug_file;
mod dwo_paths;
mod entries;
mod exception_tables;
mod inline_map;
mod inlined;
mod lookup;
mod source_paths;
mod units;

use std::borrow::Cow;

use addr2line::gimli::{DwarfSections, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};

pub(crate) use debug_file::DebugObject;
pub(crate) use exception_tables::{ExceptionTables, LandingPad};
use inline_map::InlineMap;
pub(crate) use inlined::Inlined;
pub(crate) use lookup::{Binaries, add_inline_tables, has_debug_info};
use source_paths::SourcePaths;
pub(super) use units::unit_ranges;

use super::elf::Elf;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

fn bytes(section: &[u8]) -> Bytes<'_> {
    EndianSlice::new(section, LittleEndian)
}

/// The debug sections of an ELF file that is in memory.
pub(crate) fn load_sections(elf: &[u8]) -> Option<DwarfSections<Cow<'_, [u8]>>> {
    sections_of(&Elf::parse(elf).ok()?, |id| Some(id.name()))
}

/// The debug sections, decompressed. A missing one is empty, and a damaged one gives `None`.
fn sections_of<'a>(
    file: &impl Object<'a>,
    name: fn(SectionId) -> Option<&'static str>,
) -> Option<DwarfSections<Cow<'a, [u8]>>> {
    // These are large, and are about variables, macros and types alone.
    const UNUSED: [SectionId; 5] = [
        SectionId::DebugLoc,
        SectionId::DebugLocLists,
        SectionId::DebugMacinfo,
        SectionId::DebugMacro,
        SectionId::DebugTypes,
    ];
    let section = |id: SectionId| {
        let section = name(id).filter(|_| !UNUSED.contains(&id)).and_then(|name| file.section_by_name(name));
        section.map_or(Ok(Cow::default()), |section| section.uncompressed_data())
    };
    DwarfSections::load(section).ok()
}
