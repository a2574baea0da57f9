//! ELF executables and libraries, and a profile in terms of their symbols.
//!
//! [`Binary`] is the file, [`Execution`] is what a profile says of its symbols, and [`InputSections`] are the parts
//! that a linker can move.

// Each of these modules uses only those before it.
mod error;

mod addresses;

mod elf;

mod code;

mod matching;

pub(crate) mod dwarf;

mod link_map;

mod input_sections;

pub(crate) mod archive;

pub use addresses::{AddressCount, Addresses, Transfer};
pub(crate) use addresses::{sum_by_key, within};
pub(crate) use code::{CrossReference, CrossReferences, Disassembler, Target};
pub(crate) use code::{Disassembly, Exit, FunctionParts, Instruction, Reference, ReferenceKind};
pub(crate) use dwarf::{ExceptionTables, Inlined, LandingPad};
pub(crate) use elf::Linkage;
pub(crate) use elf::{AddressMap, Linker, MappedBlock, Toolchain};
pub use elf::{Alias, Architecture, Binary, Binding, LinkedFile, Section, SectionKind, Symbol, SymbolId};
pub use error::Error;
pub(crate) use input_sections::text_sections;
pub use input_sections::{InputSection, InputSectionId, InputSections};
pub use link_map::{LinkMap, MapEntry};
pub(crate) use matching::is_library;
pub use matching::{Coverage, Execution, FunctionSymbols, MatchOptions, Method, SymbolCall, Usage};
