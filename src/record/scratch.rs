//! The folder that valgrind writes into.
//!
//! A worker may change its user, so all may write into the inner folder. The outer one is ours alone. The recorded
//! processes reach the inner one through a descriptor that they inherit, and no other process can.

use std::fs::{self, File, Permissions};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, inotify};

use super::Error;
use super::dump::DumpName;

const PREFIX: &str = ".regrind";
const DUMPS: &str = "dumps";

pub(super) struct Scratch {
    path: PathBuf,
    is_kept: bool,
}

impl Scratch {
    pub fn create(parent: &Path) -> Result<Self, Error> {
        let create = || {
            let mut builder = tempfile::Builder::new();
            builder.prefix(PREFIX).permissions(Permissions::from_mode(0o700));
            let scratch = Self { path: builder.tempdir_in(std::path::absolute(parent)?)?.keep(), is_kept: false };
            fs::create_dir(scratch.dumps())?;
            // A file system without owners, such as FAT, has no other users to let in.
            _ = fs::set_permissions(scratch.dumps(), Permissions::from_mode(0o1733));
            Ok(scratch.shared_with_workers())
        };
        create().map_err(Error::writing(parent))
    }

    /// Takes over a folder that was kept. Any other is refused, since the folder is removed in the end.
    pub fn reopen(path: &Path) -> Result<Self, Error> {
        let has_prefix = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
        if !has_prefix || !path.join(DUMPS).is_dir() {
            return Err(Error::writing(path)(io::Error::other("it is not the folder of a recording")));
        }
        Ok(Self { path: path.into(), is_kept: false }.shared_with_workers())
    }

    /// Valgrind makes the file for a process's last dump early, and for its user at that time alone.
    fn shared_with_workers(self) -> Self {
        let folder = self.dumps();
        let watch = || {
            let events = inotify::init(inotify::CreateFlags::CLOEXEC)?;
            inotify::add_watch(&events, &folder, inotify::WatchFlags::CREATE).map(|_| events)
        };
        if let Ok(events) = watch() {
            std::thread::spawn(move || {
                let mut buffer = [MaybeUninit::uninit(); 4096];
                let mut events = inotify::Reader::new(events, &mut buffer);
                loop {
                    match events.next().map(|event| event.file_name().map(|name| name.to_string_lossy().into_owned())) {
                        Ok(Some(name)) if DumpName::parse(&name).is_some_and(|it| it.part.is_none()) => {
                            _ = share(&folder.join(name))
                        }
                        Ok(Some(_)) | Err(rustix::io::Errno::INTR) => {}
                        // The folder is gone.
                        Ok(None) | Err(_) => return,
                    }
                }
            });
        }
        self
    }

    /// The outer folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The inner folder.
    pub fn dumps(&self) -> PathBuf {
        self.path.join(DUMPS)
    }

    /// How much valgrind has written so far.
    pub fn bytes_written(&self) -> u64 {
        files(&self.dumps()).filter_map(|(_, path)| path.metadata().ok()).map(|file| file.len()).sum()
    }

    /// Leaves the folder in place, and returns its path.
    pub fn keep(&mut self) -> PathBuf {
        self.is_kept = true;
        self.path.clone()
    }

    pub fn keep_after(&mut self, cause: Error) -> Error {
        Error::Collect { scratch: self.keep(), cause: cause.into() }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.is_kept {
            _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// Lets every user of the inner folder write a file in it. A link could lead anywhere, so none is followed.
fn share(path: &Path) -> io::Result<()> {
    let file =
        File::from(rustix::fs::open(path, OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?);
    match file.metadata()? {
        it if it.is_file() && it.nlink() == 1 => file.set_permissions(Permissions::from_mode(0o622)),
        _ => Ok(()),
    }
}

/// The name and the path of each regular file of a folder.
pub(super) fn files(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    files.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}
