//! Call-chain clustering after Ottoni and Maher, "Optimizing Function Placement for Large-Scale
//! Data-Center Applications" (CGO 2017), with the limits that lld uses.

use petgraph::unionfind::UnionFind;

use super::{NodeId, Program};

const LARGEST_CLUSTER: u64 = 1 << 20;
/// A merge may not thin the caller's cluster out by more than this.
const MOST_DILUTION: f64 = 8.0;
/// A caller with at most this share of the calls is not worth following.
const LEAST_SHARE: f64 = 0.1;

#[derive(Default)]
struct Cluster {
    nodes: Vec<NodeId>,
    size: u64,
    calls: f64,
}

impl Cluster {
    fn density(&self) -> f64 {
        self.calls / self.size.max(1) as f64
    }
}

/// In order of calls per byte, puts each function's cluster behind that of its most frequent caller.
pub fn c3(program: &Program) -> Vec<NodeId> {
    let cluster = |id: NodeId| Cluster { nodes: vec![id], size: program.nodes[id.index()].room(), calls: 0.0 };
    let mut clusters: Vec<_> = program.ids().map(cluster).collect();
    let mut calls: Vec<_> = program.calls.iter().map(|call| (call.callee, call.caller, call.count as f64)).collect();
    calls.sort_by_key(|&(callee, caller, _)| (callee, caller));
    let mut best_caller = vec![None::<(NodeId, f64)>; clusters.len()];
    for repeats in calls.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let ((callee, caller, _), count) = (repeats[0], repeats.iter().map(|call| call.2).sum::<f64>());
        clusters[callee.index()].calls += count;
        if caller != callee && best_caller[callee.index()].is_none_or(|(_, best)| count > best) {
            best_caller[callee.index()] = Some((caller, count));
        }
    }
    let mut turns: Vec<_> =
        clusters.iter().enumerate().map(|(node, alone)| (node, alone.density(), alone.calls)).collect();
    turns.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut sets = UnionFind::<usize>::new(clusters.len());
    for (node, _, all_calls) in turns {
        let Some((caller, _)) = best_caller[node].filter(|&(_, count)| count > LEAST_SHARE * all_calls) else {
            continue;
        };
        let (front, back) = (sets.find_mut(caller.index()), sets.find_mut(node));
        let (size, calls) = (clusters[front].size + clusters[back].size, clusters[front].calls + clusters[back].calls);
        if front == back || size > LARGEST_CLUSTER || calls / (size as f64) < clusters[front].density() / MOST_DILUTION
        {
            continue;
        }
        let [mut nodes, tail] = [front, back].map(|side| std::mem::take(&mut clusters[side]).nodes);
        nodes.extend(tail);
        sets.union(front, back);
        clusters[sets.find_mut(front)] = Cluster { nodes, size, calls };
    }
    clusters.sort_by(|a, b| b.density().total_cmp(&a.density()));
    clusters.into_iter().flat_map(|cluster| cluster.nodes).collect()
}
