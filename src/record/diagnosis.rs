//! Works out why valgrind left no whole profile, and which programs are missing from one that it left.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use super::Options;
use super::launch::Treatment;
use super::processes::{Ending, Image, Process, Processes};
use super::valgrind::{DEEPEST_STACK, callgrind, works};
use crate::model::{Unmeasured, UnmeasuredReason};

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
    #[error("valgrind wrote no last dump; check that the disk has room, and that the program stays out of a chroot")]
    NoDump,
    #[error("valgrind's dump of process {0} cannot be read: {1}")]
    Damaged(u32, String),
    #[error(
        "valgrind kept the program from starting {0}, which is setuid, setgid or has capabilities; pass \
         --trace-children-skip={0}"
    )]
    Privileged(String),
    #[error("cargo started no program to measure; pass --count-build-tools to measure cargo and the compilers")]
    OnlyCargo,
}

/// `status` is that of the first process.
pub(super) fn diagnose(options: &Options, processes: &Processes, status: ExitStatus) -> Option<Failure> {
    let is_cut_off = |image: &Image| image.ending() == Ending::CutOff && processes.counts(image);
    if let Some(process) = processes.all.iter().find(|process| process.images.iter().any(is_cut_off)) {
        return Some(Failure::CutOff(process.pid));
    }
    if let Some((_, rest)) = processes.log.split_once("Can't execute setuid/setgid/setcap executable: ") {
        return Some(Failure::Privileged(rest.lines().next().unwrap_or_default().into()));
    }
    let images = processes.all.first().map_or(&[][..], |first| &first.images);
    let Some(last) = images.last() else { return Some(Failure::Crashed) };
    match last.ending() {
        _ if gave_up_on_debug_information(&processes.log) => Some(Failure::DebugInformation),
        _ if last.launch.treatment == Treatment::Unreadable => Some(Failure::DebugInformation),
        _ if processes.is_only_cargo() && status.success() => Some(Failure::OnlyCargo),
        _ if !processes.counts(last) => None,
        Ending::Exit | Ending::Exec => None,
        _ if status.success() => Some(Failure::NoDump),
        _ if status.signal().is_some() => status.signal().map(Failure::Killed),
        _ if images.len() > 1 || !last.dumps.is_empty() => Some(Failure::Crashed),
        _ => Some(failure_to_start(options, status)),
    }
}

/// The programs whose cost is missing against the user's wish. `opened` are the privileged ones that may have run.
pub(super) fn unmeasured(options: &Options, processes: &Processes, opened: &BTreeSet<String>) -> Vec<Unmeasured> {
    // Without instrumentation valgrind sees no call, so it dumps before no exec.
    let sees_execs = options.value_of("--instr-atstart").is_none_or(|value| value != "no");
    let mut all = Vec::new();
    for Process { pid, images } in &processes.all {
        for (place, image) in images.iter().enumerate() {
            let is_last = place + 1 == images.len();
            // Between a fork and an exec there is little but the cost that the parent has dumped too.
            let is_brief = image.is_forked && image.dumps.is_empty();
            let mut program = image.launch.program.clone();
            let reason = match (image.launch.treatment, image.ending()) {
                (Treatment::Foreign, _) => UnmeasuredReason::Foreign,
                (Treatment::Unreadable, _) => UnmeasuredReason::DebugInformation,
                _ if !processes.counts(image) => continue,
                (_, Ending::Exec) if is_last => {
                    let named =
                        image.launch.privileged.iter().filter(|_| opened.is_empty() && !options.skips_programs());
                    let candidates = Vec::from_iter(opened.iter().chain(named).map(String::as_str));
                    program = match &candidates[..] {
                        [] if options.skips_programs() => continue,
                        [] => format!("what {program} started"),
                        some => some.join(" or "),
                    };
                    UnmeasuredReason::Privileged
                }
                (_, Ending::Exit | Ending::Exec) => continue,
                (_, Ending::Missing) if !is_last && (is_brief || !sees_execs) => continue,
                (_, Ending::Missing) if !is_last => UnmeasuredReason::RawExec,
                (_, Ending::Missing) if is_brief && options.skips_programs() => continue,
                (_, Ending::Missing | Ending::CutOff) => UnmeasuredReason::Killed,
            };
            all.push(Unmeasured { reason, pid: u64::from(*pid), program });
        }
    }
    all
}

/// What the user chose, but may not expect.
pub(super) fn warnings(options: &Options, processes: &Processes) -> Vec<String> {
    let mut warnings = Vec::new();
    let ends_in_exec = |process: &Process| process.images.last().is_some_and(|last| last.ending() == Ending::Exec);
    if !options.follows_exec() && processes.all.iter().any(ends_in_exec) {
        warnings.push("with --trace-children=no, the programs that an exec started are not measured".into());
    }
    warnings.extend(BTreeSet::from_iter(processes.images().filter_map(|image| image.launch.lack.clone())));
    let large = processes.images().filter(|image| image.launch.is_too_large_for_stacks && processes.counts(image));
    for program in BTreeSet::from_iter(large.map(|image| &image.launch.program)) {
        warnings.push(format!(
            "{program} has only its nearest callers, since whole stacks of so large a program can take gigabytes; \
             --separate-callers={DEEPEST_STACK} keeps them all"
        ));
    }
    warnings
}

pub(super) fn gave_up_on_debug_information(log: &str) -> bool {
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
