//! Judges a layout by running a likely trace through a simulated instruction TLB and cache.

use fastrand::Rng;

use super::l1i::{Cache, LINE};
use super::program::PAGE;
use super::walk::{Block, RandomWalk};
use super::{NodeId, Program};

/// The first-level instruction TLB of most x86-64 and AArch64 cores.
const TLB_ENTRIES: usize = 64;
const SAMPLE_STEPS: usize = 16_000;
/// The steps that fill the TLB before misses count.
const WARM_UP: usize = 4000;
const MOST_SAMPLES: usize = 400;
/// The cache misses far more often than the TLB, so fewer samples give as sure a figure.
const MOST_CACHE_SAMPLES: usize = 64;

/// How good a layout is. Less is better.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// Predicted instruction TLB misses in 1000 instructions.
    pub misses: f64,
    /// Predicted first-level instruction cache misses in 1000 instructions.
    pub l1i_misses: f64,
    /// Pages that hold code that ran.
    pub pages: u64,
    /// Pages that a short stretch of the run touches, on average. It tells layouts of a small
    /// program apart, where the TLB never misses.
    pub working_set: f64,
}

impl Score {
    /// Fewer misses than this in 1000 instructions cost about a thousandth of the time, at ten cycles each.
    pub const NEGLIGIBLE_MISSES: f64 = 0.05;

    /// Whether this is the better layout. The TLB decides, or the cache where the TLB hardly misses.
    pub fn beats(&self, other: &Self) -> bool {
        let rank = |score: &Self| {
            let [tlb, cache] = [score.misses, score.l1i_misses].map(|misses| misses.max(Self::NEGLIGIBLE_MISSES));
            (tlb, cache, score.misses, score.working_set, score.pages)
        };
        rank(self) < rank(other)
    }
}

/// A program with a trace to judge its layouts on.
pub struct Locality<'a> {
    pub(super) program: &'a Program,
    pub(super) walk: RandomWalk,
    /// For each sample, the places that it moves to, and how many of those only warm up.
    samples: Vec<(Vec<(NodeId, u32)>, usize)>,
    instructions: u64,
    /// For the first few samples, each block that they visit.
    block_traces: Vec<Vec<u32>>,
}

impl<'a> Locality<'a> {
    /// The same program always gets the same trace.
    pub fn new(program: &'a Program) -> Self {
        Self::with_samples(program, (program.nodes.len() / 8 + 8).min(MOST_SAMPLES), MOST_CACHE_SAMPLES)
    }

    /// A much shorter trace, which is all that guessed sizes are worth. It predicts no cache misses.
    pub fn rough(program: &'a Program) -> Self {
        Self::with_samples(program, (program.nodes.len() / 512 + 2).min(MOST_SAMPLES / 40), 0)
    }

    fn with_samples(program: &'a Program, samples: usize, cache_samples: usize) -> Self {
        let walk = RandomWalk::new(program);
        let (mut rng, mut instructions) = (Rng::with_seed(0x7ace), 0);
        let mut block_traces = vec![Vec::new(); cache_samples.min(samples)];
        let sample = |index: usize| {
            let (mut places, mut steps, mut warming) = (Vec::<(NodeId, u32)>::new(), 0, 0);
            walk.sample(&mut rng, SAMPLE_STEPS, |block| {
                if let Some(trace) = block_traces.get_mut(index) {
                    trace.push(block as u32);
                }
                let Block { node, first, last, instructions: length, .. } = walk.blocks[block];
                for offset in (first..last).step_by(PAGE as usize).chain([last]) {
                    // A step within 128 bytes seldom leaves the page.
                    if places.last().is_none_or(|&(before, at)| before != node || at.abs_diff(offset) >= 128) {
                        places.push((node, offset));
                    }
                }
                steps += 1;
                match steps <= WARM_UP {
                    true => warming = places.len(),
                    false => instructions += u64::from(length),
                }
            });
            (places, warming)
        };
        let samples = (0..samples).map(sample).collect();
        Self { program, walk, samples, instructions, block_traces }
    }

    /// The score with each node at its address.
    pub fn score(&self, addresses: &[u64]) -> Score {
        let page = |node: NodeId, offset: u32| addresses[node.index()].wrapping_add(offset.into()) / PAGE;
        let (mut misses, mut warm_pages) = (0u64, 0);
        for (places, warming) in &self.samples {
            // The most recently used page is last.
            let mut tlb: Vec<u64> = Vec::with_capacity(TLB_ENTRIES + 1);
            for (step, &(node, offset)) in places.iter().enumerate() {
                let page = page(node, offset);
                match tlb.iter().rposition(|&held| held == page) {
                    Some(slot) if slot + 1 == tlb.len() => continue,
                    Some(slot) => _ = tlb.remove(slot),
                    None if step < *warming => warm_pages += 1,
                    None => misses += u64::from(tlb.len() == TLB_ENTRIES),
                }
                tlb.push(page);
                if tlb.len() > TLB_ENTRIES {
                    tlb.remove(0);
                }
            }
        }
        let mut pages: Vec<_> = self
            .walk
            .blocks
            .iter()
            .flat_map(|block| page(block.node, block.first)..=page(block.node, block.last))
            .collect();
        pages.dedup();
        pages.sort_unstable();
        pages.dedup();
        Score {
            misses: 1000.0 * misses as f64 / self.instructions.max(1) as f64,
            l1i_misses: self.l1i_misses(addresses),
            pages: pages.len() as u64,
            working_set: f64::from(warm_pages) / self.samples.len() as f64,
        }
    }

    /// The cache stays filled from sample to sample, since one sample is too short to fill it.
    fn l1i_misses(&self, addresses: &[u64]) -> f64 {
        let (mut cache, mut misses, mut instructions) = (Cache::new(), 0u64, 0u64);
        for trace in &self.block_traces {
            for (step, &block) in trace.iter().enumerate() {
                let block = self.walk.blocks[block as usize];
                let line = |offset: u32| addresses[block.node.index()].wrapping_add(offset.into()) / LINE;
                let evictions = (line(block.first)..=line(block.last)).filter(|&line| cache.evicts(line)).count();
                if step >= WARM_UP {
                    misses += evictions as u64;
                    instructions += u64::from(block.instructions);
                }
            }
        }
        1000.0 * misses as f64 / instructions.max(1) as f64
    }
}
