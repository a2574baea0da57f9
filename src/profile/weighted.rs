//! Adds up profiles from separate readings, each with a weight.

use std::sync::Arc;

use super::tally::Tally;
use super::{About, Profile};
use crate::model::{ContextId, Contexts, Cost, Entry, NameId, Names};

/// Leaves room below the largest total that a file may have, for rounding.
const LARGEST_TOTAL: f64 = (1u64 << 62) as f64;

impl Profile {
    /// Multiplies each profile's costs and counts by its weight, and adds them up.
    ///
    /// Only the weights' ratios count: all are scaled so that the smallest is 1, or less where the
    /// sum would overflow. What ran never rounds to 0. A weight that is not a positive number leaves
    /// its profile out. Returns `None` if none is left, or if their events differ.
    pub fn weighted_sum(mut profiles: Vec<(Self, f64)>) -> Option<Self> {
        profiles.retain(|&(_, weight)| weight.is_finite() && weight > 0.0);
        let first = profiles.first()?.0.about.clone();
        let events = |about: &About| about.events.iter().map(|event| event.name.clone()).collect::<Vec<_>>();
        if profiles.iter().any(|(profile, _)| events(&profile.about) != events(&first)) {
            return None;
        }
        let factors = factors(&profiles);
        let (events, formulas) = (first.events.clone(), first.formulas.clone());
        let mut about = About {
            events,
            formulas,
            sources: first.sources.clone(),
            origin_rules: first.origin_rules.clone(),
            unmeasured: Vec::new(),
            detail: first.detail,
            parts: Vec::new(),
            warnings: Vec::new(),
        };
        let (mut names, mut contexts, mut tally) =
            (Names::default(), Contexts::default(), Tally::empty(first.events.len()));
        let (mut reading, mut moved, mut estimated) = (None, Moved::default(), false);
        for ((profile, _), factor) in profiles.into_iter().zip(factors) {
            // The benchmarks of one reading share their parts and names.
            if !reading.replace(profile.about.clone()).is_some_and(|last| Arc::ptr_eq(&last, &profile.about)) {
                about.parts.extend_from_slice(profile.parts());
                about.unmeasured.extend_from_slice(profile.unmeasured());
                about.warnings.extend_from_slice(profile.warnings());
                moved.names(&profile.names, &mut names);
            }
            moved.contexts(&profile.contexts, &mut contexts);
            estimated |= profile.estimated;
            let entries: Vec<_> = profile.entries().into_iter().map(|entry| moved.entry(entry)).collect();
            let mut measurements = profile.tally.measurements;
            measurements.rename_files(|file| moved.name(file));
            measurements.scale(factor);
            tally.absorb(Tally::new(&entries, measurements));
        }
        about.parts.iter_mut().zip(1..).for_each(|(part, number)| part.number = number);
        Some(Self { estimated, ..Self::new(Arc::new(names), Arc::new(contexts), Arc::new(about), tally) })
    }
}

fn factors(profiles: &[(Profile, f64)]) -> Vec<f64> {
    let weights = profiles.iter().map(|&(_, weight)| weight);
    let (least, most) = (weights.clone().fold(f64::MAX, f64::min), weights.clone().fold(0.0, f64::max));
    let size = |profile: &Profile| profile.totals.iter().copied().map(Cost::abs).fold(1, Cost::max) as f64;
    let total: f64 = profiles.iter().map(|(profile, weight)| size(profile) * (weight / most)).sum();
    let largest = (most / least).min(LARGEST_TOTAL / total);
    weights.map(|weight| weight / most * largest).collect()
}

/// Where one profile's names and contexts are in the sum.
#[derive(Default)]
struct Moved {
    names: Vec<NameId>,
    contexts: Vec<ContextId>,
}

impl Moved {
    fn names(&mut self, from: &Names, into: &mut Names) {
        let intern = |name| match from.is_inlined(name) {
            true => into.intern_inlined(from.get(name).as_bytes()),
            false => into.intern(from.get(name).as_bytes()),
        };
        self.names = (0..from.count()).map(NameId::new).map(intern).collect();
    }

    fn contexts(&mut self, from: &Contexts, into: &mut Contexts) {
        self.contexts = vec![ContextId::EMPTY];
        for (_, parent, name) in from.iter() {
            self.contexts.push(into.push(self.contexts[parent.index()], self.name(name)));
        }
    }

    fn name(&self, name: NameId) -> NameId {
        self.names[name.index()]
    }

    fn entry(&self, entry: Entry) -> Entry {
        let [object, file, name] = [entry.object, entry.file, entry.name].map(|name| self.name(name));
        Entry { object, file, name, context: self.contexts[entry.context.index()], ..entry }
    }
}
