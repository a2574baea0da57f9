//! What the debug information and the unwinding tables say about a binary's code.

mod exception_tables;
mod inlined;
mod units;

use std::borrow::Cow;

use addr2line::gimli::{DwarfSections, SectionId};
use object::{Object, ObjectSection};

pub(crate) use exception_tables::{ExceptionTables, LandingPad};
pub(crate) use inlined::Inlined;
pub(super) use units::unit_ranges;

use super::elf::Elf;

/// The debug sections of an ELF file, decompressed. A missing one is empty, and a damaged one gives `None`.
fn load_sections(elf: &[u8]) -> Option<DwarfSections<Cow<'_, [u8]>>> {
    let file = Elf::parse(elf).ok()?;
    let section = |id: SectionId| {
        file.section_by_name(id.name()).map_or(Ok(Cow::default()), |section| section.uncompressed_data())
    };
    DwarfSections::load(section).ok()
}
