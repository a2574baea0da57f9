//! What changed between two profiles, which may be of different builds.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use foldhash::{HashMap, HashMapExt};

use super::lasting::{file_name, lasting_name};
use super::{FunctionCosts, Stacks};
use crate::callgrind::{ContextId, Cost};
use crate::parallel;
use crate::profile::{Function, FunctionId, PartKind, Profile};

/// Two profiles, the old one first in every pair.
pub struct Diff<'a> {
    /// The profiles. Their first events are compared.
    pub profiles: [&'a Profile; 2],
    /// Every function of either, in no particular order.
    pub functions: Vec<Change<'a>>,
    /// The total of each benchmark, by its URI.
    pub benchmarks: BTreeMap<&'a str, [Option<Cost>; 2]>,
}

/// One function in both profiles.
#[derive(Clone, Debug)]
pub struct Change<'a> {
    /// Its name, without what differs from build to build.
    pub name: Cow<'a, str>,
    /// Its object and its file, in the new profile if it is there.
    pub place: [&'a str; 2],
    /// `None` where it is missing.
    pub costs: [Option<FunctionCosts>; 2],
}

/// How much a cost may grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    /// By this much.
    Absolute(u64),
    /// By this many millionths of a percent.
    Relative(u64),
}

impl Allowance {
    const PERCENT: Cost = 1_000_000;

    /// Whether the growth is above it.
    pub fn is_exceeded(self, [old, new]: [Cost; 2]) -> bool {
        match self {
            Self::Absolute(most) => new - old > most.into(),
            Self::Relative(most) => {
                (new - old).saturating_mul(100 * Self::PERCENT) > old.abs().saturating_mul(most.into())
            }
        }
    }
}

impl FromStr for Allowance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let allowance = match text.strip_suffix('%') {
            Some(percent) => {
                let percent = percent.parse::<f64>().ok().filter(|percent| percent.is_finite() && *percent >= 0.0);
                percent.map(|percent| Self::Relative((percent * Self::PERCENT as f64).round() as u64))
            }
            None => text.parse().ok().map(Self::Absolute),
        };
        allowance.ok_or("expected a percentage such as 2%, or a whole number")
    }
}

impl<'a> Diff<'a> {
    /// Functions match by name, and those that share a name by the names of their objects and files.
    pub fn new(old: &'a Profile, new: &'a Profile) -> Self {
        let profiles = [old, new];
        let sides = parallel::both(|side| {
            let (profile, costs) = (profiles[side], FunctionCosts::of(profiles[side], 0));
            let change = |(id, function): (FunctionId, &Function)| Change {
                name: lasting_name(profile.name(function.name)),
                place: [function.object, function.file].map(|name| profile.name(name)),
                costs: std::array::from_fn(|which| (which == side).then_some(costs[id.index()])),
            };
            Vec::from_iter(profile.functions().map(change))
        });
        let mut numbers = HashMap::with_capacity(sides[0].len());
        let mut all = Vec::from_iter(sides.iter().flatten().map(|change| {
            let next = numbers.len();
            (*numbers.entry(&*change.name).or_insert(next), change)
        }));
        all.sort_by_key(|&(number, _)| number);
        let mut functions = Vec::with_capacity(numbers.len());
        for namesakes in all.chunk_by(|a, b| a.0 == b.0) {
            pair(namesakes.iter().map(|&(_, change)| change.clone()).collect(), &mut functions);
        }
        for (costs, profile) in functions.iter_mut().flat_map(|change| change.costs.iter_mut().zip(profiles)) {
            // Instances of one generic function may have called each other.
            costs.iter_mut().filter(|costs| costs.own >= 0).for_each(|costs| {
                costs.inclusive.cost = costs.inclusive.cost.min(profile.totals()[0].max(costs.own));
            });
        }

        let mut benchmarks = BTreeMap::<_, [Option<Cost>; 2]>::new();
        for (side, profile) in profiles.iter().enumerate() {
            for part in profile.parts().iter().filter(|part| part.selected && part.kind == PartKind::Benchmark) {
                *benchmarks.entry(&part.name[..]).or_default()[side].get_or_insert(0) += part.total.unwrap_or(0);
            }
        }
        Self { profiles, functions, benchmarks }
    }

    /// The stacks of both profiles.
    pub fn stacks(&self) -> [Stacks<'a>; 2] {
        parallel::both(|side| Stacks::new(self.profiles[side]))
    }

