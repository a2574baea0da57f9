//! Runs a program under callgrind, and leaves one whole profile for each of its processes.
//!
//! Each program of the run is started through the [`launcher`], which chooses its flags. Valgrind writes into a scratch
//! folder beside the output. Only dumps that are whole are moved out of it.

mod diagnosis;
mod dump;
mod flags;
mod launch;
pub mod launcher;
mod log;
mod notes;
mod output;
mod privileged;
mod processes;
mod program;
mod scratch;
mod valgrind;
mod waiting;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

pub use diagnosis::Failure;
use launch::LaunchId;
use launcher::Settings;
use output::{Noted, Output};
use privileged::Privileged;
use processes::Processes;
use program::Program;
use rustix::process::{Resource, geteuid, getrlimit};
use scratch::Scratch;
use serde::{Deserialize, Serialize};
use valgrind::Valgrind;
use waiting::Waiter;

use crate::model::{RunNotes, describe_unmeasured};
use crate::profile::OriginRules;
use crate::runner::{Job, Workload};
use crate::signals::Shield;

/// How long a child may outlive the program before it is taken for a daemon.
const GRACE: Duration = Duration::from_secs(3);
/// Lists the processes whose profiles [`finish`] need not write.
const SAVED_FILE: &str = "saved";

/// What a profile is for, which decides what callgrind collects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Purpose {
    /// Functions, their nearest callers, lines and instructions, for report, flame, annotate and diff
    #[default]
    Analysis,
    /// Whole call stacks, for an exact flamegraph
    Stacks,
    /// Addresses, jumps and raw symbols, for order, pack, blocks and trim
    Layout,
}

/// What to run, and where its profile goes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// The program inherits standard input, output and error.
    #[serde(skip)]
    pub workload: Workload,
    /// Whose code gets notes on its inlined functions and its sources.
    #[serde(skip)]
    pub origin_rules: OriginRules,
    /// What the profile is for.
    pub purpose: Purpose,
    /// More flags for valgrind.
    pub valgrind_flags: Vec<OsString>,
    /// Whether cargo, make and compilers count even where they only build and start another program.
    pub counts_build_tools: bool,
    /// The first process's profile, with `.pidPID` added for the others. The default is `callgrind.out.PID`.
    #[serde(skip)]
    pub output: Option<PathBuf>,
}

/// What came of a run.
#[derive(Debug)]
pub struct Recording {
    /// How the first process ended.
    pub status: ExitStatus,
    /// The finished profiles, those of the first process first.
    pub files: Vec<PathBuf>,
    /// Why a profile is missing. No earlier profile was replaced then.
    pub failure: Option<Failure>,
    /// What else the user has to know.
    pub warnings: Vec<String>,
    /// The names of the programs that belong to a build, and so do not count.
    pub left_out: Vec<String>,
    /// What valgrind itself printed.
    pub log: String,
    /// The children that still run, whose profiles [`finish`] collects.
    pub daemons: Option<Daemons>,
}

/// Children that outlive the program for long.
#[derive(Debug)]
pub struct Daemons {
    /// Their process ids.
    pub pids: Vec<u32>,
    /// The folder that valgrind will write their dumps into.
    pub scratch: PathBuf,
    /// The first file of the run.
    pub first_file: PathBuf,
}

/// Why nothing could be recorded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error(
        "valgrind is not installed; get it with `apt install valgrind`, `dnf install valgrind`, or from valgrind.org"
    )]
    NoValgrind,
    #[error("name the profile with -o, not with --callgrind-out-file")]
    OutFileFlag,
    #[error("{0} cannot hold the profile; -o takes the name of a file")]
    NotAFile(PathBuf),
    #[error("{0} is the program or one of its inputs, and the profile would replace it; choose another -o")]
    ReplacesInput(PathBuf),
    #[error("cannot run valgrind: {0}")]
    Run(io::Error),
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },
    #[error("{cause}; what valgrind wrote is in {scratch}")]
    Collect { scratch: PathBuf, cause: Box<Error> },
}

impl Error {
    fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }
}

impl Options {
    /// The file that runs, found as a shell would find it.
    pub fn program_path(&self) -> PathBuf {
        Program::find(self.workload.program.as_ref()).path
    }

    /// What the user should know before the time is spent.
    pub fn advice(&self) -> Vec<String> {
        let program = Program::find(self.workload.program.as_ref());
        let costly = (self.wants_whole_stacks() && program.is_large()).then(|| {
            "whole stacks of so large a program can take minutes and gigabytes; without --for stacks, record keeps the \
             nearest callers in a fraction of that"
                .into()
        });
        costly.into_iter().chain(program.lack(self.purpose)).collect()
    }
}

