//! What each source line cost, by itself and through its calls.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::flow::Shares;
use super::{CallGraph, Edge, Figure, FunctionCosts, FunctionSet};
use crate::callgrind::limits::INLINE_DEPTH;
use crate::model::{Cost, Measurements, NameId, RecordId, Site, add};
use crate::profile::{FunctionId, Origins, Profile};
use crate::symbol::Origin;

/// The lines of one source file. Inlined code counts under the file that it is written in.
#[derive(Clone, Debug)]
pub struct FileCosts<'a> {
    /// The path as it was recorded.
    pub name: &'a str,
    /// Whose it is.
    pub origin: Origin,
    /// The sum of its lines' self costs.
    pub own: Cost,
    /// By number. 0 stands for code without a line.
    pub lines: BTreeMap<u32, LineCosts>,
}

/// What one line cost.
#[derive(Clone, Debug, Default)]
pub struct LineCosts {
    /// The cost of its own code.
    pub own: Cost,
    /// Whether a cut or a fold had to share out its function's cost by proportion.
    pub is_shared_out: bool,
    /// Its own cost in each further event of the profile. It is empty for a line that only makes calls.
    pub other_events: Vec<Cost>,
    /// The calls made from it, the most costly first.
    pub calls: Vec<Edge>,
    /// The functions that were inlined there, each with all that it called, the most costly first.
    pub inlined: Vec<Edge>,
}

/// For each inlined copy, the line that it was inlined at.
struct InlineSites<'a> {
    profile: &'a Profile,
    sites: HashMap<(FunctionId, u32), Site>,
}

impl<'a> InlineSites<'a> {
    fn new(profile: &'a Profile) -> Self {
        let mut this = Self { profile, sites: HashMap::default() };
        let calls = profile.measurements().call_sites.rows().map(|row| row.key);
        let inlined =
            calls.filter(|call| profile.is_inlined(profile.function(profile.record(call.callee).function).name));
        this.sites = inlined.map(|call| (this.copy(call.callee), call.site)).collect();
        this
    }

    fn copy(&self, record: RecordId) -> (FunctionId, u32) {
        (self.profile.record(record).function, self.profile.record(record).instance.place())
    }

    /// The lines that a record's code was inlined at, innermost first.
    fn around(&self, record: RecordId) -> impl Iterator<Item = &Site> {
        let outer = |site: &&Site| self.sites.get(&self.copy(site.record));
        std::iter::successors(self.sites.get(&self.copy(record)), outer).take(INLINE_DEPTH)
    }
}

impl<'a> FileCosts<'a> {
    /// The first `limit` files, and how many more there are. The user's own come first, and then the most costly.
    ///
    /// It takes the lines of the `wanted` functions, with what was inlined into them, that are in a wanted file. The
    /// profile has to be read with its lines.
    pub fn of(
        profile: &'a Profile,
        wanted: &FunctionSet,
        is_wanted_file: impl Fn(NameId) -> bool,
        limit: Option<usize>,
    ) -> (Vec<Self>, usize) {
        let (measurements, function) = (profile.measurements(), |record| profile.record(record).function);
        let (inline_sites, origins) = (InlineSites::new(profile), Origins::new(profile));
        let is_wanted = |site: Site| {
            let mut records = std::iter::once(site.record).chain(inline_sites.around(site.record).map(|it| it.record));
            is_wanted_file(site.file) && records.any(|record| wanted.contains(function(record)))
        };
        let sites = measurements.sites.rows().filter(|row| is_wanted(row.key));
        let call_sites = measurements.call_sites.rows().filter(|row| is_wanted(row.key.site));
        let mut totals = HashMap::<NameId, (Origin, Cost)>::default();
        let own_costs = sites.map(|row| (row.key, row.costs[0]));
        for (site, own) in own_costs.chain(call_sites.map(|row| (row.key.site, 0))) {
            let origin = || match site.file {
                NameId::UNKNOWN => Origin::System,
                file => origins.of_file(file, profile.function(function(site.record))),
            };
            totals.entry(site.file).or_insert_with(|| (origin(), 0)).1 += own;
        }
        let mut totals = Vec::from_iter(totals);
        totals.sort_by_key(|&(file, (origin, own))| (origin != Origin::Own, -own, profile.name(file)));
        let omitted = totals.len().saturating_sub(limit.unwrap_or(usize::MAX));
        totals.truncate(totals.len() - omitted);
        let ranks = HashMap::from_iter(totals.iter().zip(0usize..).map(|(&(file, _), rank)| (file, rank)));
        let file = |&(file, (origin, own))| Self { name: profile.name(file), origin, own, lines: BTreeMap::new() };
        let mut files = Vec::from_iter(totals.iter().map(file));
        let rank = |site: Site| ranks.get(&site.file).copied().filter(|_| is_wanted(site));
        for ((rank, line), costs) in line_costs(profile, &inline_sites, is_wanted, rank) {
            files[rank].lines.insert(line, costs);
        }
        (files, omitted)
    }
}

