//! What changed around one function: its callers, its callees and its lines.

use std::collections::{BTreeMap, BTreeSet};

use super::source_graph::{SourceCall, SourceGraph};
use crate::graph::{Pair, SourceId};
use crate::model::Cost;
use crate::symbol::Pattern;

/// A function of the source, in both profiles.
#[derive(Clone, Debug)]
pub struct FocusedChange {
    /// Its name.
    pub name: String,
    /// Its source file in the new profile.
    pub file: Option<String>,
    /// The calls to it that changed, the largest change first.
    pub callers: Vec<CallChange>,
    /// The calls that it makes and that changed, the largest change first.
    pub callees: Vec<CallChange>,
    /// Its lines that have a cost in either profile, in order.
    pub lines: Vec<LineChange>,
}

/// The calls between two functions.
#[derive(Clone, Debug)]
pub struct CallChange {
    /// The function at the other end.
    pub name: String,
    /// How many there were. It is `None` for an inlined callee, whose calls nobody counts.
    pub count: Option<Pair<u64>>,
    /// Their inclusive cost.
    pub cost: Pair<Cost>,
}

/// One line of the new source, with the old lines that have become it.
#[derive(Clone, Copy, Debug)]
pub struct LineChange {
    /// Its number in the new source.
    pub line: u32,
    /// Its own cost, with that of its calls and of all that was inlined there.
    pub cost: Pair<Cost>,
    /// Whether the recordings show that it was edited.
    pub is_edited: bool,
}

pub(super) fn focus(graph: &SourceGraph, pattern: &Pattern) -> Vec<FocusedChange> {
    let names = graph.sides.as_ref().into_iter().flat_map(|side| {
        side.folded.functions().map(|(id, _)| (side.sources[id.index()].id, side.folded.function_name(id)))
    });
    let chosen = BTreeSet::from_iter(pattern.choose(names));
    let mut changes = Vec::from_iter(chosen.into_iter().map(|function| around(graph, function)));
    changes.sort_by_key(|change| -change.callers.iter().map(|call| call.cost.change().abs()).sum::<Cost>());
    changes
}

fn around(graph: &SourceGraph, function: SourceId) -> FocusedChange {
    let changed = |calls: &mut dyn Iterator<Item = (SourceId, &SourceCall)>| {
        let calls = calls.filter(|(_, call)| call.cost.change() != 0 || call.count.old != call.count.new);
        let change = |(other, call): (SourceId, &SourceCall)| CallChange {
            name: graph.sources[other].name.clone(),
            count: graph.functions[call.callee].has_call_counts().then_some(call.count),
            cost: call.cost,
        };
        let mut calls = Vec::from_iter(calls.map(change));
        calls.sort_by_key(|call| -call.cost.change().abs());
        calls
    };
    let own = graph.lines(function, None);
    let map = graph.line_map(function, &own);
    let mut lines = BTreeMap::<u32, Pair<Cost>>::new();
    let called = graph.calls_from(function).iter().map(|call| graph.lines(function, Some(call.callee)));
    for costs in called.chain([own]) {
        costs.old.into_iter().for_each(|(line, cost)| lines.entry(map.moved(line)).or_default().old += cost);
        costs.new.into_iter().for_each(|(line, cost)| lines.entry(line).or_default().new += cost);
    }
    FocusedChange {
        name: graph.sources[function].name.clone(),
        file: graph.sources[function].files.new.clone(),
        callers: changed(
            &mut graph.calls.iter().filter(|call| call.callee == function).map(|call| (call.caller, call)),
        ),
        callees: changed(&mut graph.calls_from(function).iter().map(|call| (call.callee, call))),
        lines: lines
            .into_iter()
            .map(|(line, cost)| LineChange { line, cost, is_edited: map.is_edited(line) })
            .collect(),
    }
}
