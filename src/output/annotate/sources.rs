//! Finds the source files that a profile names.

use std::path::{Component, PathBuf};

use crate::graph::{Pair, unchanged_lines};
use crate::model::SourceDigest;
use crate::profile::Profile;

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
    /// The path by which the profile knows it.
    pub recorded: String,
    /// What it holds, with each line where it was in the run. A line that has been edited since is empty.
    pub text: String,
    /// Whether it differs from the recording's digest.
    pub has_changed: bool,
}

impl Source {
    /// Reads the file at `path`, which the profile knows as `recorded`.
    pub fn read(path: PathBuf, recorded: &str, profile: &Profile) -> Option<Self> {
        let text = crate::text::read(&path).ok()?;
        let Some(digest) = profile.digest_of(recorded).filter(|_| !profile.may_be_source(recorded, &text)) else {
            return Some(Self { path, recorded: recorded.into(), text, has_changed: false });
        };
        let lines = Vec::from_iter(text.lines());
        let places = unchanged_lines(Pair { old: &digest.lines, new: &SourceDigest::of(recorded, &text).lines });
        let text = places.into_iter().flat_map(|place| [place.map_or("", |place| lines[place]), "\n"]).collect();
        Some(Self { path, recorded: recorded.into(), text, has_changed: true })
    }
}

impl Sources {
    /// Reads the first regular file that `recorded` may stand for.
    pub fn find(&self, recorded: &str, profile: &Profile) -> Option<Source> {
        self.candidates(recorded).find_map(|path| Source::read(path, recorded, profile))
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
