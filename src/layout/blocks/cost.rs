//! What an order of blocks costs.

use super::{BlockId, Graph};

/// The figures of one order, or the sum of those of several functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchScore {
    /// Executions of edges whose target lies directly behind their source.
    pub fall_throughs: i128,
    /// Executions of all other edges.
    pub taken: i128,
    /// The bytes of the blocks that ran.
    pub executed_bytes: i128,
    /// The bytes from the first block that ran to the end of the last.
    pub span: i128,
}

impl BranchScore {
    /// How many fewer branches are taken than in `source`, in tenths of a percent, rounded half up.
    pub fn reduction_from(&self, source: &Self) -> i128 {
        (2000 * (source.taken - self.taken) + source.taken).checked_div_euclid(2 * source.taken).unwrap_or(0)
    }
}

impl std::iter::Sum for BranchScore {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |a, b| Self {
            fall_throughs: a.fall_throughs + b.fall_throughs,
            taken: a.taken + b.taken,
            executed_bytes: a.executed_bytes + b.executed_bytes,
            span: a.span + b.span,
        })
    }
}

impl Graph {
    /// The cost of an order of all the blocks.
    pub fn cost(&self, order: &[BlockId]) -> BranchScore {
        self.cost_apart(order, &[])
    }

    /// The cost of the blocks as they lie now.
    pub fn source_cost(&self) -> BranchScore {
        self.cost_apart(&Vec::from_iter(self.blocks()), &self.detached)
    }

    fn cost_apart(&self, order: &[BlockId], detached: &[BlockId]) -> BranchScore {
        let mut before = vec![None; self.sizes.len()];
        order.windows(2).for_each(|pair| before[pair[1].index()] = Some(pair[0]));
        detached.iter().for_each(|block| before[block.index()] = None);
        let mut cost = BranchScore::default();
        for edge in &self.edges {
            let falls = !edge.indirect && before[edge.to.index()] == Some(edge.from);
            *if falls { &mut cost.fall_throughs } else { &mut cost.taken } += i128::from(edge.count);
        }
        let mut reach = 0;
        for &block in order.iter().skip_while(|&&block| !self.ran(block)) {
            let size = i128::from(self.sizes[block.index()]);
            reach += size;
            if self.ran(block) {
                cost.executed_bytes += size;
                cost.span = reach;
            }
        }
        cost
    }
}
