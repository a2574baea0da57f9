//! The call graph of both profiles, with one node for each function of the source.
//!
//! A function is the same node whether it was inlined or cloned, so other inlining changes nothing here.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::edits::{Hunk, LineMap};
use crate::graph::identity::{Source, Span};
use crate::graph::{CallGraph, FunctionCosts, Pair, SourceFunctions, SourceId, fold};
use crate::model::{Cost, RecordId, Site};
use crate::profile::{Function, Origins, Profile};
use crate::symbol::Origin;

/// An edit this many lines above a function's first instruction may be to its signature or its attributes.
const SIGNATURE_LINES: u32 = 2;

/// What was measured of one function. One that was folded away is present on neither side.
#[derive(Default)]
pub(super) struct Node {
    pub is_present: Pair<bool>,
    /// Whether either build has an inlined copy of it. Its calls were then not all counted.
    pub is_inlined: Pair<bool>,
    pub own: Pair<Cost>,
    /// The calls to it from other functions, and those from itself.
    pub calls: Pair<u64>,
    pub recursions: Pair<u64>,
    /// Present if both recordings have a digest of its file.
    pub line_map: Option<Rc<LineMap>>,
    /// The edits that touch it.
    pub hunks: Vec<Hunk>,
}

impl Node {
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
    pub caller: SourceId,
    pub callee: SourceId,
    pub count: Pair<u64>,
    pub cost: Pair<Cost>,
}

/// One of the two profiles.
pub(super) struct GraphSide<'a> {
    /// The profile with all its functions.
    pub whole: &'a Profile,
    /// The profile with only those that are nodes.
    pub folded: Cow<'a, Profile>,
    /// For each function of `folded`, its node and the file that it is written in.
    pub sources: Vec<Source>,
}

impl GraphSide<'_> {
    pub fn node(&self, record: RecordId) -> SourceId {
        self.sources[self.folded.record(record).function.index()].id
    }

    /// Whether a line is in the file that its function is written in.
    pub fn is_at_home(&self, site: Site) -> bool {
        site.line > 0 && site.file == self.sources[self.folded.record(site.record).function.index()].file
    }
}

pub(super) struct SourceGraph<'a> {
    pub sides: Pair<GraphSide<'a>>,
    pub event: usize,
    pub sources: &'a SourceFunctions,
    /// One for each of the `sources`.
    pub functions: Vec<Node>,
    /// They are sorted by caller and callee. A function's calls to itself are left out.
    pub calls: Vec<SourceCall>,
}

impl<'a> SourceGraph<'a> {
    /// Library and system cost is charged to the user's code that called it.
    pub fn of_own_code(profiles: Pair<&'a Profile>, sources: &'a SourceFunctions, event: usize) -> Self {
        let folded = profiles.map_in_parallel(|profile| {
            let origins = Origins::new(profile);
            let is_own = |function: &Function| origins.of_function(function) == Origin::Own;
            // A profile of other people's code alone is still worth explaining.
            match profile.functions().any(|(_, function)| is_own(function)) {
                true => Cow::Owned(fold(profile, |function| !is_own(function))),
                false => Cow::Borrowed(profile),
            }
        });
        Self::new(profiles.zip(folded), sources, event)
    }

    pub fn of_all_code(profiles: Pair<&'a Profile>, sources: &'a SourceFunctions, event: usize) -> Self {
        Self::new(profiles.map(|profile| (profile, Cow::Borrowed(profile))), sources, event)
    }

    fn new(profiles: Pair<(&'a Profile, Cow<'a, Profile>)>, sources: &'a SourceFunctions, event: usize) -> Self {
        let measured = profiles.zip(Pair::IS_NEW).map_in_parallel(|((whole, folded), is_new)| {
            let sources = folded.functions().map(|(_, function)| sources.source_of(is_new, function)).collect();
            let graph = CallGraph::with_costs(&folded, event, || FunctionCosts::by_marks(&folded, event));
            (GraphSide { whole, folded, sources }, graph)
        });
        let ((sides, graphs), functions) = (measured.unzip(), sources.iter().map(|_| Node::default()).collect());
        let mut graph = Self { sides, event, sources, functions, calls: Vec::new() };
        graph.add_costs(graphs.as_ref());
        graph.find_edits();
        graph
    }

