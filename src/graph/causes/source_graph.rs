//! The call graph of both profiles, with one node for each function of the source.
//!
//! A function is the same node whether it was inlined, cloned or instantiated, so other inlining changes nothing here.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use foldhash::HashMap;

use super::edits::{Hunk, LineMap};
use crate::graph::diff::{Namesake, pair_by_place};
use crate::graph::{CallGraph, FunctionCosts, Pair, Place, fold};
use crate::model::{Cost, NameId, RecordId};
use crate::profile::{Function, Origins, Profile};
use crate::symbol::{Origin, source_name};

/// An edit this many lines above a function's first instruction may be to its signature or its attributes.
const SIGNATURE_LINES: u32 = 2;

#[derive(Default)]
pub(super) struct SourceFunction<'a> {
    /// Its name as one of the profiles spells it, the new one if possible.
    pub name: &'a str,
    pub files: Pair<Option<&'a str>>,
    pub is_present: Pair<bool>,
    /// Whether either build has an inlined copy of it. Its calls were then not all counted.
    pub is_inlined: Pair<bool>,
    pub own: Pair<Cost>,
    /// The calls to it from other functions, and those from itself.
    pub calls: Pair<u64>,
    pub recursions: Pair<u64>,
    /// The first and the last line of its own file that has a cost.
    spans: Pair<Option<RangeInclusive<u32>>>,
    /// Present if both recordings have a digest of its file.
    pub line_map: Option<Rc<LineMap>>,
    /// The edits that touch it.
    pub hunks: Vec<Hunk>,
}

impl SourceFunction<'_> {
    pub fn is_edited(&self) -> bool {
        !self.hunks.is_empty()
    }

    pub fn is_on_both_sides(&self) -> bool {
        self.is_present.old && self.is_present.new
    }

    pub fn has_call_counts(&self) -> bool {
        !self.is_inlined.old && !self.is_inlined.new
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SourceCall {
    pub caller: usize,
    pub callee: usize,
    pub count: Pair<u64>,
    pub cost: Pair<Cost>,
}

/// One of the two profiles.
pub(super) struct GraphSide<'a> {
    /// The profile with all its functions.
    pub whole: &'a Profile,
    /// The profile with only those that are nodes.
    pub folded: Cow<'a, Profile>,
    /// For each function of `folded`, its node.
    pub nodes: Vec<usize>,
    /// For each function of `folded`, the file that it is written in.
    pub files: Vec<NameId>,
}

impl GraphSide<'_> {
    pub fn node(&self, record: RecordId) -> usize {
        self.nodes[self.folded.record(record).function.index()]
    }

    /// Whether a line is in the file that its function is written in.
    pub fn is_at_home(&self, site: crate::model::Site) -> bool {
        site.line > 0 && site.file == self.files[self.folded.record(site.record).function.index()]
    }
}

pub(super) struct SourceGraph<'a> {
    pub sides: Pair<GraphSide<'a>>,
    pub event: usize,
    pub functions: Vec<SourceFunction<'a>>,
    /// They are sorted by caller and callee. A function's calls to itself are left out.
    pub calls: Vec<SourceCall>,
}

impl<'a> SourceGraph<'a> {
    /// Library and system cost is charged to the user's code that called it.
    pub fn of_own_code(profiles: Pair<&'a Profile>, event: usize) -> Self {
        let folded = profiles.map_in_parallel(|profile| {
            let origins = Origins::new(profile);
            let is_own = |function: &Function| origins.of_function(function) == Origin::Own;
            // A profile of other people's code alone is still worth explaining.
            match profile.functions().any(|(_, function)| is_own(function)) {
                true => Cow::Owned(fold(profile, |function| !is_own(function))),
                false => Cow::Borrowed(profile),
            }
        });
        Self::new(profiles.zip(folded), event)
    }

    pub fn of_all_code(profiles: Pair<&'a Profile>, event: usize) -> Self {
        Self::new(profiles.map(|profile| (profile, Cow::Borrowed(profile))), event)
    }

