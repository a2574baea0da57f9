//! Writes one file, so that it is either complete or as it was.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::paths::{Target, folder_of};
use crate::signals;
use anyhow::{Context, Result};

pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || match Target::of(path)? {
        // The shell has opened these, perhaps to append, and may write more behind our output.
        Target::Descriptor(1) => buffered(io::stdout().lock(), contents),
        Target::Descriptor(2) => buffered(io::stderr().lock(), contents),
        Target::Descriptor(_) => buffered(File::options().append(true).open(path)?, contents),
        // A device or a pipe cannot be replaced.
        Target::Path(_) if path.exists() && !path.is_file() => buffered(File::create(path)?, contents),
        Target::Path(target) => write_and_rename(&target, contents),
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The copy gets the program's permissions, whatever an earlier file had.
#[cfg(target_os = "linux")]
pub fn write_program(path: &Path, program: &Path) -> Result<()> {
    let target = match Target::of(path)? {
        Target::Path(target) if !target.exists() || target.is_file() => target,
        _ => return write(path, |out| out.write_all(&fs::read(program)?)),
    };
    let copy = || {
        let mut file = signals::temporary_file(folder_of(&target))?;
        file.as_file().set_permissions(fs::metadata(program)?.permissions())?;
        crate::rebuild::copy_program(program, file.as_file_mut())?;
        file.persist(&target).map(drop).map_err(|error| error.error)
    };
    copy().with_context(|| format!("cannot write {}", path.display()))
}

fn write_and_rename(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut file = signals::temporary_file(folder_of(path))?;
    if let Ok(existing) = fs::metadata(path) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    buffered(file.as_file_mut(), contents)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

pub fn buffered(out: impl Write, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    contents(&mut out)?;
    out.flush()
}
