//! Everything that is written for people or for other tools.

pub mod bolt;
pub mod clusters;
mod document;
mod escape;
pub mod flame;
pub mod folded;
pub mod linker;
mod shorten;
mod table;
pub mod views;

pub use document::{Document, Format};
pub use escape::printable;
