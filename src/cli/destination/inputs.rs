//! The files that this process reads, which no output may replace.
//!
//! Every path on the command line counts, so a command need only add the inputs that it finds by itself.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::paths::{FileId, Target, folder_of};
use anyhow::{Result, bail};
use clap::ArgMatches;

struct Inputs {
    paths: Vec<PathBuf>,
    /// The one input that may be replaced.
    running_total: Option<FileId>,
}

static INPUTS: Mutex<Inputs> = Mutex::new(Inputs { paths: Vec::new(), running_total: None });

fn inputs() -> MutexGuard<'static, Inputs> {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn add_path(path: &Path) {
    inputs().paths.push(path.into());
}

/// Takes each path of the command line for an input, except that of `-o`.
pub fn add_arguments(arguments: &ArgMatches) {
    let Some((_, arguments)) = arguments.subcommand() else { return };
    for id in arguments.ids().filter(|id| *id != "output") {
        let paths = arguments.try_get_many::<PathBuf>(id.as_str()).ok().flatten();
        paths.into_iter().flatten().for_each(|path| add_path(path));
    }
}

pub fn allow_if_merged(path: &Path) {
    let Some(file) = FileId::of(path) else { return };
    let Ok(opened) = File::open(path) else { return };
    // Another profile may have been appended to a merged one, so every part has to be regrind's.
    let lines = BufReader::new(opened).split(b'\n').map_while(Result::ok);
    let mut creators = lines.filter(|line| line.starts_with(b"creator:")).peekable();
    if creators.peek().is_some() && creators.all(|line| line.starts_with(b"creator: regrind-")) {
        inputs().running_total = Some(file);
    }
}

/// Fails if `output` is one of the inputs, under whatever name.
pub fn refuse(output: &Path) -> Result<()> {
    let inputs = inputs();
    let Some(file) = FileId::of(output).filter(|file| inputs.running_total.as_ref() != Some(file)) else {
        return Ok(());
    };
    let perf_map = perf_map_name(output);
    let is_output = |path: &Path| FileId::of(path).as_ref() == Some(&file);
    for input in &inputs.paths {
        if input == Path::new("-") && FileId::of_stdin().as_ref() == Some(&file) {
            bail!("{} is standard input, and the output would replace it; choose another -o", output.display());
        }
        // A perf map beside a profile is read without being named.
        let beside = perf_map.as_ref().map(|name| if input.is_dir() { input } else { folder_of(input) }.join(name));
        if let Some(input) = [Some(input), beside.as_ref()].into_iter().flatten().find(|path| is_output(path)) {
            bail!("{} is an input, and the output would replace it; choose another -o", input.display());
        }
    }
    Ok(())
}

fn perf_map_name(path: &Path) -> Option<String> {
    let Target::Path(target) = Target::of(path).ok()? else { return None };
    let mut names = [path, &target].into_iter().filter_map(|path| path.file_name()?.to_str());
    names.find(|name| name.starts_with("perf-") && name.ends_with(".map")).map(String::from)
}
