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

/// Tells the inlined copies of a function apart by the chain of lines that call each. It is a hash of that chain.
///
/// The default stands for a function's own code, and for any copy where lines were not read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InlineInstance(u32);

impl InlineInstance {
    /// The copy that `line` of `caller`, in this copy of it, has inlined.
    pub(crate) fn called_from(self, caller: &str, line: u32) -> Self {
        let seed = u64::from(self.0) << 32 | u64::from(line);
        Self(twox_hash::XxHash3_128::oneshot_with_seed(seed, caller.as_bytes()) as u32)
    }
}

/// A function at one recursion level and in one context, spelled out in names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub object: NameId,
    pub file: NameId,
    pub name: NameId,
    pub level: Level,
    pub context: ContextId,
    pub instance: InlineInstance,
    /// Valgrind's id, which it allots when the function first runs.
    pub first_run: Option<u32>,
    /// The file has no block for it, so its self cost is that of the calls to it.
    pub lacks_block: bool,
}
