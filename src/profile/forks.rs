//! Notices a forked child whose file repeats its parent's cost.

use std::collections::BTreeMap;

use super::Part;
use super::tally::Tally;
use crate::callgrind::{Cost, Names};

pub(super) const FORK: [&str; 4] = ["fork", "__fork", "__libc_fork", "_Fork"];

/// The self cost and calls of `fork`, by command and process.
#[derive(Default)]
pub(super) struct Forks(BTreeMap<String, BTreeMap<u64, (Cost, u64)>>);

impl Forks {
    pub fn note(&mut self, part: &Part, tally: &Tally, names: &Names) {
        let fork: Vec<_> = FORK.iter().filter_map(|name| names.find(name)).collect();
        let (Some(command), Some(pid), false) = (&part.command, part.pid, fork.is_empty()) else { return };
        let is_fork = |record: usize| fork.contains(&tally.functions[tally.records[record].function.index()].name);
        let own = (0..tally.records.len())
            .filter(|&record| is_fork(record))
            .map(|record| tally.measurements.own.row(record)[0]);
        let calls = tally.measurements.calls.rows().filter(|row| is_fork(row.key.callee.index()));
        let calls = calls.fold(0, |sum: u64, row| sum.saturating_add(row.count));
        if calls > 0 {
            let process = self.0.entry(command.clone()).or_default().entry(pid).or_default();
            *process = (process.0 + own.sum::<Cost>(), process.1.saturating_add(calls));
        }
    }

    /// A child has the call of `fork` that made it, but took the other way out. Two runs of one
    /// command both took the parent's.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|(command, processes)| {
            let per_call: Vec<_> = processes.values().map(|&(own, calls)| own / Cost::from(calls)).collect();
            let pids: Vec<_> = processes.keys().take(10).map(u64::to_string).collect();
            per_call.iter().any(|cost| *cost != per_call[0]).then(|| {
                format!(
                    "processes {} of {command:?} are a parent and forked children: a child repeats its parent's cost from before \
                     the fork, so the sum counts that twice; choose one with --pid, or record with --dump-before=fork",
                    pids.join(", ")
                )
            })
        })
    }
}
