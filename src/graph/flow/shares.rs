//! Divides whole costs by proportion.

use crate::model::Cost;

/// A cost as a float. Converting 128 bits takes a library call, which most costs do not need.
#[inline]
pub(in crate::graph) fn float(cost: Cost) -> f64 {
    // Inlined, the two conversions would be seen to agree, and only the slow one would be kept.
    #[cold]
    #[inline(never)]
    fn wide(cost: Cost) -> f64 {
        cost as f64
    }
    i64::try_from(cost).map_or_else(|_| wide(cost), |cost| cost as f64)
}

/// `cost * share`, rounded, and exact for a share of 1.
#[inline]
pub(in crate::graph) fn scale(cost: Cost, share: f64) -> Cost {
    if share == 1.0 {
        return cost;
    }
    let scaled = float(cost) * share;
    if scaled.abs() < i64::MAX as f64 { ((scaled + 0.5f64.copysign(scaled)) as i64).into() } else { scaled as Cost }
}

/// Divides an amount in proportion to weights, so that the pieces add up to it exactly.
pub(in crate::graph) struct Shares {
    amount: Cost,
    weight: Cost,
}

impl Shares {
    /// `weight` is the sum of the weights to come. Nothing is negative.
    pub fn new(amount: Cost, weight: Cost) -> Self {
        Self { amount, weight }
    }

    pub fn next(&mut self, weight: Cost) -> Cost {
        let piece = match weight {
            0 => 0,
            _ if weight == self.weight => self.amount,
            _ if self.amount == self.weight => weight,
            _ => scale(self.amount, float(weight) / float(self.weight)).min(self.amount),
        };
        (self.amount, self.weight) = (self.amount - piece, self.weight - weight);
        piece
    }
}
