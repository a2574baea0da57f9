//! Pettis and Hansen's bottom-up chains of basic blocks.

use std::cmp::Reverse;

use petgraph::unionfind::UnionFind;

use super::{BlockId, Graph};

pub(super) fn order(graph: &Graph) -> Vec<BlockId> {
    let blocks = graph.sizes.len();
    let mut edges = graph.edges.clone();
    edges.retain(|edge| edge.count > 0 && edge.to != graph.entry && !edge.indirect);
    edges.sort_by_key(|edge| Reverse(edge.count));

    let (mut next, mut is_head, mut chains) = (vec![None; blocks], vec![true; blocks], UnionFind::new(blocks));
    for edge in edges {
        if next[edge.from.index()].is_none() && is_head[edge.to.index()] && chains.union(edge.from.0, edge.to.0) {
            next[edge.from.index()] = Some(edge.to);
            is_head[edge.to.index()] = false;
        }
    }
    let chain = |head: BlockId| std::iter::successors(Some(head), |block| next[block.index()]);
    let mut heads = Vec::from_iter(graph.blocks().filter(|block| is_head[block.index()]));
    heads.sort_by_cached_key(|&head| {
        (head != graph.entry, Reverse(chain(head).map(|block| graph.counts[block.index()]).max()))
    });
    heads.into_iter().flat_map(chain).collect()
}
