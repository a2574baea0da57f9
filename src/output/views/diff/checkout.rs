//! Finds a profile's source files in a checkout, though the program may have been built in another folder.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;

use crate::profile::{Origins, Profile};
use crate::symbol::{Origin, clean_path, label};

/// The folder that a pull request's files lie in.
pub(super) struct Checkout<'a> {
    folder: &'a Path,
    profile: &'a Profile,
    /// The folders of the build that stand for the checkout. There are several if the profile leaves that open.
    build_folders: Vec<BuildFolder>,
}

struct BuildFolder {
    path: PathBuf,
    /// How many of the profile's files below it the checkout has too.
    files: usize,
}

/// A file of the checkout that a recorded path may stand for.
struct Candidate {
    /// The start of the recorded path.
    build_folder: PathBuf,
    /// The rest of it, which is the file's path in the checkout.
    path: PathBuf,
    /// Whether the whole path or the file's text leaves no doubt.
    is_certain: bool,
}

impl<'a> Checkout<'a> {
    pub fn new(folder: &'a Path, profile: &'a Profile) -> Self {
        let mut checkout = Self { folder, profile, build_folders: Vec::new() };
        checkout.build_folders = checkout.likeliest_build_folders();
        checkout
    }

    /// The path in the checkout of the `recorded` file, which holds `function`. `None` if that is in doubt.
    pub fn find(&self, recorded: &str, function: &str) -> Option<PathBuf> {
        let found = self.candidates(recorded).into_iter().find(|it| it.is_certain || self.is_likely(it, function));
        // A job that only compares may not have checked the file out.
        found.map(|it| it.path).or_else(|| Some(clean_path(recorded).strip_prefix(self.folder).ok()?.into()))
    }

    fn is_likely(&self, candidate: &Candidate, function: &str) -> bool {
        let Some(build_folder) = self.build_folders.iter().find(|it| it.path == candidate.build_folder) else {
            return false;
        };
        // One file name, such as `util.c`, may be shared by chance.
        let shares_more = build_folder.files > 1 || candidate.path.iter().count() > 1;
        shares_more && self.build_folders.len() == 1 || mentions(&self.folder.join(&candidate.path), function)
    }

    /// Those in which the checkout finds most of the user's own files.
    fn likeliest_build_folders(&self) -> Vec<BuildFolder> {
        let origins = Origins::new(self.profile);
        let own = self.profile.functions().filter(|&(id, _)| origins.of(id) == Origin::Own);
        let recorded = BTreeSet::from_iter(own.map(|(_, function)| self.profile.name(function.file)));
        let mut counts = HashMap::<PathBuf, usize>::default();
        for candidate in recorded.into_iter().filter_map(|file| self.candidates(file).into_iter().next()) {
            *counts.entry(candidate.build_folder).or_default() += 1;
        }
        let mut folders = Vec::from_iter(counts.into_iter().map(|(path, files)| BuildFolder { path, files }));
        // A program that was built in the checkout has no other folder, however many names one shares with it.
        if folders.iter().any(|it| it.path == self.folder) {
            return Vec::new();
        }
        folders.sort_by_key(|it| (Reverse(it.files), it.path.clone()));
        let most = folders.first().map_or(0, |it| it.files);
        folders.retain(|it| it.files == most);
        // A folder within another holds vendored or generated files.
        folders.dedup_by(|inner, outer| inner.path.starts_with(&outer.path) && outer.path.is_absolute());
        folders
    }

    /// The endings of the path that are files of the checkout, the longest first, unless their text is another.
    fn candidates(&self, recorded: &str) -> Vec<Candidate> {
        let whole = clean_path(recorded);
        if let Ok(path) = whole.strip_prefix(self.folder)
            && whole.is_file()
        {
            return vec![Candidate { build_folder: self.folder.into(), path: path.into(), is_certain: true }];
        }
        let mut candidates = Vec::new();
        for build_folder in whole.ancestors().skip(1) {
            let Ok(path) = whole.strip_prefix(build_folder) else { continue };
            let is_inside = path.components().all(|name| matches!(name, Component::Normal(_)));
            if !is_inside || !self.folder.join(path).is_file() {
                continue;
            }
            let is_same = self.has_recorded_text(recorded, &self.folder.join(path));
            if is_same != Some(false) {
                // Compilers keep the relative paths that they are given, and builds start in the checkout.
                let is_certain = is_same.is_some() || path == whole;
                candidates.push(Candidate { build_folder: build_folder.into(), path: path.into(), is_certain });
            }
        }
        candidates.reverse();
        candidates
    }

    /// `None` if neither a digest nor the recorded file itself is there to compare with.
    fn has_recorded_text(&self, recorded: &str, file: &Path) -> Option<bool> {
        let read = |path: &Path| crate::text::read(path).ok();
        if self.profile.source_digest(recorded).is_some() {
            return Some(self.profile.may_be_source(recorded, &read(file)?));
        }
        let original = Some(Path::new(recorded)).filter(|path| path.is_absolute() && path.is_file())?;
        Some(read(original)? == read(file)?)
    }
}

/// Whether the function's unqualified name is a word of the file.
fn mentions(file: &Path, function: &str) -> bool {
    let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let label = label(function);
    let name = label.rsplit("::").find(|name| !name.starts_with('{')).unwrap_or_default();
    let name = name.split(is_separator).find(|word| !word.is_empty());
    crate::text::read(file).is_ok_and(|text| text.split(is_separator).any(|word| Some(word) == name))
}
