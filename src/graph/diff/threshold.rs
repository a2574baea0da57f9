//! How much a cost may grow.

use std::str::FromStr;

use super::Pair;
use crate::model::Cost;

/// Percentages are kept in millionths, so that a cost exactly at the threshold is compared without rounding.
const PERCENT: Cost = 1_000_000;

/// A limit on growth, written like `2%`, `50000`, `2% and 1,000` or `EstimatedCycles=5%`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Threshold {
    /// The event that it is for. Without one, it is for each event that was chosen.
    pub event: Option<String>,
    relative: Option<u64>,
    absolute: Option<u64>,
}

impl Threshold {
    /// Whether the growth is above the percentage and above the amount, as far as it has them.
    pub fn is_exceeded(&self, costs: Pair<Cost>) -> bool {
        let growth = costs.change();
        let above_share =
            |most: u64| growth.saturating_mul(100 * PERCENT) > costs.old.abs().saturating_mul(most.into());
        self.relative.is_none_or(above_share) && self.absolute.is_none_or(|most| growth > most.into())
    }
}

impl FromStr for Threshold {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a limit such as 2%, 50000, '2% and 1000' or EstimatedCycles=5%";
        let (event, limits) = match text.rsplit_once('=') {
            Some((event, limits)) => (Some(event.trim().to_owned()), limits),
            None => (None, text),
        };
        let mut threshold = Self { event, relative: None, absolute: None };
        for limit in limits.split("and").map(str::trim) {
            let (slot, value) = match limit.strip_suffix('%') {
                Some(percent) => (&mut threshold.relative, millionths(percent.trim())),
                None => (&mut threshold.absolute, whole_number(limit)),
            };
            if slot.replace(value.ok_or(EXPECTED)?).is_some() {
                return Err(EXPECTED);
            }
        }
        Ok(threshold)
    }
}

fn millionths(percent: &str) -> Option<u64> {
    let percent = percent.parse::<f64>().ok().filter(|percent| percent.is_finite() && *percent >= 0.0)?;
    Some((percent * PERCENT as f64).round() as u64)
}

/// Commas are taken only between groups of three digits, since `1,5` may be meant as a fraction.
fn whole_number(text: &str) -> Option<u64> {
    let is_grouped = text.split(',').skip(1).all(|group| group.len() == 3);
    text.replace([',', '_'], "").parse().ok().filter(|_| is_grouped)
}
