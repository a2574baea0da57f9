//! Runs the project's own build, and finds the link that made its binary.

mod cargo;
mod command;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub use cargo::Cargo;

use super::Messages;
use super::link::{Link, Strip};
use super::scratch::Scratch;
use super::shim::Shims;
use crate::binary::LinkedFile;

/// How a binary is built.
pub enum Build {
    /// By `cargo build`.
    Cargo(Cargo),
    /// By a command that links through gcc or clang.
    Command {
        /// The command, for `sh`.
        line: String,
        /// The file that it makes.
        binary: PathBuf,
    },
}

/// The build's own binary.
pub(super) struct Built {
    pub path: PathBuf,
    pub link: Link,
    /// What it lacks, whether the linker left that out or a later step took it off.
    pub strip: Strip,
}

impl Build {
    pub(super) fn run(&self, scratch: &Scratch, messages: Messages) -> Result<Built> {
        let shims = Shims::new(scratch)?;
        match self {
            Self::Cargo(cargo) => cargo.build(&shims, messages),
            Self::Command { line, binary } => command::build(line, binary, &shims, messages),
        }
    }
}

/// `None` if none of the noted links made the file. It may have been copied, renamed or stripped since.
fn find_link(path: &Path, shims: &Shims) -> Result<Option<Built>> {
    let file = LinkedFile::open(path)?;
    let strip = match file {
        LinkedFile { has_symbols: false, .. } => Strip::Symbols,
        LinkedFile { has_debug_info: false, .. } => Strip::DebugInfo,
        _ => Strip::Nothing,
    };
    let links = shims.links()?;
    if let Some(link) = links.iter().find(|link| link.fingerprint == file.fingerprint) {
        return Ok(Some(Built { path: std::path::absolute(path)?, link: link.clone(), strip }));
    }
    let real_path = path.canonicalize()?;
    if links.iter().any(|link| link.output.canonicalize().is_ok_and(|output| output == real_path)) {
        bail!(
            "the build changes the code or data of {} after its link, and a new link would lose that; leave that step \
             out of the build command, and apply it to the result",
            path.display()
        );
    }
    Ok(None)
}
