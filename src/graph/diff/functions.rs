//! Pairs the functions of two profiles.

use std::borrow::Cow;

use super::{Comparison, Pair};
use crate::graph::{FunctionCosts, Place, SourceFunctions};
use crate::model::Cost;
use crate::profile::{FunctionId, Profile};
use crate::symbol::{demangle, is_mangled, normalized_name, split_clone};

/// The functions of two profiles, in their first event.
pub struct Diff<'a> {
    /// The profiles.
    pub profiles: Pair<&'a Profile>,
    /// Every function of either, in no particular order.
    pub functions: Vec<Change<'a>>,
}

/// One function in both profiles. Each kind of clone, and each signature that it has had, is a `Change` of its own.
#[derive(Clone, Debug)]
pub struct Change<'a> {
    /// Its name, without what differs from build to build.
    pub name: Cow<'a, str>,
    /// Where it is, in the new profile if it is there.
    pub place: Place<'a>,
    /// Whether it ran only as inlined code, in the new profile if it is there.
    pub is_inlined: bool,
    /// The function in each profile that has it. Of several copies, it is the first.
    pub ids: Pair<Option<FunctionId>>,
    /// What it cost in each profile that has it.
    pub costs: Pair<Option<FunctionCosts>>,
}

/// A function of one profile.
struct Member<'a> {
    id: FunctionId,
    is_new: bool,
    name: Cow<'a, str>,
    place: Place<'a>,
    costs: FunctionCosts,
}

/// Whether some symbols are raw and others were demangled by valgrind. If not, demangling can be spared.
fn mixes_spellings(profiles: Pair<&Profile>) -> bool {
    let any = |is_such: fn(&str) -> bool| {
        profiles.into_iter().any(|profile| profile.functions().any(|(id, _)| is_such(profile.function_name(id))))
    };
    let is_raw = |name: &str| is_mangled(name) && demangle(name) != name;
    let is_demangled = |name: &str| name.contains("::") || name.contains('(') && name != "(below main)";
    any(is_raw) && any(is_demangled)
}

impl<'a> Diff<'a> {
    /// Pairs the copies of each [function of the source](SourceFunctions).
    pub fn new(old: &'a Profile, new: &'a Profile) -> Self {
        Self::among(Pair { old, new }, &SourceFunctions::new(Pair { old, new }))
    }

    pub(crate) fn among(profiles: Pair<&'a Profile>, sources: &SourceFunctions) -> Self {
        let is_mixed = mixes_spellings(profiles);
        let members = profiles.zip(Pair::IS_NEW).map_in_parallel(|(profile, is_new)| {
            Vec::from_iter(profile.functions().zip(FunctionCosts::of(profile, 0)).map(|((id, function), costs)| {
                let name = match profile.name(function.name) {
                    raw if is_mixed => normalized_name(&demangle(raw)).into_owned().into(),
                    name => normalized_name(name),
                };
                // The variants of a constructor differ only as raw symbols.
                let variant = if is_mangled(&name) { &name } else { split_clone(&name).1 }.to_owned();
                let source = sources.source_of(is_new, function);
                let place = Place { object: profile.name(function.object), file: profile.name(function.file) };
                ((source.id, source.signature, variant), Member { id, is_new, name, place, costs })
            }))
        });
        let mut members = Vec::from_iter(members.into_iter().flatten());
        members.sort_by(|a, b| a.0.cmp(&b.0));
        let rows = members.chunk_by(|a, b| a.0 == b.0);
        Self { profiles, functions: rows.filter_map(|same| Change::of(same, profiles)).collect() }
    }
}

impl<'a> Comparison<'a> {
    /// The functions of both totals, as a table shows them.
    pub fn diff(&self) -> Diff<'a> {
        Diff::among(self.sides.map(|side| side.functions()), &self.functions)
    }
}

impl<'a> Change<'a> {
    fn of<K>(members: &[(K, Member<'a>)], profiles: Pair<&Profile>) -> Option<Self> {
        let (_, shown) = members.iter().min_by_key(|(_, member)| (!member.is_new, member.place))?;
        let profile = profiles.side(shown.is_new);
        let mut copies = members.iter().filter(|(_, member)| member.is_new == shown.is_new);
        let is_inlined = copies.all(|(_, copy)| profile.is_inlined(profile.function(copy.id).name));
        let (name, place) = (shown.name.clone(), shown.place);
        let mut change = Self { name, place, is_inlined, ids: Pair::default(), costs: Pair::default() };
        for &(_, Member { id, is_new, costs: more, .. }) in members {
            change.ids.side_mut(is_new).get_or_insert(id);
            let sum = change.costs.side_mut(is_new).get_or_insert_default();
            sum.own += more.own;
            sum.calls = sum.calls.saturating_add(more.calls);
            sum.inclusive = sum.inclusive + more.inclusive;
            // Instances of one generic function may have called each other.
            if sum.own >= 0 {
                sum.inclusive.cost = sum.inclusive.cost.min(profiles.side(is_new).totals()[0].max(sum.own));
            }
        }
        Some(change)
    }

    fn figure(&self, figure: impl Fn(FunctionCosts) -> Cost) -> Pair<Cost> {
        self.costs.map(|costs| costs.map_or(0, &figure))
    }

    /// The self cost, which is 0 where the function is missing.
    pub fn own(&self) -> Pair<Cost> {
        self.figure(|costs| costs.own)
    }

    /// The inclusive cost, which is 0 where the function is missing.
    pub fn inclusive(&self) -> Pair<Cost> {
        self.figure(|costs| costs.inclusive.cost)
    }

    /// The number of calls, which is 0 where the function is missing.
    pub fn calls(&self) -> Pair<Cost> {
        self.figure(|costs| costs.calls.into())
    }
}
