//! Builds with make, CMake, Meson or any other command that links through gcc or clang.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::{Built, find_link};
use crate::optimize::shell::shell;
use crate::rebuild::Messages;
use crate::rebuild::shim::Shims;
use crate::signals::Cleanup;

pub(super) fn build(line: &str, binary: &Path, shims: &Shims, messages: Messages) -> Result<Built> {
    (messages.note)(&format!("building with `{line}`"));
    let _outdated = make_outdated(binary);
    let name = binary.file_name().unwrap_or_default().to_string_lossy();
    let mut command = shell(line);
    // Standard output is for the report.
    command.stdout(std::io::stderr());
    shims.watch_compilers(&mut command, name.split('.').next().unwrap_or_default())?;
    let status = command.status().context("cannot run sh")?;
    ensure!(status.success(), "the build ended with {status}");
    ensure!(binary.exists(), "the build did not make {}; name the file that it links", binary.display());
    find_link(binary, shims)?.with_context(|| {
        format!(
            "the build made no link of {} that regrind could see. Name the file that the linker writes, not a copy of \
             it. It has to be linked through gcc or clang, with any other linker chosen by -fuse-ld=NAME and not by \
             its path",
            binary.display()
        )
    })
}

/// Dates an existing binary back, so that the build links it again. The date is put back if the build does not.
fn make_outdated(binary: &Path) -> Option<Cleanup> {
    // To some tools, a time of 0 means that the file is missing.
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1);
    let modified = |file: &File| file.metadata().and_then(|metadata| metadata.modified()).ok();
    let file = binary.is_file().then(|| File::open(binary).ok())??;
    let before = modified(&file)?;
    file.set_modified(long_ago).ok()?;
    let restore = move || {
        if modified(&file) == Some(long_ago) {
            _ = file.set_modified(before);
        }
    };
    Cleanup::new(restore).ok()
}
