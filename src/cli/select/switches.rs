//! Reads for the page, whose switches stand for several of the selection flags at once.

use std::path::PathBuf;

use anyhow::Result;
use regrind::callgrind::{Events, Input};
use regrind::graph::Scope;
use regrind::model::Detail;
use regrind::output::page::Variant;
use regrind::profile::{Breakdown, Profile, Selection};

use super::{Needs, Select, explain, with_progress};

impl Select {
    /// Reads the lines of each benchmark and thread, in the chosen events or else in all. Nothing is cut or folded yet.
    pub fn read_breakdown(&self, inputs: Vec<Input>, binaries: &[PathBuf]) -> Result<&'static Breakdown> {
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
        let inlined: &[bool] = if profile.has_inline_frames() { &[true, false] } else { &[false] };
        let switches = inlined.iter().flat_map(|&inlined| [(self.mine, inlined), (!self.mine, inlined)]);
        let variant = |(mine, inlined): (bool, bool)| {
            let scope = Scope { mine, only_inlined: (!inlined).then(Vec::new), ..self.scope(Needs::stacks()) };
            Ok(Variant { mine, inlined, scope: scope.resolve(profile).map_err(|error| explain(error, "--root"))? })
        };
        switches.map(variant).collect()
    }
}
