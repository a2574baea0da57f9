//! The files of one recording: finding all of them from the first, and noticing when one is missing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file_names::dump_order;
use super::{Error, Selection};
use crate::callgrind::{Dump, FolderPlace, Head};
use crate::model::{RunNotes, Unmeasured};

/// The other files of the run, if `path` is the first file of a recording. Those that are missing are left out.
pub(super) fn other_files(path: &Path) -> Vec<PathBuf> {
    match Head::of(path) {
        Head::Run(run) if !run.others.is_empty() => listed_files(&real_path(path), &run),
        Head::OnlyDebugInfo => named_as_children(&real_path(path)),
        Head::Run(_) | Head::Plain => Vec::new(),
    }
}

/// The children lie beside the file itself, and not beside a link to it.
fn real_path(path: &Path) -> PathBuf {
    path.is_symlink().then(|| path.canonicalize().ok()).flatten().unwrap_or_else(|| path.into())
}

/// The name and the path of each entry of the folder that holds `path`.
fn neighbours(path: &Path) -> Vec<(String, PathBuf)> {
    let entries = std::fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
    entries
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), path.with_file_name(entry.file_name())))
        .collect()
}

/// The file's name, less what gzip added.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".gz").unwrap_or(&name).into()
}

/// Files are known by their notes, so they may have been renamed or compressed. The likeliest are looked at first.
fn listed_files(first: &Path, run: &RunNotes) -> Vec<PathBuf> {
    let (stem, listed) = (stem(first), BTreeSet::from_iter(run.others.iter().map(|file| file.name.as_str())));
    let mut candidates = neighbours(first);
    candidates.sort_by_cached_key(|(name, _)| (!name.starts_with(&stem), !listed.contains(&**name), name.clone()));
    let mut found = BTreeMap::new();
    for (_, path) in candidates {
        if found.len() == run.others.len() {
            break;
        }
        if let Head::Run(other) = Head::of(&path)
            && other.id == run.id
            && other.number > 0
        {
            found.entry(other.number).or_insert(path);
        }
    }
    found.into_values().collect()
}

/// A recording of format 2 lists no files, but it replaced each earlier `FILE.pidPID` along with `FILE`.
fn named_as_children(first: &Path) -> Vec<PathBuf> {
    let start = format!("{}.pid", stem(first));
    let is_number = |byte: u8| byte.is_ascii_digit() || b".-".contains(&byte);
    let mut children = neighbours(first);
    children.retain(|(_, path)| stem(path).strip_prefix(&start).is_some_and(|pid| pid.bytes().all(is_number)));
    children.sort_by_cached_key(|(name, _)| dump_order(name));
    children.into_iter().map(|(_, path)| path).collect()
}

/// The recordings that the inputs are files of, by their ids.
#[derive(Default)]
pub(super) struct Recordings(BTreeMap<u64, Recording>);

#[derive(Default)]
struct Recording {
    /// The first file's name and notes.
    first: Option<(String, Arc<RunNotes>)>,
    numbers: BTreeSet<usize>,
    /// A file that was found in a folder. One that was named by itself may stand alone.
    found: Option<String>,
}

impl Recordings {
    pub fn note(&mut self, dump: &Dump, place: &FolderPlace) {
        let Some(run) = &dump.run else { return };
        let recording = self.0.entry(run.id).or_default();
        recording.numbers.insert(run.number);
        if run.number == 0 {
            recording.first.get_or_insert_with(|| (dump.file.clone(), run.clone()));
        } else if !matches!(place, FolderPlace::Alone) {
            recording.found.get_or_insert_with(|| dump.file.clone());
        }
    }

    /// An error for each run that lacks a file of a selected process.
    pub fn incomplete(&self, selection: &Selection) -> impl Iterator<Item = Error> {
        self.0.values().filter_map(|recording| {
            let Some((file, run)) = &recording.first else {
                let cause = "its first file is not in this folder; copy all files of the run".into();
                return Some(Error::IncompleteRun { file: recording.found.clone()?, cause });
            };
            let absent = run.others.iter().zip(1..).filter(|(_, number)| !recording.numbers.contains(number));
            let absent = Vec::from_iter(absent.map(|(file, _)| file).filter(|file| selection.includes_pid(file.pid)));
            let cause = match (&absent[..], run.running.iter().find(|&&pid| selection.includes_pid(pid))) {
                ([], None) => return None,
                ([], Some(pid)) => format!("process {pid} was still running; its profile is added when it has ended"),
                ([first, ..], _) => format!(
                    "{} of its {} files, such as {}; keep them in one folder, and copy them together",
                    absent.len(),
                    run.others.len() + 1,
                    first.name
                ),
            };
            Some(Error::IncompleteRun { file: file.clone(), cause })
        })
    }

    /// The selected programs that ran, but were not measured.
    pub fn unmeasured(&self, selection: &Selection) -> Vec<Unmeasured> {
        let all = self.0.values().flat_map(|recording| &recording.first).flat_map(|(_, run)| &run.unmeasured);
        all.filter(|it| selection.includes_pid(it.pid)).cloned().collect()
    }
}
