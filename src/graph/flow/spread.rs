//! Sends labelled cost down an acyclic flow, so that each edge and each self cost is filled exactly.

use std::collections::BinaryHeap;

use super::{CostFlow, float, scale};
use crate::model::Cost;

/// Cost that has come to a node by one way, which its label stands for.
#[derive(Clone, Copy, Debug)]
pub(in crate::graph) struct Parcel<L> {
    pub label: L,
    pub cost: Cost,
}

/// How finely cost is divided.
#[derive(Clone, Copy)]
pub(in crate::graph) struct Precision {
    /// No piece below this is made just to keep the proportions.
    pub grain: Cost,
    /// After this many pieces, parcels are merged although their labels differ.
    pub most_pieces: usize,
}

/// Once the pieces are used up, a node keeps this many parcels apart.
const FEWEST_PARCELS: usize = 4;

/// Where cost can leave a node: along an edge, or without one as its self cost.
#[derive(Clone, Copy)]
struct Outlet {
    edge: Option<usize>,
    room: Cost,
}

impl CostFlow {
    /// Empties the parcels that `waiting` has for each node. `follow` gives the label at the far end of an edge, and
    /// `keep` learns under which labels each node's self cost arrives.
    pub fn spread<L: Copy + Ord>(
        &self,
        mut waiting: Vec<Vec<Parcel<L>>>,
        precision: Precision,
        mut follow: impl FnMut(usize, L) -> L,
        mut keep: impl FnMut(usize, Parcel<L>),
    ) {
        let (mut outlets, mut pieces) = (Vec::new(), 0);
        for &node in &self.order {
            let mut parcels = std::mem::take(&mut waiting[node]);
            if parcels.is_empty() {
                continue;
            }
            merge_equal_labels(&mut parcels);
            if pieces > precision.most_pieces {
                merge_neighbours(&mut parcels);
            }
            outlets.clear();
            let edges = self.leaving.of(node).map(|edge| Outlet { edge: Some(edge), room: self.edges[edge].cost });
            outlets.extend(edges.chain([Outlet { edge: None, room: self.own[node] }]).filter(|outlet| outlet.room > 0));
            transport(&mut parcels, &mut outlets, precision.grain, |edge, parcel| {
                pieces += 1;
                match edge {
                    Some(edge) => {
                        waiting[self.edges[edge].to].push(Parcel { label: follow(edge, parcel.label), ..parcel });
                    }
                    None => keep(node, parcel),
                }
            });
        }
    }
}

/// Sorts parcels by label, and adds up those that have the same.
pub(in crate::graph) fn merge_equal_labels<L: Copy + Ord>(parcels: &mut Vec<Parcel<L>>) {
    parcels.sort_unstable_by_key(|parcel| parcel.label);
    parcels.dedup_by(|later, kept| {
        let is_same = later.label == kept.label;
        if is_same {
            kept.cost += later.cost;
        }
        is_same
    });
}

/// The heaviest of each few parcels takes the others' cost.
fn merge_neighbours<L: Copy>(parcels: &mut Vec<Parcel<L>>) {
    let merged = parcels.chunks(parcels.len().div_ceil(FEWEST_PARCELS)).filter_map(|neighbours| {
        let heaviest = neighbours.iter().max_by_key(|parcel| parcel.cost)?;
        Some(Parcel { label: heaviest.label, cost: neighbours.iter().map(|parcel| parcel.cost).sum() })
    });
    *parcels = merged.collect();
}

/// Empties each parcel and fills each outlet exactly. Their sums are equal.
fn transport<L: Copy>(
    parcels: &mut [Parcel<L>],
    outlets: &mut [Outlet],
    grain: Cost,
    mut send: impl FnMut(Option<usize>, Parcel<L>),
) {
    let mut pour = |parcel: &mut Parcel<L>, outlet: &mut Outlet, most: Cost| {
        let cost = most.min(parcel.cost).min(outlet.room);
        if cost > 0 {
            send(outlet.edge, Parcel { label: parcel.label, cost });
            parcel.cost -= cost;
            outlet.room -= cost;
        }
    };
    if parcels.len() == 1 || outlets.len() == 1 {
        for parcel in parcels {
            outlets.iter_mut().for_each(|outlet| pour(parcel, outlet, Cost::MAX));
        }
        return;
    }
    parcels.sort_by_key(|parcel| -parcel.cost);
    outlets.sort_by_key(|outlet| -outlet.room);
    let mut unsent: Cost = parcels.iter().map(|parcel| parcel.cost).sum();
    let (large, small) = parcels.split_at_mut(parcels.partition_point(|parcel| parcel.cost >= 2 * grain));

    // A large parcel is divided by proportion. What that leaves goes to the outlets that were too small for a piece.
    let mut open = outlets.len();
    for parcel in large {
        let share = float(parcel.cost) / float(unsent);
        unsent -= parcel.cost;
        for outlet in &mut outlets[..open] {
            match scale(outlet.room, share) {
                piece if piece < grain => break,
                piece => pour(parcel, outlet, piece),
            }
        }
        while parcel.cost > 0 && open > 0 {
            pour(parcel, &mut outlets[open - 1], Cost::MAX);
            if outlets[open - 1].room == 0 {
                open -= 1;
            }
        }
    }
    // The smallest parcels end here if they can, since each that goes on makes more stacks.
    if let Some(own) = outlets.iter_mut().find(|outlet| outlet.edge.is_none()) {
        small.iter_mut().rev().for_each(|parcel| pour(parcel, own, Cost::MAX));
    }
    // The others stay whole as far as they fit, so only the smallest are cut to fill the gaps.
    let mut roomiest = BinaryHeap::from_iter(outlets.iter().enumerate().map(|(place, outlet)| (outlet.room, place)));
    for parcel in small {
        while let Some(mut top) = roomiest.peek_mut().filter(|top| parcel.cost > 0 && top.0 > 0) {
            pour(parcel, &mut outlets[top.1], Cost::MAX);
            top.0 = outlets[top.1].room;
        }
    }
}
