//! Makes a part's recursion levels say only what is true.
//!
//! Inclusive cost is exact when it is known which records are outermost. Valgrind's `'2` marks say
//! so, but they can be false after instrumentation was restarted, and a part without any may come
//! from a producer that writes none.

use super::Cycles;
use super::tally::Tally;
use crate::groups::Groups;
use crate::model::Level;

/// What may be wrong with the levels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LevelSource {
    /// They are as a file spells them.
    AsRecorded,
    /// They were right, but outer frames have been cut off since.
    CutStacks,
}

pub(super) fn correct_levels(tally: Tally, source: LevelSource) -> Tally {
    let levels = corrected_levels(&tally, tally.records.iter().map(|record| record.level).collect(), source);
    if tally.records.iter().map(|record| &record.level).eq(&levels) {
        return tally;
    }
    let mut entries = tally.entries();
    entries.iter_mut().zip(levels).for_each(|(entry, level)| entry.level = level);
    Tally::new(&entries, tally.measurements)
}

pub(super) fn corrected_levels(tally: &Tally, mut levels: Vec<Level>, source: LevelSource) -> Vec<Level> {
    let calls = Calls::new(tally);
    if levels.contains(&Level::Inner) {
        calls.unmark_unreachable(&mut levels, source);
    } else if source == LevelSource::AsRecorded {
        levels.fill(Level::Unknown);
    }
    if levels.contains(&Level::Unknown) {
        calls.resolve_unknown(&mut levels, source);
    }
    levels
}

/// The calls between distinct records.
struct Calls<'a> {
    tally: &'a Tally,
    pairs: Vec<(u32, u32)>,
    roots: Vec<usize>,
}

impl<'a> Calls<'a> {
    fn new(tally: &'a Tally) -> Self {
        let pairs =
            tally.measurements.calls.rows().map(|row| (row.key.caller.index() as u32, row.key.callee.index() as u32));
        let pairs: Vec<_> = pairs.filter(|(caller, callee)| caller != callee).collect();
        let mut called = vec![false; tally.records.len()];
        pairs.iter().for_each(|&(_, callee)| called[callee as usize] = true);
        Self { tally, pairs, roots: (0..called.len()).filter(|&record| !called[record]).collect() }
    }

    fn function(&self, record: usize) -> usize {
        self.tally.records[record].function.index()
    }

    fn by_caller(&self) -> Groups {
        Groups::new(self.tally.records.len(), self.pairs.iter().map(|&(caller, _)| caller as usize))
    }

    /// An inner record that no outer one of its function reaches is not inner.
    fn unmark_unreachable(&self, levels: &mut [Level], source: LevelSource) {
        let records = Groups::new(self.tally.functions.len(), (0..levels.len()).map(|record| self.function(record)));
        // Where one root leads to everything, no stack was lost, and the search can be spared.
        let search = (self.roots.len() > 1 || source == LevelSource::CutStacks).then(|| self.by_caller());
        // A falsely marked function leads to little, so a long search would only confirm a mark.
        let marked = (0..self.tally.functions.len())
            .filter(|&function| records.of(function).any(|record| levels[record] == Level::Inner));
        let effort = if source == LevelSource::CutStacks {
            4 * self.pairs.len() + 1_000_000
        } else {
            self.pairs.len() / 4 + 20_000
        };
        let effort = effort / marked.count().max(1) + 16;
        let mut reached_from = vec![usize::MAX; levels.len()];
        for function in 0..self.tally.functions.len() {
            let mut missing = records.of(function).filter(|&record| levels[record] == Level::Inner).count();
            if missing == 0 {
                continue;
            }
            let mut queue: Vec<_> = records.of(function).filter(|&record| levels[record] != Level::Inner).collect();
            let (mut next, mut budget) = (0, effort);
            queue.iter().for_each(|&record| reached_from[record] = function);
            while let Some((&caller, calls)) =
                queue.get(next).zip(search.as_ref()).filter(|_| missing > 0 && budget > 0)
            {
                next += 1;
                budget = budget.saturating_sub(calls.of(caller).len());
                for callee in calls.of(caller).map(|pair| self.pairs[pair].1 as usize) {
                    if std::mem::replace(&mut reached_from[callee], function) != function {
                        missing -= usize::from(self.function(callee) == function);
                        queue.push(callee);
                    }
                }
            }
            if next == queue.len() {
                records
                    .of(function)
                    .filter(|&record| reached_from[record] != function)
                    .for_each(|record| levels[record] = Level::Unknown);
            }
        }
        self.roots.iter().for_each(|&root| levels[root] = Level::Outermost);
    }

