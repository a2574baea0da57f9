//! A function's name: demangling it, taking it apart, comparing it across builds, and the patterns that choose it.

mod brackets;
pub(crate) mod demangle;
mod label;
mod normalize;
mod origin;
pub(crate) mod outline;
mod path;
mod pattern;
mod qualified;
mod respelling;
mod role;
#[cfg(feature = "pictures")]
mod shorten;
mod source_name;
pub(crate) mod suffix;

pub(crate) use brackets::{is_balanced, is_word_byte};
pub use demangle::demangle;
pub(crate) use demangle::{PLT_SUFFIX, address_in_name, is_address, is_mangled, is_placeholder};
pub use label::label;
pub(crate) use normalize::normalized_name;
pub use origin::Origin;
pub(crate) use origin::{DEPENDENCY_FOLDERS, is_built_in_place, is_shared_library};
pub(crate) use path::{base_name, clean_path, normalized_file_name, without_dots};
pub use pattern::Pattern;
pub(crate) use qualified::{bare_name, is_standard_namespace, owner, untemplated};
pub(crate) use respelling::{Signature, pair_nearest};
pub(crate) use role::{Role, is_interpreter};
#[cfg(feature = "pictures")]
pub(crate) use shorten::shorten;
pub(crate) use source_name::{display_name, plain_name, split_clone};
pub(crate) use suffix::stem;
