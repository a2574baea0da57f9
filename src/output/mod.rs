//! What people and viewers read: flamegraphs, call graphs and exports.

mod escape;
pub mod folded;
pub(crate) mod numbers;

#[cfg(feature = "pictures")]
pub mod dot;
#[cfg(feature = "pictures")]
pub mod flame;
#[cfg(feature = "pictures")]
pub mod pprof;
#[cfg(feature = "pictures")]
pub mod speedscope;

// The command's tables and listings are no part of the library's interface.
#[cfg(feature = "cli")]
pub(crate) mod annotate;
#[cfg(feature = "cli")]
pub(crate) mod document;
#[cfg(feature = "cli")]
mod look_alikes;
#[cfg(feature = "cli")]
mod markdown;
#[cfg(feature = "cli")]
pub(crate) mod page;
#[cfg(feature = "cli")]
mod table;
#[cfg(feature = "cli")]
pub(crate) mod views;

#[cfg(feature = "cli")]
pub(crate) use document::{Document, Format};
pub(crate) use escape::printable;

/// The share of the cost that is on certain stacks, rounded down so that `100%` means all of it.
pub(crate) fn certain_percent(stacks: &crate::graph::Stacks) -> String {
    format!("{:.0}%", (100.0 * stacks.certain_share()).floor())
}

/// A frame's name in an export. The mark of an inlined function is the one that flamegraph tools know.
fn frame_name<'a>(stacks: &'a crate::graph::Stacks, stack: crate::model::ContextId) -> std::borrow::Cow<'a, str> {
    if stacks.is_inlined(stack) { format!("{}_[i]", stacks.name(stack)).into() } else { stacks.name(stack).into() }
}
