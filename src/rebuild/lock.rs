//! Lets one `optimize` at a time build and run a binary.
//!
//! The lock is on a folder, since the binary itself is replaced. It needs no file, and ends with the process.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{FlockOperation, flock};
use rustix::io::{Errno, retry_on_intr};

use super::{Messages, stage};
use crate::paths::{Target, folder_of};

pub(super) struct Lock {
    folders: Vec<File>,
    messages: Messages,
}

impl Lock {
    pub fn new(messages: Messages) -> Self {
        Self { folders: Vec::new(), messages }
    }

    /// Locks the binary's folder, or the nearest that exists so far, and undoes what a killed run left there.
    /// Returns the binary's path with symbolic links followed.
    pub fn add_binary(&mut self, binary: &Path) -> Result<PathBuf> {
        let Target::Path(path) = Target::of(&std::path::absolute(binary)?)? else { return Ok(binary.into()) };
        self.add_folder(folder_of(&path).ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("/")))?;
        stage::recover(&path).with_context(|| format!("cannot put {} back", path.display()))?;
        Ok(path)
    }

    /// Waits until no other run holds the folder.
    pub fn add_folder(&mut self, path: &Path) -> Result<()> {
        let cannot_lock = || format!("cannot lock {}", path.display());
        let folder = File::open(path).with_context(cannot_lock)?;
        let identity = |file: &File| file.metadata().map(|it| (it.dev(), it.ino())).ok();
        if self.folders.iter().any(|held| identity(held) == identity(&folder)) {
            return Ok(());
        }
        // Any other error means that the file system has no such locks. Cargo goes on in that case too.
        if flock(&folder, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK) {
            (self.messages.note)(&format!("waiting for another `regrind optimize` in {}", path.display()));
            retry_on_intr(|| flock(&folder, FlockOperation::LockExclusive)).with_context(cannot_lock)?;
        }
        self.folders.push(folder);
        Ok(())
    }
}
