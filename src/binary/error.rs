//! Why a binary cannot be read, or a profile does not fit it.

use std::path::PathBuf;

/// Why a binary cannot be read, or a profile does not fit it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The file is not a linked ELF file of a known architecture, or it is damaged.
    #[error("{}: {cause}", path.display())]
    Unsupported {
        /// The file.
        path: PathBuf,
        /// What it is instead.
        cause: String,
    },
    /// The file has no symbol table.
    #[error("{}: stripped of its symbols; pass the binary as it was before stripping", path.display())]
    Stripped {
        /// The file.
        path: PathBuf,
    },
    /// Too little of the profile was found in the binary.
    #[error("the profile does not match {}: {cause}", path.display())]
    Mismatch {
        /// The binary.
        path: PathBuf,
        /// What was compared, and how much was found.
        cause: String,
    },
}
