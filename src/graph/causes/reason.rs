//! Finds the line that a function's change arose on, and what happens there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Cause;
use super::attribution::{Blame, Passing};
use super::source_graph::SourceGraph;
use crate::graph::flow::{float, scale};
use crate::graph::{Pair, SourceId};
use crate::model::{Cost, RecordId};
use crate::symbol::label;

/// A callee is named if it accounts for at least this share of the change.
const TELLING_SHARE: f64 = 0.2;
/// An edited line is named for its own growth if that is at least this share of the largest line's.
const EDITED_LINE_SHARE: f64 = 0.25;
/// A few of the largest contributions decide the line.
const MOST_CONTRIBUTIONS: usize = 8;

/// What a function does differently.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// It calls another function more often, or less.
    Calls {
        /// The function that is called.
        callee: SourceId,
        /// How many more calls it makes. It is negative for fewer.
        more: Cost,
    },
    /// It makes about the same calls, and their cost has changed by a factor.
    DearerCalls {
        /// The function that is called.
        callee: SourceId,
        /// The new cost of a call over the old.
        factor: f64,
    },
    /// It spends more or less in a function whose calls were not counted, as with an inlined one.
    Spends {
        /// That function.
        callee: SourceId,
    },
    /// It was edited, and its caller, which was not, has changed.
    AffectsCaller {
        /// That caller.
        caller: SourceId,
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

pub(super) fn explain(graph: &SourceGraph, blames: &[Blame]) -> Vec<Cause> {
    let in_libraries = library_callees(graph, blames);
    let cause = |blame: &Blame| {
        let (line, reason) = (line(graph, blame), reason(graph, blame, in_libraries[&blame.function].values()));
        let is_edited = line.is_some() && graph.functions[blame.function].is_edited();
        Cause { function: blame.function, line, change: blame.change, reason, is_edited }
    };
    blames.iter().map(cause).collect()
}

/// In an edited function, this is an edited line.
fn line(graph: &SourceGraph, blame: &Blame) -> Option<u32> {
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
        return Some(peak);
    }
    // An edit may have its effect on other lines, as a lost `break` has. Then the nearest edit is named.
    let is_in_hunk = |line: u32| function.hunks.iter().any(|hunk| hunk.new.contains(&line));
    let edited = heaviest(&mut growth.iter().filter(|&(&line, _)| is_in_hunk(line)));
    let nearest = function.hunks.iter().map(|hunk| peak.min(hunk.new.end.saturating_sub(1)).max(hunk.new.start));
    match edited {
        Some((line, change)) if float(change) >= EDITED_LINE_SHARE * float(most) => Some(line),
        _ => nearest.min_by_key(|line| line.abs_diff(peak)),
    }
}

/// A function's calls to one other, in both profiles.
#[derive(Clone, Copy)]
struct Callee {
    function: SourceId,
    /// `None` unless all the calls were counted.
    count: Option<Pair<u64>>,
    cost: Pair<Cost>,
    /// The part of the blamed change that it accounts for.
    change: Cost,
}

