//! What people and viewers read: flamegraphs, call graphs and exports.

mod escape;
pub mod folded;
mod numbers;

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
#[doc(hidden)]
pub mod annotate;
#[cfg(feature = "cli")]
mod document;
#[cfg(feature = "cli")]
mod markdown;
#[cfg(feature = "cli")]
mod table;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod views;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use document::{Document, Format};
pub use escape::printable;
