//! Where the `.dwo` files of split DWARF may be.

use std::path::{Path, PathBuf};

/// The folders in which a build may have taken place.
pub(super) struct DwoPaths {
    folders: Vec<PathBuf>,
}

impl DwoPaths {
    /// Those are the folders around the object, and around the current one.
    pub fn new(object: &Path) -> Self {
        let starts =
            [object.canonicalize().ok().and_then(|path| Some(path.parent()?.into())), std::env::current_dir().ok()];
        let mut folders = Vec::<PathBuf>::new();
        for folder in starts.iter().flatten().flat_map(|start: &PathBuf| start.ancestors()) {
            if folders.iter().all(|known| known != folder) {
                folders.push(folder.into());
            }
        }
        Self { folders }
    }

    /// The path that the object states, and then each end of it below each folder, the longest first.
    ///
    /// The start of that path is wrong if `-fdebug-prefix-map` has replaced it, or if the build was moved. A guess does
    /// no harm, since a unit is taken only from a file that has its id.
    pub fn candidates<'a>(&'a self, stated: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        let ends = stated.ancestors().skip(1).filter_map(|start| stated.strip_prefix(start).ok());
        let longest_first = Vec::from_iter(ends.filter(|end| end.is_relative())).into_iter().rev();
        let guesses = longest_first.flat_map(|end| self.folders.iter().map(move |folder| folder.join(end)));
        std::iter::once(stated.into()).chain(guesses)
    }
}