    pub fn ids(&self) -> impl Iterator<Item = SourceId> + Clone + use<'a> {
        self.sources.iter().map(|(id, _)| id)
    }

    fn add_costs(&mut self, graphs: Pair<&CallGraph>) {
        let mut calls = HashMap::default();
        for (is_new, (side, graph)) in self.sides.as_ref().zip(graphs).sides() {
            for (id, function) in side.folded.functions() {
                let node = &mut self.functions[side.sources[id.index()].id];
                *node.is_present.side_mut(is_new) = true;
                *node.is_inlined.side_mut(is_new) |= side.whole.is_inlined(function.name);
                *node.own.side_mut(is_new) += graph.costs(id).own;
            }
            for edge in graph.edges() {
                let (caller, callee) = (side.sources[edge.caller.index()].id, side.sources[edge.callee.index()].id);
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
        }
        self.calls = calls.into_values().collect();
        self.calls.sort_unstable_by_key(|call| (call.caller, call.callee));
    }

    fn find_edits(&mut self) {
        let mut maps = HashMap::default();
        let profiles = self.sides.as_ref().map(|side| side.whole);
        for (function, (_, source)) in self.functions.iter_mut().zip(self.sources.iter()) {
            let files = source.files.as_ref().map(Option::as_deref).both();
            let Some(files) = files.filter(|_| function.is_on_both_sides()) else { continue };
            let digests = || profiles.zip(files).map(|(profile, file)| profile.source_digest(file)).both();
            let map =
                maps.entry((files.old, files.new)).or_insert_with(|| digests().map(LineMap::of_digests).map(Rc::new));
            function.line_map = map.clone();
        }
        let mut claimed = foldhash::HashSet::default();
        // An edit above a function is the function's only if it lies in no other.
        for margin in [0, SIGNATURE_LINES] {
            let mut found = Vec::new();
            for (function, (_, source)) in self.functions.iter_mut().zip(self.sources.iter()) {
                let Some(map) = &function.line_map else { continue };
                for (place, hunk) in map.hunks.iter().enumerate() {
                    let key = (Rc::as_ptr(map), place);
                    if touches(hunk, &source.spans, margin) && !claimed.contains(&key) {
                        function.hunks.push(hunk.clone());
                        found.push(key);
                    }
                }
            }
            claimed.extend(found);
        }
    }

    /// The calls that a function makes.
    pub fn calls_from(&self, caller: SourceId) -> &[SourceCall] {
        let start = self.calls.partition_point(|call| call.caller < caller);
        &self.calls[start..self.calls.partition_point(|call| call.caller <= caller)]
    }

    /// A function's self cost by line, or with a callee, the cost of its calls to that.
    pub fn lines(&self, function: SourceId, callee: Option<SourceId>) -> Pair<BTreeMap<u32, Cost>> {
        self.sides.as_ref().map(|side| {
            let figures = side.folded.measurements();
            let mut lines = BTreeMap::new();
            let mut add = |site: Site, costs: &[Cost]| {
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
    pub fn line_map(&self, function: SourceId, own_lines: &Pair<BTreeMap<u32, Cost>>) -> Rc<LineMap> {
        self.functions[function].line_map.clone().unwrap_or_else(|| Rc::new(LineMap::of_costs(own_lines.as_ref())))
    }
}

/// Whether an edit overlaps a function's lines in either source, or the `margin` above them.
fn touches(hunk: &Hunk, spans: &Pair<Span>, margin: u32) -> bool {
    hunk.as_ref().zip(spans.as_ref()).into_iter().any(|(lines, span)| {
        // An insertion or a deletion between two of its lines has no lines on one side.
        span.as_ref().is_some_and(|span| lines.start <= *span.end() && lines.end > span.start().saturating_sub(margin))
    })
}
