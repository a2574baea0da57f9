//! A call graph as an acyclic flow of cost, in which what enters a node is exactly what leaves.
//!
//! Stacks, cuts and folds all ask which way a node's cost came. A graph does not say, so the flow
//! shares it out by proportion, in whole units, and every self cost stays what was measured.

use crate::groups::Groups;
use crate::model::Cost;

#[derive(Clone, Copy, Debug)]
pub(super) struct Arc {
    pub from: usize,
    pub to: usize,
    pub cost: Cost,
}

pub(super) struct Flow {
    /// Self costs, none negative.
    pub own: Vec<Cost>,
    /// In the order given, with new costs.
    pub arcs: Vec<Arc>,
    pub leaving: Groups,
    /// Callers come before their callees.
    pub order: Vec<usize>,
    /// The cost that enters a node from no caller.
    as_root: Vec<Cost>,
}

/// Cost is not split into pieces below this fraction of the total, which bounds their number.
const FINEST_SPLIT: Cost = 20_000;

impl Flow {
    pub fn new(mut own: Vec<Cost>, mut arcs: Vec<Arc>) -> Self {
        own.iter_mut().for_each(|cost| *cost = (*cost).max(0));
        arcs.iter_mut().for_each(|arc| arc.cost = if arc.from == arc.to { 0 } else { arc.cost.max(0) });
        let leaving = Groups::new(own.len(), arcs.iter().map(|arc| arc.from));
        let mut flow = Self { as_root: vec![0; own.len()], own, arcs, leaving, order: Vec::new() };
        flow.cancel_cycles();
        flow.balance();
        flow
    }

    /// Takes from each cycle what goes all the way round, which leaves every node's balance as it is.
    fn cancel_cycles(&mut self) {
        const UNSEEN: usize = usize::MAX;
        const DONE: usize = usize::MAX - 1;
        let nodes = self.own.len();
        let (mut depth, mut tried) = (vec![UNSEEN; nodes], vec![0; nodes]);
        let mut budget = 64 * self.arcs.len() + 10_000_000;
        // The arcs from `start` to the node in hand.
        let mut path: Vec<usize> = Vec::new();
        for start in 0..nodes {
            while depth[start] != DONE {
                let node = path.last().map_or(start, |&arc| self.arcs[arc].to);
                depth[node] = path.len();
                let Some(arc) = self.leaving.member(node, tried[node]) else {
                    depth[node] = DONE;
                    self.order.push(node);
                    path.pop();
                    continue;
                };
                match depth[self.arcs[arc].to] {
                    DONE => tried[node] += 1,
                    _ if self.arcs[arc].cost == 0 => tried[node] += 1,
                    UNSEEN => path.push(arc),
                    _ if budget == 0 => self.arcs[arc].cost = 0,
                    first => {
                        budget = budget.saturating_sub(path.len() - first);
                        let cycle = || path[first..].iter().chain([&arc]);
                        let least = cycle().map(|&arc| self.arcs[arc].cost).min().unwrap_or(0);
                        cycle().for_each(|&arc| self.arcs[arc].cost -= least);
                        if let Some(dry) = path[first..].iter().position(|&arc| self.arcs[arc].cost == 0) {
                            path.drain(first + dry..).for_each(|arc| depth[self.arcs[arc].to] = UNSEEN);
                        }
                    }
                }
            }
        }
        self.order.reverse();
    }

    /// From the leaves up, makes what enters each node equal to what it needs.
    fn balance(&mut self) {
        let entering = Groups::new(self.own.len(), self.arcs.iter().map(|arc| arc.to));
        for &node in self.order.iter().rev() {
            let need = self.through(node);
            let offered: Cost = entering.of(node).map(|arc| self.arcs[arc].cost).sum();
            // A small shortfall is rounding. A large one is a thread or a signal that started here.
            if offered == 0 || need - offered > 4 + offered / 100 {
                self.as_root[node] = need - offered;
            } else {
                let mut shares = Shares::new(need, offered);
                entering.of(node).for_each(|arc| self.arcs[arc].cost = shares.next(self.arcs[arc].cost));
            }
        }
    }

