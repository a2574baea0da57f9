//! Our own ordering, which decides what shares each page.
//!
//! A likely trace is cut into windows that each touch about as much code as the TLB maps. A layout
//! then costs the pages that each window touches, summed. Pages are filled greedily and improved by
//! annealing. Hot functions may stand apart, so that a page break falls where little crosses it;
//! functions that hardly ran fill the gaps.

mod anneal;
mod fill;
mod footprints;
mod partners;
mod presence;
mod seed;

use super::{Locality, NodeId};
use crate::parallel::join;

/// Orders the program's functions so that the run touches few pages at a time.
pub fn pages(locality: &Locality) -> Vec<NodeId> {
    let (footprints, start) = (footprints::Footprints::new(locality), locality.program.start % super::PAGE);
    let (starts, partners) = join(|| seed::seed(&footprints, start), || partners::partners(&footprints));
    let starts = anneal::anneal(&footprints, &partners, starts, start);
    fill::fill(locality.program, &footprints, &starts)
}
