//! Compares two runs benchmark by benchmark, and judges their growth.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::off_root::{OffRoot, handed_over};
use super::{Pair, Threshold};
use crate::graph::{ResolvedScope, SourceFunctions, cut_at_root};
use crate::model::{Cost, Unmeasured};
use crate::profile::{Benchmark, Profile, Run};
use crate::symbol::{Role, normalized_file_name};

/// Without a limit, work beside the root is worth a word from this part of the root's cost on.
const NOTABLE_FRACTION: Cost = 100;

/// One side of a comparison: a run under its scope.
pub struct ScopedRun {
    /// The run, with the total and each benchmark cut and folded alike, and with all inlined functions.
    pub run: Run,
    /// The total without the inlined functions that the scope hides, if there are any.
    without_inlined: Option<Profile>,
    /// The scope, which also says whose cost counts.
    pub scope: ResolvedScope,
    /// The benchmarks that were started but left no profile.
    pub failed_benchmarks: BTreeSet<String>,
    /// The files of its folder that hold no profile.
    pub other_files: BTreeSet<String>,
    /// What the root leaves out of the total, under `None`, and of each benchmark.
    off_root: BTreeMap<Option<String>, OffRoot>,
    /// Whether all that was measured is shells and the like.
    has_only_starters: bool,
}

impl ScopedRun {
    /// Applies the scope to the total and to each benchmark.
    pub fn new(Run { total, benchmarks }: Run, scope: ResolvedScope) -> Self {
        let without_inlined = scope.hides_inlined(&total).then(|| scope.reshape(total.clone()));
        let has_only_starters = total.executables().all(|path| Role::of(path) == Role::Starter);
        let mut off_root = BTreeMap::new();
        let mut reshape = |name: Option<&String>, profile: Profile| {
            let Some(roots) = scope.roots() else { return scope.fold_chosen(profile) };
            let cut = cut_at_root(&profile, roots.iter().copied());
            off_root.insert(name.cloned(), OffRoot::new(&profile, &cut, roots));
            scope.fold_chosen(cut)
        };
        let total = reshape(None, total);
        let benchmarks =
            benchmarks.into_iter().map(|it| Benchmark { profile: reshape(Some(&it.name), it.profile), ..it });
        let run = Run { total, benchmarks: benchmarks.collect() };
        let (failed_benchmarks, other_files) = Default::default();
        Self { run, without_inlined, scope, failed_benchmarks, other_files, off_root, has_only_starters }
    }

    /// The total as a table of functions shows it.
    pub fn functions(&self) -> &Profile {
        self.without_inlined.as_ref().unwrap_or(&self.run.total)
    }
}

/// The total, or a benchmark, in both runs.
#[derive(Clone, Debug)]
pub struct Measured<'a> {
    /// The benchmark's name, or `None` for the total.
    pub name: Option<&'a str>,
    /// Its profile in each run that has it.
    pub profiles: Pair<Option<&'a Profile>>,
    /// Its cost in each event. `None` where the run lacks it, or where nothing in scope was collected.
    pub totals: Pair<Option<Vec<Cost>>>,
    is_file: bool,
    is_empty: bool,
}

impl Measured<'_> {
    /// Its cost in one event. What was not measured counts as 0.
    pub fn costs(&self, event: usize) -> Pair<Cost> {
        self.totals.as_ref().map(|totals| totals.iter().flatten().nth(event).copied().unwrap_or(0))
    }
}

/// A cost that grew by more than its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Regression<'a> {
    /// The benchmark's name, or `None` for the total.
    pub benchmark: Option<&'a str>,
    /// The event's place among the profiles' events.
    pub event: usize,
    /// The cost before and after.
    pub costs: Pair<Cost>,
}

