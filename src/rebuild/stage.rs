//! Puts one link after another in the place of the build's binary, and then puts that back.
//!
//! A program may find its libraries and data by its own path, and a script or a library's user names that path. So
//! each link is run from there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::layout::PAGE;
use crate::paths::folder_of;
use crate::signals::{self, Cleanup};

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
    current: Variant,
    count: usize,
    _restore: Cleanup,
}

impl Stage {
    pub fn new(binary: &Path) -> Result<Self> {
        let path = binary.canonicalize()?;
        let original = path.metadata()?;
        let folder = tempfile::Builder::new().prefix(".regrind").tempdir_in(folder_of(&path));
        let folder = folder.with_context(|| format!("cannot write beside {}", path.display()))?.keep();
        let (home, waiting) = (path.clone(), folder.clone());
        let restore = Cleanup::new(move || {
            let aside = waiting.join("0");
            if !aside.exists() || fs::rename(aside, home).is_ok() {
                _ = fs::remove_dir_all(waiting);
            }
        })?;
        let current = Variant { number: 0, inode: original.ino() };
        Ok(Self { path, folder, original, current, count: 1, _restore: restore })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes a copy of a binary. It gets the original's date, so that a build tool finds nothing to do.
    pub fn add(&mut self, binary: &Path) -> Result<Variant> {
        let number = self.count;
        self.count += 1;
        let copy = || {
            let mut file = File::create_new(self.slot(number))?;
            copy_program(binary, &mut file)?;
            file.set_permissions(self.original.permissions())?;
            file.set_modified(self.original.modified()?)?;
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
        let is_same = |file: fs::Metadata| {
            file.ino() == self.current.inode && file.modified().ok() == self.original.modified().ok()
        };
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

/// Copies a program page by page. The page cache keeps a larger write in one piece, and a fault then maps all of that
/// piece, so that how much is resident would depend on the copying and not on the layout.
pub fn copy_program(program: &Path, copy: &mut File) -> io::Result<()> {
    fs::read(program)?.chunks(PAGE as usize).try_for_each(|page| copy.write_all(page))
}
