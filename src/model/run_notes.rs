//! What a recording says of the run that it is a file of.

use std::collections::BTreeSet;
use std::fmt;

/// Ties the files of one run together. Only the first file has the lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RunNotes {
    /// The files of one run have it in common, and no others have it.
    pub id: u64,
    /// This file's place among them, from 0.
    pub number: usize,
    /// The files from number 1 on.
    pub others: Vec<RunFile>,
    /// The processes that had not ended when this file was written.
    pub running: Vec<u64>,
    pub unmeasured: Vec<Unmeasured>,
}

/// A further file of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RunFile {
    pub pid: u64,
    /// The name that it was given, which it need not have kept.
    pub name: String,
}

/// A program whose cost a recording lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Unmeasured {
    pub reason: UnmeasuredReason,
    pub pid: u64,
    /// Its path, as far as that is known.
    pub program: String,
}

/// Why a program's cost is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum UnmeasuredReason {
    Privileged,
    Foreign,
    RawExec,
    DebugInformation,
    Killed,
}

impl UnmeasuredReason {
    pub const ALL: [Self; 5] = [Self::Privileged, Self::Foreign, Self::RawExec, Self::DebugInformation, Self::Killed];

    /// How the notes spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Foreign => "foreign",
            Self::RawExec => "raw-exec",
            Self::DebugInformation => "debug-info",
            Self::Killed => "killed",
        }
    }

    /// Whether the user can get the cost by recording in another way.
    pub fn is_avoidable(self) -> bool {
        matches!(self, Self::DebugInformation | Self::Killed)
    }
}

impl fmt::Display for Unmeasured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.reason {
            UnmeasuredReason::Privileged => "valgrind cannot run a program that is setuid, setgid or has capabilities",
            UnmeasuredReason::Foreign => "valgrind cannot run it",
            UnmeasuredReason::RawExec => "it called exec without the C library, which loses the cost so far",
            UnmeasuredReason::DebugInformation => {
                "valgrind cannot read its DWARF 5; build it with -gdwarf-4, or use valgrind 3.20 or later"
            }
            UnmeasuredReason::Killed => {
                "it ended without a last dump, as after SIGKILL; stop it with SIGTERM, or record with \
                 --trace-children-skip='*/NAME' if it does not matter"
            }
        };
        write!(f, "{} (process {}) is not measured: {why}", self.program, self.pid)
    }
}

/// A sentence for each program, however many processes ran it.
pub(crate) fn describe_unmeasured(all: &[Unmeasured]) -> Vec<String> {
    let mut seen = BTreeSet::new();
    all.iter().filter(|it| seen.insert((it.reason, &it.program))).map(Unmeasured::to_string).collect()
}
