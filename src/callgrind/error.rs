//! Why a profile cannot be read.

use std::{fmt, io};

use super::limits;

/// What is wrong with an input, and where.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// The input's name.
    pub file: String,
    /// The line, counted from 1, if the fault is in one.
    pub line: Option<u64>,
    /// What is wrong.
    pub kind: ErrorKind,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.kind),
            None => write!(f, "{}: {}", self.file, self.kind),
        }
    }
}

/// What is wrong with an input. Each message also says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ErrorKind {
    #[error("{0}")]
    Io(io::Error),
    #[error("broken gzip stream ({0}); copy the file again")]
    Gzip(io::Error),
    #[error("the file is empty; with --separate-threads=yes the costs are in the files that end in -01, -02, ...")]
    Empty,
    #[error("no callgrind profile in this folder")]
    EmptyFolder,
    #[error("no baseline {wanted} in this folder; {}", baseline_advice(available))]
    NoBaseline { wanted: String, available: Vec<String> },
    #[error("this is a binary file, not a callgrind profile; pass the callgrind.out.PID file that valgrind wrote")]
    Binary,
    #[error("this is valgrind's log, not its profile; pass the callgrind.out.PID file that it wrote")]
    Log,
    #[error("lines end in a bare carriage return; convert them to LF or CRLF")]
    BareReturns,
    #[error("not a callgrind profile: no `events:` line comes before this point")]
    NoEvents,
    #[error("unknown format version {0:?}; versions up to 1 can be read")]
    Version(String),
    #[error("the profile is truncated: it ends before its `{0}` line; record it again")]
    Truncated(&'static str),
    #[error("expected {expected}, found {found:?}; the file is damaged or not in callgrind format")]
    Syntax { expected: &'static str, found: String },
    #[error("a `calls=` line is not followed by its cost line; the file is damaged or truncated")]
    CallWithoutCost,
    #[error("a `calls=` line has no `cfn=` line before it; the file is damaged")]
    CallWithoutCallee,
    #[error("costs overflow the limit of {}; the file is damaged, or the event's factors are too large", limits::COST)]
    Overflow,
    #[error("the line is longer than the limit of {} MiB; the file is damaged or not a profile", limits::LINE_BYTES >> 20)]
    LineTooLong,
    #[error("more than the limit of {limit} {what}; the file is damaged")]
    TooMany { what: &'static str, limit: usize },
    #[error("more than the limit of {} parts; dump less often, or `regrind merge` the files in batches", limits::PARTS)]
    TooManyParts,
    #[error("no event {wanted:?} here; the events are: {}", available.join(", "))]
    NoSuchEvent { wanted: String, available: Vec<String> },
    #[error("event {0:?} is defined by itself; correct its `event:` line")]
    CircularEvent(String),
    #[error("event {0:?} has another formula here than in an earlier input; choose the event by its formula")]
    OtherFormula(String),
}

fn baseline_advice(available: &[String]) -> String {
    match available {
        [] => "gungraun keeps one when a benchmark runs for the second time".into(),
        names => format!("the saved baselines are: {}", names.join(", ")),
    }
}
