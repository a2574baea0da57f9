//! Knows the dumps made before a fork or an exec, and notices a child whose file repeats its parent's cost.

use std::collections::BTreeMap;

use super::Part;
use super::tally::Tally;
use crate::model::{Cost, Names};

pub(super) const FORK: [&str; 4] = ["fork", "__fork", "__libc_fork", "_Fork"];

/// The C library's functions that make a process, as patterns for `--dump-before`. A version follows the `@`.
pub(crate) const FORK_FUNCTIONS: [&str; 6] =
    ["fork", "vfork", "posix_spawn", "posix_spawn@*", "posix_spawnp", "posix_spawnp@*"];
/// The functions that all of the exec family ends in.
pub(crate) const EXEC_FUNCTIONS: [&str; 3] = ["execve", "execveat", "fexecve"];

/// Whether a dump with this trigger was made just before a fork.
pub(crate) fn is_fork_dump(trigger: &str) -> bool {
    dumped_before(trigger).is_some_and(|function| FORK_FUNCTIONS.contains(&function) || FORK.contains(&function))
}

/// Whether a dump with this trigger was made just before an exec.
pub(crate) fn is_exec_dump(trigger: &str) -> bool {
    dumped_before(trigger).is_some_and(|function| EXEC_FUNCTIONS.contains(&function))
}

fn dumped_before(trigger: &str) -> Option<&str> {
    trigger.strip_prefix("--dump-before=")?.split('@').next()
}

/// What the processes of each command did about `fork`.
#[derive(Default)]
pub(super) struct Forks(BTreeMap<String, Family>);

#[derive(Default)]
struct Family {
    processes: BTreeMap<u64, Process>,
    /// Whether any of them dumped before a fork, so that its children start from nothing.
    has_fork_dumps: bool,
}

#[derive(Default)]
struct Process {
    /// The self cost of `fork`.
    own: Cost,
    calls: u64,
    /// Whether one part holds both the start of the program and a fork.
    has_start: bool,
}

impl Family {
    /// The self cost of one call of `fork`, for each process that may have cost from before it.
    fn cost_per_call(&self) -> BTreeMap<u64, Cost> {
        let suspects = self.processes.iter().filter(|(_, process)| process.has_start || !self.has_fork_dumps);
        suspects.map(|(&pid, process)| (pid, process.own / Cost::from(process.calls))).collect()
    }
}

impl Forks {
    pub fn note(&mut self, part: &Part, tally: &Tally, names: &Names) {
        let (Some(command), Some(pid)) = (&part.command, part.pid) else { return };
        if is_fork_dump(part.trigger()) {
            self.0.entry(command.clone()).or_default().has_fork_dumps = true;
            return;
        }
        let fork: Vec<_> = FORK.iter().filter_map(|name| names.find(name)).collect();
        if fork.is_empty() {
            return;
        }
        let is_fork = |record: usize| fork.contains(&tally.functions[tally.records[record].function.index()].name);
        let own = (0..tally.records.len())
            .filter(|&record| is_fork(record))
            .map(|record| tally.measurements.own.row(record)[0]);
        let calls = tally.measurements.calls.rows().filter(|row| is_fork(row.key.callee.index()));
        let calls = calls.fold(0, |sum: u64, row| sum.saturating_add(row.count));
        if calls > 0 {
            let process = self.0.entry(command.clone()).or_default().processes.entry(pid).or_default();
            process.own += own.sum::<Cost>();
            process.calls = process.calls.saturating_add(calls);
            process.has_start |= super::gaps::saw_start(tally, names);
        }
    }

    /// A child has the call of `fork` that made it, but took the other way out. Two runs of one
    /// command both took the parent's.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|(command, family)| {
            let processes = family.cost_per_call();
            let per_call: Vec<_> = processes.values().copied().collect();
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
