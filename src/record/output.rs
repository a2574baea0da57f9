//! Gives each profile its name, and replaces only what may be replaced.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::notes::Written;
use super::{Error, Options, scratch};
use crate::callgrind::{Head, copy_with_notes};
use crate::model::{DebugInfo, RunFile, RunNotes};
use crate::paths::{FileId, Target, folder_of};

/// A profile, and what its binaries and sources say.
pub(super) type Noted = (Written, DebugInfo);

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

    /// Gives the profiles of a run their places, and returns those. The first profile lists the others.
    pub fn save(&self, profiles: &[Noted], mut run: RunNotes, may_replace: bool) -> Result<Vec<PathBuf>, Error> {
        let Some(((first, first_info), others)) = profiles.split_first() else { return Ok(Vec::new()) };
        // The others are named after it, so those of a failed run do not pass for part of the profile that was kept.
        let path = self.vacant(self.path.clone().unwrap_or_else(|| default_name(first.pid)), may_replace);
        let mut files = self.save_others(others, (&path, Some(first.pid)), &mut run)?;
        install(&first.path, &run, first_info, &path)?;
        files.insert(0, path);
        Ok(files)
    }

    /// Adds the profiles of processes that ended late to the run that starts with `first`.
    pub fn save_late(&self, profiles: &[Noted], first: &Path, late: RunNotes) -> Result<(), Error> {
        let mut run = match Head::of(first) {
            Head::Run(run) if run.id == late.id => run,
            // A later recording has replaced the run, or the user has moved it. No list leads to these files then.
            _ => return self.save_others(profiles, (first, None), &mut { late }).map(drop),
        };
        self.save_others(profiles, (first, None), &mut run)?;
        run.running = late.running;
        run.unmeasured.extend(late.unmeasured);
        install(first, &run, &DebugInfo::default(), first)
    }

    fn save_others(
        &self,
        profiles: &[Noted],
        (first, first_pid): (&Path, Option<u32>),
        run: &mut RunNotes,
    ) -> Result<Vec<PathBuf>, Error> {
        let mut files = Vec::new();
        for (profile, info) in profiles {
            let process = match &self.path {
                _ if first_pid == Some(profile.pid) => first.into(),
                Some(_) => with_suffix(first, &format!(".pid{}", profile.pid)),
                None => default_name(profile.pid),
            };
            let mut path = with_suffix(&process, &profile.suffix);
            // The user did not choose this name, so no file of theirs is given up for it.
            while self.is_input(&path) || path.exists() && !is_profile(&path) {
                path = with_suffix(&path, ".profile");
            }
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            run.others.push(RunFile { pid: profile.pid.into(), name });
            let notes = RunNotes { id: run.id, number: run.others.len(), ..RunNotes::default() };
            install(&profile.path, &notes, info, &path)?;
            files.push(path);
        }
        Ok(files)
    }

    /// Adds `.failed`, `.failed2` and so on to a name that is taken. The program may have made an argument's file since it started.
    fn vacant(&self, mut path: PathBuf, may_replace: bool) -> PathBuf {
        if self.is_input(&path) && may_replace {
            path = with_suffix(&path, ".profile");
        } else if path.exists() && !may_replace {
            let number = |number: u64| if number == 1 { String::new() } else { number.to_string() };
            let mut names = (1..).map(|it| with_suffix(&path, &format!(".failed{}", number(it))));
            path = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
        }
        if self.is_input(&path) { self.vacant(path, true) } else { path }
    }

    /// Removes the other files of the run that `new_files` replace. Says so if it does.
    pub fn remove_earlier_files(&self, new_files: &[PathBuf]) -> Option<String> {
        let first = new_files.first().filter(|_| self.path.is_some())?.file_name()?.to_string_lossy();
        let new_names = BTreeSet::from_iter(new_files.iter().map(|file| file.file_name()));
        let old_files =
            Vec::from_iter(scratch::files(self.folder()).filter(|(_, it)| !new_names.contains(&it.file_name())));
        let is_number =
            |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit() || b".-".contains(&it));
        // The first file of an earlier run may live on under another name, as after `mv new.out old.out`.
        let kept_runs = LazyCell::new(|| {
            BTreeSet::from_iter(old_files.iter().filter_map(|(_, path)| match Head::of(path) {
                Head::Run(run) if run.number == 0 => Some(run.id),
                _ => None,
            }))
        });
        let mut removed = 0;
        for (name, path) in &old_files {
            let Some(suffix) = name.strip_prefix(&*first) else { continue };
            let is_child = suffix.strip_prefix(".pid").is_some_and(is_number);
            let is_stale = (is_child || is_number(suffix))
                && match Head::of(path) {
                    Head::Run(run) => !kept_runs.contains(&run.id),
                    Head::OnlyDebugInfo | Head::Plain => is_child && is_profile(path),
                };
            if is_stale && !self.is_input(path) {
                removed += usize::from(fs::remove_file(path).is_ok());
            }
        }
        (removed > 0).then(|| format!("the earlier {first} was replaced with its other files: removed {removed}"))
    }

    /// Whether the file is the program, its standard input, or named by one of its arguments.
    fn is_input(&self, path: &Path) -> bool {
        let Some(file) = FileId::of(path) else { return false };
        let names_file = |word: &[u8]| FileId::of(Path::new(OsStr::from_bytes(word))).as_ref() == Some(&file);
        let mut arguments = self.options.workload.arguments.iter().map(|argument| argument.as_bytes());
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

/// Copies a profile to its place, with its notes. Like valgrind's own files, it is for its owner alone.
fn install(profile: &Path, run: &RunNotes, info: &DebugInfo, path: &Path) -> Result<(), Error> {
    let copy = || {
        let copy = crate::signals::temporary_file(folder_of(path))?;
        _ = copy.as_file().set_permissions(Permissions::from_mode(0o600));
        let mut out = BufWriter::new(copy.as_file());
        copy_with_notes(BufReader::new(File::open(profile)?), run, info, &mut out)?;
        out.flush()?;
        drop(out);
        // The newest profile is the one that other commands read by default, and a file system's own clock is coarse.
        _ = copy.as_file().set_modified(SystemTime::now());
        copy.persist(path).map(drop).map_err(io::Error::from)
    };
    copy().map_err(Error::writing(path))
}

fn default_name(pid: u32) -> PathBuf {
    format!("callgrind.out.{pid}").into()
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
