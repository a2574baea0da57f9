//! Follows each call into the folded functions, to see what stays there and what they call back.

use std::collections::BTreeMap;

use super::stays;
use crate::graph::flow::{CostFlow, FlowEdge, Inflow, Precision, Shares};
use crate::model::{Call, Cost, Level, Measurements, RecordId, Table};
use crate::profile::Profile;

/// Callbacks are shared out by proportion down to this fraction of the total.
const FINEST_SPLIT: Cost = 1_000_000;

/// The way by which cost went into the folded records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FoldedCall {
    /// For the cost of a thread or a signal that started in the folded record, it is that record itself.
    pub caller: RecordId,
    /// The folded record that is called.
    pub folded: RecordId,
}

/// What became of the cost that went into the folded records.
pub(super) struct Attribution {
    /// The cost that stayed in them, by the call that it came through.
    pub absorbed: Table<FoldedCall>,
    /// The calls that they made to records that stay.
    pub callbacks: Table<(FoldedCall, RecordId)>,
    /// The callers whose share of the callbacks is a guess.
    pub guessed: Vec<RecordId>,
    /// The records that are called back, and whose callers are a guess.
    pub guessed_callees: Vec<RecordId>,
    /// Each group is the calls of one caller whose costs met on their way to a callback.
    pub merged_calls: Vec<Vec<FoldedCall>>,
}

/// The cost of one event, by the node that it ends in and the way that it came.
type SinkCosts = BTreeMap<(Sink, FoldedCall), Cost>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sink {
    Absorbed,
    /// The call with this place among the callbacks.
    Callback(usize),
}

impl Attribution {
    pub fn new(profile: &Profile, hosts: &[RecordId]) -> Self {
        let (measured, events) = (profile.measurements(), profile.events().len());
        let is_callback = |call: Call| !stays(hosts, call.caller) && stays(hosts, call.callee);
        let callbacks = Vec::from_iter(measured.calls.rows().filter(|row| is_callback(row.key)));
        let mut attribution = Self {
            absorbed: Table::new(events),
            callbacks: Table::new(events),
            guessed: Vec::new(),
            guessed_callees: Vec::new(),
            merged_calls: Vec::new(),
        };
        for event in 0..events {
            let calls = Vec::from_iter(callbacks.iter().map(|row| (row.key, row.costs[event])));
            let mut sink_costs = attribution.follow(profile, hosts, event, &calls);
            undo_false_recursion(profile, &calls, &mut sink_costs);
            let (sink_costs, mut costs) = (Vec::from_iter(sink_costs), vec![0; events]);
            for same_sink in sink_costs.chunk_by(|a, b| a.0.0 == b.0.0) {
                let weights = same_sink.iter().map(|&(_, cost)| cost.max(1));
                let mut counts = match same_sink[0].0.0 {
                    Sink::Callback(call) if event == 0 => Shares::new(callbacks[call].count.into(), weights.sum()),
                    _ => Shares::new(0, weights.sum()),
                };
                for &((sink, source), cost) in same_sink {
                    costs[event] = cost;
                    match sink {
                        Sink::Absorbed => attribution.absorbed.add(source, 0, &costs),
                        Sink::Callback(call) => {
                            let count = counts.next(cost.max(1)) as u64;
                            attribution.callbacks.add((source, callbacks[call].key.callee), count, &costs);
                        }
                    }
                }
            }
        }
        attribution
    }

