//! The callgrind file format: bytes in, one dump for each part out, and back.
//!
//! Inputs are cut into chunks of whole lines. Any thread may scan a chunk with the grammar, since
//! that needs no knowledge of earlier lines. The decoder then takes the chunks in order and does
//! what does need it: name and position decompression, and the adding up.

mod body;
mod chunks;
mod contexts;
mod decoder;
mod dialect;
mod dump;
mod error;
mod events;
mod fingerprint;
mod grammar;
mod header;
mod id_table;
mod input;
mod invocations;
pub mod limits;
mod measurements;
mod name_tables;
mod names;
mod part;
mod pipeline;
mod scan;
mod spellings;
mod table;
pub(crate) mod writer;

pub use contexts::{ContextId, Contexts};
pub(crate) use dialect::Producer;
pub use dump::{Detail, Level};
pub(crate) use dump::{Dump, Entry, Sink, Symbols};
pub use error::{Cause, Error};
pub(crate) use events::within_limit;
pub use events::{Event, Events};
pub(crate) use header::Header;
pub use input::Input;
pub(crate) use input::{Location, starts_like_profile};
pub use measurements::{Call, CallSite, Jump, Measurements, RecordId, Site};
pub use names::{NameId, Names};
pub use pipeline::Pipeline;
pub(crate) use pipeline::{Request, read};
pub(crate) use table::add;
pub use table::{Cost, Costs, Row, Table};