fn reason<'a>(graph: &SourceGraph, blame: &Blame, in_libraries: impl Iterator<Item = &'a Callee>) -> Reason {
    let function = &graph.functions[blame.function];
    let weight = |change: Cost| change * blame.change.signum();
    let is_telling = |change: Cost| float(weight(change)) >= TELLING_SHARE * float(blame.change.abs());
    let from_callers =
        blame.received.iter().filter(|it| it.kind == Passing::Results).max_by_key(|it| weight(it.change));
    if let Some(received) = from_callers.filter(|it| 2 * weight(it.change) > blame.change.abs()) {
        return Reason::AffectsCaller { caller: received.from };
    }
    if let Some(recursion) = recursion(graph, blame) {
        return recursion;
    }
    let mut received = HashMap::<SourceId, Cost>::default();
    blame.received.iter().for_each(|it| *received.entry(it.from).or_default() += it.change);
    let own_callees = graph.calls_from(blame.function).iter().map(|call| Callee {
        function: call.callee,
        count: graph.functions[call.callee].has_call_counts().then_some(call.count),
        cost: call.cost,
        change: received.get(&call.callee).copied().unwrap_or(0),
    });
    let callees = own_callees.chain(in_libraries.copied()).filter(|callee| is_telling(callee.change));
    // A count says more than a cost, so an inlined function is named only if no counted call is telling.
    let callee = callees.max_by_key(|callee| {
        let name = &graph.sources[callee.function].name;
        (!is_cleanup(name), callee.count.is_some(), weight(callee.change), Reverse(name))
    });
    match callee {
        Some(Callee { function: callee, count: Some(count), cost, .. }) if count != Pair::default() => {
            let more = Cost::from(count.new) - Cost::from(count.old);
            let price = cost.zip(count).map(|(cost, count)| float(cost) / count.max(1) as f64);
            let by_count = float(weight(more)) * if count.old > 0 { price.old } else { price.new };
            match 2.0 * by_count >= float(weight(cost.change())) || price.old <= 0.0 {
                true => Reason::Calls { callee, more },
                false => Reason::DearerCalls { callee, factor: price.new / price.old },
            }
        }
        Some(Callee { function: callee, .. }) => Reason::Spends { callee },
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
    (is_counted && is_telling).then_some(Reason::Calls { callee: blame.function, more })
}

/// Freeing follows from making something, and the making is what a reader can find on the line.
fn is_cleanup(name: &str) -> bool {
    let label = label(name);
    ["free", "__rust_dealloc", "operator delete", "drop_in_place"].iter().any(|start| label.starts_with(start))
        || label.ends_with("::drop")
        || label.contains("::~")
}

/// A function's callees, each with whether it is inlined.
type Callees = BTreeMap<(SourceId, bool), Callee>;

/// The library functions that each blamed function calls: those that it names, and the real calls that their inlined
/// code makes.
fn library_callees(graph: &SourceGraph, blames: &[Blame]) -> HashMap<SourceId, Callees> {
    let mut all = HashMap::from_iter(blames.iter().map(|blame| (blame.function, Callees::new())));
    for (is_new, profile) in graph.sides.as_ref().map(|side| side.whole).sides() {
        let sources = Vec::from_iter(profile.functions().map(|(_, it)| graph.sources.source_of(is_new, it).id));
        let source = |record: RecordId| sources[profile.record(record).function.index()];
        let is_node = |record: RecordId| *graph.functions[source(record)].is_present.side(is_new);
        // For each record, the function in whose code it lies.
        let mut hosts = Vec::from_iter(profile.records().iter().map(|record| sources[record.function.index()]));
        let mut rows = Vec::from_iter(profile.measurements().calls.rows().filter(|row| !is_node(row.key.callee)));
        // An inlined record comes after its caller, so one pass in this order finds all hosts.
        rows.sort_by_key(|row| row.key.caller);
        for row in rows {
            let (host, function) = (hosts[row.key.caller.index()], source(row.key.callee));
            let Some(callees) = all.get_mut(&host) else { continue };
            let is_inlined = profile.is_inlined(profile.function(profile.record(row.key.callee).function).name);
            if is_inlined {
                hosts[row.key.callee.index()] = host;
            }
            if is_node(row.key.caller) || !is_inlined {
                let fresh =
                    Callee { function, count: (!is_inlined).then(Pair::default), cost: Pair::default(), change: 0 };
                let callee = callees.entry((function, is_inlined)).or_insert(fresh);
                if let Some(count) = callee.count.as_mut().map(|count| count.side_mut(is_new)) {
                    *count = count.saturating_add(row.count);
                }
                *callee.cost.side_mut(is_new) += row.costs[graph.event];
                callee.change = callee.cost.change();
            }
        }
    }
    all
}