    /// Decides the unknown levels that the shape of the graph decides.
    fn resolve_unknown(&self, levels: &mut [Level], source: LevelSource) {
        let cycles = Cycles::new(self.tally);
        let by_tree = self.levels_by_tree(source);
        for (record, level) in levels.iter_mut().enumerate().filter(|(_, level)| **level == Level::Unknown) {
            let outside_cycles = cycles.of(self.tally.records[record].function).is_none().then_some(Level::Outermost);
            *level = by_tree[record].or(outside_cycles).unwrap_or(Level::Unknown);
        }
        if self.tally.records.len() > self.tally.functions.len() && levels.contains(&Level::Unknown) {
            self.resolve_by_callers(levels);
        }
    }

    /// A function that is not among the callers of any of its records is never nested in itself.
    ///
    /// This tells most inlined functions from the few that recur. The search gives up on those with many callers.
    fn resolve_by_callers(&self, levels: &mut [Level]) {
        /// Callers that are looked at for one function, and for each call of the profile in all.
        const MOST_CALLERS: usize = 2000;
        const EFFORT: usize = 4;
        let callers = Groups::new(levels.len(), self.pairs.iter().map(|&(_, callee)| callee as usize));
        let records = Groups::new(self.tally.functions.len(), (0..levels.len()).map(|record| self.function(record)));
        let mut seen_for = vec![usize::MAX; levels.len()];
        let mut budget = EFFORT * self.pairs.len() + 100 * MOST_CALLERS;
        'functions: for function in 0..self.tally.functions.len() {
            let mut queue = Vec::from_iter(records.of(function).filter(|&record| levels[record] == Level::Unknown));
            let (unknown, mut next) = (queue.len(), 0);
            while let Some(&record) = queue.get(next) {
                next += 1;
                for caller in callers.of(record).map(|pair| self.pairs[pair].0 as usize) {
                    if self.function(caller) == function || queue.len() > unknown + MOST_CALLERS || budget == 0 {
                        continue 'functions;
                    }
                    budget -= 1;
                    if std::mem::replace(&mut seen_for[caller], function) != function {
                        queue.push(caller);
                    }
                }
            }
            queue[..unknown].iter().for_each(|&record| levels[record] = Level::Outermost);
        }
    }

    /// For each record, whether it cost more than the calls to it.
    fn has_cost_from_no_caller(&self) -> Vec<bool> {
        let measured = &self.tally.measurements;
        let mut excess = Vec::from_iter((0..self.tally.records.len()).map(|record| measured.own.row(record)[0]));
        for row in measured.calls.rows() {
            excess[row.key.caller.index()] += row.costs[0];
            excess[row.key.callee.index()] -= row.costs[0];
        }
        excess.into_iter().map(|cost| cost > 0).collect()
    }

    /// The level of each record that has only one way from a root.
    fn levels_by_tree(&self, source: LevelSource) -> Vec<Option<Level>> {
        let mut sole_caller = vec![None; self.tally.records.len()];
        // A cut can make one record of a root and of a callee.
        let mut shared = match source {
            LevelSource::AsRecorded => vec![false; sole_caller.len()],
            LevelSource::CutStacks => self.has_cost_from_no_caller(),
        };
        for &(caller, callee) in &self.pairs {
            shared[callee as usize] |= *sole_caller[callee as usize].get_or_insert(caller) != caller;
        }
        let calls = self.by_caller();
        let mut levels = vec![None; shared.len()];
        let mut active = vec![0u32; self.tally.functions.len()];
        let mut stack: Vec<_> = self.roots.iter().map(|&root| (root, true)).collect();
        while let Some((record, entering)) = stack.pop() {
            let active = &mut active[self.function(record)];
            if !entering {
                *active -= 1;
            } else if levels[record].is_none() {
                levels[record] = Some(if *active == 0 { Level::Outermost } else { Level::Inner });
                *active += 1;
                stack.push((record, false));
                stack.extend(
                    calls
                        .of(record)
                        .map(|pair| (self.pairs[pair].1 as usize, true))
                        .filter(|&(callee, _)| !shared[callee]),
                );
            }
        }
        levels
    }
}
