//! What can be known of a linked file even if it is stripped.

use std::path::Path;

use object::{Object, ObjectSection, SectionKind};
use twox_hash::XxHash3_128;

use super::Elf;
use super::sections::takes_addresses;
use crate::binary::Error;

/// An executable or a shared library, with or without its symbols.
#[derive(Clone, Copy, Debug)]
pub struct LinkedFile {
    /// The bytes in its executable sections.
    pub code_bytes: u64,
    /// A hash of all that is loaded into memory. Stripping does not change it.
    pub fingerprint: u128,
    /// Whether it has a symbol table.
    pub has_symbols: bool,
    /// Whether it has debug information.
    pub has_debug_info: bool,
}

impl LinkedFile {
    /// Reads the file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read, or is no 64-bit little-endian ELF file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let data = std::fs::read(path).map_err(|cause| Error::Io { path: path.into(), cause })?;
        let unsupported =
            |error| Error::Unsupported { path: path.into(), cause: format!("not a linked ELF file: {error}") };
        let file = Elf::parse(&*data).map_err(unsupported)?;
        let mut hasher = XxHash3_128::new();
        for section in file.sections().filter(takes_addresses) {
            hasher.write(section.data().unwrap_or_default());
        }
        Ok(Self {
            code_bytes: executable_bytes(&file),
            fingerprint: hasher.finish_128(),
            has_symbols: file.symbol_table().is_some(),
            has_debug_info: file.has_debug_symbols(),
        })
    }
}

pub(in crate::binary) fn executable_bytes<'a>(file: &impl Object<'a>) -> u64 {
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
    code.filter_map(|section| section.file_range()).fold(0, |sum, (_, size)| sum.saturating_add(size))
}