/// Why a gate can be neither passed nor failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GateError {
    /// The new run has no cost at all.
    #[error("the new run measured nothing; check that it ran, and that its entry point was collected")]
    NothingMeasured,
    /// These benchmarks have no cost in the new run.
    #[error("the new run measured nothing for {}; check that it ran to its end, and reached the code that is measured", .0.join(", "))]
    BenchmarksUnmeasured(Vec<String>),
    /// The new run has none of the old run's benchmarks, of which this is one.
    #[error("none of the old run's benchmarks, such as {0}, is in the new run; name both folders at the same depth")]
    NothingInCommon(String),
    /// A program ran without being measured, which could hide a change.
    #[error("in the {side} run, {cause}")]
    ProgramUnmeasured {
        /// `old` or `new`.
        side: &'static str,
        /// Which program, and why.
        cause: String,
    },
    /// Work may have left the root for a place where no stack holds it.
    #[error(
        "{subject} has {growth} more {event} on other threads or in other programs, which the root does not count; \
         leave the root out, or let its pattern match the function that they run too"
    )]
    WorkLeftRoot {
        /// The new run, or one of its benchmarks.
        subject: String,
        /// By how much the cost there grew.
        growth: Cost,
        /// The event's name.
        event: String,
    },
    /// A threshold names an event that was not read.
    #[error("the event {0:?} was not read")]
    UnknownEvent(String),
}

/// Two runs, side by side.
pub struct Comparison<'a> {
    /// The runs, which were read with the same events.
    pub sides: Pair<&'a ScopedRun>,
    /// The sums of all that was selected.
    pub total: Measured<'a>,
    /// Every benchmark of either run, sorted by name.
    pub benchmarks: Vec<Measured<'a>>,
    /// Which functions of the two runs are the same.
    pub functions: Arc<SourceFunctions>,
}

impl<'a> Comparison<'a> {
    /// Pairs the benchmarks by their names.
    pub fn new(sides: Pair<&'a ScopedRun>) -> Self {
        let totals = sides.map(|side| {
            let is_empty = side.run.total.parts().iter().all(|part| !part.selected || part.is_empty);
            side.scope.totals(&side.run.total).filter(|_| !is_empty)
        });
        let profiles = sides.map(|side| Some(&side.run.total));
        let total = Measured { name: None, profiles, is_file: false, is_empty: totals.new.is_none(), totals };

        let mut by_name = BTreeMap::<&str, Pair<Option<&Benchmark>>>::new();
        for benchmark in &sides.old.run.benchmarks {
            by_name.entry(&benchmark.name).or_default().old = Some(benchmark);
        }
        for benchmark in &sides.new.run.benchmarks {
            by_name.entry(&benchmark.name).or_default().new = Some(benchmark);
        }
        let benchmarks = by_name.into_iter().map(|(name, pair)| Measured {
            name: Some(name),
            profiles: pair.map(|benchmark| Some(&benchmark?.profile)),
            totals: pair.zip(sides).map(|(benchmark, side)| {
                side.scope.totals(&benchmark.filter(|benchmark| !benchmark.is_empty)?.profile)
            }),
            is_file: pair.into_iter().flatten().all(|benchmark| benchmark.is_file),
            is_empty: pair.new.is_some_and(|benchmark| benchmark.is_empty),
        });
        let parts =
            sides.map(|side| side.run.benchmarks.iter().map(|it| &it.profile).chain([side.functions()]).collect());
        let functions = SourceFunctions::of_runs(sides.map(|side| &side.run.total), parts);
        Self { sides, total, benchmarks: benchmarks.collect(), functions: functions.into() }
    }

