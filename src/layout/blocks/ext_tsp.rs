//! Newell and Pupyrev's Ext-TSP (arXiv:1809.04676): joins the two chains that gain most, until none gain.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::mem::take;

use super::{BlockId, Edge, Graph};

/// A fall-through is worth 1, or this where it also saves the jump instruction.
const ONLY_SUCCESSOR: f64 = 1.05;
/// A jump is worth at most this, and nothing from these distances on.
const JUMP: f64 = 0.1;
const FORWARD_REACH: f64 = 1024.0;
const BACKWARD_REACH: f64 = 640.0;

/// Joiner up to these lengths are cut anywhere, are cut next to an edge to the other chain, and grow.
const CUT_ANYWHERE: usize = 24;
const CUT_AT_EDGES: usize = 256;
const LONGEST: usize = 4096;

/// A chain that has grown is tried against this many neighbours. A jump table can have thousands.
const MOST_PARTNERS: usize = 128;

type ChainId = usize;

#[derive(Default)]
struct Chain {
    blocks: Vec<BlockId>,
    size: f64,
    /// The edges within the chain, and their worth.
    inner: Vec<Edge>,
    score: f64,
    /// The edges to and from each other chain.
    neighbours: BTreeMap<ChainId, Vec<Edge>>,
    /// Rises with each change, which outdates the joins that were proposed before.
    version: u32,
}

/// The order of the front and the back of chain X, and of chain Y.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    FrontYBack,
    BackFrontY,
    YBackFront,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Join {
    /// The bits of a positive float, which sort as it does.
    gain: u64,
    /// X and Y. On a tie, earlier blocks go first.
    chains: Reverse<[ChainId; 2]>,
    versions: [u32; 2],
    /// The blocks in X's front.
    cut: usize,
    shape: Shape,
}

#[derive(Clone, Copy)]
struct Position {
    chain: ChainId,
    rank: usize,
    offset: f64,
}

struct Joiner<'a> {
    graph: &'a Graph,
    chains: Vec<Chain>,
    places: Vec<Position>,
    successors: Vec<u32>,
}

pub(super) fn order(graph: &Graph) -> Vec<BlockId> {
    let mut state = Joiner::new(graph);
    let mut joins = BinaryHeap::new();
    for (x, chain) in state.chains.iter().enumerate() {
        joins.extend(chain.neighbours.range(x..).filter_map(|(&y, _)| state.best_join(x, y)));
    }
    while let Some(join) = joins.pop() {
        if join.chains.0.map(|chain| state.chains[chain].version) == join.versions {
            let x = state.join(join);
            joins.extend(state.partners(x).into_iter().filter_map(|y| state.best_join(x, y)));
        }
    }
    let density = |chain: &Chain| {
        chain.blocks.iter().map(|block| graph.counts[block.index()] as f64).sum::<f64>() / chain.size.max(1.0)
    };
    let mut chains = Vec::from_iter(state.chains.iter().filter(|chain| !chain.blocks.is_empty()));
    chains.sort_by_cached_key(|chain| (chain.blocks[0] != graph.entry, Reverse(density(chain).to_bits())));
    let found = Vec::from_iter(chains.into_iter().flat_map(|chain| &chain.blocks).copied());

    // Joining is greedy, and can end below what the compiler found.
    let mut present = Vec::from_iter(graph.blocks());
    present.sort_by_key(|&block| (block != graph.entry, !graph.ran(block)));
    if state.score_of(&found) > state.score_of(&present) { found } else { present }
}

impl<'a> Joiner<'a> {
    fn new(graph: &'a Graph) -> Self {
        let single =
            |block: BlockId| Chain { blocks: vec![block], size: graph.sizes[block.index()] as f64, ..Chain::default() };
        let mut chains = Vec::from_iter(graph.blocks().map(single));
        let mut successors = vec![0; chains.len()];
        for &edge in &graph.edges {
            let (from, to) = (edge.from.index(), edge.to.index());
            successors[from] += 1;
            if edge.count > 0 && from != to {
                chains[from].neighbours.entry(to).or_default().push(edge);
                chains[to].neighbours.entry(from).or_default().push(edge);
            }
        }
        let places = (0..chains.len()).map(|chain| Position { chain, rank: 0, offset: 0.0 }).collect();
        Self { graph, chains, places, successors }
    }

    /// The worth of edges whose blocks have these ranks and addresses.
    fn score(&self, edges: &[Edge], place: impl Fn(BlockId) -> (usize, f64)) -> f64 {
        let worth = |edge: &Edge| {
            let ((from_rank, from), (to_rank, to)) = (place(edge.from), place(edge.to));
            if to_rank == from_rank + 1 && !edge.indirect {
                return if self.successors[edge.from.index()] == 1 { ONLY_SUCCESSOR } else { 1.0 };
            }
            let distance = to - from - self.graph.sizes[edge.from.index()] as f64;
            JUMP * (1.0 - distance / if distance < 0.0 { -BACKWARD_REACH } else { FORWARD_REACH }).max(0.0)
        };
        edges.iter().map(|edge| edge.count as f64 * worth(edge)).sum()
    }

    fn score_of(&self, order: &[BlockId]) -> f64 {
        let (mut places, mut address) = (vec![(0, 0.0); order.len()], 0.0);
        for (rank, block) in order.iter().enumerate() {
            places[block.index()] = (rank, address);
            address += self.graph.sizes[block.index()] as f64;
        }
        self.score(&self.graph.edges, |block| places[block.index()])
    }

