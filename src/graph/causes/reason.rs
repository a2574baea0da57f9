//! Finds the line that a function's change arose on, and what happens there.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::attribution::{Blame, Passing};
use super::source_graph::{GraphSide, SourceGraph};
use crate::graph::Pair;
use crate::graph::flow::{float, scale};
use crate::model::{Cost, RecordId};
use crate::symbol::{display_name, label, source_name};

/// A callee is named if it accounts for at least this share of the change.
const TELLING_SHARE: f64 = 0.2;
/// An edited line is named for its own growth if that is at least this share of the largest line's.
const EDITED_LINE_SHARE: f64 = 0.25;
/// A few of the largest contributions decide the line.
const MOST_CONTRIBUTIONS: usize = 8;

/// What a function does differently.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// It calls another function more often, or less.
    Calls {
        /// The function that is called.
        callee: String,
        /// How many more calls it makes. It is negative for fewer.
        more: Cost,
    },
    /// It makes about the same calls, and their cost has changed by a factor.
    DearerCalls {
        /// The function that is called.
        callee: String,
        /// The new cost of a call over the old.
        factor: f64,
    },
    /// It spends more or less in a function whose calls were not counted, as with an inlined one.
    Spends {
        /// That function.
        callee: String,
    },
    /// It was edited, and its caller, which was not, has changed.
    AffectsCaller {
        /// That caller.
        caller: String,
    },
    /// Its own code has changed by a factor.
    OwnCode {
        /// The new cost over the old.
        factor: f64,
        /// Whether it is known to be called as often as before.
        same_calls: bool,
    },
    /// It is in only one of the profiles, or has a cost of its own in only one.
    Whole,
}

#[derive(Clone, Copy)]
pub(super) struct BlamedLine {
    pub number: u32,
    pub is_edited: bool,
}

pub(super) fn line(graph: &SourceGraph, blame: &Blame) -> Option<BlamedLine> {
    let function = &graph.functions[blame.function];
    let own = graph.lines(blame.function, None);
    let map = graph.line_map(blame.function, &own);
    let changes = |lines: Pair<BTreeMap<u32, Cost>>| {
        let mut changes = lines.new;
        lines.old.into_iter().for_each(|(line, cost)| *changes.entry(map.moved(line)).or_default() -= cost);
        changes
    };
    let mut growth = changes(own);
    let mut received = blame.received.clone();
    received.sort_by_key(|received| -received.change.abs());
    for received in received.iter().take(MOST_CONTRIBUTIONS).filter(|it| it.kind != Passing::Results) {
        let mut lines = changes(graph.lines(blame.function, Some(received.from)));
        lines.retain(|_, change| change.signum() == received.change.signum());
        let share = float(received.change) / float(lines.values().sum());
        lines.into_iter().for_each(|(line, change)| *growth.entry(line).or_default() += scale(change, share));
    }
    let heaviest = |lines: &mut dyn Iterator<Item = (&u32, &Cost)>| {
        lines
            .map(|(&line, &change)| (line, change * blame.change.signum()))
            .min_by_key(|&(line, change)| (-change, line))
    };
    let (peak, most) = heaviest(&mut growth.iter()).filter(|_| function.is_present.new)?;
    if !function.is_edited() {
        return Some(BlamedLine { number: peak, is_edited: false });
    }
    // An edit may have its effect on other lines, as a lost `break` has. Then the nearest edit is named.
    let is_in_hunk = |line: u32| function.hunks.iter().any(|hunk| hunk.new.contains(&line));
    let edited = heaviest(&mut growth.iter().filter(|&(&line, _)| is_in_hunk(line)));
    let nearest = function.hunks.iter().map(|hunk| peak.min(hunk.new.end.saturating_sub(1)).max(hunk.new.start));
    let number = match edited {
        Some((line, change)) if float(change) >= EDITED_LINE_SHARE * float(most) => line,
        _ => nearest.min_by_key(|line| line.abs_diff(peak))?,
    };
    Some(BlamedLine { number, is_edited: true })
}

/// A function's calls to one other, in both profiles.
#[derive(Default)]
struct Callee {
    name: String,
    /// `None` unless all the calls were counted.
    count: Option<Pair<u64>>,
    cost: Pair<Cost>,
    /// The part of the blamed change that it accounts for.
    change: Cost,
}

