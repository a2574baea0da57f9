//! Which tools made a binary, by the marks that they leave in it.

use object::{Object, ObjectSection};

use super::{Binary, Elf};

/// The program that linked a binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    /// GNU ld, or any other that leaves no mark.
    Gnu,
    /// GNU gold.
    Gold,
    /// LLVM's lld.
    Lld,
    /// mold.
    Mold,
}

/// The tools that made a binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Toolchain {
    /// Its linker.
    pub linker: Linker,
    /// The major version of the newest clang that compiled any of it.
    pub clang: Option<u32>,
}

impl Toolchain {
    /// Reads `.comment` and the notes.
    pub fn of(binary: &Binary) -> Self {
        let file = Elf::parse(binary.data()).ok();
        let section = |name| file.as_ref()?.section_by_name(name)?.data().ok();
        let comment = String::from_utf8_lossy(section(".comment").unwrap_or_default());
        let linker = if comment.split('\0').any(|mark| mark.starts_with("mold ")) {
            Linker::Mold
        } else if comment.contains("LLD") {
            Linker::Lld
        } else if section(".note.gnu.gold-version").is_some() {
            Linker::Gold
        } else {
            Linker::Gnu
        };
        let versions = comment.split("clang version ").skip(1);
        Self { linker, clang: versions.filter_map(|version| version.split('.').next()?.parse().ok()).max() }
    }
}
