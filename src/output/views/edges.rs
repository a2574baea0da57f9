//! Who calls whom.

use super::{Rows, SHARED_OUT, about_event, mark, top};
use crate::graph::{CallGraph, Edge};
use crate::output::document::{Column, Document, Sheet, Style, row};
use crate::profile::Profile;

/// The edges that start or end at a wanted function, the most costly first.
pub fn edges<'a>(profile: &'a Profile, rows: Rows) -> Document<'a> {
    let edges = CallGraph::new(profile)
        .edges()
        .filter(|edge| (rows.wanted)(edge.caller) || (rows.wanted)(edge.callee))
        .collect();
    let mut document = about_event(profile);
    document.estimated(profile.is_estimated(), SHARED_OUT);
    document.sheets.push(edge_sheet(profile, "edges", edges, rows.limit));
    document
}

pub(super) fn edge_sheet<'a>(
    profile: &'a Profile,
    key: &'static str,
    mut edges: Vec<Edge>,
    limit: Option<usize>,
) -> Sheet<'a> {
    let ends = |edge: &Edge| [profile.identity(edge.caller), profile.identity(edge.callee)];
    let order = |a: &Edge, b: &Edge| {
        (b.inclusive.cost, b.calls).cmp(&(a.inclusive.cost, a.calls)).then_with(|| ends(a).cmp(&ends(b)))
    };
    let omitted = top(&mut edges, limit, order);
    let mut columns = vec![
        Column::new("caller", Style::Function),
        Column::new("callee", Style::Function),
        Column::new("calls", Style::Number),
        Column::new("inclusive", Style::ShareOf(profile.totals()[0])),
    ];
    columns.extend(["estimated", "caller_object", "caller_file", "callee_object", "callee_file"].map(Column::data));
    columns.push(mark("inlined"));
    let rows = edges.iter().map(|edge| {
        let [caller, callee] = ends(edge);
        let estimated = edge.inclusive.estimated || profile.is_estimated();
        let is_inlined = profile.is_inlined(profile.function(edge.callee).name);
        let places = row![caller.object, caller.file, callee.object, callee.file, is_inlined];
        [row![caller.name, callee.name, edge.calls, edge.inclusive, estimated], places].concat()
    });
    Sheet { key, columns, rows: rows.collect(), omitted }
}
