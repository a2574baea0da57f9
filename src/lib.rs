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
//! A [`load::Loader`] gives the very figures of the commands, with inlined functions and with `--mine`, `--root` and
//! the like. To go through a file part by part without building a profile, use [`callgrind::Reader`].
//!
//! Data flows one way, and each module uses only those before it: [`symbol`] knows function names, [`model`] holds
//! the tables of costs, [`callgrind`] reads the format, [`profile`] adds up what was selected, and [`graph`] follows
//! the calls. `binary` finds the profiled code in an executable, `layout` orders plain sizes and weights, `optimize`
//! orders the functions of a binary, [`load`] reads and narrows a run in one step, and [`output`] writes the answers.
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
// The fuzzer gets only the entry points, and not each type that they lead to.
#![cfg_attr(feature = "fuzzing", allow(unnameable_types))]

pub mod callgrind;
pub mod graph;
mod groups;
mod id;
pub mod load;
pub mod model;
pub mod output;
mod parallel;
pub mod profile;
pub mod symbol;
mod text;

#[cfg(feature = "binaries")]
pub mod binary;
#[cfg(feature = "binaries")]
pub mod layout;
#[cfg(feature = "binaries")]
pub mod optimize;

// These belong to the command. They are compiled here so that the library need not publish what only they use.
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod paths;
#[cfg(all(target_os = "linux", feature = "cli"))]
mod rebuild;
#[cfg(all(target_os = "linux", feature = "cli"))]
mod record;
#[cfg(all(target_os = "linux", feature = "cli"))]
mod runner;
#[cfg(feature = "cli")]
mod signals;

#[cfg(feature = "cli")]
pub use cli::command_line;

/// The command's tables and page, for the fuzzer alone.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    pub use crate::output::annotate::{Annotation, Listing};
    pub use crate::output::document::Format;
    pub use crate::output::page::{Contents, Draft, NoCode, Variant};
    pub use crate::output::views::{DiffReport, Focused, Report, Sort, hot_path, parts, report};

    /// What a page is made from.
    pub fn breakdown(loaded: crate::load::Loaded) -> crate::profile::Breakdown {
        loaded.into_breakdown()
    }
}
