//! What each source line cost, by itself and through its calls.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{CallGraph, Edge, Figure};
use crate::callgrind::{Cost, NameId};
use crate::profile::{FunctionId, Profile};

/// The lines of one source file. Inlined code counts under the file that it is written in.
#[derive(Clone, Debug)]
pub struct FileCosts<'a> {
    /// The path as it was recorded.
    pub name: &'a str,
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
    /// The calls made from it, the most costly first.
    pub calls: Vec<Edge>,
}

impl<'a> FileCosts<'a> {
    /// The files of the `wanted` functions, the most costly first. The profile has to be read with its lines.
    pub fn of(profile: &'a Profile, wanted: impl Fn(FunctionId) -> bool) -> Vec<Self> {
        let (measurements, function) = (profile.measurements(), |record| profile.record(record).function);
        let mut lines = HashMap::<(NameId, u32), LineCosts>::default();
        for row in measurements.sites.rows().filter(|row| wanted(function(row.key.record))) {
            lines.entry((row.key.file, row.key.line)).or_default().own += row.costs[0];
        }

        // Code without lines has the calls of whole functions, which `edges` shows.
        let located = measurements.call_sites.rows().filter(|row| row.key.site.line > 0);
        let mut calls = HashMap::<_, (u64, Cost)>::default();
        let mut sums = HashMap::<_, Cost>::default();
        for row in located.filter(|row| wanted(function(row.key.site.record))) {
            let (site, ends) = (row.key.site, (function(row.key.site.record), function(row.key.callee)));
            let call = calls.entry((site.file, site.line, ends)).or_default();
            *call = (call.0.saturating_add(row.count), call.1 + row.costs[0]);
            *sums.entry(ends).or_default() += row.costs[0];
        }
        let graph = (!calls.is_empty()).then(|| CallGraph::new(profile));
        let edges = graph.iter().flat_map(CallGraph::edges).map(|edge| ((edge.caller, edge.callee), edge.inclusive));
        let edges = HashMap::from_iter(edges);
        for ((file, line, ends), (calls, cost)) in calls {
            // Recursion counts a call again inside another, but no line's calls cost more than all of that edge.
            let whole = edges.get(&ends).copied().unwrap_or(Figure { cost, estimated: false });
            let is_shared_out = sums[&ends] > whole.cost && cost != sums[&ends] && ends.0 == ends.1;
            let inclusive = Figure {
                cost: if cost > 0 { cost.min(whole.cost) } else { cost },
                estimated: whole.estimated || is_shared_out,
            };
            lines.entry((file, line)).or_default().calls.push(Edge {
                caller: ends.0,
                callee: ends.1,
                calls,
                inclusive,
            });
        }

        let mut files = HashMap::<NameId, Self>::default();
        for ((file, number), mut line) in lines {
            line.calls.sort_by_key(|call| (call.callee, call.caller));
            line.calls.dedup_by(|later, kept| {
                let same = later.callee == kept.callee;
                if same {
                    kept.calls = kept.calls.saturating_add(later.calls);
                    kept.inclusive = kept.inclusive + later.inclusive;
                }
                same
            });
            line.calls.sort_by_key(|call| (-call.inclusive.cost, profile.function_name(call.callee), call.calls));
            let file =
                files.entry(file).or_insert_with(|| Self { name: profile.name(file), own: 0, lines: BTreeMap::new() });
            file.own += line.own;
            file.lines.insert(number, line);
        }
        let mut files = Vec::from_iter(files.into_values());
        files.sort_by_key(|file| (-file.own, file.name));
        files
    }
}

impl LineCosts {
    /// The cost of all calls made from the line.
    pub fn called(&self) -> Figure {
        self.calls.iter().fold(Figure::default(), |sum, call| sum + call.inclusive)
    }
}
