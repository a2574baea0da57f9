//! Judges a layout by running a likely trace through a simulated instruction TLB and cache.

use std::sync::OnceLock;

use fastrand::Rng;

use super::l1i::{Cache, LINE};
use super::program::PAGE;
use super::walk::{Block, RandomWalk};
use super::{NodeId, Place, Program};

/// The first-level instruction TLB of most x86-64 and AArch64 cores.
const TLB_ENTRIES: usize = 64;
/// A step within this many bytes seldom leaves the page, and is not simulated.
const SHORT_STEP: u32 = 128;
/// The blocks in one sample: four times what it takes to fill the TLB.
const SAMPLE_STEPS: usize = 16_000;
/// The steps that fill the TLB before misses count.
const WARM_UP: usize = 4000;
/// This bounds the time that one score takes on a large program.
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
    samples: usize,
    cache_samples: usize,
    /// It is made by the first score, so that an algorithm which needs only the walk does not wait for it.
    trace: OnceLock<Trace>,
}

/// Short stretches of the walk, from moments that are chosen at random.
struct Trace {
    samples: Vec<Sample>,
    /// The instructions of all samples after their warm-up.
    instructions: u64,
}

#[derive(Default)]
struct Sample {
    /// The places that it moves to.
    places: Vec<Place>,
    /// How many of those only warm the TLB up.
    warming: usize,
    /// Each block that it visits. Only the samples for the cache have these.
    blocks: Vec<u32>,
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
        Self { program, walk: RandomWalk::new(program), samples, cache_samples, trace: OnceLock::new() }
    }

    fn trace(&self) -> &Trace {
        self.trace.get_or_init(|| {
            let mut rng = Rng::with_seed(0x7ace);
            let mut trace = Trace { samples: Vec::new(), instructions: 0 };
            for index in 0..self.samples {
                let sample = self.sample(&mut rng, index < self.cache_samples, &mut trace.instructions);
                trace.samples.push(sample);
            }
            trace
        })
    }

    fn sample(&self, rng: &mut Rng, is_for_cache: bool, instructions: &mut u64) -> Sample {
        let mut sample = Sample::default();
        let mut steps = 0;
        self.walk.sample(rng, SAMPLE_STEPS, |block| {
            if is_for_cache {
                sample.blocks.push(block as u32);
            }
            let Block { node, first, last, instructions: length, .. } = self.walk.blocks[block];
            for offset in (first..last).step_by(PAGE as usize).chain([last]) {
                let is_far = |before: &Place| before.node != node || before.offset.abs_diff(offset) >= SHORT_STEP;
                if sample.places.last().is_none_or(is_far) {
                    sample.places.push(Place { node, offset });
                }
            }
            steps += 1;
            if steps <= WARM_UP {
                sample.warming = sample.places.len();
            } else {
                *instructions += u64::from(length);
            }
        });
        sample
    }

    /// The score with each node at its address.
    pub fn score(&self, addresses: &[u64]) -> Score {
        let page = |node: NodeId, offset: u32| addresses[node.index()].wrapping_add(offset.into()) / PAGE;
        let (mut misses, mut warm_pages) = (0u64, 0);
        for Sample { places, warming, .. } in &self.trace().samples {
            // The most recently used page is last.
            let mut tlb: Vec<u64> = Vec::with_capacity(TLB_ENTRIES + 1);
            for (step, &Place { node, offset }) in places.iter().enumerate() {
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
            misses: 1000.0 * misses as f64 / self.trace().instructions.max(1) as f64,
            l1i_misses: self.l1i_misses(addresses),
            pages: pages.len() as u64,
            working_set: f64::from(warm_pages) / self.samples as f64,
        }
    }

    /// The cache stays filled from sample to sample, since one sample is too short to fill it.
    fn l1i_misses(&self, addresses: &[u64]) -> f64 {
        let (mut cache, mut misses, mut instructions) = (Cache::new(), 0u64, 0u64);
        for sample in &self.trace().samples {
            for (step, &block) in sample.blocks.iter().enumerate() {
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
