//! What the optimisers share in talking to a linker: flags, quoting, the frame of a script, and checking an old file.

mod flags;
pub(super) mod quoting;
pub(super) mod script;
mod staleness;

pub use flags::{Format, cargo_rustc};
pub use quoting::shell_word;
pub use staleness::Fit;
