//! Costs and counts as the unsigned amounts that a layout works with.

use crate::model::Cost;

/// A cost as a weight, which cannot be negative.
pub(super) fn amount(cost: Cost) -> u64 {
    u64::try_from(cost.max(0)).unwrap_or(u64::MAX)
}

/// One of `parts` nearly equal shares that add up to `total`.
pub(super) fn share(total: u64, place: usize, parts: usize) -> u64 {
    total / parts as u64 + u64::from((place as u64) < total % parts as u64)
}
