//! Reads for the page, whose switches stand for several of the selection flags at once.

use std::path::PathBuf;

use crate::binary::dwarf::has_debug_info;
use crate::callgrind::{Events, Input};
use crate::graph::{Comparison, ResolvedScope, Scope, SourceDiff};
use crate::load::Loader;
use crate::model::Detail;
use crate::output::page::{Baseline, Variant};
use crate::profile::{Breakdown, Profile, Split};
use anyhow::Result;

use super::{EventNeeds, Needs, Select, explain, load};

impl Select {
    /// Reads the lines of each benchmark and thread, in the chosen events or else in all. Nothing is cut or folded yet.
    pub fn read_breakdown(&self, inputs: Vec<Input>, binaries: &[PathBuf]) -> Result<&'static Breakdown> {
        // A binary without debug information was named for its instructions, and asks for no inlined functions.
        let binaries = &Vec::from_iter(binaries.iter().filter(|path| has_debug_info(path)).cloned());
        let needs = Needs { detail: Detail::Lines, binaries, events: EventNeeds::Several, ..Needs::stacks() };
        let mut loader = Loader { split: Split::Threads, ..self.loader(needs)? };
        if self.event.is_empty() {
            loader.selection.events = Events::AllAndDerived;
        }
        Ok(Box::leak(Box::new(load(loader, inputs)?.into_breakdown())))
    }

    /// Reads the same run by address. Branch counts follow from executed instructions, so the first event stays first.
    pub fn read_instructions(&self, inputs: Vec<Input>, profile: &Profile) -> Result<&'static Breakdown> {
        let needs = Needs { detail: Detail::Instructions, events: EventNeeds::Several, ..Needs::default() };
        let mut loader = Loader { split: Split::Threads, scope: Scope::default(), ..self.loader(needs)? };
        loader.selection.events = Events::FirstAnd(profile.events().iter().map(|event| event.name.clone()).collect());
        Ok(Box::leak(Box::new(loader.load(inputs)?.into_breakdown())))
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
        let scope = Scope { mine, only_inlined: (!inlined).then(Vec::new), ..self.scope() };
        scope.resolve(profile).map_err(|error| explain(error, "--root"))
    }
}
