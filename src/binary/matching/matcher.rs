//! Decides which functions of a profile are which symbols, or that the profile is of something else.

use std::collections::BTreeSet;

use super::amounts::amount;
use super::coverage::{percent, some_of};
use super::names::{self, Found};
use super::ownership::{Owners, Ownership};
use super::placement::{Placement, Unplaced, load_bias, place};
use super::{Coverage, Method, origin};
use crate::binary::{Binary, Error};
use crate::model::NameId;
use crate::profile::{FunctionId, Profile};
use crate::symbol::is_placeholder;

/// How to match a profile to a binary.
#[derive(Clone, Debug)]
pub struct MatchOptions {
    /// The share of the profiled object's own cost that must be found, from 0 to 1.
    pub min_match: f64,
    /// The profiled objects that may be the binary. By default they are chosen by file name, or by how well they match.
    pub objects: Option<BTreeSet<NameId>>,
    /// Also compare the executables that have another file name.
    pub all_executables: bool,
}

impl Default for MatchOptions {
    fn default() -> Self {
        Self { min_match: 0.5, objects: None, all_executables: false }
    }
}

/// A match that was good enough.
pub(super) struct Matching {
    /// The symbols of each function.
    pub found: Vec<Option<Found>>,
    /// The self cost of each function.
    pub costs: Vec<u64>,
    /// Present if every function that was found was found by address.
    pub placement: Option<Placement>,
    pub coverage: Coverage,
}

struct Matcher<'a> {
    profile: &'a Profile,
    binary: &'a Binary,
    owners: Owners<'a>,
    min_match: f64,
    costs: Vec<u64>,
}

pub(super) fn run(profile: &Profile, binary: &Binary, options: &MatchOptions) -> Result<Matching, Error> {
    let mut costs = vec![0; profile.functions().len()];
    for (index, record) in profile.records().iter().enumerate() {
        costs[record.function.index()] += profile.measurements().own.row(index)[0];
    }
    let costs = costs.into_iter().map(amount).collect();
    let matcher =
        Matcher { profile, binary, owners: Owners::new(profile, binary), min_match: options.min_match, costs };
    let objects = origin::candidates(profile, binary, options.all_executables, |object| {
        Some(options.objects.as_ref()?.contains(&object))
    });
    matcher.by_address(&objects).or_else(|unplaced| {
        matcher.by_name(&objects, unplaced).map_err(|cause| Error::Mismatch { path: binary.path().into(), cause })
    })
}