    fn new(profiles: Pair<(&'a Profile, Cow<'a, Profile>)>, event: usize) -> Self {
        let measured = profiles.map_in_parallel(|(whole, folded)| {
            let keys = Vec::from_iter(folded.functions().map(|(id, _)| source_name(folded.function_name(id))));
            let graph = CallGraph::with_costs(&folded, event, || FunctionCosts::by_marks(&folded, event));
            (GraphSide { whole, nodes: vec![0; keys.len()], files: home_files(&folded), folded }, (keys, graph))
        });
        let (sides, measured) = measured.unzip();
        let mut graph = Self { sides, event, functions: Vec::new(), calls: Vec::new() };
        graph.pair_functions(measured.as_ref().map(|(keys, _)| &keys[..]));
        graph.add_costs(measured.as_ref().map(|(_, graph)| graph));
        graph.find_edits();
        graph
    }

    fn pair_functions(&mut self, keys: Pair<&[String]>) {
        let (mut all, mut numbers) = (Vec::new(), HashMap::default());
        for (is_new, (side, keys)) in self.sides.as_ref().zip(keys).sides() {
            for (id, function) in side.folded.functions() {
                let place =
                    Place { object: side.whole.name(function.object), file: side.whole.name(side.files[id.index()]) };
                let next = numbers.len();
                all.push((*numbers.entry(&keys[id.index()]).or_insert(next), Namesake { item: id, place, is_new }));
            }
        }
        all.sort_by_key(|&(key, _)| key);
        for same_name in all.chunk_by(|a, b| a.0 == b.0) {
            pair_by_place(&Vec::from_iter(same_name.iter().map(|&(_, namesake)| namesake)), |same| {
                let mut node = SourceFunction::default();
                for &Namesake { item: id, place, is_new } in same {
                    let side = self.sides.side_mut(is_new);
                    side.nodes[id.index()] = self.functions.len();
                    let name = side.folded.function(id).name;
                    if is_new && !node.is_present.new || node.name.is_empty() {
                        node.name = side.whole.name(name);
                    }
                    *node.is_present.side_mut(is_new) = true;
                    *node.is_inlined.side_mut(is_new) |= side.whole.is_inlined(name);
                    let file = node.files.side_mut(is_new);
                    *file = file.or(Some(place.file).filter(|&file| !matches!(file, "???" | "")));
                }
                self.functions.push(node);
            });
        }
    }

    fn add_costs(&mut self, graphs: Pair<&CallGraph>) {
        let mut calls = HashMap::default();
        for (is_new, (side, graph)) in self.sides.as_ref().zip(graphs).sides() {
            for (id, _) in side.folded.functions() {
                *self.functions[side.nodes[id.index()]].own.side_mut(is_new) += graph.costs(id).own;
            }
            for edge in graph.edges() {
                let (caller, callee) = (side.nodes[edge.caller.index()], side.nodes[edge.callee.index()]);
                if caller != callee {
                    let fresh = SourceCall { caller, callee, count: Pair::default(), cost: Pair::default() };
                    let call = calls.entry((caller, callee)).or_insert(fresh);
                    for count in [call.count.side_mut(is_new), self.functions[callee].calls.side_mut(is_new)] {
                        *count = count.saturating_add(edge.calls);
                    }
                    *call.cost.side_mut(is_new) += edge.inclusive.cost;
                } else {
                    let count = self.functions[callee].recursions.side_mut(is_new);
                    *count = count.saturating_add(edge.calls);
                }
            }
            let figures = side.folded.measurements();
            let sites =
                figures.sites.rows().map(|row| row.key).chain(figures.call_sites.rows().map(|row| row.key.site));
            for site in sites.filter(|&site| side.is_at_home(site)) {
                let span = self.functions[side.node(site.record)].spans.side_mut(is_new);
                let (first, last) = span.take().map_or((site.line, site.line), RangeInclusive::into_inner);
                *span = Some(first.min(site.line)..=last.max(site.line));
            }
        }
        self.calls = calls.into_values().collect();
        self.calls.sort_unstable_by_key(|call| (call.caller, call.callee));
    }

