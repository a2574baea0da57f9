//! What the optimisers share in talking to a linker: flags, quoting, the frame of a script, and checking an old file.

mod flags;
pub(crate) mod quoting;
pub(super) mod script;
mod sharing;
mod staleness;

pub use flags::Format;
pub(crate) use flags::cargo_rustc;
pub(crate) use quoting::shell_word;
pub(crate) use sharing::shared_sections_warning;
pub(crate) use staleness::Fit;

/// One of the files that an optimiser puts into a folder.
#[derive(Clone, Debug)]
pub(crate) struct OutputFile {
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
