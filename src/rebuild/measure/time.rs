//! Times two binaries in turns, so that a change in the machine's load falls on both.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::rebuild::stage::Variant;
use crate::rebuild::trial::Trial;

/// Fewer runs of each binary give no useful interval, and more hardly narrow it.
const RUNS: std::ops::RangeInclusive<usize> = 5..=200;
/// Past the fewest runs, timing stops after this long.
const PATIENCE: Duration = Duration::from_secs(3);

/// A mean, and half the width of its 95% confidence interval.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub mean: f64,
    pub uncertainty: f64,
}

pub(super) struct Times {
    pub sides: [Estimate; 2],
    pub difference: Estimate,
    pub runs: usize,
}

pub(super) fn alternate(trial: &mut Trial, variants: [Variant; 2]) -> Result<Times> {
    let started = Instant::now();
    let mut pairs = Vec::<[f64; 2]>::new();
    while pairs.len() < *RUNS.start() || pairs.len() < *RUNS.end() && started.elapsed() < PATIENCE {
        let mut pair = [0.0; 2];
        // Each goes first in every other pair.
        let first = pairs.len() % 2;
        for side in [first, 1 - first] {
            trial.stage.put(variants[side])?;
            for workload in &trial.workloads {
                let mut command = trial.command(&[], workload)?;
                let start = Instant::now();
                crate::runner::status(&mut command)?;
                pair[side] += start.elapsed().as_secs_f64();
            }
        }
        pairs.push(pair);
    }
    let estimate = |sample: &dyn Fn(&[f64; 2]) -> f64| Estimate::of(&Vec::from_iter(pairs.iter().map(sample)));
    let sides = [0, 1].map(|side| estimate(&|pair| pair[side]));
    Ok(Times { sides, difference: estimate(&|pair| pair[1] - pair[0]), runs: pairs.len() })
}

impl Estimate {
    fn of(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let freedom = count - 1.0;
        let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / freedom;
        // The Cornish-Fisher expansion of Student's t for 95%, which is within 2% from five samples on.
        let t = 1.96 + 2.372 / freedom + 2.823 / freedom.powi(2);
        Self { mean, uncertainty: t * (variance / count).sqrt() }
    }
}
