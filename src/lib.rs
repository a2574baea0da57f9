//! Reads callgrind profiles and turns them into answers and into better binaries.
//!
//! ```
//! use regrind::callgrind::Input;
//! use regrind::graph::{CallGraph, Stacks};
//! use regrind::output::flame;
//! use regrind::profile::{Profile, Selection};
//!
//! let profile = Profile::read(Input::find("samples/c/stacks.out")?, &Selection::default())?;
//!
//! let graph = CallGraph::new(&profile);
//! for (id, function) in profile.functions() {
//!     let costs = graph.costs(id);
//!     println!("{}: {} itself, {} in all", profile.name(function.name), costs.own, costs.inclusive.cost);
//! }
//!
//! let mut svg = Vec::new();
//! flame::write(&Stacks::new(&profile), &flame::Options::default(), &mut svg)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Data flows one way, and each module uses only those before it: [`callgrind`] reads the format,
//! [`profile`] adds up what was selected, [`graph`] follows the calls, [`binary`] finds the profiled
//! code in an executable, [`layout`] orders plain sizes and weights, [`plan`] decides what to change in
//! a binary, and [`output`] writes the answers.
//!
//! With `default-features = false` the crate has none of the command line's dependencies, and lacks the
//! modules that need them: `record`, which runs valgrind, and its helpers `paths` and `signals`.

pub mod binary;
pub mod callgrind;
pub mod graph;
mod groups;
mod id;
pub mod layout;
pub mod model;
pub mod output;
mod parallel;
#[cfg(feature = "cli")]
pub mod paths;
pub mod plan;
pub mod profile;
#[cfg(all(unix, feature = "cli"))]
pub mod record;
#[cfg(feature = "cli")]
pub mod signals;
pub mod symbol;
pub mod text;
