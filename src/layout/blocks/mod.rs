//! Orders the basic blocks of one function.

mod cost;
mod ext_tsp;
mod ph;
#[cfg(test)]
mod tests;

pub use cost::BranchScore;

/// A block, by its place in the source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    /// Its place in the slices that describe the blocks.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How often control went from one block to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The block that is left.
    pub from: BlockId,
    /// The block that is entered.
    pub to: BlockId,
    /// How often.
    pub count: u64,
    /// A jump through a table or a register, which is taken wherever its target lies.
    pub indirect: bool,
}

/// A control-flow graph. Its edges and its entry name blocks that it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    /// The bytes of each block.
    pub sizes: Vec<u64>,
    /// How often each block ran.
    pub counts: Vec<u64>,
    /// Of equally heavy edges, the earlier one wins.
    pub edges: Vec<Edge>,
    /// The block that has to come first.
    pub entry: BlockId,
    /// Blocks that at present do not lie behind the one before them, as the first of a `.cold` part.
    pub detached: Vec<BlockId>,
}

/// How to order blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// Joins chains tail to head, along the heaviest edge first.
    PettisHansen,
    /// Also values short jumps, and splits chains where that pays.
    ExtTsp,
}

impl Algorithm {
    /// Its name on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PettisHansen => "ph",
            Self::ExtTsp => "ext-tsp",
        }
    }

    /// Every block once, the entry first.
    pub fn order(self, graph: &Graph) -> Vec<BlockId> {
        match self {
            Self::PettisHansen => ph::order(graph),
            Self::ExtTsp => ext_tsp::order(graph),
        }
    }
}

impl Graph {
    /// A block's count is the sum of its incoming edges, and the entry's that of its outgoing ones if it is larger.
    pub fn new(sizes: Vec<u64>, edges: Vec<Edge>, entry: BlockId) -> Self {
        let (mut counts, mut leaving) = (vec![0u64; sizes.len()], 0u64);
        for edge in &edges {
            counts[edge.to.index()] = counts[edge.to.index()].saturating_add(edge.count);
            leaving = leaving.saturating_add(if edge.from == entry { edge.count } else { 0 });
        }
        counts[entry.index()] = counts[entry.index()].max(leaving);
        Self { sizes, counts, edges, entry, detached: Vec::new() }
    }

    /// The blocks in source order.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = BlockId> + Clone + use<> {
        (0..self.sizes.len() as u32).map(BlockId)
    }

    /// Whether a block was executed.
    pub fn ran(&self, block: BlockId) -> bool {
        self.counts[block.index()] > 0
    }
}
