//! Our own ordering, which decides what shares each page.
//!
//! A likely trace is cut into windows that each touch about as much code as the TLB maps. A layout
//! then costs the pages that each window touches, summed. Pages are filled greedily and improved by
//! annealing. Hot functions may stand apart, so that a page break falls where little crosses it;
//! functions that hardly ran fill the gaps.

mod anneal;
mod fill;
mod footprints;
mod seed;

use super::{Locality, NodeId};

pub(super) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

/// Orders the program's functions so that the run touches few pages at a time.
pub fn pages(locality: &Locality) -> Vec<NodeId> {
    let t = std::time::Instant::now();
    let footprints = footprints::Footprints::new(locality);
    eprintln!("footprints {:?} items {}", t.elapsed(), footprints.items.len());
    let mut starts = seed::seed(&footprints, locality.program.start % super::PAGE);
    eprintln!(
        "seed {:?} {:?}",
        t.elapsed(),
        locality.score(&locality.program.addresses(&fill::fill(locality.program, &footprints, &starts)))
    );
    anneal::anneal(&footprints, &mut starts, locality.program.start % super::PAGE);
    eprintln!("anneal {:?}", t.elapsed());
    fill::fill(locality.program, &footprints, &starts)
}
