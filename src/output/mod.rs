//! Everything that is written for people or for other tools.

pub mod annotate;
pub mod bolt;
pub mod clusters;
mod document;
pub mod dot;
mod escape;
pub mod flame;
pub mod folded;
pub mod linker;
mod markdown;
pub mod pprof;
pub mod speedscope;
mod table;
pub mod views;

pub use document::{Document, Format};
pub use escape::printable;
