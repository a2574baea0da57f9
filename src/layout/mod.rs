//! Ordering algorithms on plain weights: no I/O and no names.
//!
//! ```
//! use regrind::layout::{Call, NodeId, pettis_hansen};
//!
//! let call = |caller, callee, count| Call { caller: NodeId(caller), callee: NodeId(callee), count };
//! let order = pettis_hansen(&[9, 1, 5], &[call(0, 2, 100), call(2, 1, 10)]);
//! assert_eq!(order, [NodeId(0), NodeId(2), NodeId(1)]);
//! ```

mod basic_blocks;
pub(crate) mod blocks;
mod c3;
mod chain;
mod l1i;
mod locality;
mod pages;
mod ph;
mod program;
#[cfg(test)]
mod tests;
mod walk;

pub(crate) use basic_blocks::{Boundaries, basic_blocks};
pub(crate) use c3::c3;
pub(crate) use locality::Locality;
pub use locality::Score;
pub(crate) use pages::pages;
pub use ph::pettis_hansen;
pub(crate) use program::{Counts, Node, PAGE, Place, PlaceCount, Program, Transfer};

/// A thing to be placed, as an index into the slices that describe the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// How often one node calls another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The node that makes the calls.
    pub caller: NodeId,
    /// The node that is called.
    pub callee: NodeId,
    /// The number of calls.
    pub count: u64,
}
