//! The folder that holds every link, profile and output until the command ends.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::signals::Cleanup;

/// Linkers take `%` in a path for a placeholder, and the others part the lists in which the folder is passed on.
const UNUSABLE: [char; 5] = ['%', ':', ',', ' ', '\n'];

/// It is removed when it is dropped, or when a signal ends the process.
pub(super) struct Scratch {
    path: PathBuf,
    _cleanup: Cleanup,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let is_usable = |folder: &PathBuf| folder.to_str().is_some_and(|name| !name.contains(UNUSABLE));
        let parent = std::env::temp_dir().canonicalize().context("cannot find the temporary folder, $TMPDIR")?;
        let parent = Some(parent).filter(is_usable).unwrap_or_else(|| "/tmp".into());
        // The noted links hold the build's environment, which is for nobody else to read.
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("regrind-").permissions(private).tempdir_in(parent);
        let path = folder.context("cannot make a temporary folder")?.keep().canonicalize()?;
        let removed = path.clone();
        Ok(Self { path, _cleanup: Cleanup::new(move || _ = fs::remove_dir_all(removed))? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder inside, which is empty.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).with_context(|| format!("cannot make {}", path.display()))?;
        Ok(path)
    }
}