    /// The neighbours that a chain has the heaviest edges with.
    fn partners(&self, chain: ChainId) -> Vec<ChainId> {
        let neighbours = &self.chains[chain].neighbours;
        if neighbours.len() <= MOST_PARTNERS {
            return neighbours.keys().copied().collect();
        }
        let weight = |edges: &[Edge]| edges.iter().map(|edge| edge.count).fold(0, u64::saturating_add);
        let mut ranked = Vec::from_iter(neighbours.iter().map(|(&other, edges)| (Reverse(weight(edges)), other)));
        ranked.select_nth_unstable(MOST_PARTNERS);
        ranked[..MOST_PARTNERS].iter().map(|&(_, other)| other).collect()
    }

    fn best_join(&self, a: ChainId, b: ChainId) -> Option<Join> {
        if self.chains[a].blocks.len() + self.chains[b].blocks.len() > LONGEST {
            return None;
        }
        let between = &self.chains[a].neighbours[&b];
        let mut best = None;
        for [x, y] in [[a, b], [b, a]] {
            let length = self.chains[x].blocks.len();
            best = best.max(self.evaluate([x, y], between, length, Shape::FrontYBack));
            for cut in self.cuts(x, between) {
                for shape in [Shape::FrontYBack, Shape::BackFrontY, Shape::YBackFront] {
                    best = best.max(self.evaluate([x, y], between, cut, shape));
                }
            }
        }
        best
    }

    fn cuts(&self, x: ChainId, between: &[Edge]) -> Vec<usize> {
        let length = self.chains[x].blocks.len();
        let mut direct = between.iter().filter(|edge| !edge.indirect).peekable();
        if length > CUT_AT_EDGES || direct.peek().is_none() {
            return Vec::new();
        }
        if length <= CUT_ANYWHERE {
            return (1..length).collect();
        }
        let cut = |edge: &Edge| match [edge.from, edge.to].map(|block| self.places[block.index()]) {
            [from, _] if from.chain == x => from.rank + 1,
            [_, to] => to.rank,
        };
        let mut cuts = Vec::from_iter(direct.map(cut).filter(|cut| (1..length).contains(cut)));
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    }

    fn evaluate(&self, ids: [ChainId; 2], between: &[Edge], cut: usize, shape: Shape) -> Option<Join> {
        let [x, y] = ids.map(|id| &self.chains[id]);
        let front = x.blocks.get(cut).map_or(x.size, |block| self.places[block.index()].offset);
        let lengths = [(cut, front), (x.blocks.len() - cut, x.size - front), (y.blocks.len(), y.size)];
        let (mut starts, mut end) = ([(0, 0.0); 3], (0, 0.0));
        for piece in shape.pieces() {
            starts[piece] = end;
            end = (end.0 + lengths[piece].0, end.1 + lengths[piece].1);
        }
        let place = |block: BlockId| match self.places[block.index()] {
            Position { chain, rank, offset } if chain == ids[1] => (starts[2].0 + rank, starts[2].1 + offset),
            Position { rank, offset, .. } if rank < cut => (starts[0].0 + rank, starts[0].1 + offset),
            Position { rank, offset, .. } => (starts[1].0 + rank - cut, starts[1].1 + offset - front),
        };
        let entry = self.graph.entry;
        if ids.contains(&self.places[entry.index()].chain) && place(entry).0 != 0 {
            return None;
        }
        let lost = if cut < x.blocks.len() { x.score - self.score(&x.inner, place) } else { 0.0 };
        let gain = self.score(between, place) - lost;
        let versions = [x.version, y.version];
        (gain > 1e-8).then_some(Join { gain: gain.to_bits(), chains: Reverse(ids), versions, cut, shape })
    }

    /// Returns the joined chain.
    fn join(&mut self, Join { chains: Reverse([x, y]), cut, shape, .. }: Join) -> ChainId {
        let (mut kept, gone) = (take(&mut self.chains[x]), take(&mut self.chains[y]));
        self.chains[y].version = gone.version + 1;
        let pieces = [&kept.blocks[..cut], &kept.blocks[cut..], &gone.blocks];
        kept.blocks = shape.pieces().map(|piece| pieces[piece]).concat();
        kept.size = 0.0;
        for (rank, block) in kept.blocks.iter().enumerate() {
            self.places[block.index()] = Position { chain: x, rank, offset: kept.size };
            kept.size += self.graph.sizes[block.index()] as f64;
        }
        kept.inner.extend(gone.inner.into_iter().chain(kept.neighbours.remove(&y).unwrap_or_default()));
        for (other, edges) in gone.neighbours.into_iter().filter(|&(other, _)| other != x) {
            self.chains[other].neighbours.remove(&y);
            self.chains[other].neighbours.entry(x).or_default().extend(&edges);
            kept.neighbours.entry(other).or_default().extend(edges);
        }
        kept.score = self.score(&kept.inner, |block| {
            let Position { rank, offset, .. } = self.places[block.index()];
            (rank, offset)
        });
        kept.version += 1;
        self.chains[x] = kept;
        x
    }
}

impl Shape {
    /// X's front is 0, its back 1, and Y 2.
    fn pieces(self) -> [usize; 3] {
        match self {
            Self::FrontYBack => [0, 2, 1],
            Self::BackFrontY => [1, 0, 2],
            Self::YBackFront => [2, 1, 0],
        }
    }
}
