//! Procedure ordering after Pettis and Hansen, "Profile Guided Code Positioning" (PLDI 1990).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::chain::{ChainId, Chains};
use super::{Call, NodeId};

/// Wide enough that no sum of 64-bit counts overflows, so no two weights tie by saturating.
type Weight = u128;

/// Orders nodes so that those which call each other most lie closest.
///
/// `heat` holds each node's self cost, and every node appears in the result once. Calls may repeat.
/// Those with a count of 0, from a node to itself, or naming a node outside `heat` are ignored.
///
/// 1. An edge weighs the calls between its two nodes in both directions. Every node starts as a chain.
/// 2. The two chains with the greatest sum of edges between them are joined. Of equal sums, the one
///    that holds the heaviest single edge goes first.
/// 3. The chains are flipped so that the ends with the heaviest edge meet. Where ends tie or have no
///    edge, the heaviest edge between the two chains is made as short as possible.
/// 4. Chains that nothing links are laid out hottest first, each from its hotter end.
///
/// Any other tie goes to the lower node id, so the order of `calls` does not matter.
pub fn pettis_hansen(heat: &[u64], calls: &[Call]) -> Vec<NodeId> {
    let nodes = u32::try_from(heat.len()).unwrap_or(u32::MAX);
    let edges = Edges::new(nodes, calls);
    let mut chains = Chains::new(nodes);
    let mut links = Links::new(nodes, &edges, &chains);
    while let Some(id) = links.pop_heaviest() {
        let (a, b) = ends_to_join(edges.get(id), &edges, &chains);
        let (kept, lost) = chains.join(a, b);
        links.merge(kept, lost);
    }
    hottest_first(chains, heat)
}

/// Chooses an end of the chain on each side of `heaviest`.
fn ends_to_join(heaviest: &Edge, edges: &Edges, chains: &Chains) -> (NodeId, NodeId) {
    let (a, b) = heaviest.nodes;
    let ([a1, a2], [b1, b2]) = (chains.ends(a), chains.ends(b));
    [(a1, b1), (a1, b2), (a2, b1), (a2, b2)]
        .into_iter()
        .min_by_key(|&(x, y)| {
            let gap = chains.distance(a, x) + chains.distance(b, y);
            (Reverse(edges.weight_between(x, y)), gap, x, y)
        })
        .unwrap_or((a1, b1))
}

fn hottest_first(chains: Chains, heat: &[u64]) -> Vec<NodeId> {
    let rank = |node: &NodeId| (Reverse(heat[node.index()]), *node);
    let mut runs: Vec<_> = chains.into_runs().collect();
    for run in &mut runs {
        if run.last().map(rank) < run.first().map(rank) {
            run.reverse();
        }
    }
    runs.sort_by_cached_key(|run| {
        let total: Weight = run.iter().map(|n| Weight::from(heat[n.index()])).sum();
        (Reverse(total), run.iter().min().copied())
    });
    runs.concat()
}

/// An edge's rank: heavier edges have lower ids, and equal ones go by their nodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EdgeId(usize);

struct Edge {
    /// The lower id first.
    nodes: (NodeId, NodeId),
    weight: Weight,
}

/// The undirected graph as it was measured. Merging does not change it.
struct Edges {
    by_nodes: Vec<Edge>,
    /// Indexes into `by_nodes`, by [`EdgeId`].
    ranked: Vec<usize>,
}

impl Edges {
    fn new(nodes: u32, calls: &[Call]) -> Self {
        let mut by_nodes: Vec<_> = calls
            .iter()
            .map(|call| Edge { nodes: sorted(call.caller, call.callee), weight: call.count.into() })
            .filter(|&Edge { nodes: (a, b), weight }| weight > 0 && a != b && b.0 < nodes)
            .collect();
        by_nodes.sort_unstable_by_key(|edge| edge.nodes);
        by_nodes.dedup_by(|repeat, first| {
            let same = repeat.nodes == first.nodes;
            if same {
                first.weight += repeat.weight;
            }
            same
        });
        let mut ranked: Vec<_> = (0..by_nodes.len()).collect();
        ranked.sort_by_cached_key(|&i| Reverse(by_nodes[i].weight));
        Self { by_nodes, ranked }
    }

