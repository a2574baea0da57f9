//! The callgrind file format: bytes in, one dump for each part out, and back.
//!
//! Inputs are cut into chunks of whole lines. Any thread may scan a chunk with the grammar, since
//! that needs no knowledge of earlier lines. The decoder then takes the chunks in order and does
//! what does need it: name and position decompression, and the adding up.

mod body;
mod chunks;
mod corrections;
mod decoder;
mod dialect;
mod dump;
mod error;
mod events;
mod footprint;
mod grammar;
mod header;
mod id_table;
mod inlining;
mod input;
mod invocations;
pub(crate) mod limits;
mod lookup;
mod name_tables;
mod notes;
mod part;
mod pipeline;
mod raw_names;
mod reader;
mod scan;
pub(crate) mod writer;

pub(crate) use dump::{Dump, Sink};
pub use error::{Error, ErrorKind};
pub(crate) use events::within_limit;
pub use events::{Event, Events};
pub(crate) use footprint::{Footprint, NO_OBJECT, ObjectFootprint};
pub(crate) use header::Header;
pub use input::Input;
pub(crate) use input::{FolderPlace, starts_like_profile};
pub(crate) use lookup::{InlineLookup, Interest};
pub(crate) use notes::{Head, copy_with_notes};
pub use pipeline::Pipeline;
pub(crate) use pipeline::{Request, read};
pub(crate) use reader::read_alone;
pub use reader::{CallCosts, LineCost, ReadOptions, Reader, RecordCosts, StreamedPart};
