//! Measures the workloads with the build's own binary and with the new one.

mod misses;
mod resident;
mod time;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::trial::Trial;
use super::{LaidOut, Messages};

/// What the workloads cost with one binary. A figure that cannot be had on this machine is `None`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figures {
    /// The binary's code that is in memory when a process ends, in the workload that has most.
    pub resident_code_kib: Option<u64>,
    /// The simulated misses of the instruction TLB, in all processes.
    pub itlb_misses: Option<u64>,
    /// The simulated misses of the first-level instruction cache, in all processes.
    pub l1i_misses: Option<u64>,
    /// The mean wall time of running each workload once.
    pub seconds: f64,
    /// Half the width of the 95% confidence interval of `seconds`.
    pub seconds_uncertainty: f64,
}

/// The figures of both binaries.
#[derive(Clone, Copy, Debug)]
pub struct Measured {
    pub before: Figures,
    pub after: Figures,
    /// Half the width of the 95% confidence interval of the difference in time.
    pub difference_uncertainty: f64,
    /// How often each binary was timed.
    pub timed_runs: usize,
}

/// `base` has the build's own layout, in a form that valgrind can read.
pub(super) fn compare(trial: &mut Trial, base: &Path, laid_out: &LaidOut, messages: Messages) -> Result<Measured> {
    (messages.note)("measuring both binaries");
    let native = [trial.original, trial.stage.add(&laid_out.shipped)?];
    let simulated = [trial.stage.add(base)?, trial.stage.add(&laid_out.for_valgrind)?];
    let times = time::alternate(trial, native)?;

    // The binary has passed its checks, so a figure that cannot be measured is no reason to withhold it.
    let mut both = |what: &str, variants: [_; 2], measure: &dyn Fn(&Trial) -> Result<u64>| {
        let mut with = |variant| trial.stage.put(variant).and_then(|()| measure(trial));
        let figures = with(variants[0]).and_then(|before| Ok([before, with(variants[1])?]));
        let figures = figures.inspect_err(|error| (messages.warning)(&format!("cannot measure {what}: {error:#}")));
        figures.map_or([None; 2], |figures| figures.map(Some))
    };
    let resident = both("resident code", native, &resident::code_kib);
    let itlb = both("iTLB misses", simulated, &|trial| misses::simulate(trial, misses::ITLB));
    let l1i = both("L1i misses", simulated, &|trial| misses::simulate(trial, misses::L1I));
    let [before, after] = [0, 1].map(|side| Figures {
        resident_code_kib: resident[side],
        itlb_misses: itlb[side],
        l1i_misses: l1i[side],
        seconds: times.sides[side].mean,
        seconds_uncertainty: times.sides[side].uncertainty,
    });
    Ok(Measured { before, after, difference_uncertainty: times.difference.uncertainty, timed_runs: times.runs })
}
