//! Runs the project's own build, and finds the link that made its binary.

mod cargo;
mod command;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};

pub use cargo::Cargo;

use super::Messages;
use super::link::{Link, Strip};
use super::lock::Lock;
use super::scratch::Scratch;
use super::shim::Shims;
use super::snapshot::Snapshot;
use crate::signals::Cleanup;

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
    /// Whether a later step took off every section that is not loaded, as llvm-strip does.
    pub is_bare: bool,
}

impl Build {
    /// When this returns, the binary is under the `lock`.
    pub(super) fn run(&self, scratch: &Scratch, lock: &mut Lock, messages: Messages) -> Result<Built> {
        let shims = Shims::new(scratch)?;
        match self {
            Self::Cargo(cargo) => cargo.build(&shims, lock, messages),
            Self::Command { line, binary } => command::build(line, binary, &shims, lock, messages),
        }
    }
}

/// `None` if none of the noted links made the file. It may have been copied, renamed or stripped since.
fn find_link(path: &Path, shims: &Shims) -> Result<Option<Built>> {
    let (file, real_path) = (Snapshot::of(path)?, path.canonicalize()?);
    let mut lost = None;
    for (link, linked) in shims.links()? {
        if linked.fingerprint != file.fingerprint && link.output.canonicalize().ok().as_ref() != Some(&real_path) {
            continue;
        }
        let Some(step) = file.step_since(&linked) else {
            let is_bare = file.is_bare() && !linked.is_bare();
            return Ok(Some(Built { path: std::path::absolute(path)?, link, strip: file.strip, is_bare }));
        };
        lost.get_or_insert(step);
    }
    let Some(step) = lost else { return Ok(None) };
    bail!(
        "after the link of {}, the build {step}. A new link would lose that; leave that step out of the build \
         command, and apply it to the result",
        path.display()
    )
}

/// A date before that of any source. To some tools, a time of 0 means that the file is missing.
pub(super) fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1)
}

/// Gives a file another date, so that a build has work to do. Its own is put back unless it is written meanwhile.
fn redate(path: &Path, date: SystemTime) -> Option<Cleanup> {
    let modified = |file: &File| file.metadata().and_then(|metadata| metadata.modified()).ok();
    let file = path.is_file().then(|| File::open(path).ok())??;
    let before = modified(&file)?;
    file.set_modified(date).ok()?;
    // The file system may have rounded it.
    let date = modified(&file);
    let restore = move || {
        if modified(&file) == date {
            _ = file.set_modified(before);
        }
    };
    Cleanup::new(restore).ok()
}
