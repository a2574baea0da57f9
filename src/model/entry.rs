//! Who a row of costs belongs to.

use super::{ContextId, NameId};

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

/// A function at one recursion level and in one context, spelled out in names.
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
