//! What the reader hands on: one part at a time, with its names understood.

use std::sync::Arc;

use super::{ErrorKind, Event, Header};
use crate::model::{Cost, DebugInfo, Entry, Interner, Level, Measurements, RunNotes};

impl Level {
    /// Takes a last `'N` off a name in a merged file, where `'0` protects a name that ends like a mark.
    pub(super) fn split_mark(text: &[u8]) -> Option<(&[u8], Self)> {
        match text {
            [name @ .., b'\'', b'0'] => Some((name, Self::Outermost)),
            [name @ .., b'\'', mark] => Some((name, Self::of_mark(&[*mark])?)),
            _ => None,
        }
    }

    /// Valgrind writes `'2` and up. It never writes `'1`, which `merge` takes for "unknown".
    pub(super) fn of_mark(mark: &[u8]) -> Option<Self> {
        match mark {
            b"1" => Some(Self::Unknown),
            [b'1'..=b'9', rest @ ..] if rest.len() < 9 && rest.iter().all(u8::is_ascii_digit) => Some(Self::Inner),
            _ => None,
        }
    }
}

/// One part of one input.
pub(crate) struct Dump {
    pub file: String,
    /// The input's place among all inputs, from 0.
    pub input: usize,
    pub header: Header,
    /// What the recording says of its binaries and sources.
    pub debug_info: Option<Arc<DebugInfo>>,
    /// What the recording says of its run. Only the first part of a file has it.
    pub run: Option<Arc<RunNotes>>,
    /// The columns of the costs below, or why the part does not have them.
    pub events: Result<Vec<Event>, ErrorKind>,
    pub totals: Vec<Cost>,
    /// Whether nothing was collected, as when a benchmark's entry point never ran.
    pub is_empty: bool,
    /// Indexed by the record ids in `measurements`.
    pub entries: Vec<Entry>,
    pub measurements: Measurements,
    /// The levels come from the order of the calls or from `merge`, and need no check.
    pub levels_are_certain: bool,
    pub truncated: bool,
}

/// Takes what the reader finds, in file order.
pub(crate) trait Sink {
    fn dump(&mut self, dump: Dump, interner: &mut Interner) -> Result<(), ErrorKind>;
    fn warn(&mut self, warning: String);
}

impl<S: Sink> Sink for &mut S {
    fn dump(&mut self, dump: Dump, interner: &mut Interner) -> Result<(), ErrorKind> {
        (**self).dump(dump, interner)
    }

    fn warn(&mut self, warning: String) {
        (**self).warn(warning);
    }
}
