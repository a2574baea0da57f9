//! Every figure for one setting of the switches.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::catalog::{Catalog, path_id};
use super::comparison::{Before, Changes};
use super::frames::{FRAMES_PER_FUNCTION, Flame};
use super::table::{Exact, NONE, Table, cells};
use crate::graph::{CallGraph, ResolvedScope, Stacks, lines_by_function, self_costs_by_file};
use crate::model::{Cost, NameId};
use crate::parallel;
use crate::profile::{FunctionId, Profile};
use crate::symbol::Origin;

/// A browser decodes a view with this many functions, and the rows that go with them, in a tenth of a second.
pub(super) const MOST_FUNCTIONS: usize = 40_000;

/// Pruning keeps the tables in about the proportion that real profiles have.
const EDGES_PER_FUNCTION: usize = 2;
const LINES_PER_FUNCTION: usize = 4;

const FUNCTIONS: [&str; 6] = ["function", "self", "inclusive", "calls", "estimated", "hasLines"];
const EDGES: [&str; 5] = ["caller", "callee", "calls", "cost", "estimated"];
/// A row without a callee is a line. The rows of its calls follow it.
const LINES: [&str; 9] = ["function", "path", "line", "callee", "calls", "cost", "called", "inlined", "estimated"];
const PIECES: [&str; 3] = ["function", "path", "self"];
const PATH_GROUPS: [&str; 3] = ["path", "self", "functions"];
const ORIGIN_GROUPS: [&str; 3] = ["origin", "self", "functions"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct View {
    total: Exact,
    /// Whether cutting or folding had to share costs out.
    is_estimated: bool,
    functions: Table,
    edges: Table,
    pub lines: Table,
    /// The self cost in each file of the functions that have code from another file than their own.
    pieces: Table,
    objects: Table,
    files: Table,
    origins: Table,
    flame: Flame,
    changes: Option<Changes>,
}

/// A profile of one event that is already cut and folded, and what its tables share.
struct Figures<'a> {
    profile: &'a Profile,
    scope: &'a ResolvedScope,
    catalog: &'a Catalog<'a>,
    graph: CallGraph,
    ids: &'a [Cost],
}

impl View {
    /// The `profile` has one event, and is already cut and folded by the `scope`.
    pub fn new(profile: &Profile, scope: &ResolvedScope, catalog: &Catalog, before: Option<&Before>) -> Self {
        let (ids, drawn) = (catalog.ids_of(profile), scope.fold_others(profile));
        let stacks = Stacks::new(&drawn);
        let tables = || {
            let graph = if scope.includes_all() { CallGraph::of_stacks(&stacks) } else { CallGraph::new(profile) };
            let figures = Figures { profile, scope, catalog, graph, ids: &ids };
            let (lines, has_lines) = figures.lines();
            let changes = before.map(|before| Changes::new(before, profile, scope, &ids));
            (figures.functions(&has_lines), figures.edges(), lines, figures.groups(), changes)
        };
        let ((functions, edges, lines, [pieces, objects, files, origins], changes), flame) =
            parallel::join(tables, || Flame::new(&stacks, &catalog.ids_of(&drawn), before));
        let (total, is_estimated) = (Exact(profile.totals()[0]), profile.is_estimated());
        Self { total, is_estimated, functions, edges, lines, pieces, objects, files, origins, flame, changes }
    }

    /// The view with `limit` functions, and with other rows in proportion.
    pub fn first(&self, limit: usize) -> Self {
        Self {
            functions: self.functions.first(limit),
            edges: self.edges.first(EDGES_PER_FUNCTION * limit),
            lines: self.lines.first_whole(LINES_PER_FUNCTION * limit),
            pieces: self.pieces.first_whole(limit),
            objects: self.objects.first(limit),
            files: self.files.first(limit),
            origins: self.origins.clone(),
            flame: self.flame.first(limit),
            changes: self.changes.as_ref().map(|changes| changes.first(limit)),
            ..*self
        }
    }

    fn tables(&self) -> [&Table; 8] {
        let Self { functions, edges, lines, pieces, objects, files, flame, .. } = self;
        [functions, edges, lines, pieces, objects, files, &flame.frames, &flame.inverted]
    }

    /// The most rows that [`first`](Self::first) keeps.
    pub fn row_count(&self, limit: usize) -> usize {
        let per_function = [1, EDGES_PER_FUNCTION, LINES_PER_FUNCTION, 1, 1, 1, FRAMES_PER_FUNCTION, 1];
        self.tables().iter().zip(per_function).map(|(table, share)| table.rows().len().min(share * limit)).sum()
    }

    /// The functions that it refers to.
    pub fn function_ids(&self) -> impl Iterator<Item = Cost> {
        let columns = ["function", "caller", "callee"];
        self.tables().into_iter().flat_map(move |table| columns.into_iter().flat_map(|name| table.column(name)))
    }

    /// The paths that it refers to.
    pub fn path_ids(&self) -> impl Iterator<Item = Cost> {
        self.tables().into_iter().flat_map(|table| table.column("path"))
    }
}