    /// Holds the total, and each benchmark that both runs have, against the thresholds.
    ///
    /// A threshold without an event is for each of the first `chosen_events`.
    ///
    /// # Errors
    ///
    /// Fails where a missing measurement would otherwise pass for an improvement.
    pub fn regressions(
        &self,
        thresholds: &[Threshold],
        chosen_events: usize,
    ) -> Result<Vec<Regression<'a>>, GateError> {
        self.check_benchmarks()?;
        self.check_programs()?;
        let events = self.sides.new.run.total.events();
        let mut limits = Vec::new();
        for threshold in thresholds {
            match &threshold.event {
                None => limits.extend((0..chosen_events.min(events.len())).map(|event| (event, threshold))),
                Some(name) => {
                    let event = events.iter().position(|event| event.name == *name);
                    limits.push((event.ok_or_else(|| GateError::UnknownEvent(name.clone()))?, threshold));
                }
            }
        }
        limits.sort_by_key(|&(event, _)| event);
        let mut regressions = Vec::new();
        for measured in self.in_both() {
            for &(event, threshold) in &limits {
                let costs = measured.costs(event);
                if threshold.is_exceeded(costs) {
                    regressions.push(Regression { benchmark: measured.name, event, costs });
                }
            }
        }
        regressions.dedup();
        // More cost beside the root cannot turn a failure into a pass.
        for &(event, threshold) in limits.iter().filter(|_| regressions.is_empty()) {
            self.check_root(event, |costs| threshold.is_exceeded(costs))?;
        }
        Ok(regressions)
    }

    /// The total, and the benchmarks that both runs have.
    fn in_both(&self) -> impl Iterator<Item = &Measured<'a>> {
        let benchmarks = self.benchmarks.iter().filter(|it| it.profiles.old.is_some() && it.profiles.new.is_some());
        std::iter::once(&self.total).chain(benchmarks)
    }

    /// Fails if the root may have handed over so much work that `is_notable` holds for it.
    fn check_root(&self, event: usize, is_notable: impl Fn(Pair<Cost>) -> bool) -> Result<(), GateError> {
        for measured in self.in_both() {
            let off_root = self.sides.map(|side| side.off_root.get(&measured.name.map(String::from)));
            let (Some(old), Some(new)) = (off_root.old, off_root.new) else { continue };
            let costs = measured.costs(event);
            let grown_by = |growth: Cost| Pair { old: costs.old, new: costs.old + growth };
            let growth = handed_over(Pair { old, new }, event, is_notable(grown_by(-costs.change())));
            if is_notable(grown_by(growth + costs.change().max(0))) && growth > 0 {
                let event = self.sides.new.run.total.events()[event].name.clone();
                return Err(GateError::WorkLeftRoot {
                    subject: measured.name.unwrap_or("the new run").into(),
                    growth,
                    event,
                });
            }
        }
        Ok(())
    }

    /// A program that valgrind cannot run may be missing from both runs alike, if something else was measured.
    fn check_programs(&self) -> Result<(), GateError> {
        let is_alike = |a: &Unmeasured, b: &Unmeasured| {
            a.reason == b.reason && normalized_file_name(&a.program) == normalized_file_name(&b.program)
        };
        for (side, run, other) in [("new", self.sides.new, self.sides.old), ("old", self.sides.old, self.sides.new)] {
            let is_in_other = |program| other.run.total.unmeasured().iter().any(|it| is_alike(it, program));
            let mut programs = run.run.total.unmeasured().iter();
            if let Some(program) =
                programs.find(|&it| !is_in_other(it) || it.reason.is_avoidable() || run.has_only_starters)
            {
                return Err(GateError::ProgramUnmeasured { side, cause: program.to_string() });
            }
        }
        Ok(())
    }

    /// Checks that the new run measured all that it should have.
    ///
    /// # Errors
    ///
    /// Says what is missing.
    pub fn check_measured(&self) -> Result<(), GateError> {
        self.check_benchmarks()?;
        self.check_programs()?;
        self.check_root(0, |costs| costs.change() > costs.old.abs() / NOTABLE_FRACTION)
    }

    fn check_benchmarks(&self) -> Result<(), GateError> {
        if self.total.is_empty {
            return Err(GateError::NothingMeasured);
        }
        let new = self.sides.new;
        let mut unmeasured = new.failed_benchmarks.clone();
        for benchmark in &self.benchmarks {
            let name = benchmark.name.unwrap_or_default();
            let is_there = benchmark.profiles.new.is_some() || new.other_files.contains(name);
            let is_lost = is_there && benchmark.totals.old.is_some() && benchmark.totals.new.is_none();
            // A file may be empty on both sides, such as that of the shell around a benchmark.
            if is_lost || benchmark.is_empty && !benchmark.is_file {
                unmeasured.insert(name.into());
            }
        }
        if !unmeasured.is_empty() {
            return Err(GateError::BenchmarksUnmeasured(unmeasured.into_iter().collect()));
        }
        let mut old = self.benchmarks.iter().filter(|it| !it.is_file && it.profiles.old.is_some()).peekable();
        match old.peek().and_then(|benchmark| benchmark.name) {
            Some(name) if old.all(|it| it.profiles.new.is_none()) => Err(GateError::NothingInCommon(name.into())),
            _ => Ok(()),
        }
    }
}

#[test]
fn an_event_that_one_side_lacks_counts_as_nothing() {
    let totals = Pair { old: Some(vec![5]), new: Some(vec![6, 7]) };
    let measured = Measured { name: None, profiles: Pair::default(), totals, is_file: false, is_empty: false };
    assert_eq!(measured.costs(1), Pair { old: 0, new: 7 });
}
