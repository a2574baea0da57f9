//! What changed between two profiles, which may be of different builds.

mod functions;
mod gate;
mod off_root;
mod pair;
#[cfg(feature = "pictures")]
mod stacks;
mod threshold;

pub use functions::{Change, Diff};
pub use gate::{Comparison, GateError, Measured, Regression, ScopedRun};
pub use pair::Pair;
#[cfg(feature = "pictures")]
pub(crate) use stacks::{FrameChange, StackChanges};
pub use threshold::Threshold;
