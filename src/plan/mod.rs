//! Decides what to change in a binary: puts its symbols to the algorithms, and their answers back.

mod exclusion;
mod likely;
mod mark_hot;
mod order;
pub mod pack;
mod program;

pub use mark_hot::{Amount, Marks, mark_hot};
pub use order::{Algorithm, SymbolOrder, order_functions, order_symbols};

pub use crate::layout::Score;

/// Why there is no plan.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The algorithm needs the sizes of the functions.
    #[error("the {0} algorithm needs the sizes of the functions; pass the program with --binary")]
    NeedsBinary(&'static str),
    /// The order of first calls is only in valgrind's ids.
    #[error(
        "the profile does not tell which function ran first; record with valgrind, and without --compress-strings=no"
    )]
    NoFirstCalls,
}
