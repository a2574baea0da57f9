//! One reading, with a profile for each benchmark, process and thread.

use std::collections::{BTreeMap, BTreeSet};

use super::run::{Collected, PartGroup};
use super::{Profile, Run};
use crate::parallel;

/// A whole run, and every way to narrow it to a benchmark, a process or a thread.
#[derive(Clone, Debug)]
pub struct Breakdown {
    /// All selected parts, added up.
    pub total: Profile,
    /// They are sorted by key, and share their name ids with `total`. None is empty, and none is the whole run.
    pub slices: Vec<Slice>,
}

/// Some of a run's parts.
#[derive(Clone, Debug)]
pub struct Slice {
    /// Which they are.
    pub key: SliceKey,
    /// Their sum.
    pub profile: Profile,
}

/// What a [`Slice`] is narrowed to. The default is the whole run.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SliceKey {
    /// A benchmark, or a file of a folder that stands for one.
    pub benchmark: Option<String>,
    /// A process.
    pub pid: Option<u64>,
    /// A thread of that process.
    pub thread: Option<u64>,
}

impl Collected {
    pub fn slices(&self) -> Vec<Slice> {
        parallel::map(&Vec::from_iter(slices(self)), |(key, groups)| Slice {
            key: key.clone(),
            profile: self.profile(groups.iter().copied().cloned().collect()),
        })
    }
}

impl From<&Run> for Breakdown {
    /// A run keeps no threads apart, so only its benchmarks become slices.
    fn from(run: &Run) -> Self {
        let measured = run.benchmarks.iter().filter(|benchmark| !benchmark.is_empty && run.benchmarks.len() > 1);
        let slices = measured.map(|benchmark| Slice {
            key: SliceKey { benchmark: Some(benchmark.name.clone()), ..SliceKey::default() },
            profile: benchmark.profile.clone(),
        });
        Self { total: run.total.clone(), slices: slices.collect() }
    }
}

fn slices(collected: &Collected) -> BTreeMap<SliceKey, Vec<&PartGroup>> {
    let benchmarks = collected.benchmark_groups().into_iter().map(|(name, groups, _)| (Some(name.to_owned()), groups));
    let mut wholes = vec![(None, Vec::from_iter(&collected.groups))];
    wholes.extend(benchmarks);
    wholes.iter_mut().for_each(|(_, groups)| groups.retain(|group| !collected.is_empty(group)));

    // A process that is a whole benchmark, or a thread that is a whole process, is offered only once.
    let parts_of = |groups: &[&PartGroup]| Vec::from_iter(groups.iter().map(|group| group.parts[0]));
    let mut seen = BTreeSet::from_iter([Vec::new(), parts_of(&wholes[0].1)]);
    let mut slices = BTreeMap::new();
    wholes.retain(|(name, groups)| name.is_none() || seen.insert(parts_of(groups)));
    for (benchmark, groups) in wholes {
        let mut threads = BTreeMap::<_, Vec<_>>::new();
        for &group in &groups {
            let part = collected.first_part(group);
            for ids in BTreeSet::from([(part.pid, None), (part.pid, part.thread)]) {
                threads.entry(ids).or_default().push(group);
            }
        }
        threads.retain(|&ids, groups| ids != (None, None) && seen.insert(parts_of(groups)));
        threads.extend(benchmark.is_some().then_some(((None, None), groups)));
        let key = |(pid, thread)| SliceKey { benchmark: benchmark.clone(), pid, thread };
        slices.extend(threads.into_iter().map(|(ids, groups)| (key(ids), groups)));
    }
    slices
}
