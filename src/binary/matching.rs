//! Decides which functions of a profile are which symbols, or that the profile is of something else.

use std::collections::BTreeSet;

use super::coverage::{percent, some_of};
use super::execution::amount;
use super::names::{Found, Names, is_address};
use super::placement::{Placement, Unplaced, load_bias, place};
use super::{Binary, Coverage, Error, Method, origin};
use crate::callgrind::NameId;
use crate::profile::{FunctionId, Profile};

/// How to match a profile to a binary.
#[derive(Clone, Debug)]
pub struct MatchOptions {
    /// The share of the profiled object's own cost that must be found, from 0 to 1.
    pub min_match: f64,
    /// The profiled objects that may be the binary. By default they are chosen by file name, or by how well they match.
    pub objects: Option<BTreeSet<NameId>>,
}

impl Default for MatchOptions {
    fn default() -> Self {
        Self { min_match: 0.5, objects: None }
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
    names: Names<'a>,
    min_match: f64,
    costs: Vec<u64>,
}

pub(super) fn run(profile: &Profile, binary: &Binary, options: &MatchOptions) -> Result<Matching, Error> {
    let mut costs = vec![0; profile.functions().len()];
    for (index, record) in profile.records().iter().enumerate() {
        costs[record.function.index()] += profile.measurements().own.row(index)[0];
    }
    let costs = costs.into_iter().map(amount).collect();
    let matcher = Matcher { profile, binary, names: Names::new(profile, binary), min_match: options.min_match, costs };
    let objects = origin::candidates(profile, binary, |object| Some(options.objects.as_ref()?.contains(&object)));
    matcher.by_address(&objects).or_else(|unplaced| {
        matcher.by_name(&objects, unplaced).map_err(|cause| Error::Mismatch { path: binary.path().into(), cause })
    })
}

impl Matcher<'_> {
    fn functions_of(&self, objects: &[NameId]) -> Vec<FunctionId> {
        self.profile.functions().filter(|(_, function)| objects.contains(&function.object)).map(|(id, _)| id).collect()
    }

    /// The named functions under `ob=???`, where valgrind puts the hot section of a binary that was ordered.
    fn strays(&self) -> Vec<FunctionId> {
        let mut strays = self.functions_of(&[NameId::UNKNOWN]);
        strays.retain(|&function| !is_address(self.profile.function_name(function)));
        strays
    }

    fn coverage(&self, functions: &[FunctionId], found: &[Option<Found>]) -> Coverage {
        let mut coverage = Coverage::empty();
        for function in functions.iter().map(|function| function.index()) {
            coverage.count(self.costs[function], found[function].as_ref().map(|found| found.method));
        }
        coverage
    }

    fn paths(&self, objects: &[NameId]) -> Vec<String> {
        let objects = if objects.is_empty() { &[NameId::UNKNOWN] } else { objects };
        objects.iter().map(|&object| self.profile.name(object).to_owned()).collect()
    }

    fn by_address(&self, candidates: &[NameId]) -> Result<Matching, Unplaced> {
        let Self { profile, binary, names, .. } = self;
        if profile.measurements().sites.rows().all(|row| row.key.address == 0) {
            return Err(Unplaced::Absent);
        }
        let mut objects = candidates.to_vec();
        if objects.len() > 1 {
            objects.retain(|&object| place(profile, binary, names, &[object], None).is_ok());
        }
        let placement = place(profile, binary, names, &objects, load_bias(profile, binary, names));
        let placement = placement.map_err(|why| if why == Unplaced::Absent { Unplaced::OtherBuild } else { why })?;
        let mut found = vec![None; self.costs.len()];
        for symbols in placement.costs.chunk_by(|a, b| a.0 == b.0) {
            let ids = symbols.iter().map(|&(_, symbol, _)| symbol).collect();
            found[symbols[0].0.index()] = Some(Found { method: Method::Address, symbols: ids });
        }
        let mut functions = self.functions_of(&objects);
        functions.extend(self.strays());
        let coverage = Coverage { objects: self.paths(&objects), ..self.coverage(&functions, &found) };
        if coverage.matched_functions == 0 || coverage.share() < self.min_match {
            return Err(Unplaced::OtherBuild);
        }
        Ok(Matching { found, costs: self.costs.clone(), placement: Some(placement), coverage })
    }

    fn by_name(&self, objects: &[NameId], unplaced: Unplaced) -> Result<Matching, String> {
        let mut functions = self.functions_of(objects);
        functions.extend(self.strays());
        let mut found = vec![None; self.costs.len()];
        for (function, symbols) in functions.iter().zip(self.names.find(&functions)) {
            found[function.index()] = symbols;
        }
        let mut coverage = Coverage { objects: self.paths(objects), ..self.coverage(&functions, &found) };
        if coverage.matched_functions == 0 || coverage.share() < self.min_match {
            let (share, objects) = (percent(coverage.share()), some_of(&coverage.objects));
            return Err(format!("its symbols account for {share} of the own cost of {objects}"));
        }
        match unplaced {
            Unplaced::Absent => {}
            Unplaced::Partial => coverage.notes.push("only some inputs have addresses; matched by name".into()),
            Unplaced::OtherBuild => coverage.notes.push("addresses are from another build; matched by name".into()),
        }
        Ok(Matching { found, costs: self.costs.clone(), placement: None, coverage })
    }
}
