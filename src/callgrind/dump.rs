//! What the reader hands on: one part at a time, with its names understood.

use super::{Cause, ContextId, Contexts, Cost, Event, Header, Measurements, NameId, Names};

/// How much of a file to keep. Each step costs time and memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Functions, their contexts and their calls.
    #[default]
    Functions,
    /// Also source lines, which are not kept apart by context.
    Lines,
    /// Also instruction addresses and branches.
    Instructions,
}

/// Whether a record's function was already on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// It was not, so the record counts toward the function's inclusive cost.
    Outermost,
    /// It was, so an outer record has counted this cost.
    Inner,
    /// The record may hold both kinds of call.
    Unknown,
}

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

/// The tables that all parts of all inputs share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Symbols {
    pub names: Names,
    pub contexts: Contexts,
}

/// A record of one part.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub object: NameId,
    pub file: NameId,
    pub name: NameId,
    pub level: Level,
    pub context: ContextId,
    /// Valgrind's id, which it allots when the function first runs.
    pub first_run: Option<u32>,
    /// The file has no block for it, so its self cost is that of the calls to it.
    pub lacks_block: bool,
}

/// One part of one input.
pub(crate) struct Dump {
    pub file: String,
    /// The input's place among all inputs, from 0.
    pub input: usize,
    pub header: Header,
    /// The columns of the costs below, or why the part does not have them.
    pub events: Result<Vec<Event>, Cause>,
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
    fn dump(&mut self, dump: Dump, symbols: &mut Symbols) -> Result<(), Cause>;
    fn warn(&mut self, warning: String);
}
