//! Works out how much of each self cost and each call arose under a root.

use std::ops::Range;

use crate::graph::flow::{CostFlow, FlowEdge, Shares, float, scale};
use crate::model::{Cost, Level};
use crate::profile::Profile;

/// How much of each figure of one event arose under a root.
pub(super) struct Inside {
    /// For each record, the share of its cost.
    pub shares: Vec<f64>,
    pub own: Vec<Cost>,
    pub calls: Vec<Cost>,
}

/// Each round starts from a better guess at the way that the root's calls came. Most profiles need one, or none.
const RESERVING_ROUNDS: usize = 8;

/// The flow in which the certain records are the sources of all that is inside.
///
/// A call to one of them ends in a node of its own, so no cycle passes through the root.
struct RootFlow<'a> {
    flow: CostFlow,
    certain: &'a [bool],
    /// For each edge, the cost that has to be inside, and the cost that has to be outside.
    needs_inside: Vec<Cost>,
    needs_outside: Vec<Cost>,
}

/// `certain` tells the records that are wholly inside. `is_single` says that the root is one function.
pub(super) fn inside(profile: &Profile, event: usize, certain: &[bool], is_single: bool) -> Inside {
    let (figures, records) = (profile.measurements(), certain.len());
    let mut own = Vec::from_iter((0..records).map(|record| figures.own.row(record)[event]));
    let (mut edges, mut ends) = (Vec::new(), Vec::new());
    for row in figures.calls.rows() {
        let (from, mut to, cost) = (row.key.caller.index(), row.key.callee.index(), row.costs[event]);
        if certain[to] {
            ends.push((edges.len(), profile.record(row.key.callee).level));
            to = own.len();
            own.push(cost);
        }
        edges.push(FlowEdge { from, to, cost });
    }
    let (mut cycle_edges, mut cycles) = (Vec::new(), Vec::<(Range<usize>, Cost)>::new());
    let flow = CostFlow::new(own, edges, |cycle, cost| {
        cycles.push((cycle_edges.len()..cycle_edges.len() + cycle.len(), cost));
        cycle_edges.extend(cycle.iter().map(|&edge| edge as u32));
    });
    let none = vec![0; flow.edges.len()];
    let mut root = RootFlow { flow, certain, needs_inside: none.clone(), needs_outside: none };
    let mut inside = root.send_down();
    for _ in (0..RESERVING_ROUNDS).take_while(|_| is_single) {
        if root.obeys_marks(&ends, &inside.calls) {
            break;
        }
        root.reserve(&ends, &inside.calls);
        inside = root.send_down();
    }
    // The same share of a cycle's cost is inside all the way round, or the result would not add up.
    let through = Vec::from_iter((0..records).map(|record| float(root.flow.through(record))));
    let mut on_cycles = Vec::new();
    for (span, cost) in cycles {
        let members = || cycle_edges[span.clone()].iter().map(|&edge| root.flow.edges[edge as usize].from);
        let all: f64 = members().map(|record| through[record]).sum();
        let share = members().map(|record| through[record] * inside.shares[record]).sum::<f64>() / all.max(1.0);
        if share > 0.0 {
            cycle_edges[span.clone()].iter().for_each(|&edge| inside.calls[edge as usize] += scale(cost, share));
            on_cycles.extend(members().filter(|&record| inside.shares[record] == 0.0).map(|record| (record, share)));
        }
    }
    on_cycles.into_iter().for_each(|(record, share)| inside.shares[record] = share);
    for (record, own) in inside.own.iter_mut().enumerate() {
        *own += scale(figures.own.row(record)[event].min(0), inside.shares[record]);
    }
    for (call, row) in inside.calls.iter_mut().zip(figures.calls.rows()) {
        if row.key.caller == row.key.callee || row.costs[event] < 0 {
            *call = scale(row.costs[event], inside.shares[row.key.caller.index()]);
        }
    }
    inside
}

/// Divides an amount among places, in proportion to their capacity and up to it. Returns what did not fit.
fn fill(
    amount: Cost,
    capacities: impl Iterator<Item = (usize, Cost)> + Clone,
    mut take: impl FnMut(usize, Cost),
) -> Cost {
    let capacity: Cost = capacities.clone().map(|(_, capacity)| capacity).sum();
    let mut shares = Shares::new(amount.min(capacity), capacity);
    capacities.for_each(|(place, capacity)| take(place, shares.next(capacity)));
    amount - amount.min(capacity)
}

