//! How much each profile or benchmark counts in a layout.

use anyhow::{Context, Result, ensure};
use clap::Args;
use regrind::profile::{PartKind, Profile};

use super::destination::Destination;
use super::select::Needs;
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
    pub fn read(&self, source: &Source, needs: Needs, destination: &Destination) -> Result<&'static Profile> {
        if !self.balance && self.weights.is_empty() {
            return source.read(needs, destination);
        }
        let arguments = source.arguments(destination)?;
        let (weights, count) = (self.weights.len(), arguments.len());
        ensure!(
            weights == 0 || weights == count,
            "--weights takes one weight for each PROFILE: {count}, not {weights}"
        );

        let (mut benchmarks, mut others) = (Vec::new(), Vec::new());
        for (place, inputs) in arguments.into_iter().enumerate() {
            let weight = self.weights.get(place).copied().unwrap_or(1.0);
            if !self.balance {
                others.push((source.select.read_owned(inputs, needs)?, weight));
                continue;
            }
            let each = source.select.read_each(inputs, needs)?;
            let argument: f64 = each.iter().map(|(_, profile)| total(profile)).sum();
            for (_, profile) in each {
                let is_benchmark = profile.parts().iter().any(|part| part.selected && part.kind == PartKind::Benchmark);
                let (list, total) =
                    if is_benchmark { (&mut benchmarks, total(&profile)) } else { (&mut others, argument) };
                list.push((profile, weight / total.max(1.0)));
            }
        }
        // What runs beside benchmarks is their harness.
        let sum = Profile::weighted_sum(if benchmarks.is_empty() { others } else { benchmarks });
        Ok(Box::leak(Box::new(sum.context("the profiles start with different events; choose one with --event")?)))
    }
}

fn total(profile: &Profile) -> f64 {
    profile.totals()[0] as f64
}