    fn follow(&mut self, profile: &Profile, hosts: &[RecordId], event: usize, callbacks: &[(Call, Cost)]) -> SinkCosts {
        let (measured, records) = (profile.measurements(), hosts.len());
        let is_folded = |node: usize| node >= records || !stays(hosts, RecordId::new(node));
        let own = (0..records).map(|record| if is_folded(record) { measured.own.row(record)[event] } else { 0 });
        // Each callback ends in a node of its own.
        let amounts = Vec::from_iter(own.chain(callbacks.iter().map(|&(_, cost)| cost)));
        let edge = |call: Call, to, cost| FlowEdge { from: call.caller.index(), to, cost };
        let within = measured.calls.rows().filter(|row| is_folded(row.key.callee.index()));
        let within = within.map(|row| edge(row.key, row.key.callee.index(), row.costs[event]));
        let leaving = callbacks.iter().zip(records..).map(|(&(call, cost), to)| edge(call, to, cost));
        let mut flow = CostFlow::new(amounts.clone(), within.chain(leaving).collect(), |_, _| ());
        let calls_back = absorb_dead_ends(&mut flow, records, is_folded);

        let sink = |node: usize| node.checked_sub(records).map_or(Sink::Absorbed, Sink::Callback);
        let nearest = |node: usize| {
            let folded = node.checked_sub(records).map_or(RecordId::new(node), |call| callbacks[call].0.caller);
            FoldedCall { caller: hosts[folded.index()], folded }
        };
        let (mut waiting, mut ended) = (vec![Vec::new(); amounts.len()], Vec::new());
        let entering = flow.edges.iter().filter(|edge| !is_folded(edge.from)).map(|edge| {
            (edge.to, FoldedCall { caller: RecordId::new(edge.from), folded: RecordId::new(edge.to) }, edge.cost)
        });
        // What came from no caller is no caller's cost, even if the record has callers too.
        let roots = (0..amounts.len()).filter(|&node| is_folded(node)).map(|node| {
            let folded = nearest(node).folded;
            (node, FoldedCall { caller: folded, folded }, flow.as_root[node])
        });
        for (node, label, cost) in entering.chain(roots).filter(|&(_, _, cost)| cost > 0) {
            match calls_back[node] {
                true => waiting[node].push(Inflow { label, cost }),
                false => ended.push(((Sink::Absorbed, label), cost)),
            }
        }
        // Where the costs of two callers meet and then part again, the file does not say whose went which way.
        let mut arrivals = Vec::from_iter(
            waiting
                .iter()
                .enumerate()
                .flat_map(|(node, inflows)| inflows.iter().map(move |inflow| (node, inflow.label))),
        );
        let follow = |edge: usize, label: FoldedCall| {
            arrivals.push((flow.edges[edge].to, label));
            label
        };
        let precision =
            Precision { min_split: (profile.totals()[event] / FINEST_SPLIT).max(1), most_pieces: usize::MAX };
        flow.spread(waiting, precision, follow, |node, inflow| ended.push(((sink(node), inflow.label), inflow.cost)));
        let is_mixed = downstream(&flow, self.note_guesses(profile, arrivals));
        let mixed = callbacks.iter().zip(&is_mixed[records..]).filter(|&(_, &is_mixed)| is_mixed);
        self.guessed_callees.extend(mixed.map(|((call, _), _)| call.callee));

        // What has no cost, or a negative one, cannot flow, and goes to the nearest caller.
        let still = (0..amounts.len()).filter(|&node| amounts[node] < 0 || amounts[node] == 0 && node >= records);
        ended.extend(still.map(|node| ((sink(node), nearest(node)), amounts[node])));
        ended.sort_unstable();
        let sums = ended.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|it| it.1).sum()));
        sums.collect()
    }

    /// The folded records in which stacks start. Each stays, with the cost of those stacks.
    pub fn roots(&self) -> impl Iterator<Item = RecordId> {
        let sources = self.absorbed.rows().map(|row| row.key).chain(self.callbacks.rows().map(|row| row.key.0));
        sources.filter(|source| source.caller == source.folded).map(|source| source.folded)
    }

    /// Takes the calls whose cost came to each node, and returns the nodes at which their callers are a guess.
    fn note_guesses(&mut self, profile: &Profile, mut arrivals: Vec<(usize, FoldedCall)>) -> Vec<usize> {
        arrivals.sort_unstable();
        arrivals.dedup();
        let mut nodes = Vec::new();
        for met in arrivals.chunk_by(|a, b| a.0 == b.0) {
            let (node, calls) = (met[0].0, met.iter().map(|&(_, call)| call));
            let was_shared_out =
                profile.records().get(node).is_some_and(|it| profile.function(it.function).is_shared_out);
            if was_shared_out || calls.clone().any(|call| call.caller != met[0].1.caller) {
                self.guessed.extend(calls.map(|call| call.caller));
                nodes.push(node);
            } else if met.len() > 1 {
                self.merged_calls.push(calls.collect());
            }
        }
        nodes
    }

    /// The self costs and calls after the fold.
    pub fn figures(&self, profile: &Profile, hosts: &[RecordId]) -> Measurements {
        let measured = profile.measurements();
        let mut figures = Measurements::new(measured.own.width());
        figures.own.resize(hosts.len());
        for record in (0..hosts.len()).filter(|&record| stays(hosts, RecordId::new(record))) {
            figures.own.add(record, measured.own.row(record));
        }
        self.absorbed.rows().for_each(|row| figures.own.add(row.key.caller.index(), row.costs));
        for row in measured.calls.rows().filter(|row| stays(hosts, row.key.caller) && stays(hosts, row.key.callee)) {
            figures.calls.append(row.key, row.count, row.costs);
        }
        for row in self.callbacks.rows() {
            figures.calls.append(Call { caller: row.key.0.caller, callee: row.key.1 }, row.count, row.costs);
        }
        figures
    }
}

