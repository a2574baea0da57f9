//! The selected parts of one reading, still kept apart by benchmark and by file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::tally::Tally;
use super::{About, Part, PartKind, Profile};
use crate::model::{Contexts, Names};

/// A whole run, and the pieces of it that a comparison checks one by one.
#[derive(Clone, Debug)]
pub struct Run {
    /// All selected parts, added up.
    pub total: Profile,
    /// The pieces, sorted by name. They share their name ids with `total`.
    pub benchmarks: Vec<Benchmark>,
}

/// A benchmark, or a file of a folder that stands for one.
#[derive(Clone, Debug)]
pub struct Benchmark {
    /// Its URI or its path.
    pub name: String,
    /// Its processes, threads and parts, added up.
    pub profile: Profile,
    /// Whether it is known only by the name of its file.
    pub is_file: bool,
    /// Whether nothing was collected for it.
    pub is_empty: bool,
}

/// Parts that have their name and their file's name in common.
#[derive(Clone)]
pub(super) struct PartGroup {
    /// Indexes of the parts. There is at least one.
    pub parts: Vec<usize>,
    /// The path by which another run's folder knows the same file.
    pub stable_path: Option<String>,
    pub tally: Tally,
}

pub(crate) struct Collected {
    pub(super) names: Arc<Names>,
    pub(super) contexts: Arc<Contexts>,
    pub(super) about: Arc<About>,
    pub(super) groups: Vec<PartGroup>,
}

impl Collected {
    pub fn sum(mut self) -> Profile {
        let groups = std::mem::take(&mut self.groups);
        self.profile(groups)
    }

    /// A profile for each benchmark, or where there are none, for each name of a part.
    pub fn named_parts(&self) -> Vec<Benchmark> {
        let has_benchmarks = self.groups.iter().any(|group| self.is_benchmark(group));
        let mut by_name = BTreeMap::<&str, Vec<&PartGroup>>::new();
        for group in self.groups.iter().filter(|group| !has_benchmarks || self.is_benchmark(group)) {
            by_name.entry(&self.first_part(group).name).or_default().push(group);
        }
        by_name.into_iter().map(|(name, groups)| self.benchmark((name, groups, false))).collect()
    }

    pub fn benchmarks(&self) -> Vec<Benchmark> {
        self.benchmark_groups().into_iter().map(|groups| self.benchmark(groups)).collect()
    }

    fn benchmark(&self, (name, groups, is_file): (&str, Vec<&PartGroup>, bool)) -> Benchmark {
        Benchmark {
            name: name.into(),
            is_file,
            is_empty: groups.iter().all(|group| self.is_empty(group)),
            profile: self.profile(groups.into_iter().cloned().collect()),
        }
    }

    /// Each benchmark's name and groups, and whether it is only a file. They are sorted by name.
    pub(super) fn benchmark_groups(&self) -> Vec<(&str, Vec<&PartGroup>, bool)> {
        let (mut named, mut files) =
            (BTreeMap::<&str, Vec<&PartGroup>>::new(), BTreeMap::<&str, Vec<&PartGroup>>::new());
        for group in &self.groups {
            if self.is_benchmark(group) {
                named.entry(&self.first_part(group).name).or_default().push(group);
            }
            if let Some(path) = &group.stable_path {
                files.entry(path).or_default().push(group);
            }
        }
        // A file whose benchmarks are in no other file is checked through them.
        let mut covered = BTreeSet::new();
        let mut shared = BTreeSet::new();
        for groups in named.values() {
            let paths = BTreeSet::from_iter(groups.iter().map(|group| group.stable_path.as_deref()));
            if paths.len() == 1 { covered.extend(paths) } else { shared.extend(paths) }
        }
        files.retain(|&path, groups| {
            let has_other_cost = groups.iter().any(|group| !self.is_benchmark(group) && !self.is_empty(group));
            has_other_cost || shared.contains(&Some(path)) || !covered.contains(&Some(path))
        });
        files.retain(|path, _| !named.contains_key(path));
        let mut all = Vec::from_iter(named.into_iter().map(|(name, groups)| (name, groups, false)));
        all.extend(files.into_iter().map(|(path, groups)| (path, groups, true)));
        all.sort_by_key(|&(name, ..)| name);
        all
    }

    pub(super) fn first_part(&self, group: &PartGroup) -> &Part {
        &self.about.parts[group.parts[0]]
    }

    fn is_benchmark(&self, group: &PartGroup) -> bool {
        self.first_part(group).kind == PartKind::Benchmark
    }

    pub(super) fn is_empty(&self, group: &PartGroup) -> bool {
        group.parts.iter().all(|&part| self.about.parts[part].is_empty)
    }

    pub(super) fn profile(&self, groups: Vec<PartGroup>) -> Profile {
        let mut tally = Tally::empty(self.about.events.len());
        groups.into_iter().for_each(|group| tally.absorb(group.tally));
        Profile::new(self.names.clone(), self.contexts.clone(), self.about.clone(), tally)
    }
}