/// What each line cost in each function that has code from it, by function, file and line, in no particular order.
pub fn lines_by_function(profile: &Profile) -> impl Iterator<Item = (FunctionId, NameId, u32, LineCosts)> {
    let place = |site: Site| Some((profile.record(site.record).function, site.file));
    let lines = line_costs(profile, &InlineSites::new(profile), |_| true, place);
    lines.into_iter().map(|(((function, file), line), costs)| (function, file, line, costs))
}

/// Adds up the sites that have the same `place` and line. A site without a place is left out.
fn line_costs<P: Copy + Eq + Hash>(
    profile: &Profile,
    inline_sites: &InlineSites,
    is_wanted: impl Fn(Site) -> bool,
    place: impl Fn(Site) -> Option<P>,
) -> HashMap<(P, u32), LineCosts> {
    let (measurements, function) = (profile.measurements(), |record| profile.record(record).function);
    let mut lines = HashMap::<_, LineCosts>::default();
    for row in measurements.sites.rows() {
        if let Some(place) = place(row.key) {
            let line = lines.entry((place, row.key.line)).or_default();
            line.own += row.costs[0];
            line.is_shared_out |= profile.function(function(row.key.record)).is_shared_out;
            line.other_events.resize(row.costs.len() - 1, 0);
            add(&mut line.other_events, &row.costs[1..]);
        }
    }

    // Code without lines has the calls of whole functions, which `edges` shows.
    let mut calls = HashMap::<_, (u64, Cost)>::default();
    let mut incomplete = HashSet::default();
    let rows = measurements.call_sites.rows().zip(call_site_costs(profile));
    for (row, cost) in rows.filter(|(row, _)| row.key.site.line > 0 && is_wanted(row.key.site)) {
        let (site, ends) = (row.key.site, (function(row.key.site.record), function(row.key.callee)));
        // A closure may be inlined, through a library, at the very line that it is written on.
        let is_counted_outside = || {
            let is_same_line = |outer: &Site| outer.line == site.line && place(*outer) == place(site);
            profile.is_inlined(profile.function(ends.1).name) && inline_sites.around(site.record).any(is_same_line)
        };
        let Some(place) = place(site) else { continue };
        if is_counted_outside() {
            incomplete.insert((place, site.line, ends.1));
        } else {
            let call = calls.entry((place, site.line, ends)).or_default();
            *call = (call.0.saturating_add(row.count), call.1 + cost);
        }
    }
    if calls.is_empty() {
        return lines;
    }
    let graph = CallGraph::with_costs(profile, 0, || FunctionCosts::by_marks(profile, 0));
    let edges = graph.edges_with_sums().map(|(edge, sum)| ((edge.caller, edge.callee), (edge.inclusive, sum)));
    let edges = HashMap::from_iter(edges);
    for ((place, line, ends), (calls, cost)) in calls {
        // Recursion counts a call again inside another, but no line's calls cost more than all of that edge.
        let (whole, sum) = edges.get(&ends).copied().unwrap_or((Figure { cost, estimated: false }, cost));
        let is_shared_out = sum > whole.cost && cost != sum && graph.is_recursive(ends.0, ends.1);
        let inclusive = Figure {
            cost: if cost > 0 { cost.min(whole.cost) } else { cost },
            estimated: whole.estimated || is_shared_out || incomplete.contains(&(place, line, ends.1)),
        };
        lines.entry((place, line)).or_default().calls.push(Edge { caller: ends.0, callee: ends.1, calls, inclusive });
    }

    for line in lines.values_mut() {
        line.calls.sort_by_key(|call| (call.callee, call.caller));
        line.calls.dedup_by(|later, kept| {
            let same = later.callee == kept.callee;
            if same {
                kept.calls = kept.calls.saturating_add(later.calls);
                kept.inclusive = kept.inclusive + later.inclusive;
                // The line is in the code of several functions, and one of their calls may be inside another.
                if [kept.caller, later.caller].into_iter().any(|caller| graph.is_recursive(caller, kept.callee)) {
                    let cost = kept.inclusive.cost.min(graph.costs(kept.callee).inclusive.cost);
                    kept.inclusive = Figure { cost, estimated: true };
                }
            }
            same
        });
        line.calls.sort_by_key(|call| (-call.inclusive.cost, profile.function_name(call.callee), call.calls));
        let is_inlined = |call: &Edge| profile.is_inlined(profile.function(call.callee).name);
        (line.inlined, line.calls) = line.calls.iter().copied().partition(is_inlined);
    }
    lines
}

