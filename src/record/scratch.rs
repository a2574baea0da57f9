//! The folder that valgrind writes into.
//!
//! Valgrind names a dump `PID[.PART][-THREAD]`, and counts parts from 1 again after an exec. Each dump is
//! therefore claimed as soon as it appears: it moves to `claimed/SEQUENCE_NAME`, where valgrind cannot
//! overwrite it. Valgrind can go on writing a file that has moved.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Error;
use super::dump::{Dump, DumpName, Process};

const PREFIX: &str = ".regrind";
const CLAIMED: &str = "claimed";

pub(super) struct Scratch {
    path: PathBuf,
    /// The sequence number of the next dump that is claimed.
    next: u64,
    is_kept: bool,
}

impl Scratch {
    /// The subfolder for valgrind's messages.
    pub const LOGS: &str = "logs";

    pub fn create(parent: &Path) -> Result<Self, Error> {
        let create = || {
            let path = tempfile::Builder::new().prefix(PREFIX).tempdir_in(std::path::absolute(parent)?)?.keep();
            let scratch = Self { path, next: 0, is_kept: false };
            fs::create_dir(scratch.path.join(CLAIMED))?;
            fs::create_dir(scratch.path.join(Self::LOGS))?;
            Ok(scratch)
        };
        create().map_err(Error::writing(parent))
    }

    /// Takes over a folder that was kept. Any other is refused, since the folder is removed in the end.
    pub fn reopen(path: &Path) -> Result<Self, Error> {
        let has_prefix = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
        if !has_prefix || !path.join(CLAIMED).is_dir() {
            return Err(Error::writing(path)(std::io::Error::other("it is not the folder of a recording")));
        }
        let mut scratch = Self { path: path.into(), next: 0, is_kept: false };
        scratch.next = scratch.claimed().keys().next_back().map_or(0, |last| last + 1);
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves the folder in place, and returns its path.
    pub fn keep(&mut self) -> PathBuf {
        self.is_kept = true;
        self.path.clone()
    }

    pub fn keep_after(&mut self, cause: Error) -> Error {
        Error::Collect { scratch: self.keep(), cause: cause.into() }
    }

    /// Claims the dumps of running processes that an exec would overwrite.
    pub fn claim_dumps(&mut self) {
        self.claim(|name, _| name.part.is_some());
    }

    fn claim(&mut self, is_wanted: impl Fn(DumpName, &Path) -> bool) {
        let dumps = files(&self.path).filter_map(|(name, path)| Some((DumpName::parse(&name)?, name, path)));
        let mut dumps = Vec::from_iter(dumps.filter(|(dump, _, path)| is_wanted(*dump, path)));
        dumps.sort_by_cached_key(|(dump, _, path)| {
            let written = path.metadata().and_then(|file| file.modified()).ok();
            (dump.part.is_none(), dump.part.and(written), dump.part, dump.thread)
        });
        for (_, name, path) in dumps {
            // A dump that cannot move now is tried again at the next call.
            _ = fs::rename(path, self.path.join(CLAIMED).join(format!("{}_{name}", self.next)));
            self.next += 1;
        }
    }

    fn claimed(&self) -> BTreeMap<u64, (DumpName, PathBuf)> {
        let dumps = files(&self.path.join(CLAIMED)).filter_map(|(name, path)| {
            let (sequence, name) = name.split_once('_')?;
            Some((sequence.parse().ok()?, (DumpName::parse(name)?, path)))
        });
        dumps.collect()
    }

    /// The processes that have dumped and are no longer `running`.
    pub fn finished_processes(&mut self, running: &[u32]) -> Result<Vec<Process>, Error> {
        // Valgrind makes the file `PID` at the start, and it stays empty if the last dump goes elsewhere.
        let has_bytes = |path: &Path| path.metadata().is_ok_and(|file| file.len() > 0);
        self.claim(|name, path| !running.contains(&name.pid) && (name.part.is_some() || has_bytes(path)));
        let mut processes = BTreeMap::<u32, Vec<Dump>>::new();
        for (name, path) in self.claimed().into_values().filter(|(name, _)| !running.contains(&name.pid)) {
            processes.entry(name.pid).or_default().push(Dump::open(&path, name).map_err(Error::writing(&path))?);
        }
        Ok(processes.into_iter().map(|(pid, dumps)| Process { pid, dumps }).collect())
    }

    /// What valgrind has printed so far, for all processes.
    pub fn log(&self) -> String {
        let logs = BTreeMap::from_iter(files(&self.path.join(Self::LOGS)));
        logs.values().filter_map(|path| crate::text::read(path).ok()).collect()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.is_kept {
            _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// The name and the path of each entry of a folder.
pub(super) fn files(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}
