//! How much each profile or benchmark counts in a layout.

use crate::optimize::weighting::{WeightedInput, balanced_sum};
use crate::profile::{Profile, Split};
use anyhow::{Context, Result, ensure};
use clap::Args;

use super::destination::Destination;
use super::select::{Needs, Scoped};
use super::source::Source;

#[derive(Args, Default)]
#[command(next_help_heading = "Weighting")]
pub struct Weighting {
    /// Count every benchmark equally, or else every PROFILE, however long it ran
    #[arg(long)]
    balance: bool,
    /// Multiply each PROFILE by its weight, such as 1,2,0.5
    #[arg(long, value_name = "WEIGHTS", value_delimiter = ',', value_parser = weight)]
    weights: Vec<f64>,
}

fn weight(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&weight: &f64| weight.is_normal() && weight > 0.0).ok_or("a weight is a positive number")
}

impl Weighting {
    /// Like [`Source::read`], with the weights applied.
    pub fn read(&self, source: &Source, needs: Needs, destination: &Destination) -> Result<Scoped> {
        if !self.balance && self.weights.is_empty() {
            return source.read(needs, destination);
        }
        let arguments = source.arguments(destination)?;
        let (weights, count) = (self.weights.len(), arguments.len());
        ensure!(
            weights == 0 || weights == count,
            "--weights takes one weight for each PROFILE: {count}, not {weights}"
        );

        let weighted = arguments.into_iter().zip(self.weights.iter().copied().chain(std::iter::repeat(1.0)));
        // A file that is named beside the first file of its run counts with that one.
        let weighted = weighted.filter(|(inputs, _)| !inputs.is_empty());
        let split = if self.balance { Split::Names } else { Split::Nothing };
        let read = |(inputs, weight)| {
            let profiles = source.select.read_pieces(inputs, needs, split)?.into_iter().map(|(_, profile)| profile);
            Ok(WeightedInput { profiles: profiles.collect(), weight })
        };
        let inputs: Vec<_> = weighted.map(read).collect::<Result<_>>()?;
        let weighted = |WeightedInput { profiles, weight }| profiles.into_iter().map(move |profile| (profile, weight));
        let sum = if self.balance {
            balanced_sum(inputs)
        } else {
            Profile::weighted_sum(inputs.into_iter().flat_map(weighted).collect())
        };
        source.select.in_sum(sum.context("the profiles start with different events; choose one with --event")?)
    }
}
