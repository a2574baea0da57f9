//! A call graph as an acyclic flow of cost, in which what enters a node is exactly what leaves.
//!
//! Stacks, cuts and folds all ask which way a node's cost came. A graph does not say, so the flow
//! shares it out by proportion, in whole units, and every self cost stays what was measured.

mod shares;
mod spread;

pub(super) use shares::{Shares, float, scale};
pub(super) use spread::{Inflow, Outflow, Precision, merge_equal_labels};

use crate::groups::Groups;
use crate::model::Cost;

#[derive(Clone, Copy, Debug)]
pub(super) struct FlowEdge {
    pub from: usize,
    pub to: usize,
    pub cost: Cost,
}

pub(super) struct CostFlow {
    /// Self costs, none negative.
    pub own: Vec<Cost>,
    /// In the order given, with new costs.
    pub edges: Vec<FlowEdge>,
    pub leaving: Groups,
    /// Callers come before their callees.
    pub order: Vec<usize>,
    /// The cost that enters a node from no caller.
    pub as_root: Vec<Cost>,
}

/// How far the search for cycles has come with a node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Unseen,
    /// It is on the path in hand, after this many edges.
    OnPath(u32),
    Done,
}

impl CostFlow {
    /// `cancelled` learns of each cycle that is taken out: its edges, and the cost that went all the way round.
    pub fn new(mut own: Vec<Cost>, mut edges: Vec<FlowEdge>, cancelled: impl FnMut(&[usize], Cost)) -> Self {
        own.iter_mut().for_each(|cost| *cost = (*cost).max(0));
        edges.iter_mut().for_each(|edge| edge.cost = if edge.from == edge.to { 0 } else { edge.cost.max(0) });
        let leaving = Groups::new(own.len(), edges.iter().map(|edge| edge.from));
        let mut flow = Self { as_root: vec![0; own.len()], own, edges, leaving, order: Vec::new() };
        flow.cancel_cycles(cancelled);
        flow.balance();
        flow
    }

    /// Takes from each cycle what goes all the way round, which leaves every node's balance as it is.
    ///
    /// Real graphs need a few steps for each edge. One that is built to need more has its last cycles cut, and then
    /// this returns false.
    pub fn cancel_cycles(&mut self, mut cancelled: impl FnMut(&[usize], Cost)) -> bool {
        let nodes = self.own.len();
        let (mut visits, mut tried) = (vec![Visit::Unseen; nodes], vec![0; nodes]);
        let mut budget = 64 * self.edges.len() + 10_000_000;
        // The edges from `start` to the node in hand.
        let mut path: Vec<usize> = Vec::new();
        self.order.clear();
        for start in 0..nodes {
            while visits[start] != Visit::Done {
                let node = path.last().map_or(start, |&edge| self.edges[edge].to);
                visits[node] = Visit::OnPath(path.len() as u32);
                let Some(edge) = self.leaving.member(node, tried[node]) else {
                    visits[node] = Visit::Done;
                    self.order.push(node);
                    path.pop();
                    continue;
                };
                match visits[self.edges[edge].to] {
                    Visit::Done => tried[node] += 1,
                    _ if self.edges[edge].cost == 0 => tried[node] += 1,
                    Visit::Unseen => path.push(edge),
                    Visit::OnPath(_) if budget == 0 => self.edges[edge].cost = 0,
                    Visit::OnPath(first) => {
                        path.push(edge);
                        let cycle = &path[first as usize..];
                        budget = budget.saturating_sub(cycle.len());
                        let least = cycle.iter().map(|&edge| self.edges[edge].cost).min().unwrap_or(0);
                        cycle.iter().for_each(|&edge| self.edges[edge].cost -= least);
                        cancelled(cycle, least);
                        let emptied = cycle.iter().position(|&edge| self.edges[edge].cost == 0).unwrap_or(0);
                        path.pop();
                        for edge in path.drain(first as usize + emptied..) {
                            visits[self.edges[edge].to] = Visit::Unseen;
                        }
                    }
                }
            }
        }
        self.order.reverse();
        budget > 0
    }

    /// From the leaves up, makes what enters each node equal to what it needs.
    pub fn balance(&mut self) {
        let entering = self.entering();
        for &node in self.order.iter().rev() {
            let need = self.through(node);
            let offered: Cost = entering.of(node).map(|edge| self.edges[edge].cost).sum();
            // A small shortfall is rounding. A large one is a thread or a signal that started here.
            let is_root = offered == 0 || need - offered > 4 + offered / 100;
            self.as_root[node] = if is_root { need - offered } else { 0 };
            if !is_root && need != offered {
                let mut shares = Shares::new(need, offered);
                entering.of(node).for_each(|edge| self.edges[edge].cost = shares.next(self.edges[edge].cost));
            }
        }
    }

    /// The edges into each node.
    pub fn entering(&self) -> Groups {
        Groups::new(self.own.len(), self.edges.iter().map(|edge| edge.to))
    }

    /// The cost that passes through a node.
    pub fn through(&self, node: usize) -> Cost {
        self.own[node] + self.leaving.of(node).map(|edge| self.edges[edge].cost).sum::<Cost>()
    }
}
