//! The profile to read when none is named.

use std::path::PathBuf;

use crate::callgrind::Input;
use anyhow::{Context, Result};

use super::messages;

/// The files of the process that wrote the newest `callgrind.out.*` of the current folder.
pub fn files() -> Result<Vec<PathBuf>> {
    let mut inputs = Input::find_named(".".as_ref(), |name| name.starts_with("callgrind.out"))?;
    let written = |input: &&Input| input.path().and_then(|path| path.metadata().ok()?.modified().ok());
    let newest = inputs.iter().max_by_key(written).map(|input| run(input.name()).to_owned());
    let newest = newest
        .context("no PROFILE was named, and there is no callgrind.out.* here; `regrind record -- CMD` makes one")?;
    inputs.retain(|input| run(input.name()) == newest);
    let names = Vec::from_iter(inputs.iter().map(|input| input.name().trim_start_matches("./")));
    messages::note(&format!("reading {}, the newest profile here", names.join(" ")));
    Ok(inputs.iter().filter_map(Input::path).map(PathBuf::from).collect())
}

/// `./callgrind.out.PID` without valgrind's `.PART` and `-THREAD`.
fn run(path: &str) -> &str {
    let rest = path.strip_prefix("./callgrind.out.").unwrap_or_default();
    let dump = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_dump = dump.len() < rest.len() && dump.bytes().all(|byte| byte.is_ascii_digit() || b".-".contains(&byte));
    if is_dump { &path[..path.len() - dump.len()] } else { path }
}