/// The cost of each call site in the first event, such that those of two functions add up to their calls' cost.
///
/// Xdebug rounds the cost of each call by itself, whereas the calls between functions are summed from self costs.
fn call_site_costs(profile: &Profile) -> Vec<Cost> {
    let Measurements { calls, call_sites, .. } = profile.measurements();
    if profile.is_from_callgrind() {
        return call_sites.rows().map(|row| row.costs[0]).collect();
    }
    let ends = |caller, callee| [caller, callee].map(|record| profile.record(record).function);
    let (mut summed, mut stated) = (HashMap::<_, Cost>::default(), HashMap::<_, Cost>::default());
    calls.rows().for_each(|row| *summed.entry(ends(row.key.caller, row.key.callee)).or_default() += row.costs[0]);
    let sites = call_sites.rows().map(|row| (ends(row.key.site.record, row.key.callee), row.costs[0]));
    sites.clone().for_each(|(ends, cost)| *stated.entry(ends).or_default() += cost.max(0));
    let sums = summed.into_iter().filter(|&(_, sum)| sum >= 0);
    let mut shares =
        HashMap::from_iter(sums.filter_map(|(ends, sum)| Some((ends, Shares::new(sum, *stated.get(&ends)?)))));
    sites
        .map(|(ends, cost)| shares.get_mut(&ends).filter(|_| cost > 0).map_or(cost, |shares| shares.next(cost)))
        .collect()
}

/// Each function's self cost in one event, divided among the files that its code is written in.
///
/// Cutting and folding leave the lines only in proportion, so the pieces are scaled to the function's self cost.
pub fn self_costs_by_file(profile: &Profile, event: usize) -> Vec<(FunctionId, NameId, Cost)> {
    let mut measured = HashMap::<_, Cost>::default();
    for row in profile.measurements().sites.rows() {
        *measured.entry((profile.record(row.key.record).function, row.key.file)).or_default() += row.costs[event];
    }
    for (id, function) in profile.functions() {
        measured.entry((id, function.file)).or_default();
    }
    let mut pieces = Vec::from_iter(measured.into_iter().map(|((function, file), cost)| (function, file, cost)));
    pieces.sort_unstable();
    let costs = FunctionCosts::by_marks(profile, event);
    for pieces in pieces.chunk_by_mut(|a, b| a.0 == b.0) {
        let function = pieces[0].0;
        let (own, sum) = (costs[function.index()].own, pieces.iter().map(|piece| piece.2).sum());
        if own >= 0 && own < sum && pieces.iter().all(|piece| piece.2 >= 0) {
            let mut shares = Shares::new(own, sum);
            pieces.iter_mut().for_each(|piece| piece.2 = shares.next(piece.2));
        } else if let Some(home) = pieces.iter_mut().find(|piece| piece.1 == profile.function(function).file) {
            home.2 += own - sum;
        }
    }
    pieces
}

impl LineCosts {
    /// The cost of all that was inlined at the line.
    pub fn inlined_cost(&self) -> Figure {
        self.inlined.iter().fold(Figure::default(), |sum, call| sum + call.inclusive)
    }

    /// The cost of all calls made from the line.
    pub fn called(&self) -> Figure {
        self.calls.iter().fold(Figure::default(), |sum, call| sum + call.inclusive)
    }
}
