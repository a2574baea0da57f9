//! ELF executables and libraries, and a profile in terms of their symbols.

mod addresses;
pub mod archive;
mod calls;
mod code;
mod coverage;
mod demangle;
mod elf;
mod error;
mod execution;
mod link_map;
mod matching;
mod names;
mod origin;
mod pieces;
mod placement;
mod references;
mod roles;
mod symbols;

pub use addresses::{Addresses, Transfer};
pub use calls::SymbolCall;
pub use coverage::{Coverage, Method};
pub use demangle::demangle;
pub use elf::{Architecture, Binary, Section};
pub use error::Error;
pub use execution::{Execution, FunctionSymbols, Usage};
pub use link_map::{InputSection, LinkMap};
pub use matching::MatchOptions;
pub(crate) use names::is_address;
pub(crate) use origin::is_library;
pub use pieces::{Kind, Piece, PieceId, Pieces, text_sections};
pub use references::{Reference, ReferenceKind};
pub use symbols::{Alias, Binding, Symbol, SymbolId};