pub(super) fn reason(graph: &SourceGraph, blame: &Blame) -> Reason {
    let function = &graph.functions[blame.function];
    let weight = |change: Cost| change * blame.change.signum();
    let is_telling = |change: Cost| float(weight(change)) >= TELLING_SHARE * float(blame.change.abs());
    let from_callers =
        blame.received.iter().filter(|it| it.kind == Passing::Results).max_by_key(|it| weight(it.change));
    if let Some(received) = from_callers.filter(|it| 2 * weight(it.change) > blame.change.abs()) {
        return Reason::AffectsCaller { caller: display_name(graph.functions[received.from].name) };
    }
    if let Some(recursion) = recursion(graph, blame) {
        return recursion;
    }
    let own_callees = graph.calls_from(blame.function).iter().map(|call| Callee {
        name: display_name(graph.functions[call.callee].name),
        count: graph.functions[call.callee].has_call_counts().then_some(call.count),
        cost: call.cost,
        change: blame.received.iter().filter(|it| it.from == call.callee).map(|it| it.change).sum(),
    });
    let callees = own_callees.chain(library_callees(graph, blame.function)).filter(|callee| is_telling(callee.change));
    // A count says more than a cost, so an inlined function is named only if no counted call is telling.
    let callee = callees.max_by(|a, b| {
        let rank = |callee: &Callee| (!is_cleanup(&callee.name), callee.count.is_some(), weight(callee.change));
        rank(a).cmp(&rank(b)).then_with(|| b.name.cmp(&a.name))
    });
    match callee {
        Some(Callee { name: callee, count: Some(count), cost, .. }) if count != Pair::default() => {
            let more = Cost::from(count.new) - Cost::from(count.old);
            let price = cost.zip(count).map(|(cost, count)| float(cost) / count.max(1) as f64);
            let by_count = float(weight(more)) * if count.old > 0 { price.old } else { price.new };
            match 2.0 * by_count >= float(weight(cost.change())) || price.old <= 0.0 {
                true => Reason::Calls { callee, more },
                false => Reason::DearerCalls { callee, factor: price.new / price.old },
            }
        }
        Some(Callee { name: callee, .. }) => Reason::Spends { callee },
        None if function.own.old <= 0 || function.own.new <= 0 => Reason::Whole,
        None => {
            let same_calls =
                function.has_call_counts() && function.calls.old == function.calls.new && function.calls.old > 0;
            Reason::OwnCode { factor: float(function.own.new) / float(function.own.old), same_calls }
        }
    }
}

/// The reason for a function whose calls to itself explain at least half of its change.
fn recursion(graph: &SourceGraph, blame: &Blame) -> Option<Reason> {
    let function = &graph.functions[blame.function];
    let more = function.recursions.map(Cost::from).change();
    let old_cost = function.own.old + graph.calls_from(blame.function).iter().map(|call| call.cost.old).sum::<Cost>();
    let price = float(old_cost) / function.calls.old.saturating_add(function.recursions.old).max(1) as f64;
    let is_telling = 2.0 * price * float(more * blame.change.signum()) >= float(blame.change.abs());
    let is_counted = function.has_call_counts() && function.calls.old == function.calls.new;
    (is_counted && is_telling).then(|| Reason::Calls { callee: display_name(function.name), more })
}

/// Freeing follows from making something, and the making is what a reader can find on the line.
fn is_cleanup(name: &str) -> bool {
    let label = label(name);
    ["free", "__rust_dealloc", "operator delete", "drop_in_place"].iter().any(|start| label.starts_with(start))
        || label.ends_with("::drop")
        || label.contains("::~")
}

/// The library functions that a function calls: those that it names, and the real calls that their inlined code makes.
fn library_callees(graph: &SourceGraph, function: usize) -> Vec<Callee> {
    let mut callees = BTreeMap::<(String, bool), Callee>::new();
    for (is_new, side) in graph.sides.as_ref().sides() {
        for ((name, is_inlined), (count, cost)) in calls_into_libraries(side, function, graph.event) {
            let fresh =
                || Callee { name: display_name(name), count: (!is_inlined).then(Pair::default), ..Callee::default() };
            let callee = callees.entry((source_name(name), is_inlined)).or_insert_with(fresh);
            callee.count.iter_mut().for_each(|sum| *sum.side_mut(is_new) = sum.side_mut(is_new).saturating_add(count));
            *callee.cost.side_mut(is_new) += cost;
        }
    }
    callees.into_values().map(|callee| Callee { change: callee.cost.change(), ..callee }).collect()
}

fn calls_into_libraries<'a>(
    side: &GraphSide<'a>,
    function: usize,
    event: usize,
) -> BTreeMap<(&'a str, bool), (u64, Cost)> {
    let (profile, key) = (side.whole, |it: &crate::profile::Function| [it.name, it.object, it.file]);
    let nodes = HashMap::from_iter(side.folded.functions().map(|(id, it)| (key(it), side.nodes[id.index()])));
    let node_of = Vec::from_iter(profile.functions().map(|(_, it)| nodes.get(&key(it)).copied()));
    let function_of = |record: RecordId| profile.record(record).function;
    let mut is_within =
        Vec::from_iter(profile.records().iter().map(|it| node_of[it.function.index()] == Some(function)));
    let into_libraries =
        profile.measurements().calls.rows().filter(|row| node_of[function_of(row.key.callee).index()].is_none());
    let mut rows = Vec::from_iter(into_libraries);
    // An inlined record comes after its caller, so one pass in this order finds all that are within the function.
    rows.sort_by_key(|row| row.key.caller);
    let mut calls = BTreeMap::<_, (u64, Cost)>::new();
    for row in rows {
        if !is_within[row.key.caller.index()] {
            continue;
        }
        let name = profile.function(function_of(row.key.callee)).name;
        is_within[row.key.callee.index()] |= profile.is_inlined(name);
        let is_named = node_of[function_of(row.key.caller).index()].is_some();
        if is_named || !profile.is_inlined(name) {
            let sum = calls.entry((profile.name(name), profile.is_inlined(name))).or_default();
            *sum = (sum.0.saturating_add(row.count), sum.1 + row.costs[event]);
        }
    }
    calls
}
