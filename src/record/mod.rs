//! Runs a program under callgrind, and leaves one whole profile for each of its processes.
//!
//! Valgrind writes into a scratch folder beside the output. Only dumps that are whole are moved out of it.

mod diagnosis;
mod dump;
mod notes;
mod output;
mod processes;
mod program;
mod scratch;
mod valgrind;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

pub use diagnosis::Failure;
use dump::{Ending, Process};
use output::Output;
use rustix::process::{Pid, Signal, kill_process};
use scratch::Scratch;

use crate::signals::Shield;

/// How often the scratch folder is looked at. Valgrind needs many times as long to start after an exec.
const POLL: Duration = Duration::from_millis(10);
/// How long a child may outlive the program before it is taken for a daemon.
const GRACE: Duration = Duration::from_secs(3);

/// What a profile is for, which decides what callgrind collects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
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
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The program, which inherits standard input, output and error.
    pub program: OsString,
    /// The program's arguments.
    pub arguments: Vec<OsString>,
    /// What the profile is for.
    pub purpose: Purpose,
    /// More flags for valgrind.
    pub valgrind_flags: Vec<OsString>,
    /// The first process's profile, with `.pidPID` added for the others. The default is `callgrind.out.PID`.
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
    /// The profile that theirs are named after, which [`finish`] needs as its [`Options::output`].
    pub output: Option<PathBuf>,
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
    #[error("the folder's name is not UTF-8; choose another with -o")]
    FolderName,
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
        let name = Path::new(&self.program);
        crate::paths::find_program(name).filter(|_| name.components().count() == 1).unwrap_or_else(|| name.into())
    }

    /// Whether whole stacks are asked of a program with so much code that they take minutes and gigabytes.
    pub fn is_costly(&self) -> bool {
        self.purpose == Purpose::Stacks && !self.sets_callers() && program::Program::of(self).is_large()
    }
}

/// Runs the program to its end. Signals are passed on to it meanwhile, so that a run that is stopped keeps its profile.
pub fn record(options: &Options) -> Result<Recording, Error> {
    record_with(options, |_| Ok(()))
}

/// The same, where `prepare` may give valgrind, and so the program, other streams or variables.
pub fn record_with(
    options: &Options,
    prepare: impl FnOnce(&mut Command) -> io::Result<()>,
) -> Result<Recording, Error> {
    let mut output = Output::new(options)?;
    output.refuse_inputs()?;
    let shield = Shield::raise().map_err(Error::Run)?;
    let mut scratch = Scratch::create(output.folder())?;
    let mut child = valgrind::spawn(options, &scratch, prepare)?;
    let status = wait_for_program(&mut child, &mut scratch, &shield).map_err(Error::Run)?;
    let running = wait_for_children(&mut scratch, &shield, Some(Instant::now() + GRACE));
    let log = scratch.log();

    let processes = scratch.finished_processes(&running).map_err(|cause| scratch.keep_after(cause))?;
    let first = processes.iter().find(|process| process.pid == child.id());
    let failure = diagnosis::diagnose(options, first, &processes, status, &log);
    let mut warnings = diagnosis::warnings(options, first, &processes, &log);
    let may_replace = status.success() && failure.is_none();
    let name = output.choose_name(may_replace);
    let saved = output.save(&processes, Some(child.id()), may_replace, &mut warnings);
    let files = saved.map_err(|cause| scratch.keep_after(cause))?;
    if first.is_some_and(|first| first.ending() != Ending::CutOff) {
        warnings.extend(output.remove_earlier_children(&files));
    }
    let daemons = (!running.is_empty()).then(|| Daemons { pids: running, scratch: scratch.keep(), output: name });
    Ok(Recording { status, files, failure, warnings, log, daemons })
}

/// Waits for the [`Daemons`] of a recording, and returns their profiles.
pub fn finish(options: &Options, scratch: &Path) -> Result<Vec<PathBuf>, Error> {
    let output = Output::new(options)?;
    let shield = Shield::raise().map_err(Error::Run)?;
    let mut scratch = Scratch::reopen(scratch)?;
    let running = wait_for_children(&mut scratch, &shield, None);
    let processes = scratch.finished_processes(&running).map_err(|cause| scratch.keep_after(cause))?;
    let files = output.save(&processes, None, true, &mut Vec::new()).map_err(|cause| scratch.keep_after(cause))?;
    if !running.is_empty() {
        scratch.keep();
    }
    Ok(files)
}

fn wait_for_program(child: &mut Child, scratch: &mut Scratch, shield: &Shield) -> io::Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // The terminal sends SIGINT and SIGQUIT to the program itself.
        let caught = shield.take_caught();
        for signal in [Signal::TERM, Signal::HUP].into_iter().filter(|signal| caught.contains(&signal.as_raw())) {
            _ = kill_process(Pid::from_child(child), signal);
        }
        scratch.claim_dumps();
        std::thread::sleep(POLL);
    }
}

/// Returns the processes that still run at the deadline, or when a signal arrives.
fn wait_for_children(scratch: &mut Scratch, shield: &Shield, deadline: Option<Instant>) -> Vec<u32> {
    // The signal that stopped the program is no reason to give up on its children.
    shield.take_caught();
    let mut watch = processes::Watch::new(scratch.path());
    while watch.any_running() {
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) || !shield.take_caught().is_empty() {
            return watch.running();
        }
        scratch.claim_dumps();
        std::thread::sleep(POLL);
    }
    Vec::new()
}
