//! Finds the programs that are setuid, setgid or have capabilities, before a run starts one.
//!
//! Valgrind makes the exec of such a program fail, unless it was told not to follow that exec.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify;

use crate::symbol::base_name;

const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
/// So many entries below the current folder are looked at, the nearest first. That takes a few milliseconds.
const NEARBY_ENTRIES: usize = 3000;
/// A larger program is not searched for the paths of others.
const LARGEST_SEARCHED: u64 = 1 << 20;

/// Those along `PATH` and near the current folder, with a watch that tells which of them were started.
pub(super) struct Privileged {
    pub paths: Vec<String>,
    watch: Option<(OwnedFd, HashMap<i32, String>)>,
}

impl Privileged {
    pub fn find() -> Self {
        let mut folders = BTreeSet::from_iter(SYSTEM_FOLDERS.map(PathBuf::from));
        folders.extend(std::env::var_os("PATH").iter().flat_map(std::env::split_paths));
        // `/bin` is often a link to `/usr/bin`, and an exec may spell it either way.
        let mut known = HashMap::new();
        let mut paths = Vec::new();
        for folder in folders {
            let Ok(real) = folder.canonicalize() else { continue };
            let found =
                known.entry(real).or_insert_with(|| Vec::from_iter(entries(&folder).filter(|it| is_privileged(it))));
            paths.extend(found.iter().filter_map(|path| Some(folder.join(path.file_name()?))));
        }
        paths.extend(nearby());
        let paths = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy().into_owned()));
        let watch = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK).ok().map(|events| {
            let add = |path: &String| {
                Some((inotify::add_watch(&events, path, inotify::WatchFlags::OPEN).ok()?, path.clone()))
            };
            let watched = paths.iter().filter_map(add).collect();
            (events, watched)
        });
        Self { paths, watch }
    }

    /// Those that any process has opened since they were found, as an exec does.
    pub fn opened(&self) -> BTreeSet<String> {
        let Some((events, watched)) = &self.watch else { return BTreeSet::new() };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(events, &mut buffer);
        let watches = std::iter::from_fn(|| events.next().ok().map(|event| event.wd()));
        watches.filter_map(|watch| watched.get(&watch).cloned()).collect()
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn nearby() -> Vec<PathBuf> {
    let (mut pending, mut found) = (VecDeque::from([PathBuf::from(".")]), Vec::new());
    let mut budget = NEARBY_ENTRIES;
    while let Some(folder) = pending.pop_front().filter(|_| budget > 0) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(budget) {
            budget -= 1;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.extend(Some(entry.path()).filter(|path| !path.ends_with(".git")));
            } else {
                found.extend(Some(entry.path()).filter(|path| is_privileged(path)));
            }
        }
    }
    found
}

/// Adds those whose paths stand in a program's file or in its arguments.
pub(super) fn add_named(known: &mut Vec<String>, program: &Path, arguments: &[OsString]) {
    let is_small = program.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SEARCHED);
    let contents = is_small.then(|| fs::read(program).ok()).flatten().unwrap_or_default();
    let arguments = arguments.iter().map(|argument| argument.as_encoded_bytes());
    let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"/._-+".contains(byte);
    let words = arguments.clone().chain([&contents[..]]).flat_map(|text| text.split(is_separator)).chain(arguments);
    let paths =
        BTreeSet::from_iter(words.filter(|word| word.contains(&b'/')).filter_map(|word| str::from_utf8(word).ok()));
    for path in paths {
        if is_privileged(path.as_ref()) && !known.iter().any(|known| known == path) {
            known.push(path.into());
        }
    }
}

/// The pattern for `--trace-children-skip`, which sees a path as the exec spells it, and ends at a comma.
pub(super) fn pattern(path: &str) -> String {
    let pattern = if path.starts_with('/') { path.into() } else { format!("*/{}", base_name(path)) };
    let pattern = pattern.replace(',', "?");
    pattern.strip_prefix("*/").map(|bare| format!("{pattern},{bare}")).unwrap_or(pattern)
}

fn is_privileged(path: &Path) -> bool {
    let has_capabilities = || rustix::fs::getxattr(path, "security.capability", &mut [0u8; 0]).is_ok();
    let is_program = |file: &fs::Metadata| file.is_file() && file.mode() & 0o111 != 0;
    path.metadata().is_ok_and(|file| is_program(&file) && (file.mode() & 0o6000 != 0 || has_capabilities()))
}
