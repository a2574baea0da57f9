//! Gives each profile its name, and replaces only what may be replaced.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::notes::{Written, add_notes};
use super::{Ending, Error, Options, Process, scratch};
use crate::paths::{FileId, Target, folder_of};

pub(super) struct Output<'a> {
    options: &'a Options,
    /// The file that the options name, with its symbolic links followed.
    path: Option<PathBuf>,
}

impl<'a> Output<'a> {
    pub fn new(options: &'a Options) -> Result<Self, Error> {
        let Some(named) = &options.output else { return Ok(Self { options, path: None }) };
        let is_no_file = named == Path::new("-")
            || named.as_os_str().as_bytes().ends_with(b"/")
            || named.exists() && !named.is_file();
        match Target::of(named).map_err(Error::writing(named))? {
            Target::Path(path) if !is_no_file => Ok(Self { options, path: Some(path) }),
            _ => Err(Error::NotAFile(named.clone())),
        }
    }

    pub fn refuse_inputs(&self) -> Result<(), Error> {
        match self.options.output.as_ref().filter(|path| self.is_input(path)) {
            Some(path) => Err(Error::ReplacesInput(path.clone())),
            None => Ok(()),
        }
    }

    pub fn folder(&self) -> &Path {
        self.path.as_deref().map_or(Path::new("."), folder_of)
    }

    /// Settles the first process's file after the run, and returns it. The children are named after it, so those
    /// of a failed run do not pass for the children of the profile that was kept.
    pub fn choose_name(&mut self, may_replace: bool) -> Option<PathBuf> {
        self.path = self.path.take().map(|path| self.vacant(path, may_replace));
        self.path.clone()
    }

    /// Moves the whole profiles to their places, and returns those. `first` is the process that was started.
    pub fn save(
        &self,
        processes: &[Process],
        first: Option<u32>,
        may_replace: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<PathBuf>, Error> {
        let mut whole = Vec::from_iter(processes.iter().filter(|process| process.ending() != Ending::CutOff));
        whole.sort_by_key(|process| Some(process.pid) != first);
        let base = &self.path;
        let (mut profiles, mut names) = (Vec::new(), Vec::new());
        for process in whole {
            let path = match base {
                Some(base) if Some(process.pid) == first => base.clone(),
                Some(base) => with_suffix(base, &format!(".pid{}", process.pid)),
                None => format!("callgrind.out.{}", process.pid).into(),
            };
            let moves = match self.options.combines_dumps() {
                true => vec![(process.combine().map_err(Error::writing(&path))?, path)],
                false => separate_files(process, &path),
            };
            let started = process.started();
            for (path, name) in moves {
                profiles.push(Written { path, pid: process.pid, started });
                names.push(name);
            }
        }
        warnings.extend(add_notes(&profiles, self.options.purpose));
        let mut files = Vec::new();
        for (written, path) in profiles.iter().zip(names) {
            let path = self.vacant(path, may_replace || base.is_some());
            fs::rename(&written.path, &path).map_err(Error::writing(&path))?;
            files.push(path);
        }
        // The newest profile is the one that other commands read by default, and that should not be a child's.
        if let Some(path) = files.first() {
            _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        processes.iter().for_each(Process::remove_dumps);
        Ok(files)
    }

    /// Adds `.failed` to a name that is taken. The program may have made an argument's file since it started.
    fn vacant(&self, mut path: PathBuf, may_replace: bool) -> PathBuf {
        if self.is_input(&path) && may_replace {
            path = with_suffix(&path, ".profile");
        } else if path.exists() && !may_replace {
            path = with_suffix(&path, ".failed");
        }
        if self.is_input(&path) { self.vacant(path, true) } else { path }
    }

    /// Removes the children of the profile that was replaced, which would be added to the new one. Says so if it does.
    pub fn remove_earlier_children(&self, new_files: &[PathBuf]) -> Option<String> {
        let start = format!("{}.pid", self.path.as_ref()?.file_name()?.to_string_lossy());
        let is_new = |path: &Path| new_files.iter().any(|new| new.file_name() == path.file_name());
        let mut removed = 0;
        for (name, path) in scratch::files(self.folder()) {
            let is_child = name.strip_prefix(&start).and_then(super::dump::DumpName::parse).is_some();
            if is_child && !is_new(&path) && is_profile(&path) && !self.is_input(&path) {
                removed += usize::from(fs::remove_file(path).is_ok());
            }
        }
        (removed > 0).then(|| format!("the earlier profile was replaced with its children: removed {removed} {start}*"))
    }

    /// Whether the file is the program, its standard input, or named by one of its arguments.
    fn is_input(&self, path: &Path) -> bool {
        let Some(file) = FileId::of(path) else { return false };
        let names_file = |word: &[u8]| FileId::of(Path::new(OsStr::from_bytes(word))).as_ref() == Some(&file);
        let mut arguments = self.options.arguments.iter().map(|argument| argument.as_bytes());
        FileId::of(&self.options.program_path()).as_ref() == Some(&file)
            || FileId::of_stdin().as_ref() == Some(&file)
            || arguments.clone().any(names_file)
            // A piece of an argument may equal the name by chance, so an earlier profile can still be replaced.
            || !is_profile(path) && arguments.any(|argument| embedded_names(argument).any(names_file))
    }
}

/// What may be a file's name in `--input=FILE`, `-fFILE`, `@FILE` or the script of `sh -c`.
fn embedded_names(argument: &[u8]) -> impl Iterator<Item = &[u8]> {
    let value = argument.splitn(2, |&byte| byte == b'=').skip(1);
    let attached = argument.strip_prefix(b"-").and_then(|flag| flag.get(1..));
    let words = argument.split(|byte| byte.is_ascii_whitespace() || b"=@,:;<>|&()'\"".contains(byte));
    value.chain(attached).chain(words)
}

/// Names each dump as valgrind would, but counts on after an exec.
fn separate_files(process: &Process, path: &Path) -> Vec<(PathBuf, PathBuf)> {
    let mut moves = Vec::new();
    let parts = process.dumps.chunk_by(|a, b| a.name.part == b.name.part && a.name.thread < b.name.thread);
    let mut number = 0;
    for threads in parts {
        number = threads[0].name.part.unwrap_or(0).max(number + 1);
        for dump in threads {
            let part = dump.name.part.map(|_| format!(".{number}")).unwrap_or_default();
            let thread = dump.name.thread.map(|thread| format!("-{thread:02}")).unwrap_or_default();
            moves.push((dump.path.clone(), with_suffix(path, &(part + &thread))));
        }
    }
    moves
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.to_path_buf();
    path.as_mut_os_string().push(suffix);
    path
}

fn is_profile(path: &Path) -> bool {
    const START: &[u8] = b"# callgrind format\n";
    let mut start = [0; START.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == START
}
