//! What the function orderings know of a program.

use super::{Call, NodeId};

/// Functions start at multiples of this, as compilers arrange.
pub(super) const ALIGNMENT: u64 = 16;
/// The size of a page.
pub const PAGE: u64 = 4096;

/// A function that ran.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    /// Its bytes.
    pub size: u32,
    /// The instructions that it ran.
    pub heat: u64,
    /// Orders nodes by their first call.
    pub first_run: Option<u32>,
    /// Whether the linker may move other code with it, so that its room is not known.
    pub attached: bool,
}

/// A byte of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The function.
    pub node: NodeId,
    /// The distance from its start.
    pub offset: u32,
}

/// A jump or a call that was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The instruction.
    pub from: Place,
    /// Its target.
    pub to: Place,
    /// How often.
    pub count: u64,
}

/// How often one instruction ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlaceCount {
    /// Where it starts.
    pub place: Place,
    /// How often.
    pub count: u64,
}

/// Counts by instruction.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// How often each ran, sorted by place.
    pub instructions: Vec<PlaceCount>,
    /// Jumps within a function.
    pub jumps: Vec<Transfer>,
    /// Calls, and jumps to another function.
    pub calls: Vec<Transfer>,
}

/// Functions and their calls. Every id and place is within `nodes`.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The functions that ran.
    pub nodes: Vec<Node>,
    /// Who calls whom.
    pub calls: Vec<Call>,
    /// Where in its caller each of `calls` is made, as far as the code tells. May be empty.
    pub call_offsets: Vec<Option<u32>>,
    /// Known where the profile has addresses and jumps.
    pub counts: Option<Counts>,
    /// Where the first function will go.
    pub start: u64,
}

impl Node {
    /// The bytes from its start to the next function's.
    pub(crate) fn room(&self) -> u64 {
        u64::from(self.size).max(1).next_multiple_of(ALIGNMENT)
    }
}

impl Program {
    pub(super) fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// Each node's address when they are linked in this order.
    pub fn addresses(&self, order: &[NodeId]) -> Vec<u64> {
        let (mut addresses, mut next) = (vec![0; self.nodes.len()], self.start);
        for node in order {
            addresses[node.index()] = next;
            next += self.nodes[node.index()].room();
        }
        addresses
    }

    /// The nodes by their first call; those without one follow, hottest first.
    pub fn startup_order(&self) -> Vec<NodeId> {
        let mut order: Vec<_> = self.ids().collect();
        order.sort_by_key(|id| (self.nodes[id.index()].first_run.unwrap_or(u32::MAX), !self.nodes[id.index()].heat));
        order
    }
}
