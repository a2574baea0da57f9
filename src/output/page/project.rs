//! Decides which files may go into a page. A page gets shared, and a profile can name any path as a source.

use std::path::{Path, PathBuf};

use crate::output::annotate::{Source, Sources};
use crate::profile::{OriginRules, Profile};
use crate::symbol::Origin;

/// A project also holds keys and settings, so only the files of a programming language count as source.
const SOURCE_EXTENSIONS: &str = "adb ads asm c c++ cc cp cpp cppm cr cu cuh cxx cjs d def f f03 f08 f77 f90 f95 for go h \
    h++ hh hpp hs hxx inc inl ipp ixx java jl js jsx kt l ll lua m mjs ml mli mm nim odin pas php phtml pl pm pp pxd py \
    pyx rb rs s swift tcc tpp ts tsx txx v vala y yy zig";

/// A larger file is generated, and nobody reads it.
const LARGEST_SOURCE: u64 = 32 << 20;

/// The folders whose source is the user's to share.
pub struct Project {
    sources: Sources,
    /// Their paths are absolute, and lead through no symbolic link.
    folders: Vec<PathBuf>,
    refused: Vec<PathBuf>,
    rules: OriginRules,
}

impl Project {
    /// Takes the repository around the `current` folder, or else that folder, and those that `sources` names.
    pub fn new(sources: Sources, current: &Path, rules: OriginRules) -> Self {
        let current = current.canonicalize().ok().filter(|folder| may_be_project(folder));
        let around = current.iter().flat_map(|folder| folder.ancestors()).take_while(|folder| may_be_project(folder));
        let repository = { around }.find(|folder| folder.join(".git").exists()).map(PathBuf::from);
        let named = sources.folders.iter().chain(sources.remaps.iter().map(|(_, new)| new));
        let named = named.filter_map(|folder| Path::new(".").join(folder).canonicalize().ok());
        let (mut folders, refused): (Vec<_>, _) = named.partition(|folder| may_be_project(folder));
        folders.extend(repository.or(current));
        Self { sources, folders, refused, rules }
    }

    /// The folders that were named, but hold far more than a project.
    pub fn refused(&self) -> &[PathBuf] {
        &self.refused
    }

    /// Reads the source file that a `recorded` path stands for, if that is in the project once links are followed.
    pub(super) fn find(&self, recorded: &str, profile: &Profile) -> Option<Source> {
        let real = self.sources.candidates(recorded).filter_map(|path| path.canonicalize().ok());
        real.filter(|path| self.holds(path)).find_map(|path| Source::read(path, recorded, profile))
    }

    fn holds(&self, path: &Path) -> bool {
        let is_own = |inside: &Path| {
            let is_hidden = inside.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
            !is_hidden && self.rules.of_file(&inside.to_string_lossy()) == Some(Origin::Own)
        };
        is_source(path)
            && self.folders.iter().any(|folder| path.strip_prefix(folder).is_ok_and(is_own))
            && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SOURCE)
    }
}

/// Whether the path ends like that of a source file.
pub(super) fn is_source(path: &Path) -> bool {
    let mut known = SOURCE_EXTENSIONS.split_whitespace();
    path.extension().is_some_and(|extension| known.any(|known| extension.eq_ignore_ascii_case(known)))
}

/// The root, the home folder and the temporary folder hold everybody's files, and so do the folders around them.
fn may_be_project(folder: &Path) -> bool {
    let shared = [std::env::home_dir(), Some(std::env::temp_dir()), Some("/home".into())];
    let mut shared = shared.into_iter().flatten().filter_map(|path| path.canonicalize().ok());
    folder.parent().is_some() && !shared.any(|path| path.starts_with(folder))
}