impl Matcher<'_> {
    fn functions_of(&self, objects: &[NameId]) -> Vec<FunctionId> {
        self.profile.functions().filter(|(_, function)| objects.contains(&function.object)).map(|(id, _)| id).collect()
    }

    /// The named functions under `ob=???`, where valgrind puts the hot section of a binary that was ordered.
    fn unattributed(&self) -> Vec<FunctionId> {
        let mut unattributed = self.functions_of(&[NameId::UNKNOWN]);
        unattributed.retain(|&function| !is_placeholder(self.profile.function_name(function)));
        unattributed
    }

    fn coverage(&self, functions: &[FunctionId], found: &[Option<Found>]) -> Coverage {
        let mut coverage = Coverage::empty();
        for &function in functions {
            coverage.count(
                function,
                self.costs[function.index()],
                found[function.index()].as_ref().map(|found| found.method),
            );
        }
        coverage
    }

    fn paths(&self, objects: &[NameId]) -> Vec<String> {
        let objects = if objects.is_empty() { &[NameId::UNKNOWN] } else { objects };
        objects.iter().map(|&object| self.profile.name(object).to_owned()).collect()
    }

    fn by_address(&self, candidates: &[NameId]) -> Result<Matching, Unplaced> {
        let Self { profile, binary, .. } = self;
        let mut objects = candidates.to_vec();
        if !profile.has_addresses() {
            return Err(Unplaced::Absent);
        }
        if objects.len() > 1 {
            objects.retain(|&object| place(profile, binary, &[object], None).is_ok());
            // Addresses would cover only a part of what belongs to the binary.
            let others: Vec<_> = candidates.iter().copied().filter(|object| !objects.contains(object)).collect();
            if !others.is_empty() && !self.accepted(&others, &self.find(&self.functions_of(&others))).is_empty() {
                return Err(Unplaced::OtherBuild);
            }
        }
        let placement = match place(profile, binary, &objects, load_bias(profile, binary, &objects)) {
            Err(Unplaced::Absent) if objects != candidates => Err(Unplaced::OtherBuild),
            placement => placement,
        }?;
        let mut found = vec![None; self.costs.len()];
        for symbols in placement.costs.chunk_by(|a, b| a.0 == b.0) {
            let ids = symbols.iter().map(|&(_, symbol, _)| symbol).collect();
            found[symbols[0].0.index()] = Some(Found { method: Method::Address, symbols: ids });
        }
        let unattributed = self.unattributed();
        // Two orders of one program can agree on `.text`, and on nothing in the hot section.
        let moved: Vec<_> = unattributed.iter().copied().filter(|function| found[function.index()].is_none()).collect();
        if self.find(&moved).iter().any(Option::is_some) {
            return Err(Unplaced::OtherBuild);
        }
        // Two programs can agree on the C runtime's code, too.
        let functions = [self.functions_of(&objects), unattributed].concat();
        let coverage = Coverage { objects: self.paths(&objects), ..self.coverage(&functions, &found) };
        if coverage.matched_functions == 0 || coverage.share() < self.min_match {
            return Err(Unplaced::OtherBuild);
        }
        Ok(Matching { found, costs: self.costs.clone(), placement: Some(placement), coverage })
    }

    fn by_name(&self, candidates: &[NameId], unplaced: Unplaced) -> Result<Matching, String> {
        let unattributed = self.unattributed();
        let mut found = self.find(&[self.functions_of(candidates), unattributed.clone()].concat());
        let mut objects = if candidates.len() > 1 { self.accepted(candidates, &found) } else { candidates.to_vec() };
        if objects.is_empty() {
            // If the hot section does not carry the match, the refusal is about the likeliest object.
            let matched = |&object: &NameId| self.coverage(&self.functions_of(&[object]), &found).matched_functions;
            objects.extend(candidates.iter().copied().max_by_key(matched));
        }
        let functions = [self.functions_of(&objects), unattributed].concat();
        let mut coverage = self.judge(&objects, &functions, &found)?;

        for &object in candidates.iter().filter(|object| !objects.contains(object)) {
            self.functions_of(&[object]).iter().for_each(|function| found[function.index()] = None);
        }
        let expected = |object: &&NameId| {
            let path = self.profile.name(**object);
            !objects.contains(object) && (origin::is_cargo_benchmark(path) || origin::is_namesake(path, self.binary))
        };
        let left_out: Vec<_> = candidates.iter().filter(expected).map(|&object| self.profile.name(object)).collect();
        if !left_out.is_empty() {
            coverage.notes.push(format!("too little matched in {}", some_of(&left_out)));
        }
        coverage.other_build = unplaced == Unplaced::OtherBuild;
        match unplaced {
            Unplaced::Absent => {}
            Unplaced::Partial => coverage.notes.push("only some inputs have addresses; matched by name".into()),
            Unplaced::OtherBuild => coverage.notes.push("addresses are from another build; matched by name".into()),
        }
        Ok(Matching { found, costs: self.costs.clone(), placement: None, coverage })
    }

    /// For every function of the profile, its symbols if it is one of `functions`.
    fn find(&self, functions: &[FunctionId]) -> Vec<Option<Found>> {
        let mut found = vec![None; self.costs.len()];
        let texts: Vec<_> = functions.iter().map(|&function| self.profile.function_name(function)).collect();
        for (function, symbols) in functions.iter().zip(names::find(self.binary, &texts)) {
            found[function.index()] = symbols;
        }
        found
    }

    /// The objects that match well enough by themselves.
    fn accepted(&self, objects: &[NameId], found: &[Option<Found>]) -> Vec<NameId> {
        let good = |&object: &NameId| self.judge(&[object], &self.functions_of(&[object]), found).is_ok();
        objects.iter().copied().filter(good).collect()
    }

    /// Whether the names that were found show `objects` to be the binary's program, and if not, why.
    fn judge(&self, objects: &[NameId], functions: &[FunctionId], found: &[Option<Found>]) -> Result<Coverage, String> {
        let (mut all, mut own, mut harness) = (Coverage::empty(), Coverage::empty(), Coverage::empty());
        for &function in functions {
            let (cost, method) =
                (self.costs[function.index()], found[function.index()].as_ref().map(|found| found.method));
            match self.owners.of(function, method.is_some()) {
                Ownership::Harness => harness.count(function, cost, method),
                Ownership::Common => all.count(function, cost, method),
                Ownership::Own => {
                    [&mut all, &mut own].into_iter().for_each(|coverage| coverage.count(function, cost, method))
                }
            }
        }
        all.objects = self.paths(objects);
        let (paths, needed) = (some_of(&all.objects), percent(self.min_match));
        if all.matched_functions == 0 || all.share() < self.min_match {
            let share = percent(all.share());
            return Err(format!("its symbols account for {share} of the own cost of {paths}, and {needed} is needed"));
        }
        // A program may be nothing but `main`, and then only its file name tells it from another.
        let namesake = all.objects.iter().any(|path| origin::is_namesake(path, self.binary));
        if own.share() < self.min_match && !(own.total_functions == 0 && namesake) {
            return Err(format!(
                "apart from main and the standard library, its symbols account for {} of the own cost of {paths}, \
                 and {needed} is needed",
                percent(own.share())
            ));
        }
        if harness.total_cost > 0 {
            let share = harness.total_cost as f64 / (harness.total_cost as f64 + all.total_cost as f64);
            all.notes.push(format!("left out {} of the cost as benchmark harness", percent(share)));
        }
        Ok(all)
    }
}