/// Runs the program to its end. `prepare` may give it other streams or variables.
///
/// Under a `shield`, signals are passed on to the program, so that a run that is stopped keeps its profile.
pub fn record(
    options: &Options,
    shield: Option<&Shield>,
    prepare: impl FnOnce(&mut Command) -> io::Result<()>,
) -> Result<Recording, Error> {
    let output = Output::new(options)?;
    output.refuse_inputs()?;
    let privileged = options.follows_exec().then(Privileged::find);
    let settings = Settings {
        run: LaunchId::now().0 ^ u64::from(std::process::id()).reverse_bits(),
        options: options.clone(),
        valgrind: Valgrind::find(options)?,
        privileged: privileged.as_ref().map(|found| found.paths.clone()).unwrap_or_default(),
        open_files: getrlimit(Resource::Nofile).current,
        user: geteuid().as_raw(),
    };
    let mut scratch = Scratch::create(output.folder())?;
    let mut command = settings.first_command(&scratch.dumps()).map_err(Error::writing(output.folder()))?;
    let job = prepare(&mut command).and_then(|()| Job::start(&mut command)).map_err(Error::Run)?;
    let mut waiter = Waiter::new(&settings, &scratch, shield);
    let status = waiter.program(&job).map_err(Error::Run)?;
    let running = waiter.children(Some(Instant::now() + GRACE));

    let save = || {
        let processes = Processes::read(&scratch.dumps(), |pid| !running.contains(&pid))?;
        let mut failure = diagnosis::diagnose(options, &processes, status);
        let mut warnings = diagnosis::warnings(options, &processes);
        let run = run_notes(&settings, &processes, &running, &privileged.map(|it| it.opened()).unwrap_or_default());
        let profiles = match failure {
            Some(Failure::OnlyCargo) => Vec::new(),
            _ => noted_profiles(options, &processes, &scratch, &mut failure, &mut warnings)?,
        };
        if !profiles.is_empty() {
            warnings.extend(describe_unmeasured(&run.unmeasured));
        }
        let files = output.save(&profiles, run, status.success() && failure.is_none())?;
        warnings.extend(output.remove_earlier_files(&files));
        let (log, noise) = log::tidy(&processes.log);
        warnings.extend(noise);
        let left_out = processes.left_out().into_iter().map(String::from).collect();
        let saved = Vec::from_iter(processes.all.iter().map(|process| process.pid));
        launch::write_json(&scratch.path().join(SAVED_FILE), &saved).map_err(Error::writing(scratch.path()))?;
        Ok(Recording { status, files, failure, warnings, left_out, log, daemons: None })
    };
    let mut recording = save().map_err(|cause| scratch.keep_after(cause))?;
    if let Some(first_file) = recording.files.first().filter(|_| !running.is_empty()).cloned() {
        recording.daemons = Some(Daemons { pids: running, scratch: scratch.keep(), first_file });
    }
    Ok(recording)
}

/// Waits for the [`Daemons`] of a recording, and adds their profiles to it.
pub fn finish(options: &Options, scratch: &Path, first_file: &Path, shield: &Shield) -> Result<(), Error> {
    let output = Output::new(options)?;
    let mut scratch = Scratch::reopen(scratch)?;
    let save = || {
        let settings = Settings::read(&scratch.dumps()).map_err(Error::Run)?;
        let running = Waiter::new(&settings, &scratch, Some(shield)).children(None);
        let saved: BTreeSet<u32> = launch::read_json(&scratch.path().join(SAVED_FILE)).map_err(Error::Run)?;
        let processes = Processes::read(&scratch.dumps(), |pid| !running.contains(&pid) && !saved.contains(&pid))?;
        let mut failure = None;
        let profiles = noted_profiles(options, &processes, &scratch, &mut failure, &mut Vec::new())?;
        match failure {
            Some(failure) => Err(Error::Run(io::Error::other(failure))),
            None => {
                output.save_late(&profiles, first_file, run_notes(&settings, &processes, &running, &BTreeSet::new()))
            }
        }
    };
    save().map_err(|cause| scratch.keep_after(cause))
}

fn run_notes(settings: &Settings, processes: &Processes, running: &[u32], opened: &BTreeSet<String>) -> RunNotes {
    RunNotes {
        id: settings.run,
        running: running.iter().copied().map(u64::from).collect(),
        unmeasured: diagnosis::unmeasured(&settings.options, processes, opened),
        ..RunNotes::default()
    }
}

/// Puts the profiles together in the scratch folder. If one is damaged there are none, and `failure` says so.
fn noted_profiles(
    options: &Options,
    processes: &Processes,
    scratch: &Scratch,
    failure: &mut Option<Failure>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Noted>, Error> {
    let profiles = processes.write(scratch.path(), options.combines_dumps()).map_err(Error::writing(scratch.path()))?;
    let notes = notes::gather(&profiles, options, warnings).map_err(|damaged| *failure = Some(damaged));
    Ok(profiles.into_iter().zip(notes.unwrap_or_default()).collect())
}
