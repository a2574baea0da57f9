//! Reads for the page, whose switches stand for several of the selection flags at once.

use std::path::PathBuf;

use anyhow::Result;
use regrind::binary::dwarf::has_debug_info;
use regrind::callgrind::{Events, Input};
use regrind::graph::{Comparison, ResolvedScope, Scope, SourceDiff};
use regrind::model::Detail;
use regrind::output::page::{Baseline, Variant};
use regrind::profile::{Breakdown, Profile, Selection};

use super::{Needs, Select, explain, with_progress};

impl Select {
    /// Reads the lines of each benchmark and thread, in the chosen events or else in all. Nothing is cut or folded yet.
    pub fn read_breakdown(&self, inputs: Vec<Input>, binaries: &[PathBuf]) -> Result<&'static Breakdown> {
        // A binary without debug information was named for its instructions, and asks for no inlined functions.
        let binaries = &Vec::from_iter(binaries.iter().filter(|path| has_debug_info(path)).cloned());
        let needs = Needs { detail: Detail::Lines, binaries, ..Needs::stacks() };
        let events = if self.event.is_empty() { Events::AllAndDerived } else { Events::Named(self.event.clone()) };
        let run = self.read_with(inputs, events, needs, Breakdown::read, |run| Some(&run.total))?;
        self.resolve(&run.total, needs)?;
        Ok(Box::leak(Box::new(run)))
    }

    /// Reads the same run by address. Branch counts follow from executed instructions, so the first event stays first.
    pub fn read_instructions(&self, inputs: Vec<Input>, profile: &Profile) -> Result<&'static Breakdown> {
        let events = Events::FirstAnd(profile.events().iter().map(|event| event.name.clone()).collect());
        let selection = Selection { events, detail: Detail::Instructions, ..self.selection() };
        Ok(Box::leak(Box::new(with_progress(inputs, &selection, Breakdown::read)?)))
    }

    /// The flags with and without `--mine` and inlined frames. The first is what the command line asked for.
    pub fn variants(&self, profile: &Profile) -> Result<Vec<Variant>> {
        let variant = |(mine, inlined)| Ok(Variant { mine, inlined, scope: self.switched(mine, inlined, profile)? });
        self.switches(profile.has_inline_frames()).map(variant).collect()
    }

    /// The variants of the new side of a comparison, and the old side with the same ones.
    pub fn compared_variants<'a>(&self, comparison: &'a Comparison) -> Result<(Vec<Variant>, Baseline<'a>)> {
        let profiles = comparison.sides.map(|side| &side.run.total);
        let has_inlined = SourceDiff::new(profiles, 0).profiles().new.has_inline_frames();
        // Both sides are already cut and folded, which also means that `--mine` cannot be taken back.
        let flags = Self { root: None, fold: Vec::new(), ..self.clone() };
        let (mut variants, mut scopes) = (Vec::new(), Vec::new());
        for (mine, inlined) in self.switches(has_inlined).filter(|&(mine, _)| mine || !self.mine) {
            variants.push(Variant { mine, inlined, scope: flags.switched(mine && !self.mine, inlined, profiles.new)? });
            scopes.push(flags.switched(mine && !self.mine, inlined, profiles.old)?);
        }
        Ok((variants, Baseline { comparison, scopes }))
    }

    fn switches(&self, has_inlined: bool) -> impl Iterator<Item = (bool, bool)> {
        let inlined: &[bool] = if has_inlined { &[true, false] } else { &[false] };
        inlined.iter().flat_map(|&inlined| [(self.mine, inlined), (!self.mine, inlined)])
    }

    fn switched(&self, mine: bool, inlined: bool, profile: &Profile) -> Result<ResolvedScope> {
        let scope = Scope { mine, only_inlined: (!inlined).then(Vec::new), ..self.scope(Needs::stacks()) };
        scope.resolve(profile).map_err(|error| explain(error, "--root"))
    }
}
