//! What the optimisers share in talking to a linker: flags, quoting, the frame of a script, and checking an old file.

mod flags;
pub(crate) mod quoting;
pub(super) mod script;
mod sharing;
mod staleness;

pub use flags::{Format, cargo_rustc};
pub use quoting::shell_word;
pub use sharing::shared_sections_warning;
pub use staleness::Fit;

/// One of the files that an optimiser puts into a folder.
#[derive(Clone, Debug)]
pub struct OutputFile {
    /// Its name in that folder.
    pub name: &'static str,
    /// What to write.
    pub contents: Vec<u8>,
}

impl OutputFile {
    pub(super) fn new(name: &'static str, contents: impl Into<Vec<u8>>) -> Self {
        Self { name, contents: contents.into() }
    }
}