impl Figures<'_> {
    fn id(&self, function: FunctionId) -> Cost {
        self.ids[function.index()]
    }

    fn is_wanted(&self, function: FunctionId) -> bool {
        self.scope.includes(self.profile.function(function))
    }

    /// Sorts the functions that are most worth keeping to the front. A cost may be negative.
    fn rank(&self, function: FunctionId) -> (Reverse<Cost>, FunctionId) {
        let costs = self.graph.costs(function);
        (Reverse(costs.inclusive.cost.abs().max(costs.own.abs())), function)
    }

    fn functions(&self, has_lines: &[bool]) -> Table {
        let mut wanted = Vec::from_iter(self.profile.functions().filter(|&(id, _)| self.is_wanted(id)));
        wanted.sort_by_cached_key(|&(id, _)| self.rank(id));
        let rows = wanted.into_iter().map(|(id, function)| {
            let costs = self.graph.costs(id);
            let estimated = costs.inclusive.estimated || function.lacks_block;
            cells![self.id(id), costs.own, costs.inclusive.cost, costs.calls, estimated, has_lines[id.index()]]
        });
        Table::new(&FUNCTIONS, rows)
    }

    fn edges(&self) -> Table {
        let wanted = self.graph.edges().filter(|edge| self.is_wanted(edge.caller) || self.is_wanted(edge.callee));
        let mut edges = Vec::from_iter(wanted);
        edges.sort_unstable_by_key(|edge| (Reverse((edge.inclusive.cost.abs(), edge.calls)), edge.caller, edge.callee));
        let rows = edges.into_iter().map(|edge| {
            cells![
                self.id(edge.caller),
                self.id(edge.callee),
                edge.calls,
                edge.inclusive.cost,
                edge.inclusive.estimated
            ]
        });
        Table::new(&EDGES, rows)
    }

    /// The lines of the user's own functions come first. The list tells which functions have any.
    fn lines(&self) -> (Table, Vec<bool>) {
        let mut has_lines = vec![false; self.ids.len()];
        let mut lines = Vec::from_iter(lines_by_function(self.profile));
        lines.retain(|&(function, file, ..)| self.is_in_scope(function, file));
        lines.iter().for_each(|&(function, _, line, _)| has_lines[function.index()] |= line > 0);
        lines.retain(|(function, ..)| has_lines[function.index()]);
        lines.sort_by_cached_key(|&(function, file, line, _)| {
            (self.catalog.origin(self.id(function)) != Origin::Own, self.rank(function), file, line)
        });
        let rows = lines.iter().flat_map(|(function, file, line, costs)| {
            let (function, file, called) = (self.id(*function), path_id(*file), costs.called());
            let calls = costs.calls.iter().chain(&costs.inlined).map(move |call| {
                let (callee, cost) = (self.id(call.callee), call.inclusive);
                cells![function, file, *line, callee, call.calls, cost.cost, 0, 0, cost.estimated]
            });
            let inlined = costs.inlined_cost().cost;
            [cells![function, file, *line, NONE, 0, costs.own, called.cost, inlined, called.estimated]]
                .into_iter()
                .chain(calls)
        });
        (Table::new(&LINES, rows), has_lines)
    }

    /// Code counts under the file that it is written in, which for inlined code is not its function's.
    fn is_in_scope(&self, function: FunctionId, file: NameId) -> bool {
        self.scope.includes_object(self.profile.function(function).object) && self.scope.includes_file(file)
    }

    /// The functions' pieces, and the self cost of each object, file and origin.
    fn groups(&self) -> [Table; 4] {
        let mut pieces = self_costs_by_file(self.profile, 0);
        pieces.retain(|&(function, file, _)| self.is_in_scope(function, file));
        let sum = |columns, group: &dyn Fn(FunctionId, NameId) -> Cost| {
            // A function's pieces lie together, so it is new to a group unless it was the group's last.
            let mut groups = BTreeMap::<Cost, (Cost, u64, Option<FunctionId>)>::new();
            for &(function, file, cost) in &pieces {
                let (own, functions, last) = groups.entry(group(function, file)).or_default();
                *own += cost;
                *functions += u64::from(last.replace(function) != Some(function));
            }
            let mut rows = Vec::from_iter(groups.into_iter().map(|(group, (own, count, _))| cells![group, own, count]));
            rows.sort_by_key(|&[_, own, _]| Reverse(own));
            Table::new(columns, rows)
        };
        let objects = sum(&PATH_GROUPS, &|function, _| path_id(self.profile.function(function).object));
        let files = sum(&PATH_GROUPS, &|_, file| path_id(file));
        let origins = sum(&ORIGIN_GROUPS, &|function, _| self.catalog.origin(self.id(function)) as Cost);

        let mut split = Vec::from_iter(pieces.chunk_by(|a, b| a.0 == b.0).filter(|pieces| pieces.len() > 1));
        split.sort_by_cached_key(|pieces| self.rank(pieces[0].0));
        let rows =
            split.into_iter().flatten().map(|&(function, file, own)| cells![self.id(function), path_id(file), own]);
        [Table::new(&PIECES, rows), objects, files, origins]
    }
}
