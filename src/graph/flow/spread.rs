//! Sends labelled cost down an acyclic flow, so that each edge and each self cost is filled exactly.

use std::collections::BinaryHeap;

use super::{CostFlow, float, scale};
use crate::model::Cost;

/// Cost that has come to a node by one way, which its label stands for.
#[derive(Clone, Copy, Debug)]
pub(in crate::graph) struct Inflow<L> {
    pub label: L,
    pub cost: Cost,
}

/// How finely cost is divided.
#[derive(Clone, Copy)]
pub(in crate::graph) struct Precision {
    /// No piece below this is made just to keep the proportions.
    pub min_split: Cost,
    /// After this many pieces, all the inflows of a node go on under the label of the heaviest.
    pub most_pieces: usize,
}

/// Where cost can leave a node: along an edge, or without one as its self cost.
#[derive(Clone, Copy)]
pub(in crate::graph) struct Outflow {
    pub edge: Option<usize>,
    /// The cost that it can still take.
    pub capacity: Cost,
}

impl Outflow {
    /// Takes as much from `cost` as fits, up to `most`, and returns that amount.
    pub fn take(&mut self, cost: &mut Cost, most: Cost) -> Cost {
        let piece = most.min(*cost).min(self.capacity);
        *cost -= piece;
        self.capacity -= piece;
        piece
    }
}

impl CostFlow {
    pub fn outflow(&self, edge: usize) -> Outflow {
        Outflow { edge: Some(edge), capacity: self.edges[edge].cost }
    }

    /// Empties the inflows that `waiting` has for each node. `follow` gives the label at the far end of an edge, and
    /// `keep` learns under which labels each node's self cost arrives.
    pub fn spread<L: Copy + Ord>(
        &self,
        mut waiting: Vec<Vec<Inflow<L>>>,
        precision: Precision,
        mut follow: impl FnMut(usize, L) -> L,
        mut keep: impl FnMut(usize, Inflow<L>),
    ) {
        let (mut outflows, mut pieces) = (Vec::new(), 0);
        for &node in &self.order {
            let mut inflows = std::mem::take(&mut waiting[node]);
            merge_equal_labels(&mut inflows);
            let Some(&heaviest) = inflows.iter().max_by_key(|inflow| inflow.cost) else { continue };
            if pieces > precision.most_pieces {
                inflows = vec![Inflow { cost: inflows.iter().map(|inflow| inflow.cost).sum(), ..heaviest }];
            }
            outflows.clear();
            outflows.extend(self.leaving.of(node).map(|edge| self.outflow(edge)));
            outflows.push(Outflow { edge: None, capacity: self.own[node] });
            transport(&mut inflows, &mut outflows, precision.min_split, |edge, inflow| {
                pieces += 1;
                match edge {
                    Some(edge) => {
                        waiting[self.edges[edge].to].push(Inflow { label: follow(edge, inflow.label), ..inflow });
                    }
                    None => keep(node, inflow),
                }
            });
        }
    }
}

/// Sorts inflows by label, and adds up those that have the same.
pub(in crate::graph) fn merge_equal_labels<L: Copy + Ord>(inflows: &mut Vec<Inflow<L>>) {
    inflows.sort_unstable_by_key(|inflow| inflow.label);
    inflows.dedup_by(|later, kept| {
        let is_same = later.label == kept.label;
        if is_same {
            kept.cost += later.cost;
        }
        is_same
    });
}

/// Empties each inflow and fills each outflow exactly. Their sums are equal.
fn transport<L: Copy>(
    inflows: &mut [Inflow<L>],
    outflows: &mut [Outflow],
    min_split: Cost,
    mut send: impl FnMut(Option<usize>, Inflow<L>),
) {
    let mut fill = |inflow: &mut Inflow<L>, outflow: &mut Outflow, most: Cost| {
        let cost = outflow.take(&mut inflow.cost, most);
        if cost > 0 {
            send(outflow.edge, Inflow { label: inflow.label, cost });
        }
    };
    inflows.sort_by_key(|inflow| -inflow.cost);
    outflows.sort_by_key(|outflow| -outflow.capacity);
    let mut unsent: Cost = inflows.iter().map(|inflow| inflow.cost).sum();
    let (large, small) = inflows.split_at_mut(inflows.partition_point(|inflow| inflow.cost >= 2 * min_split));

    // A large inflow is divided by proportion. What that leaves goes to the outflows that were too small for a piece.
    let mut open = outflows.len();
    for inflow in large {
        let share = float(inflow.cost) / float(unsent);
        unsent -= inflow.cost;
        for outflow in &mut outflows[..open] {
            match scale(outflow.capacity, share) {
                piece if piece < min_split => break,
                piece => fill(inflow, outflow, piece),
            }
        }
        while inflow.cost > 0 && open > 0 {
            fill(inflow, &mut outflows[open - 1], Cost::MAX);
            if outflows[open - 1].capacity == 0 {
                open -= 1;
            }
        }
    }
    // A small inflow stays whole as far as it fits, so only the smallest are cut to fill the gaps.
    let mut by_capacity =
        BinaryHeap::from_iter(outflows.iter().enumerate().map(|(place, outflow)| (outflow.capacity, place)));
    for inflow in small {
        while let Some(mut top) = by_capacity.peek_mut().filter(|top| inflow.cost > 0 && top.0 > 0) {
            fill(inflow, &mut outflows[top.1], Cost::MAX);
            top.0 = outflows[top.1].capacity;
        }
    }
}
