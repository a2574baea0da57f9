//! Pairs the functions of two profiles.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt};

use super::Pair;
use super::paths::{Namesake, Place, pair_by_place};
use crate::graph::FunctionCosts;
use crate::model::Cost;
use crate::profile::{FunctionId, Profile};
use crate::symbol::{demangle, is_mangled, normalized_name, pair_respellings};

/// The functions of two profiles, in their first event.
pub struct Diff<'a> {
    /// The profiles.
    pub profiles: Pair<&'a Profile>,
    /// Every function of either, in no particular order.
    pub functions: Vec<Change<'a>>,
    /// For each function of each profile, its place in `functions`.
    places: Pair<Vec<u32>>,
}

/// One function in both profiles.
#[derive(Clone, Debug)]
pub struct Change<'a> {
    /// Its name, without what differs from build to build.
    pub name: Cow<'a, str>,
    /// Where it is, in the new profile if it is there.
    pub place: Place<'a>,
    /// The function in each profile that has it. Of several instances of a generic, it is the first.
    pub ids: Pair<Option<FunctionId>>,
    /// What it cost in each profile that has it.
    pub costs: Pair<Option<FunctionCosts>>,
}

/// The names by which one profile's functions are shown and compared.
struct Side<'a> {
    names: Vec<Cow<'a, str>>,
    costs: Vec<FunctionCosts>,
}

impl<'a> Side<'a> {
    fn new(profile: &'a Profile, mixes_spellings: bool) -> Self {
        let name = |(id, _)| match profile.function_name(id) {
            raw if mixes_spellings => normalized_name(&demangle(raw)).into_owned().into(),
            name => normalized_name(name),
        };
        Self { names: profile.functions().map(name).collect(), costs: FunctionCosts::of(profile, 0) }
    }
}

/// Gives an old function the new one's name, where two demanglers have spelled it differently.
fn align_spellings(sides: &mut Pair<Side>) {
    let known = sides.as_ref().map(|side| BTreeSet::from_iter(side.names.iter().map(|name| &**name)));
    let only_old = Vec::from_iter(known.old.difference(&known.new).copied());
    let only_new = Vec::from_iter(known.new.difference(&known.old).copied());
    let pairs = pair_respellings(&only_old, &only_new).into_iter();
    let renamed = HashMap::from_iter(pairs.map(|(old, new)| (only_old[old].to_owned(), only_new[new].to_owned())));
    for name in &mut sides.old.names {
        if let Some(new) = renamed.get(&**name) {
            *name = new.clone().into();
        }
    }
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
    /// Functions match by name, and those that share a name by the paths of their files and objects.
    pub fn new(old: &'a Profile, new: &'a Profile) -> Self {
        let profiles = Pair { old, new };
        let is_mixed = mixes_spellings(profiles);
        let mut sides = profiles.map_in_parallel(|profile| Side::new(profile, is_mixed));
        if is_mixed {
            align_spellings(&mut sides);
        }
        let mut numbers = HashMap::with_capacity(sides.old.names.len());
        let mut all = Vec::new();
        for (profile, side, is_new) in [(old, &sides.old, false), (new, &sides.new, true)] {
            for (id, function) in profile.functions() {
                let next = numbers.len();
                let place = Place { object: profile.name(function.object), file: profile.name(function.file) };
                all.push((
                    *numbers.entry(&*side.names[id.index()]).or_insert(next),
                    Namesake { item: id, place, is_new },
                ));
            }
        }
        all.sort_by_key(|&(number, _)| number);

        let places = profiles.map(|profile| vec![0; profile.functions().len()]);
        let mut diff = Self { profiles, functions: Vec::with_capacity(numbers.len()), places };
        let mut namesakes = Vec::new();
        for same_name in all.chunk_by(|a, b| a.0 == b.0) {
            namesakes.clear();
            namesakes.extend(same_name.iter().map(|&(_, namesake)| namesake));
            pair_by_place(&namesakes, |same| diff.add(same, &sides));
        }
        diff
    }

    fn add(&mut self, same: &[Namesake<'a, FunctionId>], sides: &Pair<Side<'a>>) {
        let Some(shown) = same.iter().min_by_key(|namesake| (!namesake.is_new, namesake.place)) else { return };
        let name = if shown.is_new { &sides.new } else { &sides.old }.names[shown.item.index()].clone();
        let mut change = Change { name, place: shown.place, ids: Pair::default(), costs: Pair::default() };
        for &Namesake { item: id, is_new, .. } in same {
            let (profile, side, places, first, sum) = match is_new {
                true => {
                    (self.profiles.new, &sides.new, &mut self.places.new, &mut change.ids.new, &mut change.costs.new)
                }
                false => {
                    (self.profiles.old, &sides.old, &mut self.places.old, &mut change.ids.old, &mut change.costs.old)
                }
            };
            places[id.index()] = self.functions.len() as u32;
            first.get_or_insert(id);
            let (sum, more) = (sum.get_or_insert_default(), side.costs[id.index()]);
            sum.own += more.own;
            sum.calls = sum.calls.saturating_add(more.calls);
            sum.inclusive = sum.inclusive + more.inclusive;
            // Instances of one generic function may have called each other.
            if sum.own >= 0 {
                sum.inclusive.cost = sum.inclusive.cost.min(profile.totals()[0].max(sum.own));
            }
        }
        self.functions.push(change);
    }

    /// For each function of each profile, by its index, its place in [`functions`](Self::functions).
    pub fn places(&self) -> Pair<&[u32]> {
        self.places.as_ref().map(Vec::as_slice)
    }
}

impl Change<'_> {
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
