//! Has cachegrind simulate the misses of instruction fetches, which gives the same figure on every machine.

use std::fs::{self, File};

use anyhow::{Context, Result, ensure};

use crate::callgrind::Reader;
use crate::rebuild::trial::Trial;

/// A cache is given as its size, its ways and its line size. One of 64 lines of a page each is a TLB.
pub(super) const ITLB: &str = "--I1=262144,64,4096";
/// The first-level cache of most x86-64 cores.
pub(super) const L1I: &str = "--I1=32768,8,64";

/// The misses of one run of each workload.
pub(super) fn simulate(trial: &Trial, cache: &str) -> Result<u64> {
    let folder = trial.scratch.folder("cachegrind")?;
    let out_file = format!("--cachegrind-out-file={}/%p", folder.to_string_lossy().replace('%', "%%"));
    // The other caches are named too, since cachegrind cannot simulate those of every processor.
    let caches = ["--cache-sim=yes", cache, "--D1=32768,8,64", "--LL=1048576,16,64"];
    // The user's configuration may hold flags that only callgrind knows.
    let valgrind =
        [&["valgrind", "--command-line-only=yes", "--tool=cachegrind", "--trace-children=yes", &out_file][..], &caches]
            .concat();
    for workload in &trial.workloads {
        let status = crate::runner::status(&mut trial.command(&valgrind, workload)?).context("cannot run valgrind")?;
        ensure!(status.code().is_some(), "cachegrind ended with {status}");
    }
    let mut misses = None;
    for entry in fs::read_dir(folder)? {
        let mut reader = Reader::new("cachegrind's output", File::open(entry?.path())?);
        while let Some(part) = reader.next_part()? {
            *misses.get_or_insert(0) += u64::try_from(part.total_of("I1mr").unwrap_or(0))?;
        }
    }
    misses.context("cachegrind wrote no counts")
}
