//! Puts one link after another in the place of the build's binary, and then puts that back.
//!
//! A program may find its libraries and data by its own path, and a script or a library's user names that path. So
//! each link is run from there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::build::long_ago;
use crate::layout::PAGE;
use crate::signals::{self, Cleanup};

/// The name under which the build's own binary waits.
const ORIGINAL: &str = "0";

/// A binary that is ready to take the build's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Variant {
    number: usize,
    inode: u64,
}

pub(super) struct Stage {
    /// The build's binary, with symbolic links followed.
    path: PathBuf,
    /// The hidden folder beside it, in which the others wait under their numbers.
    folder: PathBuf,
    original: fs::Metadata,
    /// The date of every other binary.
    date: SystemTime,
    current: Variant,
    count: usize,
    _restore: Cleanup,
}

impl Stage {
    /// The others are dated back, so that a build replaces one that a killed run left. If a workload `may_build`,
    /// they have the original's date instead, so that its build tool finds nothing to do.
    pub fn new(binary: &Path, may_build: bool) -> Result<Self> {
        let path = binary.canonicalize()?;
        let original = path.metadata()?;
        let date = if may_build { original.modified()? } else { long_ago() };
        let folder = waiting_folder(&path);
        fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let (home, waiting) = (path.clone(), folder.clone());
        let restore = Cleanup::new(move || {
            let aside = waiting.join(ORIGINAL);
            if !aside.exists() || fs::rename(aside, home).is_ok() {
                _ = fs::remove_dir_all(waiting);
            }
        })?;
        let current = Variant { number: 0, inode: original.ino() };
        Ok(Self { path, folder, original, date, current, count: 1, _restore: restore })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes a copy of a binary.
    pub fn add(&mut self, binary: &Path) -> Result<Variant> {
        let number = self.count;
        self.count += 1;
        let copy = || {
            let mut file = File::create_new(self.slot(number))?;
            copy_program(binary, &mut file)?;
            file.set_permissions(self.original.permissions())?;
            file.set_modified(self.date)?;
            io::Result::Ok(file.metadata()?.ino())
        };
        Ok(Variant { number, inode: copy().with_context(|| format!("cannot write into {}", self.folder.display()))? })
    }

    pub fn put(&mut self, variant: Variant) -> Result<()> {
        if variant != self.current {
            let swapped = signals::uninterrupted(|| {
                fs::rename(&self.path, self.slot(self.current.number))?;
                fs::rename(self.slot(variant.number), &self.path)
            });
            swapped.with_context(|| format!("cannot replace {}", self.path.display()))?;
            self.current = variant;
        }
        Ok(())
    }

    /// Fails if a workload has replaced the binary, and so has not run the one that it was given.
    pub fn check_untouched(&self) -> Result<()> {
        let is_same = |file: fs::Metadata| file.ino() == self.current.inode && file.modified().ok() == Some(self.date);
        ensure!(
            self.path.metadata().is_ok_and(is_same),
            "the workload replaced {}; it has to run that file without building it, so not through `cargo run`",
            self.path.display()
        );
        Ok(())
    }

    fn slot(&self, number: usize) -> PathBuf {
        self.folder.join(number.to_string())
    }
}

/// The hidden folder beside a binary. Its name is fixed, so that a later run finds what a killed one left.
fn waiting_folder(binary: &Path) -> PathBuf {
    binary.with_file_name(format!(".regrind-aside-{}", binary.file_name().unwrap_or_default().display()))
}

/// Moves a binary out of its place, and back at the end unless a build has made a new one.
pub(super) fn move_aside(binary: &Path) -> io::Result<Cleanup> {
    let (home, folder) = (binary.to_owned(), waiting_folder(binary));
    let restore = Cleanup::new(move || _ = recover(&home))?;
    signals::uninterrupted(|| fs::create_dir(&folder).and_then(|()| fs::rename(binary, folder.join(ORIGINAL))))?;
    Ok(restore)
}

/// Puts back a binary that still waits aside, unless a build has made a new one since.
pub(super) fn recover(binary: &Path) -> io::Result<()> {
    let folder = waiting_folder(binary);
    // In a shared folder, another user could have put one there.
    if !folder.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw()) {
        return Ok(());
    }
    let (aside, date) = (folder.join(ORIGINAL), |path: &Path| path.metadata().and_then(|file| file.modified()).ok());
    if aside.exists() && [None, Some(long_ago()), date(&aside)].contains(&date(binary)) {
        fs::rename(aside, binary)?;
    }
    fs::remove_dir_all(folder)
}

/// Copies a program page by page. The page cache keeps a larger write in one piece, and a fault then maps all of that
/// piece, so that how much is resident would depend on the copying and not on the layout.
pub fn copy_program(program: &Path, copy: &mut File) -> io::Result<()> {
    fs::read(program)?.chunks(PAGE as usize).try_for_each(|page| copy.write_all(page))
}
