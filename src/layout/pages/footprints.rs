//! In which windows of the trace each chunk of each hot function runs.

use std::ops::Range;

use fastrand::Rng;

use crate::groups::Groups;
use crate::layout::walk::Block;
use crate::layout::{Locality, NodeId};
use crate::parallel::both;

/// Functions are followed in chunks of this many bytes.
const CHUNK: u32 = 256;
/// The bytes in a cache line.
const LINE: u32 = 64;
/// Sets of windows are handled in slices of this many words.
pub(super) const WORDS: usize = 32;
const SLICE_WINDOWS: usize = 64 * WORDS;
/// More windows than two slices hold take longer, and gave no fewer misses on clang.
const MOST_SLICES: usize = 2;
/// A program with fewer functions than this is described well enough by one slice.
const FEW_FUNCTIONS: usize = 500;
/// These two bound the time. Colder functions cause a few percent of the misses.
const MOST_ITEMS: usize = 8000;
const FEWEST_WINDOWS: usize = 4;
/// A window ends at this many chunks, which in a good layout are about as many pages as the TLB maps.
const WINDOW_CHUNKS: usize = 420;
/// Guessed blocks cover more of a function than really runs, so without counts the same pages take more chunks.
const GUESSED_WINDOW_CHUNKS: usize = 480;
/// A sample of the walk is long enough for a few windows.
const STEPS_PER_CHUNK: usize = 60;

pub(super) type Slice = [u64; WORDS];

/// A set of windows in [`Footprints`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SetId(u32);

impl SetId {
    /// The same for the same sets in any order, and 0 for none.
    pub fn hash(sets: &[Self]) -> u64 {
        let mix = |set: &Self| {
            (u64::from(set.0) + 1)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(29)
                .wrapping_mul(0xbf58_476d_1ce4_e5b9)
        };
        sets.iter().map(mix).fold(0, u64::wrapping_add)
    }
}

/// A function that is hot enough to be placed with care.
pub(super) struct Item {
    pub node: NodeId,
    pub room: u64,
    pub whole: SetId,
    /// The windows in `whole`.
    pub windows: Vec<u32>,
    pub chunks: Vec<Chunk>,
    /// See [`line_counts`].
    lines: [i64; 4],
}

pub(super) struct Chunk {
    /// The bytes in it that ran.
    pub bytes: Range<u64>,
    pub set: SetId,
}

pub(super) struct Footprints {
    /// Hottest first.
    pub items: Vec<Item>,
    /// For each window, the items that run in it.
    pub members: Vec<Vec<u32>>,
    /// By slice, then by set. Every slice is a fair sample, so the first alone gives an estimate.
    slices: Vec<Vec<Slice>>,
}

impl Footprints {
    pub fn new(locality: &Locality) -> Self {
        let Locality { program, walk, .. } = locality;
        let mut first_chunk = vec![0];
        program
            .nodes
            .iter()
            .for_each(|node| first_chunk.push(first_chunk[first_chunk.len() - 1] + node.size / CHUNK + 1));
        let chunk = |node: NodeId, offset: u32| first_chunk[node.index()] + offset / CHUNK;
        let spans: Vec<_> =
            walk.blocks.iter().map(|block| (chunk(block.node, block.first), chunk(block.node, block.last))).collect();
        let owners: Vec<u32> = program
            .ids()
            .flat_map(|id| (first_chunk[id.index()]..first_chunk[id.index() + 1]).map(move |_| id.0))
            .collect();
        let slices = (program.nodes.len() / FEW_FUNCTIONS + 1).min(MOST_SLICES);
        let [(mut windows, visits), (more, more_visits)] =
            both(|stream| sample_windows(locality, &spans, owners.len(), stream as u64, slices * SLICE_WINDOWS / 2));
        windows.extend(more);
        Rng::with_seed(0).shuffle(&mut windows);
        let blocks_of = Groups::new(program.nodes.len(), walk.blocks.iter().map(|block| block.node.index()));

        let mut by_node = vec![Vec::new(); program.nodes.len()];
        let mut is_seen = vec![false; owners.len()];
        for (window, chunks) in (0..).zip(&windows) {
            for &chunk in chunks {
                is_seen[chunk as usize] = true;
                let own: &mut Vec<u32> = &mut by_node[owners[chunk as usize] as usize];
                if own.last() != Some(&window) {
                    own.push(window);
                }
            }
        }
        let mut hot: Vec<_> = program.ids().filter(|id| by_node[id.index()].len() >= FEWEST_WINDOWS).collect();
        hot.sort_by_key(|id| !by_node[id.index()].len());
        hot.truncate(MOST_ITEMS);

        let mut extents = vec![(u32::MAX, 0); owners.len()];
        for (block, &(first, last)) in walk.blocks.iter().zip(&spans) {
            for chunk in first..=last {
                let (start, (low, high)) =
                    ((chunk - first_chunk[block.node.index()]) * CHUNK, &mut extents[chunk as usize]);
                (*low, *high) =
                    ((*low).min(block.first.max(start)), (*high).max(block.last.min(start.saturating_add(CHUNK - 1))));
            }
        }
        let (mut set_of, mut sets) = (vec![None; owners.len()], 0);
        let mut fresh = || {
            sets += 1;
            SetId(sets - 1)
        };
        let mut item = |node: NodeId| {
            let seen: Vec<_> = (first_chunk[node.index()] as usize..first_chunk[node.index() + 1] as usize)
                .filter(|&chunk| is_seen[chunk])
                .collect();
            let whole = fresh();
            let chunks = seen.iter().map(|&chunk| {
                let set = if seen.len() == 1 { whole } else { fresh() };
                set_of[chunk] = Some([set, whole]);
                Chunk { bytes: extents[chunk].0.into()..u64::from(extents[chunk].1) + 1, set }
            });
            Item {
                node,
                room: program.nodes[node.index()].room(),
                whole,
                chunks: chunks.collect(),
                lines: line_counts(
                    blocks_of.of(node.index()).map(|block| (walk.blocks[block], visits[block] + more_visits[block])),
                ),
                windows: std::mem::take(&mut by_node[node.index()]),
            }
        };
        let items: Vec<_> = hot.into_iter().map(&mut item).collect();

        let mut this = Self {
            items,
            members: vec![Vec::new(); windows.len()],
            slices: vec![vec![[0; WORDS]; sets as usize]; slices],
        };
        for (window, chunks) in windows.iter().enumerate() {
            for set in chunks.iter().filter_map(|&chunk| set_of[chunk as usize]).flatten() {
                this.slices[window / SLICE_WINDOWS][set.0 as usize][window / 64 % WORDS] |= 1 << (window % 64);
            }
        }
        for (id, item) in (0..).zip(&this.items) {
            item.windows.iter().for_each(|&window| this.members[window as usize].push(id));
        }
        this
    }

