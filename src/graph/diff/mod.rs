//! What changed between two profiles, which may be of different builds.

mod functions;
mod gate;
mod pair;
mod paths;
mod stacks;
mod threshold;

pub use functions::{Change, Diff};
pub use gate::{Comparison, GateError, Measured, Regression, ScopedRun};
pub use pair::Pair;
pub use paths::Place;
pub use threshold::Threshold;
