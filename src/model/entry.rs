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

/// Tells the inlined copies of a function apart. The default stands for a function's own code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InlineInstance {
    /// A hash of the chain of lines that call the copy, or 0 where lines were not read.
    chain: u32,
    /// What a context does not tell of the function that holds the copy: its file and its level.
    host: u32,
}

impl InlineInstance {
    /// A copy in the code of `caller`. Its calling `line` is given if lines are read.
    pub(crate) fn inside(caller: &Entry, caller_name: &str, line: Option<u32>) -> Self {
        let Self { chain, host } = caller.instance;
        let chain = line.map_or(0, |line| {
            let seed = u64::from(chain) << 32 | u64::from(line);
            twox_hash::XxHash3_128::oneshot_with_seed(seed, caller_name.as_bytes()) as u32
        });
        let host = if host == 0 { (caller.file.index() as u32) << 2 | (caller.level as u32 + 1) } else { host };
        Self { chain, host }
    }

    /// What the copies at one place in the code have in common, whatever the stack.
    pub fn place(self) -> u32 {
        self.chain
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
    /// Cutting or folding had to share out its costs by proportion.
    pub is_shared_out: bool,
    /// Its function was running when the program switched stacks.
    pub spans_switch: bool,
}