    pub fn slices(&self) -> usize {
        self.slices.len()
    }

    /// One slice of a set.
    #[inline]
    pub fn slice(&self, slice: usize, set: SetId) -> &Slice {
        &self.slices[slice][set.0 as usize]
    }

    /// One slice of the union of some sets.
    #[inline]
    pub fn union(&self, slice: usize, sets: &[SetId]) -> Slice {
        let mut union = [0; WORDS];
        for &set in sets {
            union.iter_mut().zip(self.slice(slice, set)).for_each(|(union, word)| *union |= word);
        }
        union
    }

    /// How many windows of some slices are in any of the sets.
    #[inline]
    pub fn count(&self, slices: Range<usize>, sets: &[SetId]) -> i64 {
        slices
            .map(|slice| self.union(slice, sets).iter().map(|word| word.count_ones()).sum::<u32>())
            .sum::<u32>()
            .into()
    }
}

impl Item {
    /// The cache lines that it takes in all windows together, when it starts at `start`.
    pub fn lines(&self, start: u64) -> i64 {
        self.lines[(start / 16 % 4) as usize]
    }
    /// Adds the sets of what lies in `range` when the item starts at `start`.
    #[inline]
    pub fn sets_within(&self, start: u64, range: &Range<u64>, sets: &mut Vec<SetId>) {
        if range.start <= start && start + self.room <= range.end {
            return sets.push(self.whole);
        }
        let first = self.chunks.partition_point(|chunk| start + chunk.bytes.end <= range.start);
        let within = self.chunks[first..].iter().take_while(|chunk| start + chunk.bytes.start < range.end);
        sets.extend(within.map(|chunk| chunk.set));
    }
}

/// The chunks that run in each window, and in how many windows each block runs.
/// `spans` has each block's first and last chunk.
fn sample_windows(
    locality: &Locality,
    spans: &[(u32, u32)],
    chunks: usize,
    stream: u64,
    count: usize,
) -> (Vec<Vec<u32>>, Vec<u32>) {
    // A small program fits the TLB whole, and is best served by windows in proportion.
    let most = if locality.program.counts.is_some() { WINDOW_CHUNKS } else { GUESSED_WINDOW_CHUNKS };
    let full = most.min(chunks / 8 + 2);
    let steps = STEPS_PER_CHUNK * full;
    let (mut rng, mut windows) = (Rng::with_seed(stream), Vec::with_capacity(count));
    let (mut chunk_seen, mut block_seen) = (vec![usize::MAX; chunks], vec![(u32::MAX, 0); spans.len()]);
    while windows.len() < count {
        let mut window = Vec::new();
        locality.walk.sample(&mut rng, steps, |block| {
            let (now, (last, visits)) = (windows.len(), &mut block_seen[block]);
            if std::mem::replace(last, now as u32) == now as u32 {
                return;
            }
            *visits += 1;
            window.extend(
                (spans[block].0..=spans[block].1)
                    .filter(|&chunk| std::mem::replace(&mut chunk_seen[chunk as usize], now) != now),
            );
            if window.len() >= full {
                windows.push(std::mem::replace(&mut window, Vec::with_capacity(full)));
            }
        });
        windows.push(window);
    }
    windows.truncate(count);
    (windows, block_seen.into_iter().map(|(_, visits)| visits).collect())
}

/// For each of the four places in a cache line where a function can start, the lines that it takes
/// in all windows together. `blocks` are its blocks and their windows, by rising offset.
fn line_counts(blocks: impl Iterator<Item = (Block, u32)> + Clone) -> [i64; 4] {
    // A block's `last` is where its last instruction starts, and that is mostly a short jump.
    const LAST_INSTRUCTION: u32 = 2;
    [0, 16, 32, 48].map(|start| {
        let lines = |(block, windows): (Block, u32)| {
            ((start + block.first) / LINE..=(start + block.last + LAST_INSTRUCTION) / LINE)
                .map(move |line| (line, windows))
        };
        let mut lines: Vec<_> = blocks.clone().flat_map(lines).collect();
        lines.sort_by_key(|&(line, windows)| (line, !windows));
        lines.dedup_by_key(|&mut (line, _)| line);
        lines.iter().map(|&(_, windows)| i64::from(windows)).sum()
    })
}
