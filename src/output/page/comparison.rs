//! What changed since an earlier run, for `diff --format html`.

use serde::Serialize;

use super::catalog::spell;
use super::plan::Setting;
use super::table::{Exact, NONE};
use crate::graph::{self, Causes, Change, Comparison, Diff, Pair, ResolvedScope, StackChanges, Stacks};
use crate::model::{ContextId, Cost};
use crate::output::flame::{Shade, shades};
use crate::output::printable;
use crate::output::views::diff::causes;
use crate::profile::{Breakdown, Profile};
use crate::symbol::demangle;

/// Nobody reads further down a list of changes than this.
const MOST_CHANGES: usize = 1000;

/// The earlier run.
pub struct Baseline<'a> {
    /// Its new side is the page's run.
    pub comparison: &'a Comparison<'a>,
    /// The scope of each of the page's variants, in terms of the earlier run.
    pub scopes: Vec<ResolvedScope>,
}

/// The earlier side of one view.
pub(super) struct Before<'a> {
    /// `None` for a benchmark that is new.
    profile: Option<Profile>,
    scope: &'a ResolvedScope,
    totals: Pair<Cost>,
    causes: Causes,
}

impl Baseline<'_> {
    pub(super) fn before(&self, run: &Breakdown, setting: Setting) -> Before<'_> {
        let name = setting.slice.checked_sub(1).and_then(|slice| run.slices[slice].key.benchmark.as_deref());
        let benchmark = self.comparison.benchmarks.iter().find(|measured| measured.name == name);
        let (measured, scope) = (benchmark.unwrap_or(&self.comparison.total), &self.scopes[setting.variant]);
        Before {
            profile: measured.profiles.old.map(|old| scope.reshape(old.for_event(setting.event))),
            scope,
            totals: measured.costs(setting.event),
            causes: self.comparison.causes(measured, setting.event),
        }
    }
}

impl Before<'_> {
    /// How each of the `frames` of the `new` stacks changed.
    pub fn shades(&self, new: &Stacks, is_collapsed: bool, frames: &[ContextId], least: Cost) -> Vec<Shade> {
        let Some(profile) = &self.profile else { return Vec::new() };
        let profile = self.scope.fold_others(profile);
        let old = Stacks::new(&profile);
        let old = old.without_negative_costs().unwrap_or(old);
        let old = is_collapsed.then(|| old.collapse_runtime(least)).flatten().unwrap_or(old);
        let changes = StackChanges::new(Pair { old: &old, new }, &self.causes.functions, least);
        let is_guess = |place: usize| !new.is_certain(frames[place]);
        shades(frames, is_guess, &changes, &self.causes.causes, new.inclusive(ContextId::EMPTY))
    }
}

/// The causes, and the functions whose figures changed.
#[derive(Clone, Serialize)]
pub(super) struct Changes {
    total: Delta,
    causes: Vec<Cause>,
    /// Says what the causes leave unexplained.
    rest: String,
    /// The largest change in self cost comes first.
    functions: Vec<Changed>,
    omitted: usize,
}

#[derive(Clone, Copy, Serialize)]
struct Delta {
    old: Exact,
    new: Exact,
    change: Exact,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Cause {
    name: String,
    label: String,
    file: Option<String>,
    line: Option<u32>,
    place: Option<String>,
    change: Exact,
    reason: String,
    is_edited: bool,
}

#[derive(Clone, Serialize)]
struct Changed {
    name: String,
    label: String,
    /// Its number on the page, unless it is gone.
    function: Exact,
    own: Delta,
    inclusive: Delta,
    calls: Delta,
}

impl From<Pair<Cost>> for Delta {
    fn from(costs: Pair<Cost>) -> Self {
        Self { old: Exact(costs.old), new: Exact(costs.new), change: Exact(costs.change()) }
    }
}

impl Cause {
    fn new(cause: &graph::Cause, among: &Causes) -> Self {
        let function = &among.functions[cause.function];
        let ([name, label], text) = (spell(&function.name), |text: &str| printable(text).into_owned());
        Self {
            name,
            label,
            file: function.file().map(text),
            line: cause.line,
            place: causes::place(cause, among).as_deref().map(text),
            change: Exact(cause.change),
            reason: text(&causes::reason(cause, &among.functions)),
            is_edited: cause.is_edited,
        }
    }
}

impl Changes {
    /// `ids` has the page's number for each function of the `new` profile.
    pub fn new(before: &Before, new: &Profile, scope: &ResolvedScope, ids: &[Cost]) -> Self {
        let mut all = before.profile.as_ref().map_or(Vec::new(), |old| {
            let sides = Pair { old: (old, before.scope), new: (new, scope) };
            let is_in_scope = |change: &Change| {
                let mut sides = change.ids.zip(sides).into_iter();
                sides.any(|(id, (profile, scope))| id.is_some_and(|id| scope.includes(profile.function(id))))
            };
            Diff::among(Pair { old, new }, &before.causes.functions).functions.into_iter().filter(is_in_scope).collect()
        });
        let sizes = |it: &Change| [it.own(), it.inclusive(), it.calls()].map(|costs| costs.change().abs());
        all.retain(|change| sizes(change) != [0; 3]);
        all.sort_by(|a, b| (sizes(b), &a.name, a.place).cmp(&(sizes(a), &b.name, b.place)));
        let changed = |change: &Change| {
            let [name, label] = spell(&demangle(&change.name));
            let function = Exact(change.ids.new.map_or(NONE, |id| ids[id.index()]));
            let [own, inclusive, calls] = [change.own(), change.inclusive(), change.calls()].map(Delta::from);
            Changed { name, label, function, own, inclusive, calls }
        };
        Self {
            total: before.totals.into(),
            causes: before.causes.causes.iter().map(|cause| Cause::new(cause, &before.causes)).collect(),
            rest: causes::rest(&before.causes),
            functions: all.iter().take(MOST_CHANGES).map(changed).collect(),
            omitted: all.len().saturating_sub(MOST_CHANGES),
        }
    }

    pub fn first(&self, limit: usize) -> Self {
        let mut first = self.clone();
        first.functions.truncate(limit);
        Self { omitted: self.omitted + self.functions.len() - first.functions.len(), ..first }
    }
}