impl RootFlow<'_> {
    /// Sends the certain records' cost down, first where it is needed, and last where it must not go.
    fn send_down(&self) -> Inside {
        let (flow, records) = (&self.flow, self.certain.len());
        let mut entering = vec![0; flow.own.len()];
        let mut inside = Inside { shares: vec![0.0; records], own: vec![0; records], calls: vec![0; flow.edges.len()] };
        for &record in flow.order.iter().filter(|&&node| node < records) {
            let through = flow.through(record);
            let mut amount = if self.certain[record] { through } else { entering[record].min(through) };
            inside.shares[record] = if self.certain[record] { 1.0 } else { float(amount) / float(through.max(1)) };
            if amount == 0 {
                continue;
            }
            let own = usize::MAX;
            let mut take = |place: usize, cost: Cost| match inside.calls.get_mut(place) {
                Some(call) => {
                    *call += cost;
                    entering[flow.edges[place].to] += cost;
                }
                None => inside.own[record] += cost,
            };
            let edges = flow.leaving.of(record);
            let free = |edge: usize| flow.edges[edge].cost - self.needs_inside[edge] - self.needs_outside[edge];
            amount = fill(amount, edges.clone().map(|edge| (edge, self.needs_inside[edge])), &mut take);
            amount =
                fill(amount, edges.clone().map(|edge| (edge, free(edge))).chain([(own, flow.own[record])]), &mut take);
            fill(amount, edges.map(|edge| (edge, self.needs_outside[edge])), &mut take);
        }
        inside
    }

    /// Whether none of the root's outermost calls is made inside, and all of its others are.
    fn obeys_marks(&self, ends: &[(usize, Level)], inside: &[Cost]) -> bool {
        ends.iter().filter(|&&(edge, _)| !self.certain[self.flow.edges[edge].from]).all(|&(edge, level)| match level {
            Level::Outermost => inside[edge] == 0,
            Level::Inner => inside[edge] == self.flow.edges[edge].cost,
            Level::Unknown => true,
        })
    }

    /// Traces the calls of the root back to their callers: its outermost calls come from outside, and the others from
    /// inside. `inside` is a first guess at each edge's cost inside.
    fn reserve(&mut self, ends: &[(usize, Level)], inside: &[Cost]) {
        let flow = &self.flow;
        self.needs_inside.fill(0);
        self.needs_outside.fill(0);
        for &(edge, level) in ends.iter().filter(|&&(edge, _)| !self.certain[flow.edges[edge].from]) {
            match level {
                Level::Outermost => self.needs_outside[edge] = flow.edges[edge].cost,
                Level::Inner => self.needs_inside[edge] = flow.edges[edge].cost,
                Level::Unknown => {}
            }
        }
        let entering = flow.entering();
        let uncertain = flow.order.iter().rev().filter(|&&node| self.certain.get(node) == Some(&false));
        for &record in uncertain {
            let need = |needs: &[Cost]| flow.leaving.of(record).map(|edge| needs[edge]).sum::<Cost>();
            let (outer, inner) = (need(&self.needs_outside) - flow.as_root[record], need(&self.needs_inside));
            let (needs_outside, needs_inside) = (&mut self.needs_outside, &mut self.needs_inside);
            let open = entering.of(record).filter(|&edge| !self.certain[flow.edges[edge].from]);
            let mut take = |edge: usize, cost| needs_outside[edge] += cost;
            let rest =
                fill(outer.max(0), open.clone().map(|edge| (edge, flow.edges[edge].cost - inside[edge])), &mut take);
            fill(rest, open.map(|edge| (edge, inside[edge])), &mut take);

            let capacity = |edge: usize| flow.edges[edge].cost - needs_outside[edge];
            let likely = |edge: usize| inside[edge].min(capacity(edge));
            let mut take = |edge: usize, cost| needs_inside[edge] += cost;
            let rest = fill(inner, entering.of(record).map(|edge| (edge, likely(edge))), &mut take);
            fill(rest, entering.of(record).map(|edge| (edge, capacity(edge) - likely(edge))), &mut take);
        }
    }
}
