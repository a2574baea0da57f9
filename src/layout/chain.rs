//! Nodes strung into chains that can be joined at either end.

use std::collections::VecDeque;

use super::NodeId;

/// A chain. An id is never used again once its chain has been joined to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ChainId(u32);

impl ChainId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every node in exactly one chain. A chain has no direction, so flipping one costs nothing.
pub(super) struct Chains {
    members: Vec<VecDeque<NodeId>>,
    chain_of: Vec<ChainId>,
    /// Consecutive along a chain, from any start, so that growing at the front renumbers nothing.
    position: Vec<i64>,
}

impl Chains {
    /// One chain for each node.
    pub(super) fn new(nodes: u32) -> Self {
        Self {
            members: (0..nodes).map(|n| VecDeque::from([NodeId(n)])).collect(),
            chain_of: (0..nodes).map(ChainId).collect(),
            position: vec![0; nodes as usize],
        }
    }

    pub(super) fn chain_of(&self, node: NodeId) -> ChainId {
        self.chain_of[node.index()]
    }

    /// The two ends of the chain that holds `node`.
    pub(super) fn ends(&self, node: NodeId) -> [NodeId; 2] {
        let members = &self.members[self.chain_of(node).index()];
        [members.front(), members.back()].map(|end| end.copied().unwrap_or(node))
    }

    /// The steps between two nodes of one chain.
    pub(super) fn distance(&self, a: NodeId, b: NodeId) -> u64 {
        self.position[a.index()].abs_diff(self.position[b.index()])
    }

    /// Makes the ends `a` and `b` of two chains adjacent. Returns the chain kept and the one lost.
    ///
    /// The shorter chain moves, so no node moves more than log n times.
    pub(super) fn join(&mut self, a: NodeId, b: NodeId) -> (ChainId, ChainId) {
        let length = |end| self.members[self.chain_of(end).index()].len();
        let (staying, moving) = if length(a) >= length(b) { (a, b) } else { (b, a) };
        let (kept, lost) = (self.chain_of(staying), self.chain_of(moving));

        let mut moved = Vec::from(std::mem::take(&mut self.members[lost.index()]));
        if moved.first() != Some(&moving) {
            moved.reverse();
        }
        let members = &mut self.members[kept.index()];
        let at_back = members.back() == Some(&staying);
        let mut position = self.position[staying.index()];
        for node in moved {
            if at_back {
                members.push_back(node);
                position += 1;
            } else {
                members.push_front(node);
                position -= 1;
            }
            self.position[node.index()] = position;
            self.chain_of[node.index()] = kept;
        }
        (kept, lost)
    }

    /// The nodes of each chain, from one end to the other.
    pub(super) fn into_runs(self) -> impl Iterator<Item = Vec<NodeId>> {
        self.members.into_iter().filter(|m| !m.is_empty()).map(Vec::from)
    }
}