/// For each node, whether it is one of the `sources` or gets cost from one.
fn downstream(flow: &CostFlow, sources: Vec<usize>) -> Vec<bool> {
    let mut is_reached = vec![false; flow.own.len()];
    sources.into_iter().for_each(|node| is_reached[node] = true);
    for &node in &flow.order {
        for edge in flow.leaving.of(node).map(|edge| flow.edges[edge]) {
            is_reached[edge.to] |= is_reached[node] && edge.cost > 0;
        }
    }
    is_reached
}

/// Most of a library never calls back, so its cost need not be followed. This makes such calls self cost of the folded
/// node that makes them, and returns for each node whether it leads to a callback.
fn absorb_dead_ends(flow: &mut CostFlow, records: usize, is_folded: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut calls_back = Vec::from_iter((0..flow.own.len()).map(|node| node >= records));
    for &node in flow.order.iter().rev().filter(|&&node| is_folded(node)) {
        for edge in flow.leaving.of(node) {
            let edge = &mut flow.edges[edge];
            if calls_back[edge.to] && edge.cost > 0 {
                calls_back[node] = true;
            } else {
                flow.own[node] += std::mem::take(&mut edge.cost);
            }
        }
    }
    calls_back
}

/// Proportion may have a function call back its own outermost record, which would hide that much of its inclusive
/// cost. This trades each such share with other callers, for cost of theirs that ends where the function's does too.
fn undo_false_recursion(profile: &Profile, callbacks: &[(Call, Cost)], sink_costs: &mut SinkCosts) {
    /// Real dispatchers need far fewer trades. A graph that is built to need more keeps the rest of its guess.
    const MOST_TRADES: usize = 1_000_000;
    let is_false = |sink: Sink, source: FoldedCall| match sink {
        Sink::Absorbed => false,
        Sink::Callback(call) => {
            let (caller, callee) = (profile.record(source.caller), profile.record(callbacks[call].0.callee));
            caller.function == callee.function && callee.level == Level::Outermost
        }
    };
    let mut wrong = Vec::from_iter(sink_costs.keys().copied().filter(|&(sink, source)| is_false(sink, source)));
    if wrong.is_empty() {
        return;
    }
    wrong.sort_by_key(|key| -sink_costs[key]);
    let (mut by_source, mut by_sink) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for &(sink, source) in sink_costs.keys().filter(|&&(sink, source)| !is_false(sink, source)) {
        by_source.entry(source).or_default().push(sink);
        by_sink.entry(sink).or_default().push(source);
    }
    let mut budget = MOST_TRADES;
    for (sink, source) in wrong {
        let (others, elsewhere) = (by_sink.get(&sink), by_source.get(&source));
        let trades =
            others.into_iter().flatten().flat_map(|&other| elsewhere.into_iter().flatten().map(move |&to| (to, other)));
        let trades = Vec::from_iter(trades.take(budget));
        budget -= trades.len();
        let offers = Vec::from_iter(trades.into_iter().filter_map(|key| Some((key, (*sink_costs.get(&key)?).max(0)))));
        let offered: Cost = offers.iter().map(|&(_, cost)| cost).sum();
        let mut shares = Shares::new(sink_costs[&(sink, source)].clamp(0, offered), offered);
        for ((to, other), offer) in offers {
            let cost = shares.next(offer);
            for (key, change) in
                [((sink, source), -cost), ((sink, other), cost), ((to, other), -cost), ((to, source), cost)]
            {
                *sink_costs.entry(key).or_default() += change;
            }
        }
        if sink_costs[&(sink, source)] == 0 && offered > 0 {
            sink_costs.remove(&(sink, source));
        }
    }
}
