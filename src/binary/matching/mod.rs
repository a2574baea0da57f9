//! Finds the functions of a profile in a binary: by address in the very build that ran, and otherwise by name.

mod amounts;
mod calls;
mod consistency;
mod coverage;
mod execution;
mod function_symbols;
mod matcher;
mod names;
mod origin;
mod ownership;
mod placement;

pub use calls::SymbolCall;
pub use coverage::{Coverage, Method};
pub use execution::{Execution, Usage};
pub use function_symbols::FunctionSymbols;
pub use matcher::MatchOptions;
pub(super) use names::meant;
pub(crate) use origin::is_library;
