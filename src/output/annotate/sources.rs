//! Finds the source files that a profile names.

use std::path::{Component, PathBuf};

/// Where to look.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Folders in which a recorded path, or any tail of it, is tried.
    pub folders: Vec<PathBuf>,
    /// Recorded prefixes, and what takes their place. These are tried first.
    pub remaps: Vec<(PathBuf, PathBuf)>,
}

/// A source file that was found.
#[derive(Clone, Debug)]
pub struct Source {
    /// Where it is.
    pub path: PathBuf,
    /// What it holds.
    pub text: String,
}

impl Sources {
    /// Reads the first regular file that `recorded` may stand for.
    pub fn find(&self, recorded: &str) -> Option<Source> {
        self.candidates(recorded).find_map(|path| Some(Source { text: crate::text::read(&path).ok()?, path }))
    }

    /// The regular files that `recorded` may stand for, the likeliest first.
    pub fn candidates(&self, recorded: &str) -> impl Iterator<Item = PathBuf> {
        let recorded = crate::text::file_path(recorded);
        let remap = |(old, new): &(PathBuf, PathBuf)| Some(new.join(recorded.strip_prefix(old).ok()?));
        let remapped = Vec::from_iter(self.remaps.iter().filter_map(remap));
        let names = recorded.components().filter(|part| matches!(part, Component::Normal(_)));
        let names = Vec::from_iter(names.map(|name| name.as_os_str().to_owned()));
        let tails = (0..names.len()).map(move |skipped| PathBuf::from_iter(&names[skipped..]));
        let searched = tails.flat_map(|tail| self.folders.iter().map(move |folder| folder.join(&tail)));
        remapped.into_iter().chain([recorded]).chain(searched).filter(|path| path.is_file())
    }
}
