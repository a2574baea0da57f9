//! A function's name: demangling it, the form in which builds are compared, and the patterns that choose it.

pub(crate) mod demangle;
mod normalize;
mod pattern;
mod respelling;

pub use demangle::demangle;
pub(crate) use demangle::is_mangled;
pub(crate) use normalize::{normalized_file_name, normalized_name};
pub use pattern::Pattern;
pub(crate) use respelling::pair_respellings;
