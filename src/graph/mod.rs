//! What follows from the calls: inclusive costs, stacks, and profiles with frames cut or folded.

mod call_graph;
#[cfg(feature = "causes")]
mod causes;
mod costs;
mod diff;
mod flow;
mod fold;
mod identity;
mod lines;
mod root;
mod scope;
mod stacks;

pub use call_graph::{CallGraph, Edge};
#[cfg(feature = "causes")]
pub(crate) use causes::unchanged_lines;
#[cfg(feature = "causes")]
pub use causes::{CallChange, Cause, Causes, FocusedChange, LineChange, Reason, SourceDiff};
pub use costs::{Figure, FunctionCosts};
pub use diff::{Change, Comparison, Diff, GateError, Measured, Pair, Regression, ScopedRun, Threshold};
#[cfg(feature = "pictures")]
pub(crate) use diff::{FrameChange, StackChanges};
pub use fold::{fold, fold_inline_frames};
pub use identity::{Place, SourceFunction, SourceFunctions, SourceId};
pub use lines::{FileCosts, LineCosts, lines_by_function, self_costs_by_file};
pub use root::cut_at_root;
pub use scope::{FunctionSet, ResolvedScope, Scope};
pub use stacks::Stacks;