    /// The cost that passes through a node.
    pub fn through(&self, node: usize) -> Cost {
        self.own[node] + self.leaving.of(node).map(|arc| self.arcs[arc].cost).sum::<Cost>()
    }

    /// Sends labelled cost down from the roots. `enter` gives the label in a node from the label in
    /// its caller, and `keep` learns under which labels each node's self cost arrives.
    pub fn spread<L: Copy + Ord>(
        &self,
        mut enter: impl FnMut(usize, Option<L>) -> L,
        mut keep: impl FnMut(usize, L, Cost),
    ) {
        let grain = (self.own.iter().sum::<Cost>() / FINEST_SPLIT).max(1);
        let mut arriving: Vec<Vec<(L, Cost)>> = vec![Vec::new(); self.own.len()];
        let mut outlets = Vec::new();
        for &node in &self.order {
            let mut cells = std::mem::take(&mut arriving[node]);
            cells.iter_mut().for_each(|(label, _)| *label = enter(node, Some(*label)));
            if self.as_root[node] > 0 {
                cells.push((enter(node, None), self.as_root[node]));
            }
            cells.sort_unstable();
            cells.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1 += later.1).is_some());
            cells.sort_by_key(|&(_, cost)| -cost);
            outlets.clear();
            outlets.extend(
                self.leaving
                    .of(node)
                    .map(|arc| (Some(self.arcs[arc].to), self.arcs[arc].cost))
                    .chain([(None, self.own[node])]),
            );
            outlets.sort_by_key(|&(_, cost)| -cost);
            transport(&cells, &mut outlets, grain, |label, outlet, cost| match outlet {
                Some(callee) => arriving[callee].push((label, cost)),
                None => keep(node, label, cost),
            });
        }
    }
}

/// Empties each cell and fills each outlet exactly. Both are sorted by falling cost.
fn transport<L: Copy, O: Copy>(
    cells: &[(L, Cost)],
    mut outlets: &mut [(O, Cost)],
    grain: Cost,
    mut send: impl FnMut(L, O, Cost),
) {
    let mut unsent: Cost = cells.iter().map(|&(_, cost)| cost).sum();
    for &(label, cost) in cells {
        // Most cells are too small for any piece of them to reach the grain.
        let (mut left, share) = (cost, if cost < grain { 0.0 } else { cost as f64 / unsent as f64 });
        for (outlet, room) in outlets.iter_mut() {
            let piece = scale(*room, share).min(*room).min(left);
            if piece < grain {
                break;
            }
            send(label, *outlet, piece);
            (*room, left) = (*room - piece, left - piece);
        }
        // What is too small to split goes whole to the smallest outlets.
        while let Some((outlet, room)) = outlets.last_mut().filter(|_| left > 0) {
            let piece = left.min(*room);
            if piece > 0 {
                send(label, *outlet, piece);
            }
            (*room, left) = (*room - piece, left - piece);
            if *room == 0 {
                outlets.split_off_last_mut();
            }
        }
        unsent -= cost;
    }
}

/// `cost * share`, exact for a share of 1.
pub(super) fn scale(cost: Cost, share: f64) -> Cost {
    if share == 1.0 {
        cost
    } else {
        match i64::try_from(cost) {
            // Converting 128 bits takes a library call.
            Ok(cost) if share < 1.0 => ((cost as f64 * share).round() as i64).into(),
            _ => (cost as f64 * share).round() as Cost,
        }
    }
}

/// Divides an amount in proportion to weights, so that the pieces add up to it exactly.
pub(super) struct Shares {
    amount: Cost,
    weight: Cost,
}

impl Shares {
    /// `weight` is the sum of the weights to come. Nothing is negative.
    pub fn new(amount: Cost, weight: Cost) -> Self {
        Self { amount, weight }
    }

    pub fn next(&mut self, weight: Cost) -> Cost {
        let piece = match weight {
            0 => 0,
            _ if weight == self.weight => self.amount,
            _ if self.amount == self.weight => weight,
            _ => scale(self.amount, weight as f64 / self.weight as f64).min(self.amount),
        };
        (self.amount, self.weight) = (self.amount - piece, self.weight - weight);
        piece
    }
}
