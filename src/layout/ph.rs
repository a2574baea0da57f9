//! Procedure ordering after Pettis and Hansen, "Profile Guided Code Positioning" (PLDI 1990).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::chain::{ChainId, Chains};
use super::{Call, NodeId};
use crate::groups::Groups;
use crate::id::id;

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
    let edges = CallEdges::new(nodes, calls);
    let mut chains = Chains::new(nodes);
    let mut links = ChainGraph::new(nodes, &edges);
    while let Some(edge) = links.pop_heaviest() {
        let (a, b) = ends_to_join(edge, &edges, &chains);
        let (kept, lost) = chains.join(a, b);
        links.merge(kept, lost);
    }
    hottest_first(chains, heat)
}

/// Chooses an end of the chain on each side of `heaviest`.
fn ends_to_join(heaviest: &CallEdge, edges: &CallEdges, chains: &Chains) -> (NodeId, NodeId) {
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

id! {
    /// An edge's place in [`CallEdges::by_nodes`], and the link that starts out as that edge.
    EdgeId
}

id! {
    /// An edge's place in [`CallEdges::ranked`]: heavier edges come first, and equal ones go by their nodes.
    Rank
}

id! {
    /// A chain in the graph of links. It starts out as the node with the same number.
    Vertex
}

struct CallEdge {
    /// The lower id first.
    nodes: (NodeId, NodeId),
    weight: Weight,
}

/// The undirected graph as it was measured. Merging does not change it.
struct CallEdges {
    by_nodes: Vec<CallEdge>,
    /// Where each node's edges to higher nodes start.
    starts: Vec<u32>,
    /// Each edge's higher node, packed so that a search reads one cache line.
    higher: Vec<NodeId>,
    ranked: Vec<EdgeId>,
}

impl CallEdges {
    fn new(nodes: u32, calls: &[Call]) -> Self {
        let mut calls: Vec<_> = calls
            .iter()
            .map(|call| (sorted(call.caller, call.callee), call.count))
            .filter(|&((a, b), count)| count > 0 && a != b && b.0 < nodes)
            .collect();
        calls.sort_unstable_by_key(|&((a, b), _)| u64::from(a.0) << 32 | u64::from(b.0));
        let mut by_nodes = Vec::with_capacity(calls.len());
        by_nodes.extend(calls.chunk_by(|a, b| a.0 == b.0).map(|repeats| CallEdge {
            nodes: repeats[0].0,
            weight: repeats.iter().map(|&(_, count)| Weight::from(count)).sum(),
        }));
        let mut starts = vec![0; nodes as usize + 1];
        by_nodes.iter().for_each(|edge| starts[edge.nodes.0.index() + 1] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        // Fewer than 2^32 counts add up to less than 2^96, which leaves room for the id in one key.
        let mut keys: Vec<_> = by_nodes.iter().zip(0..).map(|(edge, id)| !edge.weight << 32 | id).collect();
        keys.sort_unstable();
        let ranked = keys.iter().map(|&key| EdgeId(key as u32)).collect();
        Self { higher: by_nodes.iter().map(|edge| edge.nodes.1).collect(), by_nodes, starts, ranked }
    }

    fn find(&self, a: NodeId, b: NodeId) -> Option<EdgeId> {
        let (low, high) = sorted(a, b);
        let (start, end) = (self.starts[low.index()] as usize, self.starts[low.index() + 1] as usize);
        self.higher[start..end].binary_search(&high).ok().map(|place| EdgeId::new(start + place))
    }

    fn weight_between(&self, a: NodeId, b: NodeId) -> Weight {
        self.find(a, b).map_or(0, |id| self.by_nodes[id.index()].weight)
    }
}

fn sorted<T: Ord + Copy>(a: T, b: T) -> (T, T) {
    (a.min(b), a.max(b))
}

/// All the edges between two chains.
#[derive(Clone, Copy)]
struct Bundle {
    /// 0 once the link is gone.
    weight: Weight,
    ends: [Vertex; 2],
    heaviest: Rank,
}

/// The graph of chains. Time goes into cache misses, so a merge never touches the neighbours' lists.
struct ChainGraph<'a> {
    edges: &'a CallEdges,
    links: Vec<Bundle>,
    /// Each vertex's first links: link `i` is members `2i` and `2i + 1`.
    measured: Groups,
    /// The links that each vertex took over. Both lists keep links that are gone.
    gained: Vec<Vec<EdgeId>>,
    /// ChainGraph between vertices that have no edge. A lost vertex is never asked for, so its entries stay.
    moved: HashMap<(Vertex, Vertex), EdgeId>,
    /// The longest chain need not have the most links, so each side picks its own survivor.
    vertex_of: Vec<Vertex>,
    /// ChainGraph of one edge come up in order of rank, and this is the next.
    next_single: usize,
    /// ChainGraph of several edges. Holds outdated weights too; they are dropped when they come up.
    sums: BinaryHeap<(Weight, Reverse<Rank>, EdgeId)>,
    /// Lets the search stop without draining a queue that is all outdated.
    remaining: usize,
}

impl<'a> ChainGraph<'a> {
    fn new(nodes: u32, edges: &'a CallEdges) -> Self {
        let link = |&CallEdge { nodes: (a, b), weight }| Bundle {
            weight,
            ends: [Vertex(a.0), Vertex(b.0)],
            heaviest: Rank(0),
        };
        let mut links: Vec<_> = edges.by_nodes.iter().map(link).collect();
        edges.ranked.iter().enumerate().for_each(|(rank, id)| links[id.index()].heaviest = Rank::new(rank));
        Self {
            edges,
            measured: Groups::new(nodes as usize, links.iter().flat_map(|link| link.ends.map(Vertex::index))),
            gained: vec![Vec::new(); nodes as usize],
            moved: HashMap::default(),
            vertex_of: (0..nodes as usize).map(Vertex::new).collect(),
            next_single: 0,
            sums: BinaryHeap::new(),
            remaining: links.len(),
            links,
        }
    }

    /// Takes out the heaviest link, and returns its heaviest edge. Its two chains must be merged next.
    fn pop_heaviest(&mut self) -> Option<&'a CallEdge> {
        let edges = self.edges;
        while self.remaining > 0 {
            let single = edges.ranked.get(self.next_single);
            let single =
                single.map(|&id| (edges.by_nodes[id.index()].weight, Reverse(Rank::new(self.next_single)), id));
            let (weight, Reverse(heaviest), id) = if single.as_ref() > self.sums.peek() {
                self.next_single += 1;
                single?
            } else {
                self.sums.pop()?
            };
            if self.links[id.index()].weight == weight {
                self.retire(id);
                return Some(&edges.by_nodes[edges.ranked[heaviest.index()].index()]);
            }
        }
        None
    }

    /// Gives `kept` the links of both chains. Moving the fewer keeps a star near-linear.
    fn merge(&mut self, kept: ChainId, lost: ChainId) {
        let (a, b) = (self.vertex_of[kept.index()], self.vertex_of[lost.index()]);
        let degree = |vertex: Vertex| self.measured.of(vertex.index()).len() + self.gained[vertex.index()].len();
        let (large, small) = if degree(a) >= degree(b) { (a, b) } else { (b, a) };
        self.vertex_of[kept.index()] = large;

        let mut moving = std::mem::take(&mut self.gained[small.index()]);
        moving.extend(self.measured.of(small.index()).map(|end| EdgeId::new(end / 2)));
        // A pass of its own, so that the processor fetches the links side by side.
        moving.retain(|id| self.links[id.index()].weight > 0);
        for id in moving {
            let [a, b] = self.links[id.index()].ends;
            let other = if a == small { b } else { a };
            if let Some(parallel) = self.edges.find(NodeId(large.0), NodeId(other.0)) {
                self.add_to(parallel, id);
                continue;
            }
            match self.moved.entry(sorted(large, other)) {
                Entry::Occupied(parallel) => {
                    let parallel = *parallel.get();
                    self.add_to(parallel, id);
                }
                Entry::Vacant(place) => {
                    place.insert(id);
                    self.links[id.index()].ends = [large, other];
                    self.gained[large.index()].push(id);
                }
            }
        }
    }

    fn add_to(&mut self, staying: EdgeId, moving: EdgeId) {
        let (weight, heaviest) = (self.retire(moving), self.links[moving.index()].heaviest);
        let link = &mut self.links[staying.index()];
        link.weight += weight;
        link.heaviest = link.heaviest.min(heaviest);
        self.sums.push((link.weight, Reverse(link.heaviest), staying));
    }

    fn retire(&mut self, id: EdgeId) -> Weight {
        self.remaining -= 1;
        std::mem::take(&mut self.links[id.index()].weight)
    }
}

#[cfg(test)]
mod tests;
