//! Spells the paths of the debug information as a profile does.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use crate::symbol::clean_path;

/// The source files of a profile. Versions of valgrind differ in the `.` and `..` that they leave in a path.
pub(crate) struct SourcePaths {
    exact: HashSet<String>,
    by_clean_path: HashMap<PathBuf, String>,
}

impl SourcePaths {
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let mut paths = Vec::from_iter(paths);
        // Of two spellings of one file, the same one has to win each time.
        paths.sort_unstable();
        paths.dedup();
        Self {
            by_clean_path: paths.iter().map(|&path| (clean_path(path), path.into())).collect(),
            exact: paths.into_iter().map(String::from).collect(),
        }
    }

    /// The profile's spelling of the path, or the path itself if the profile does not have that file.
    pub fn spell<'a>(&'a self, path: &'a str) -> &'a str {
        if self.exact.contains(path) {
            path
        } else {
            self.by_clean_path.get(&clean_path(path)).map_or(path, String::as_str)
        }
    }
}