    fn get(&self, id: EdgeId) -> &Edge {
        &self.by_nodes[self.ranked[id.0]]
    }

    fn iter(&self) -> impl Iterator<Item = (EdgeId, &Edge)> {
        (0..self.ranked.len()).map(|i| (EdgeId(i), self.get(EdgeId(i))))
    }

    fn weight_between(&self, a: NodeId, b: NodeId) -> Weight {
        self.by_nodes.binary_search_by_key(&sorted(a, b), |edge| edge.nodes).map_or(0, |i| self.by_nodes[i].weight)
    }
}

fn sorted(a: NodeId, b: NodeId) -> (NodeId, NodeId) {
    (a.min(b), a.max(b))
}

/// The graph of chains. A link is all the edges between two chains, named by the heaviest of them.
struct Links {
    /// Each link's sum, and 0 for an edge that no longer names a link.
    weights: Vec<Weight>,
    /// Each vertex's links, by the vertex at their other end.
    neighbours: Vec<HashMap<Vertex, EdgeId>>,
    /// The longest chain need not have the most links, so each side picks its own survivor.
    vertex_of: Vec<Vertex>,
    /// Holds outdated weights too; they are dropped when they come up.
    queue: BinaryHeap<(Weight, Reverse<EdgeId>)>,
    /// Lets the search stop without draining a queue that is all outdated.
    remaining: usize,
}

/// A chain's place in [`Links::neighbours`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Vertex(usize);

impl Links {
    fn new(nodes: u32, edges: &Edges, chains: &Chains) -> Self {
        let mut neighbours = vec![HashMap::default(); nodes as usize];
        let vertex = |node| Vertex(chains.chain_of(node).index());
        for (id, edge) in edges.iter() {
            let (a, b) = (vertex(edge.nodes.0), vertex(edge.nodes.1));
            neighbours[a.0].insert(b, id);
            neighbours[b.0].insert(a, id);
        }
        let weights: Vec<_> = edges.iter().map(|(_, edge)| edge.weight).collect();
        let queue = weights.iter().enumerate().map(|(i, &w)| (w, Reverse(EdgeId(i)))).collect();
        Self {
            remaining: weights.len(),
            weights,
            neighbours,
            vertex_of: (0..nodes as usize).map(Vertex).collect(),
            queue,
        }
    }

    /// Takes out the heaviest link. Its two chains must be merged next.
    fn pop_heaviest(&mut self) -> Option<EdgeId> {
        while self.remaining > 0 {
            let (weight, Reverse(id)) = self.queue.pop()?;
            if self.weights[id.0] == weight {
                self.retire(id);
                return Some(id);
            }
        }
        None
    }

    /// Gives `kept` the links of both chains. Moving the fewer keeps a star near-linear.
    fn merge(&mut self, kept: ChainId, lost: ChainId) {
        let (a, b) = (self.vertex_of[kept.index()], self.vertex_of[lost.index()]);
        let degree = |vertex: Vertex| self.neighbours[vertex.0].len();
        let (large, small) = if degree(a) >= degree(b) { (a, b) } else { (b, a) };
        self.vertex_of[kept.index()] = large;

        self.neighbours[large.0].remove(&small);
        for (other, mut id) in std::mem::take(&mut self.neighbours[small.0]) {
            if other == large {
                continue;
            }
            if let Some(&parallel) = self.neighbours[large.0].get(&other) {
                id = self.add_up(id, parallel);
            }
            self.neighbours[large.0].insert(other, id);
            self.neighbours[other.0].remove(&small);
            self.neighbours[other.0].insert(large, id);
        }
    }

    fn add_up(&mut self, a: EdgeId, b: EdgeId) -> EdgeId {
        let (heavier, lighter) = (a.min(b), a.max(b));
        self.weights[heavier.0] += self.retire(lighter);
        self.queue.push((self.weights[heavier.0], Reverse(heavier)));
        heavier
    }

    fn retire(&mut self, id: EdgeId) -> Weight {
        self.remaining -= 1;
        std::mem::take(&mut self.weights[id.0])
    }
}

#[cfg(test)]
mod tests;
