//! Why a profile cannot be put together.

use std::path::PathBuf;

/// Why a profile cannot be put together.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input is bad.
    #[error(transparent)]
    Input(#[from] crate::callgrind::Error),
    /// A perf map cannot be read.
    #[error("{}: {cause}", path.display())]
    PerfMap {
        /// The map.
        path: PathBuf,
        /// What is wrong, and where.
        cause: String,
    },
    /// A recording has more files than were found.
    #[error("{file}: part of the run is missing: {cause}")]
    IncompleteRun {
        /// A file of the run.
        file: String,
        /// What is missing, and what to do.
        cause: String,
    },
    /// The selection names something that is not there.
    #[error("no {what} matches {wanted:?}; there are:{}", list(available))]
    NoMatch {
        /// The kind of thing.
        what: &'static str,
        /// The pattern or number.
        wanted: String,
        /// What could have been chosen.
        available: Vec<String>,
    },
    /// A pattern that has to choose a function chooses none.
    #[error("no function matches {0:?}")]
    NoFunction(String),
    /// No input was given.
    #[error("no profile to read")]
    NoInput,
}

fn list(items: &[String]) -> String {
    const SHOWN: usize = 200;
    let more = (items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN));
    items.iter().take(SHOWN).chain(&more).flat_map(|item| ["\n  ", item]).collect()
}
