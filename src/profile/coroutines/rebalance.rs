//! Makes the calls to each function that spans a switch cost as much as ran in it.

use foldhash::HashMap;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

use crate::groups::Groups;
use crate::model::{Call, Cost, Names, RecordId, Table, add};
use crate::profile::tally::Tally;

/// A row of a table of calls, while its costs change.
struct Calls<K> {
    key: K,
    count: u64,
    costs: Vec<Cost>,
}

/// The false calls have been taken out, and each real function that spans a switch has one record.
pub(super) fn rebalance(tally: &mut Tally, names: &Names) {
    let (records, events) = (tally.records.len(), tally.measurements.own.width());
    let function = |record: RecordId| &tally.functions[tally.records[record.index()].function.index()];
    let mut calls = rows(&tally.measurements.calls);
    let leaving = Groups::new(records, calls.iter().map(|call| call.key.caller.index()));
    let entering = Groups::new(records, calls.iter().map(|call| call.key.callee.index()));
    let mut is_done = vec![false; records];
    for record in callees_first(tally, names).into_iter().filter(|&record| function(record).spans_switch) {
        is_done[record.index()] = true;
        let mut inclusive = tally.measurements.own.row(record.index()).to_vec();
        for call in leaving.of(record.index()) {
            let Calls { key: Call { callee, .. }, costs, .. } = &mut calls[call];
            // What a call back into a cycle cost cannot be told, and the call that entered the cycle will count it.
            if function(*callee).spans_switch && !is_done[callee.index()] {
                costs.fill(0);
            }
            if *callee != record {
                add(&mut inclusive, costs);
            }
        }
        let callers = Vec::from_iter(entering.of(record.index()).filter(|&it| !is_done[calls[it].key.caller.index()]));
        divide(&inclusive, &callers, &mut calls);
    }

    // Lines are booked under any one record of a function, or of an inlined copy of it.
    let code = |record: RecordId| tally.records[record.index()];
    let ends = |caller, callee| [caller, callee].map(|record| (code(record).function, code(record).instance.place()));
    let mut sites = rows(&tally.measurements.call_sites);
    let mut by_ends = HashMap::<_, (Vec<Cost>, Vec<usize>)>::default();
    for (place, site) in sites.iter().enumerate().filter(|(_, site)| function(site.key.callee).spans_switch) {
        let ends = ends(site.key.site.record, site.key.callee);
        by_ends.entry(ends).or_insert_with(|| (vec![0; events], Vec::new())).1.push(place);
    }
    for call in &calls {
        if let Some((sum, _)) = by_ends.get_mut(&ends(call.key.caller, call.key.callee)) {
            add(sum, &call.costs);
        }
    }
    by_ends.values().for_each(|(sum, places)| divide(sum, places, &mut sites));
    (tally.measurements.calls, tally.measurements.call_sites) = (table(&calls, events), table(&sites, events));
}

/// The records, each before its callers unless they are in a cycle. That is entered at the function that ran first.
fn callees_first(tally: &Tally, names: &Names) -> Vec<RecordId> {
    let mut graph = DiGraph::<(), ()>::new();
    let mut starts = Vec::from_iter(tally.records.iter().map(|_| graph.add_node(())));
    let calls = tally.measurements.calls.rows().map(|row| row.key);
    graph.extend_with_edges(calls.map(|call| (starts[call.caller.index()], starts[call.callee.index()])));
    starts.sort_by_key(|start: &NodeIndex| {
        let function = &tally.functions[tally.records[start.index()].function.index()];
        (names.is_inlined(function.name), function.first_run)
    });
    let (mut search, mut order) = (DfsPostOrder::empty(&graph), Vec::new());
    for start in starts {
        search.move_to(start);
        order.extend(std::iter::from_fn(|| search.next(&graph)).map(|node| RecordId::new(node.index())));
    }
    order
}

/// Changes the costs of the calls at `places` so that they add up to `sums`.
///
/// What is missing ran after a resumption, and is divided by the number of calls. What is too much ran on another
/// stack, and is taken from the calls that cost the most each.
fn divide<K>(sums: &[Cost], places: &[usize], calls: &mut [Calls<K>]) {
    let count = |call: &Calls<K>| call.count.max(1) as f64;
    let mut places = places.to_vec();
    for (event, &sum) in sums.iter().enumerate() {
        let each = |call: &Calls<K>| call.costs[event] as f64 / count(call);
        places.sort_by(|&a, &b| each(&calls[a]).total_cmp(&each(&calls[b])));
        let recorded: Cost = places.iter().map(|&place| calls[place].costs[event]).sum();
        if sum == recorded {
            continue;
        }
        let mut left = if sum > recorded { sum - recorded } else { sum };
        let mut calls_left: f64 = places.iter().map(|&place| count(&calls[place])).sum();
        for &place in &places {
            let call = &mut calls[place];
            let is_last = Some(&place) == places.last();
            let share = if is_last { left } else { (left as f64 * count(call) / calls_left.max(count(call))) as Cost };
            let cost = &mut call.costs[event];
            let taken = if sum > recorded || is_last { share } else { share.min(*cost) };
            *cost = if sum > recorded { *cost + taken } else { taken };
            left -= taken;
            calls_left -= count(call);
        }
    }
}

/// The rows, with those of one key added up.
fn rows<K: Copy + Eq + std::hash::Hash>(table: &Table<K>) -> Vec<Calls<K>> {
    let mut sums = Table::new(table.rows().next().map_or(0, |row| row.costs.len()));
    table.rows().for_each(|row| sums.add(row.key, row.count, row.costs));
    sums.rows().map(|row| Calls { key: row.key, count: row.count, costs: row.costs.to_vec() }).collect()
}

fn table<K: Copy + Eq + std::hash::Hash>(rows: &[Calls<K>], events: usize) -> Table<K> {
    let mut table = Table::new(events);
    rows.iter().for_each(|row| table.append(row.key, row.count, &row.costs));
    table
}
