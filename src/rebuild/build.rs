//! Runs the project's own build, and finds the link that made its binary.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};

use super::link::{Link, Strip};
use super::lock::Lock;
use super::scratch::Scratch;
use super::shim::{Route, Shims};
use super::snapshot::Snapshot;
use super::{Messages, stage};
use crate::paths::find_program;
use crate::runner::{Build, Cargo, build_with};
use crate::signals::Cleanup;

/// The build's own binary.
pub(super) struct Built {
    pub path: PathBuf,
    pub link: Link,
    /// What it lacks, whether the linker left that out or a later step took it off.
    pub strip: Strip,
    /// Whether a later step took off every section that is not loaded, as llvm-strip does.
    pub is_bare: bool,
}

/// When this returns, the binary is under the `lock`.
pub(super) fn run(build: &Build, scratch: &Scratch, lock: &mut Lock, messages: Messages) -> Result<Built> {
    let shims = Shims::new(scratch)?;
    match build {
        Build::Cargo(cargo) => with_cargo(cargo, &shims, lock, messages),
        Build::Command { line, binary } => with_command(line, binary, &shims, lock, messages),
    }
}

fn with_cargo(cargo: &Cargo, shims: &Shims, lock: &mut Lock, messages: Messages) -> Result<Built> {
    let metadata = cargo.metadata()?;
    let run = || cargo.build(&metadata, |command| shims.watch_rustc(command, cargo.bin.as_deref().unwrap_or_default()));
    // Only the build tells where the binary is.
    lock.add_folder(metadata.workspace_root.as_ref())?;
    (messages.note)(&format!("building with `cargo {}`", cargo.build_arguments(&metadata).join(" ")));
    let (path, artifact) = run()?;
    lock.add_binary(&path)?;
    let mut built = find_link(&path, shims)?;
    // Cargo links a fresh binary again if it is older than a dependency. Without one, its source has to be new.
    for (files, date) in [(artifact.filenames, long_ago()), (vec![artifact.target.src_path], SystemTime::now())] {
        if built.is_none() && artifact.fresh {
            let _redated = Vec::from_iter(files.iter().map(|file| redate(file.as_ref(), date)));
            run()?;
            built = find_link(&path, shims)?;
        }
    }
    built.with_context(|| match artifact.fresh {
        true => format!("no link of {} was seen; run `cargo clean` for its package first", path.display()),
        false => {
            format!("rustc linked {} with a tool that regrind does not know; name it with -C linker", path.display())
        }
    })
}

fn with_command(line: &str, binary: &Path, shims: &Shims, lock: &mut Lock, messages: Messages) -> Result<Built> {
    let name = binary.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    let run = |route| build_with(line, |command| shims.watch_compilers(command, stem, route));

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
