//! Works out why valgrind left no whole profile.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use super::valgrind::{callgrind, works};
use super::{Ending, Options, Process};

/// Why a recording lacks a profile. Each message also says what to do.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Failure {
    #[error("there is no program {0}; check its name, and write ./NAME for one in the current folder")]
    NoProgram(PathBuf),
    #[error("{0} is not an executable file; name a program, or allow it to run with `chmod +x`")]
    NotExecutable(PathBuf),
    #[error("{0} cannot be started; check the interpreter that it names, and that it is built for this machine")]
    CannotStart(PathBuf),
    #[error("valgrind refuses VALGRIND_OPTS={0:?}; correct or unset that variable")]
    BadVariable(String),
    #[error("valgrind refuses the flags in ~/.valgrindrc or ./.valgrindrc; correct that file")]
    BadConfiguration,
    #[error("valgrind refuses the flags {0}; `valgrind --tool=callgrind --help` lists those that it takes")]
    BadFlags(String),
    #[error("valgrind cannot run any program here; try `valgrind --tool=callgrind true`, and install it again")]
    BrokenValgrind,
    #[error(
        "valgrind gave up on debug information, as versions before 3.20 do on clang's DWARF 5; build the program and \
         its libraries with -gdwarf-4, or use a newer valgrind"
    )]
    DebugInformation,
    #[error(
        "valgrind's dump of process {0} is cut off; make room on the disk, or raise the quota or `ulimit -f`, and \
         record again"
    )]
    CutOff(u32),
    #[error(
        "signal {0} ended valgrind before its last dump; stop the program with SIGINT or SIGTERM, or give it more memory"
    )]
    Killed(i32),
    #[error("valgrind failed before its last dump; its own messages give the cause")]
    Crashed,
    #[error(
        "valgrind wrote no last dump; check that the disk has room, and pass --trace-children=yes if the program ends \
         in an exec system call"
    )]
    NoDump,
}

/// `first` is the process that was started, if it has dumped.
pub(super) fn diagnose(
    options: &Options,
    first: Option<&Process>,
    processes: &[Process],
    status: ExitStatus,
    log: &str,
) -> Option<Failure> {
    if let Some(process) = processes.iter().find(|process| process.ending() == Ending::CutOff) {
        return Some(Failure::CutOff(process.pid));
    }
    match first.map(Process::ending) {
        Some(Ending::Exit) => None,
        _ if gave_up_on_debug_information(log) => Some(Failure::DebugInformation),
        Some(Ending::Exec) => None,
        _ if status.success() => Some(Failure::NoDump),
        _ if status.signal().is_some() => status.signal().map(Failure::Killed),
        Some(_) => Some(Failure::Crashed),
        None => Some(failure_to_start(options, status)),
    }
}

/// What is missing from a recording, short of the first process's profile.
pub(super) fn warnings(options: &Options, first: Option<&Process>, processes: &[Process], log: &str) -> Vec<String> {
    let mut warnings = Vec::new();
    let Some(first) = first else { return warnings };
    if gave_up_on_debug_information(log) {
        if first.ending() == Ending::Exit {
            warnings.push(format!("a child has no profile: {}", Failure::DebugInformation));
        }
    } else if first.ending() == Ending::Exec {
        let advice = match options.traces_children() {
            true => "the program that it started was skipped or killed",
            false => "pass --trace-children=yes to follow it",
        };
        warnings.push(format!("the profile ends where the program called exec; {advice}"));
    }
    for child in processes.iter().filter(|process| process.pid != first.pid && process.ending() == Ending::Missing) {
        warnings.push(format!("process {} ended without a last dump, so its profile lacks the end", child.pid));
    }
    warnings
}

fn gave_up_on_debug_information(log: &str) -> bool {
    log.contains("debuginfo reader") && log.contains("Giving up")
}

/// Tries valgrind with ever fewer of the user's settings. The user's program never runs a second time.
fn failure_to_start(options: &Options, status: ExitStatus) -> Failure {
    let program = options.program_path();
    let is_on_path = program.components().count() > 1;
    if !program.exists() || !is_on_path {
        return Failure::NoProgram(program);
    }
    if !is_executable(&program) {
        return Failure::NotExecutable(program);
    }
    if works(callgrind().args(&options.valgrind_flags)) {
        // Valgrind uses a shell's statuses for a program that it cannot load.
        return if matches!(status.code(), Some(126 | 127)) { Failure::CannotStart(program) } else { Failure::Crashed };
    }
    if works(&mut callgrind()) {
        return Failure::BadFlags(options.valgrind_flags.join(" ".as_ref()).to_string_lossy().into_owned());
    }
    if works(callgrind().env_remove("VALGRIND_OPTS")) {
        return Failure::BadVariable(std::env::var("VALGRIND_OPTS").unwrap_or_default());
    }
    if works(callgrind().arg("--command-line-only=yes")) { Failure::BadConfiguration } else { Failure::BrokenValgrind }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
