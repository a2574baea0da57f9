//! Names the edits that made a program slower or faster.
//!
//! All cost is first charged to the innermost frame of the user's own code. What a function gained only by being
//! called more often is then passed up to the line that calls it more. Where the recordings tell which lines were
//! edited, a function that nobody touched also passes the rest of its growth to the edit that leads to it.

mod attribution;
mod edits;
mod focus;
mod reason;
mod source_graph;

pub(crate) use edits::unchanged_lines;

use std::borrow::Cow;
use std::sync::Arc;

use attribution::Attribution;
pub use focus::{CallChange, FocusedChange, LineChange};
pub use reason::Reason;
use source_graph::SourceGraph;

use super::{Comparison, Measured, Pair, SourceFunctions, SourceId, Stacks, fold_inline_frames};
use crate::model::Cost;
use crate::profile::Profile;
use crate::symbol::Pattern;

/// A reader acts on a few causes, and the function table has the others.
const MOST_CAUSES: usize = 10;
/// A change below this fraction of the total is within what a build's folder or the environment can make.
const LEAST_OF_TOTAL: Cost = 2000;
/// A change below this fraction of the largest one would only distract from that.
const LEAST_OF_LARGEST: Cost = 50;

/// A place in the user's code, and the change in cost that it answers for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// The function, which may be an inlined one.
    pub function: SourceId,
    /// The line in the new source, where lines were recorded.
    pub line: Option<u32>,
    /// The growth, which is negative for an improvement.
    pub change: Cost,
    /// What happens there now.
    pub reason: Reason,
    /// Whether the recordings show that the line was edited.
    pub is_edited: bool,
}

/// Why the total changed. The causes and the rest add up to that change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Causes {
    /// The largest come first. Those that go the way of the total come before those that work against it.
    pub causes: Vec<Cause>,
    /// The change that is spread too thinly to name.
    pub rest: Cost,
    /// Whether both runs are of the same sources, which the compiler inlined differently. That counts in the rest.
    pub is_recompiled: bool,
    /// The names and files of the functions that the causes refer to.
    pub functions: Arc<SourceFunctions>,
}

/// Two profiles in terms of the functions of their sources.
pub struct SourceDiff<'a> {
    profiles: Pair<Cow<'a, Profile>>,
    event: usize,
}

impl<'a> SourceDiff<'a> {
    /// Compares `events()[event]` of both. They tell most if they were read with lines and with inlined functions.
    pub fn new(profiles: Pair<&'a Profile>, event: usize) -> Self {
        // An inlined function on one side only would look like a new one.
        let knows_inlined =
            |profile: &Profile| profile.has_inline_frames() || profile.parts().iter().any(|it| it.has_notes);
        let is_comparable = profiles.into_iter().all(knows_inlined);
        let profiles = profiles.map(|profile| match is_comparable || !profile.has_inline_frames() {
            true => Cow::Borrowed(profile),
            false => Cow::Owned(fold_inline_frames(profile, |_| false)),
        });
        Self { profiles, event }
    }

    /// The profiles as they are compared.
    pub fn profiles(&self) -> Pair<&Profile> {
        self.profiles.as_ref().map(|profile| &**profile)
    }

    /// The stacks of both profiles.
    pub fn stacks(&self) -> Pair<Stacks<'_>> {
        self.profiles().map_in_parallel(|profile| Stacks::for_event(profile, self.event))
    }

    /// The causes of the change in the total.
    pub fn causes(&self) -> Causes {
        self.causes_among(&SourceFunctions::new(self.profiles()).into())
    }

    fn causes_among(&self, functions: &Arc<SourceFunctions>) -> Causes {
        let graph = SourceGraph::of_own_code(self.profiles(), functions, self.event);
        let totals = self.profiles().map(|profile| profile.totals()[self.event]);
        let Attribution { mut blames, is_recompiled } = attribution::attribute(&graph);
        let largest = blames.iter().map(|blame| blame.change.abs()).max().unwrap_or(0);
        let least = (totals.old.abs().max(totals.new.abs()) / LEAST_OF_TOTAL).max(largest / LEAST_OF_LARGEST).max(1);
        blames.retain(|blame| blame.change.abs() >= least);
        blames.sort_by_key(|blame| (-blame.change.abs(), blame.function));
        blames.truncate(MOST_CAUSES);
        blames.sort_by_key(|blame| (blame.change < 0) != (totals.change() < 0));
        let causes = reason::explain(&graph, &blames);
        let rest = totals.change() - causes.iter().map(|cause| cause.change).sum::<Cost>();
        Causes { causes, rest, is_recompiled, functions: functions.clone() }
    }

    /// The changes around each function that the pattern chooses, the largest first.
    pub fn focus(&self, pattern: &Pattern) -> Vec<FocusedChange> {
        let functions = SourceFunctions::new(self.profiles());
        focus::focus(&SourceGraph::of_all_code(self.profiles(), &functions, self.event), pattern)
    }
}

impl Comparison<'_> {
    /// The causes of the change in the total or in one benchmark. They add up to the change that the gate judges.
    pub fn causes(&self, measured: &Measured, event: usize) -> Causes {
        let Some(profiles) = measured.profiles.both() else {
            return Causes {
                rest: measured.costs(event).change(),
                functions: self.functions.clone(),
                ..Causes::default()
            };
        };
        let in_scope = profiles.zip(self.sides).map(|(profile, side)| match side.scope.includes_all() {
            true => Cow::Borrowed(profile),
            false => Cow::Owned(profile.with_self_costs_of(|function| side.scope.includes(function))),
        });
        let mut causes =
            SourceDiff::new(in_scope.as_ref().map(|profile| &**profile), event).causes_among(&self.functions);
        causes.rest = measured.costs(event).change() - causes.causes.iter().map(|cause| cause.change).sum::<Cost>();
        causes
    }
}