    /// The sums of the self costs.
    pub fn totals(&self) -> [Cost; 2] {
        self.profiles.map(|profile| profile.totals()[0])
    }

    /// The total, as `None`, and the benchmarks of both profiles, where they grew by more than is allowed.
    pub fn regressions(&self, allowance: Allowance) -> Vec<(Option<&'a str>, [Cost; 2])> {
        let benchmarks = self.benchmarks.iter().filter_map(|(&name, &[old, new])| Some((Some(name), [old?, new?])));
        let all = [(None, self.totals())].into_iter().chain(benchmarks);
        all.filter(|&(_, costs)| allowance.is_exceeded(costs)).collect()
    }
}

/// Joins functions of one name: first where object and file agree, then what is left by file, by object, and at all.
fn pair<'a>(mut namesakes: Vec<Change<'a>>, paired: &mut Vec<Change<'a>>) {
    let is_paired =
        |changes: &[Change]| [0, 1].iter().all(|&side| changes.iter().any(|change| change.costs[side].is_some()));
    if namesakes.len() == 1 || namesakes.len() == 2 && is_paired(&namesakes) {
        return paired.extend(namesakes.into_iter().reduce(Change::join));
    }
    for compared in [[true, true], [false, true], [true, false], [false, false]] {
        let key =
            |change: &Change<'a>| [0, 1].map(|which| if compared[which] { file_name(change.place[which]) } else { "" });
        namesakes.sort_by_key(key);
        let mut rest = Vec::new();
        for alike in namesakes.chunk_by(|a, b| key(a) == key(b)) {
            match (is_paired(alike), compared) {
                (true, [true, true]) => paired.extend(alike.iter().cloned().reduce(Change::join)),
                (false, [true, true]) => rest.extend(alike.iter().cloned().reduce(Change::join)),
                (true, _) if alike.len() == 2 => paired.extend(alike.iter().cloned().reduce(Change::join)),
                _ => rest.extend_from_slice(alike),
            }
        }
        namesakes = rest;
    }
    paired.extend(namesakes);
}

impl Change<'_> {
    fn join(mut self, other: Self) -> Self {
        if other.costs[1].is_some() && (self.costs[1].is_none() || other.place < self.place) {
            self.place = other.place;
        }
        for (sum, more) in self.costs.iter_mut().zip(other.costs) {
            let Some(more) = more else { continue };
            let sum = sum.get_or_insert_default();
            sum.own += more.own;
            sum.inclusive = sum.inclusive + more.inclusive;
            sum.calls = sum.calls.saturating_add(more.calls);
        }
        self
    }

    /// The self cost, the inclusive cost and the calls, old and new. What is missing counts 0.
    pub fn figures(&self) -> [[Cost; 2]; 3] {
        let costs = self.costs.map(Option::unwrap_or_default);
        [costs.map(|costs| costs.own), costs.map(|costs| costs.inclusive.cost), costs.map(|costs| costs.calls.into())]
    }
}

impl Stacks<'_> {
    /// The inclusive cost in `old` of each stack here that costs at least `least`.
    pub fn costs_in(&self, old: &Stacks, least: Cost) -> HashMap<ContextId, Cost> {
        let mut costs = HashMap::default();
        let mut pending = vec![(ContextId::EMPTY, vec![ContextId::EMPTY])];
        while let Some((stack, before)) = pending.pop() {
            costs.insert(stack, before.iter().map(|&stack| old.inclusive(stack)).sum());
            let mut callees = HashMap::<_, Vec<_>>::default();
            for callee in before.into_iter().flat_map(|stack| old.children(stack)) {
                callees.entry(lasting_name(old.name(callee))).or_default().push(callee);
            }
            let mut children =
                Vec::from_iter(self.children(stack).map(|child| (lasting_name(self.name(child)), child)));
            children.sort_by_key(|&(_, child)| -self.inclusive(child));
            children.sort_by(|a, b| a.0.cmp(&b.0));
            // Instances of one generic function are paired by their rank in cost, and the last takes the rest.
            for namesakes in children.chunk_by(|a, b| a.0 == b.0) {
                let mut olds = callees.remove(&namesakes[0].0).unwrap_or_default();
                olds.sort_by_key(|&stack| old.inclusive(stack));
                for (rank, &(_, child)) in namesakes.iter().enumerate() {
                    let share =
                        olds.split_off(if rank + 1 == namesakes.len() { 0 } else { olds.len().saturating_sub(1) });
                    pending.extend((self.inclusive(child) >= least).then_some((child, share)));
                }
            }
        }
        costs
    }
}
