//! Tells which file a path stands for, so that output never takes the place of an input.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// Linux gives up on a chain of symbolic links at the same length.
const MAX_LINKS: usize = 40;

/// A regular file, whichever of its names it was reached by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileId(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] PathBuf);

impl FileId {
    /// The regular file at `path`, if there is one.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(Metadata::is_file)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            Some(Self((metadata.dev(), metadata.ino())))
        }
        #[cfg(not(unix))]
        path.canonicalize().ok().map(Self)
    }

    /// The regular file that standard input is redirected from, if there is one.
    pub fn of_stdin() -> Option<Self> {
        Self::of(Path::new("/dev/stdin"))
    }
}

/// Where writing to a path leads.
#[derive(Debug, PartialEq, Eq)]
pub enum Target {
    /// A path that is no symbolic link. Nothing may be there yet.
    Path(PathBuf),
    /// A file descriptor of this process, as `/dev/stdout` and `/dev/fd/3` name one.
    Descriptor(u32),
}

impl Target {
    /// Follows symbolic links, even where the last one leads to a file that does not exist yet.
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_path_buf();
        for _ in 0..MAX_LINKS {
            if let Some(descriptor) = descriptor(&path) {
                return Ok(Self::Descriptor(descriptor));
            }
            match fs::read_link(&path) {
                Ok(target) => path = path.with_file_name(target),
                Err(_) => return Ok(Self::Path(path)),
            }
        }
        Err(io::Error::other("its symbolic links form a loop"))
    }
}

fn descriptor(path: &Path) -> Option<u32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    (folder_of(path).canonicalize().ok()? == Path::new("/dev/fd").canonicalize().ok()?).then_some(number)
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file of this name along `PATH`.
pub fn find_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(&name)).find(|path| path.is_file())
}
