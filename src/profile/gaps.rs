//! Whether the parts of a profile show every process from its start to its end.

use std::collections::{BTreeMap, BTreeSet};

use super::forks::{is_exec_dump, is_fork_dump};
use super::tally::Tally;
use super::{Part, Profile};
use crate::model::Names;

/// Whether a part holds the call that starts the C runtime, made by code that was being measured.
pub(super) fn saw_start(tally: &Tally, names: &Names) -> bool {
    let starts = Vec::from_iter(["(below main)", "main"].iter().filter_map(|name| names.find(name)));
    let (own, mut calls) = (&tally.measurements.own, tally.measurements.calls.rows());
    calls.any(|row| {
        let callee = &tally.functions[tally.records[row.key.callee.index()].function.index()];
        row.count > 0 && starts.contains(&callee.name) && own.row(row.key.caller.index()).iter().any(|&cost| cost != 0)
    })
}

impl Profile {
    /// Why code may have run that the profile does not show. It has to be read with its instructions.
    pub fn gap(&self) -> Option<String> {
        let mut processes = BTreeMap::<_, Vec<&Part>>::new();
        for part in self.parts().iter().filter(|part| part.selected) {
            processes.entry((part.pid, &part.command)).or_default().push(part);
        }
        // A child that was forked after a dump has no start of its own.
        let forked = self.forks() > 0 || self.parts().iter().any(|part| is_fork_dump(part.trigger()));
        let has_start = |parts: &[&Part]| parts.iter().any(|part| part.saw_start);
        let parents = BTreeSet::from_iter(processes.iter().filter(|(_, parts)| has_start(parts)).map(|(key, _)| key.1));
        let gap = processes.iter().find_map(|((pid, command), parts)| {
            let is_child = !has_start(parts) && forked && parents.contains(command);
            // An exec ends a program. What follows it has to be recorded too, unless a child started another program.
            let last = parts[parts.len() - 1];
            let goes_on = self.parts().get(last.number).is_some_and(|next| next.selected && next.pid == *pid);
            let ends_in_exec = is_exec_dump(last.trigger()) && (is_child || goes_on);
            Some(format!("{}: {}", parts[0].file, gap(parts, is_child, ends_in_exec)?))
        });
        gap.or_else(|| self.lacks_threads().then(|| "the file of a thread is missing".into()))
    }

    /// How often a process was forked.
    pub fn forks(&self) -> u64 {
        self.calls_of(|name| super::forks::FORK.contains(&name))
    }

    fn calls_of(&self, is_wanted: impl Fn(&str) -> bool) -> u64 {
        let wanted = Vec::from_iter(self.functions().map(|(id, _)| is_wanted(self.function_name(id))));
        let calls = self.measurements().calls.rows().filter(|row| wanted[self.record(row.key.callee).function.index()]);
        calls.fold(0, |sum, row| sum.saturating_add(row.count))
    }

    /// Thread numbers cannot show that the last is missing.
    fn lacks_threads(&self) -> bool {
        let threads = self.parts().iter().filter(|part| part.selected).filter_map(|part| part.thread).max();
        let created = || self.calls_of(|name| name.split('@').next() == Some("pthread_create"));
        threads.is_some_and(|highest| match self.calls_of(|name| name == "start_thread") {
            0 => highest == 1 && created() > 0,
            started => started < created(),
        })
    }
}

fn gap(parts: &[&Part], is_child: bool, ends_in_exec: bool) -> Option<String> {
    let mut dumps = BTreeMap::<u64, Vec<&Part>>::new();
    parts.iter().for_each(|part| dumps.entry(part.dump.unwrap_or(1)).or_default().push(part));
    let first = if is_child { *dumps.keys().next()? } else { 1 };
    if parts.iter().any(|part| part.truncated) {
        return Some("it is cut off".into());
    }
    if let Some((missing, _)) = (first..=u64::MAX).zip(dumps.keys()).find(|(expected, found)| expected != *found) {
        return Some(format!("part {missing} is missing"));
    }
    let has_end = parts.iter().any(|part| part.ends_process());
    if !has_end && !ends_in_exec {
        return Some("the part that valgrind writes when the program ends is missing".into());
    }
    if !is_child && !parts.iter().any(|part| part.saw_start) {
        return Some("it misses the start of the run, as with --instr-atstart=no, --toggle-collect or CodSpeed".into());
    }
    // A dump that a thread asks for holds only that thread.
    let holds_all = |part: &Part| part.ends_process() || part.trigger().starts_with("--dump-every-bb");
    let mut known = 0;
    for (number, parts) in dumps.iter().filter(|(_, parts)| holds_all(parts[0])) {
        let threads = BTreeSet::from_iter(parts.iter().filter_map(|part| part.thread));
        known = threads.last().map_or(0, |&last| last.max(known));
        if let Some(missing) = (1..=known).find(|thread| !threads.contains(thread)) {
            return Some(format!("thread {missing} of part {number} is missing"));
        }
    }
    None
}
