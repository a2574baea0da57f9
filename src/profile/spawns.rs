//! Gives a benchmark the processes that it started, and those that they started.

use std::path::Path;

use foldhash::HashMap;

use super::{Part, PartKind};

/// A process id is unique only within one run, and each run has a folder of its own.
fn folder(part: &Part) -> Option<&Path> {
    Path::new(&part.file).parent()
}

/// Makes each part of a spawned process a part of the benchmark, unless it is a benchmark itself.
pub(super) fn adopt_spawned_processes(parts: &mut [Part]) {
    let is_benchmark = |index: &usize| parts[*index].kind == PartKind::Benchmark;
    let spawners = (0..parts.len()).filter(is_benchmark).filter(|&index| !parts[index].spawned.is_empty());
    let mut pending = Vec::from_iter(spawners.map(|index| (index, index)));
    if pending.is_empty() {
        return;
    }
    let mut orphans = HashMap::<_, Vec<usize>>::default();
    for (index, part) in parts.iter().enumerate().filter(|(index, _)| !is_benchmark(index)) {
        orphans.entry((folder(part), part.pid)).or_default().push(index);
    }
    let mut adopted = Vec::new();
    while let Some((parent, benchmark)) = pending.pop() {
        for &pid in &parts[parent].spawned {
            for child in orphans.remove(&(folder(&parts[parent]), Some(pid))).unwrap_or_default() {
                adopted.push((child, benchmark));
                pending.push((child, benchmark));
            }
        }
    }
    for (child, benchmark) in adopted {
        parts[child].name = parts[benchmark].name.clone();
        parts[child].kind = PartKind::Benchmark;
    }
}
