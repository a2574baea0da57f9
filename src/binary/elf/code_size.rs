//! Measures the code of a linked file, which may be stripped.

use std::path::Path;

use object::{Object, ObjectSection, SectionKind};

use super::{Binary, Elf};
use crate::binary::Error;

/// The bytes in the executable sections of the file at `path`.
///
/// # Errors
///
/// Fails if the file cannot be read, or is no ELF file.
pub fn code_size(path: &Path) -> Result<u64, Error> {
    let data = std::fs::read(path).map_err(|cause| Error::Io { path: path.into(), cause })?;
    let file = Elf::parse(&*data)
        .map_err(|error| Error::Unsupported { path: path.into(), cause: format!("not a linked ELF file: {error}") })?;
    Ok(executable_bytes(&file))
}

impl Binary {
    /// The bytes in its executable sections.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read, or is no ELF file.
    pub fn code_size(&self) -> u64 {
        Elf::parse(self.data()).map_or(0, |file| executable_bytes(&file))
    }
}

pub(in crate::binary) fn executable_bytes<'a>(file: &impl Object<'a>) -> u64 {
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
    code.filter_map(|section| section.file_range()).fold(0, |sum, (_, size)| sum.saturating_add(size))
}
