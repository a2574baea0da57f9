//! Builds with make, CMake, Meson or any other command that links through gcc or clang.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Built, find_link, long_ago, redate};
use crate::optimize::shell::shell;
use crate::paths::find_program;
use crate::rebuild::lock::Lock;
use crate::rebuild::shim::{Route, Shims};
use crate::rebuild::{Messages, stage};

pub(super) fn build(line: &str, binary: &Path, shims: &Shims, lock: &mut Lock, messages: Messages) -> Result<Built> {
    let name = binary.file_name().unwrap_or_default().to_string_lossy();
    let run = |route| {
        let mut command = shell(line);
        // Standard output is for the report.
        command.stdout(std::io::stderr());
        shims.watch_compilers(&mut command, name.split('.').next().unwrap_or_default(), route)?;
        let status = command.status().context("cannot run sh")?;
        ensure!(status.success(), "the build ended with {status}");
        Ok(())
    };

    lock.add_binary(binary)?;
    (messages.note)(&format!("building with `{line}`"));
    let outdated = redate(binary, long_ago());
    run(if find_program("ccache").is_some() { Route::Cached } else { Route::CompilerPath })?;
    drop(outdated);
    // The build may have made the folder.
    let real_path = lock.add_binary(binary)?;
    ensure!(binary.exists(), "the build did not make {}; name the file that it links", binary.display());
    if let Some(built) = find_link(binary, shims)? {
        return Ok(built);
    }

    // Ninja's `restat` and some other tools pay no heed to the file's date, but all make one that is missing.
    (messages.note)(&format!("no link was seen, so building again without {}", binary.display()));
    let aside = stage::move_aside(&real_path).with_context(|| format!("cannot move {}", binary.display()))?;
    run(Route::CompilerPath)?;
    drop(aside);
    find_link(binary, shims)?.with_context(|| {
        format!(
            "the build made no link of {} that regrind could see. Name the file that the linker writes, not a copy of \
             it, nor one that a later step such as patchelf has changed. It has to be linked through gcc or clang, \
             with any other linker chosen by -fuse-ld=NAME and not by its path",
            binary.display()
        )
    })
}
