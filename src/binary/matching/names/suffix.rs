//! Chooses among the clones and split parts of a function by their suffixes.

use super::Candidate;
use crate::binary::SymbolId;
use crate::symbol::demangle::is_rust;
use crate::symbol::suffix::{kinds, pieces};

/// The candidates whose suffix is most like the wanted one.
pub(super) fn closest(wanted: &str, candidates: &[Candidate]) -> Vec<SymbolId> {
    let cold = |suffix: &str| pieces(suffix).any(|piece| piece == "cold");
    let distance = |&Candidate { stem, suffix, .. }: &Candidate| match (cold(wanted), cold(suffix)) {
        (false, true) => None,
        (true, false) => Some(3),
        // Valgrind drops the suffix when it demangles a Rust name, so its absence says nothing.
        _ if pieces(wanted).eq(pieces(suffix)) && !is_rust(stem) => Some(0),
        _ if kinds(wanted).eq(kinds(suffix)) => Some(1),
        _ => Some(2),
    };
    let least = candidates.iter().filter_map(distance).min();
    let closest = candidates.iter().filter(|candidate| least.is_some() && distance(candidate) == least);
    closest.map(|candidate| candidate.symbol).collect()
}
