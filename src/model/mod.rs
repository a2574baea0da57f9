//! The tables that the reader fills and everything else works on: names, call stacks and costs.

mod contexts;
mod debug_info;
mod entry;
pub(crate) mod fingerprint;
mod measurements;
mod names;
mod run_notes;
mod table;

pub use contexts::{ContextId, Contexts};
pub(crate) use debug_info::{
    AddressName, DebugInfo, FileCorrections, FileRange, FunctionFile, InlineFrame, InlineRange, InlineTable,
    SourceDigest,
};
pub(crate) use entry::Entry;
pub use entry::{InlineInstance, Level};
pub use measurements::{Call, CallSite, Detail, Jump, Measurements, RecordId, Site};
pub use names::NameId;
pub(crate) use names::Names;
pub(crate) use run_notes::{RunFile, RunNotes, Unmeasured, UnmeasuredReason, describe_unmeasured};
pub(crate) use table::add;
pub use table::{Cost, Costs, Row, Table};

/// The string table and the stack table, which all parts of all inputs share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interner {
    pub names: Names,
    pub contexts: Contexts,
}
