//! Reads callgrind profiles and turns them into answers and into better binaries.
//!
//! ```
//! # #[cfg(feature = "pictures")] {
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
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To go through a file line by line without building a profile, use [`callgrind::Reader`].
//!
//! Data flows one way, and each module uses only those before it: [`symbol`] knows function names, [`model`] holds
//! the tables of costs, [`callgrind`] reads the format, [`profile`] adds up what was selected, and [`graph`] follows
//! the calls. `binary` finds the profiled code in an executable, `layout` orders plain sizes and weights, `optimize`
//! decides what to change in a binary, and [`output`] writes the answers.
//!
//! # Features
//!
//! | feature | what it adds |
//! |---|---|
//! | none (`default-features = false`) | reading, the model, the call graph, and folded stacks |
//! | `causes` | the edits that explain a change in cost, in [`graph`] |
//! | `pictures` | `causes`, and flamegraphs, Graphviz, speedscope and pprof, in [`output`] |
//! | `binaries` | the modules `binary`, `layout` and `optimize` |
//! | `cli` (the default) | all of those, and the `regrind` command |

// Some helpers of the shared modules serve only a feature. The build with all features finds what is really unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod callgrind;
pub mod graph;
mod groups;
mod id;
pub mod model;
pub mod output;
mod parallel;
pub mod profile;
pub mod symbol;
#[doc(hidden)]
pub mod text;

#[cfg(feature = "binaries")]
pub mod binary;
#[cfg(feature = "binaries")]
pub mod layout;
#[cfg(feature = "binaries")]
pub mod optimize;

// These are public only so that the command can reach them.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod paths;
#[cfg(all(target_os = "linux", feature = "cli"))]
#[doc(hidden)]
pub mod rebuild;
#[cfg(all(target_os = "linux", feature = "cli"))]
#[doc(hidden)]
pub mod record;
#[cfg(all(target_os = "linux", feature = "cli"))]
#[doc(hidden)]
pub mod runner;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod signals;