    fn find_edits(&mut self) {
        let mut maps = HashMap::default();
        let profiles = self.sides.as_ref().map(|side| side.whole);
        for function in &mut self.functions {
            let Some(files) = function.files.both() else { continue };
            let digests = || profiles.zip(files).map(|(profile, file)| profile.source_digest(file)).both();
            let map =
                maps.entry((files.old, files.new)).or_insert_with(|| digests().map(LineMap::of_digests).map(Rc::new));
            function.line_map = map.clone();
        }
        let mut claimed = foldhash::HashSet::default();
        // An edit above a function is the function's only if it lies in no other.
        for margin in [0, SIGNATURE_LINES] {
            let mut found = Vec::new();
            for function in &mut self.functions {
                let Some(map) = &function.line_map else { continue };
                for (place, hunk) in map.hunks.iter().enumerate() {
                    let key = (Rc::as_ptr(map), place);
                    if touches(hunk, &function.spans, margin) && !claimed.contains(&key) {
                        function.hunks.push(hunk.clone());
                        found.push(key);
                    }
                }
            }
            claimed.extend(found);
        }
    }

    /// The calls that a function makes.
    pub fn calls_from(&self, caller: usize) -> &[SourceCall] {
        let start = self.calls.partition_point(|call| call.caller < caller);
        &self.calls[start..self.calls.partition_point(|call| call.caller <= caller)]
    }

    /// A function's self cost by line, or with a callee, the cost of its calls to that.
    pub fn lines(&self, function: usize, callee: Option<usize>) -> Pair<BTreeMap<u32, Cost>> {
        self.sides.as_ref().map(|side| {
            let figures = side.folded.measurements();
            let mut lines = BTreeMap::new();
            let mut add = |site: crate::model::Site, costs: &[Cost]| {
                if side.node(site.record) == function && side.is_at_home(site) {
                    *lines.entry(site.line).or_default() += costs[self.event];
                }
            };
            match callee {
                None => figures.sites.rows().for_each(|row| add(row.key, row.costs)),
                Some(callee) => {
                    let rows = figures.call_sites.rows().filter(|row| side.node(row.key.callee) == callee);
                    rows.for_each(|row| add(row.key.site, row.costs));
                }
            }
            lines
        })
    }

    /// How a function's lines have moved: by its file's digests, or else by their costs.
    pub fn line_map(&self, function: usize, own_lines: &Pair<BTreeMap<u32, Cost>>) -> Rc<LineMap> {
        self.functions[function].line_map.clone().unwrap_or_else(|| Rc::new(LineMap::of_costs(own_lines.as_ref())))
    }
}

/// Whether an edit overlaps a function's lines in either source, or the `margin` above them.
fn touches(hunk: &Hunk, spans: &Pair<Option<RangeInclusive<u32>>>, margin: u32) -> bool {
    hunk.as_ref().zip(spans.as_ref()).into_iter().any(|(lines, span)| {
        // An insertion or a deletion between two of its lines has no lines on one side.
        span.as_ref().is_some_and(|span| lines.start <= *span.end() && lines.end > span.start().saturating_sub(margin))
    })
}

/// Valgrind gives a function the file of its first instruction, which may be an inlined header's. A file of the
/// user's own among its lines is then the better guess.
fn home_files(profile: &Profile) -> Vec<NameId> {
    let mut known = HashMap::default();
    let mut is_own =
        |file| *known.entry(file).or_insert_with(|| Origin::of_file(profile.name(file)) == Some(Origin::Own));
    let mut files = Vec::from_iter(profile.functions().map(|(_, function)| (function.file, is_own(function.file))));
    let figures = profile.measurements();
    for site in figures.sites.rows().map(|row| row.key).chain(figures.call_sites.rows().map(|row| row.key.site)) {
        let file = &mut files[profile.record(site.record).function.index()];
        if !file.1 && site.file != file.0 && is_own(site.file) {
            *file = (site.file, true);
        }
    }
    files.into_iter().map(|(file, _)| file).collect()
}
