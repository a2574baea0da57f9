//! Lets profiles of very different lengths count alike in a layout.

use crate::profile::{PartKind, Profile};

/// The profiles of one input, and how much the input counts.
pub struct WeightedInput {
    /// One profile for each benchmark or part, as [`Split::Names`](crate::profile::Split::Names) gives them.
    pub profiles: Vec<Profile>,
    /// A positive factor.
    pub weight: f64,
}

/// Adds the inputs up so that every benchmark, or else every input, counts as its weight says, however long it ran.
///
/// Returns `None` if the profiles start with different events.
pub fn balanced_sum(inputs: Vec<WeightedInput>) -> Option<Profile> {
    let total = |profile: &Profile| profile.totals()[0] as f64;
    let (mut benchmarks, mut others) = (Vec::new(), Vec::new());
    for WeightedInput { profiles, weight } in inputs {
        let input_total: f64 = profiles.iter().map(total).sum();
        for profile in profiles {
            if profile.parts().iter().any(|part| part.selected && part.kind == PartKind::Benchmark) {
                let factor = weight / total(&profile).max(1.0);
                benchmarks.push((profile, factor));
            } else {
                others.push((profile, weight / input_total.max(1.0)));
            }
        }
    }
    // What runs beside benchmarks is their harness.
    Profile::weighted_sum(if benchmarks.is_empty() { others } else { benchmarks })
}
