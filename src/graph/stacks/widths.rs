//! Moves self cost among the guessed stacks until each function is as wide as its inclusive cost.
//!
//! This is iterative proportional fitting. Cost moves only between stacks that end in the same record and lie above
//! the same certain frame, so self costs and certain widths stay as they are.

use std::ops::Range;

use foldhash::HashMap;

use super::SelfCost;
use super::certainty::Certainty;
use super::graph::KnownWidth;
use crate::graph::flow::{Shares, float, scale};
use crate::model::{ContextId, Contexts, Cost};

/// The fitting ends when no width is further off than this share of the total.
const TOLERANCE: f64 = 0.007;
/// A width is left alone while it is within this share of the total.
const SLACK: f64 = 0.002;
/// Widths that contradict each other, or that no guessed stack can give, would never fit. So the fitting ends
/// when so many rounds together have not taken this share off the largest error.
const PATIENCE: usize = 10;
const LEAST_PROGRESS: f64 = 0.02;
const MOST_ROUNDS: usize = 100;
/// The most self costs that are looked at in all, which bounds the time.
const MOST_STEPS: usize = 60_000_000;
/// A step is limited, so that a width that cannot be reached does not empty stacks that others need.
const LARGEST_FACTOR: f64 = 4.0;
/// Nested functions pull at the same costs, so full steps would swing to and fro.
const DAMPING: f64 = 0.7;
/// A record with less than this fraction of the total as its self cost stays where it is. Most records are that small.
const SMALLEST_POOL: Cost = 50_000;

/// A self cost that can move.
struct Movable {
    /// Its place among all self costs.
    place: usize,
    /// The self costs of one pool keep their sum.
    pool: u32,
    weight: f64,
}

#[derive(Clone, Copy, Default)]
struct Pool {
    cost: f64,
    weight: f64,
    /// Scratch space for the weight under the function in hand.
    inside: f64,
}

/// A function whose width can be changed.
struct Target {
    /// What the movable costs under it should add up to.
    wanted: f64,
    /// Those costs, which are sorted by stack so that each frame's lie together.
    spans: Vec<Range<usize>>,
}

/// Returns the largest error that is left, as a share of the total.
pub(super) fn fit_widths(
    tree: &Contexts,
    certainty: &[Certainty],
    known: &[KnownWidth],
    inclusive: &[Cost],
    costs: &mut [SelfCost],
) -> f64 {
    let mut sizes = vec![1; tree.count()];
    for (stack, parent, _) in tree.iter().rev() {
        sizes[parent.index()] += sizes[stack.index()];
    }
    let spans = spans_in_preorder(tree, &sizes);
    let outermost = outermost_frames(tree, known, &spans);
    let width = |frames: &[ContextId]| frames.iter().map(|stack| inclusive[stack.index()]).sum::<Cost>();
    let errors = Vec::from_iter(known.iter().zip(&outermost).map(|(known, frames)| float(known.cost - width(frames))));
    let total = float(inclusive[0]).max(1.0);
    let (tolerance, mut worst) = (TOLERANCE * total, errors.iter().map(|error| error.abs()).fold(0.0, f64::max));
    if worst <= tolerance {
        return worst / total;
    }

    let (mut movable, mut pools) = movable_costs(tree, certainty, costs, inclusive[0] / SMALLEST_POOL);
    let start = |movable: &Movable| spans[costs[movable.place].stack.index()].start;
    movable.sort_by_key(start);
    let starts = Vec::from_iter(movable.iter().map(start));
    let targets = outermost.iter().zip(errors).map(|(frames, error)| {
        let place = |position| starts.partition_point(|&start| start < position);
        let spans = frames.iter().map(|stack| &spans[stack.index()]).map(|span| place(span.start)..place(span.end));
        let spans = Vec::from_iter(spans.filter(|span| !span.is_empty()));
        let now: f64 = spans.iter().flat_map(|span| &movable[span.clone()]).map(|it| it.weight).sum();
        Target { wanted: now + error, spans }
    });
    // The widest come last, since fitting the functions inside them disturbs them most.
    let targets = Vec::from_iter(targets.rev());
    let (mut touched, mut steps, mut sums, mut history) = (Vec::new(), 0, Vec::new(), Vec::new());
    for round in 0.. {
        // One pass measures all the widths, so that only those that are off take the time of a fit.
        sum_up(&movable, &pools, &mut sums);
        let error = |target: &Target| {
            (target.wanted - target.spans.iter().map(|span| sums[span.end] - sums[span.start]).sum::<f64>()).abs()
        };
        worst = targets.iter().map(error).fold(0.0, f64::max);
        history.push(worst);
        let has_stalled = round >= PATIENCE && worst > history[round - PATIENCE] * (1.0 - LEAST_PROGRESS);
        if worst <= tolerance || has_stalled || steps > MOST_STEPS || round == MOST_ROUNDS {
            break;
        }
        for target in targets.iter().filter(|target| error(target) > SLACK * total) {
            steps += target.spans.iter().map(Range::len).sum::<usize>();
            fit(target, &mut movable, &mut pools, &mut touched);
        }
    }
    write_back(movable, &pools, costs);
    worst / total
}

/// Each stack's place in a walk that visits callers first, up to the end of the stacks above it.
fn spans_in_preorder(tree: &Contexts, sizes: &[usize]) -> Vec<Range<usize>> {
    let mut spans = vec![0..sizes[0]; tree.count()];
    let mut next = vec![1; tree.count()];
    for (stack, parent, _) in tree.iter() {
        let start = next[parent.index()];
        spans[stack.index()] = start..start + sizes[stack.index()];
        next[parent.index()] += sizes[stack.index()];
        next[stack.index()] = start + 1;
    }
    spans
}

/// For each function, its frames that are not above another of its frames.
fn outermost_frames(tree: &Contexts, known: &[KnownWidth], spans: &[Range<usize>]) -> Vec<Vec<ContextId>> {
    let places = HashMap::from_iter(known.iter().enumerate().map(|(place, known)| (known.frame, place)));
    let mut frames = vec![Vec::new(); known.len()];
    for (stack, _, frame) in tree.iter() {
        if let Some(&place) = places.get(&frame) {
            frames[place].push(stack);
        }
    }
    for frames in &mut frames {
        frames.sort_unstable_by_key(|stack| spans[stack.index()].start);
        frames.dedup_by(|later, kept| spans[kept.index()].contains(&spans[later.index()].start));
    }
    frames
}

/// The self costs that can move, which are those of records that have at least the `least`.
fn movable_costs(
    tree: &Contexts,
    certainty: &[Certainty],
    costs: &[SelfCost],
    least: Cost,
) -> (Vec<Movable>, Vec<Pool>) {
    let mut anchors = vec![ContextId::EMPTY; tree.count()];
    for (stack, parent, _) in tree.iter() {
        let is_certain = certainty[stack.index()] != Certainty::Guess;
        anchors[stack.index()] = if is_certain { stack } else { anchors[parent.index()] };
    }
    let mut own = vec![0; costs.iter().map(|it| it.record + 1).max().unwrap_or(0)];
    costs.iter().for_each(|it| own[it.record] += it.cost);
    let can_move = |it: &SelfCost| own[it.record] >= least && certainty[it.stack.index()] != Certainty::Divided;
    let guessed = (0..costs.len()).filter(|&place| can_move(&costs[place]));
    let mut keyed =
        Vec::from_iter(guessed.map(|place| ((costs[place].record, anchors[costs[place].stack.index()]), place)));
    keyed.sort_unstable();
    let (mut movable, mut pools) = (Vec::new(), Vec::new());
    for members in keyed.chunk_by(|a, b| a.0 == b.0).filter(|members| members.len() > 1) {
        let (first, pool) = (movable.len(), pools.len() as u32);
        movable.extend(members.iter().map(|&(_, place)| Movable { place, pool, weight: float(costs[place].cost) }));
        let cost = movable[first..].iter().map(|it| it.weight).sum();
        pools.push(Pool { cost, weight: cost, inside: 0.0 });
    }
    (movable, pools)
}

/// Sets `sums[n]` to the cost that the first `n` movable costs have now.
fn sum_up(movable: &[Movable], pools: &[Pool], sums: &mut Vec<f64>) {
    let mut sum = 0.0;
    sums.clear();
    sums.push(sum);
    sums.extend(movable.iter().map(|own| {
        let pool = pools[own.pool as usize];
        sum += pool.cost * (own.weight / pool.weight).min(1.0);
        sum
    }));
}

/// Scales the weights under one function.
fn fit(target: &Target, movable: &mut [Movable], pools: &mut [Pool], touched: &mut Vec<usize>) {
    touched.clear();
    for own in target.spans.iter().flat_map(|span| &movable[span.clone()]) {
        let pool = &mut pools[own.pool as usize];
        if pool.inside == 0.0 && own.weight > 0.0 {
            touched.push(own.pool as usize);
        }
        pool.inside += own.weight;
    }
    let (mut width, mut slope) = (0.0, 0.0);
    for pool in touched.iter().map(|&pool| pools[pool]) {
        let share = (pool.inside / pool.weight).min(1.0);
        width += pool.cost * share;
        slope += pool.cost * share * (1.0 - share);
    }
    // This is one step of Newton's method on the logarithm of the factor.
    let error = target.wanted - width;
    let is_fitted = slope > error.abs() * 1e-6;
    let factor =
        if is_fitted { (DAMPING * error / slope).exp().clamp(1.0 / LARGEST_FACTOR, LARGEST_FACTOR) } else { 1.0 };
    for &pool in touched.iter() {
        let pool = &mut pools[pool];
        pool.weight += std::mem::take(&mut pool.inside) * (factor - 1.0);
    }
    if is_fitted {
        target.spans.iter().for_each(|span| movable[span.clone()].iter_mut().for_each(|own| own.weight *= factor));
    }
}

/// Turns the weights into whole costs with each pool's old sum.
fn write_back(mut movable: Vec<Movable>, pools: &[Pool], costs: &mut [SelfCost]) {
    movable.sort_unstable_by_key(|own| (own.pool, own.place));
    for members in movable.chunk_by(|a, b| a.pool == b.pool) {
        let sum: Cost = members.iter().map(|own| costs[own.place].cost).sum();
        let weight = |own: &Movable| scale(1 << 40, (own.weight / pools[own.pool as usize].weight).clamp(0.0, 1.0));
        let all = members.iter().map(weight).sum();
        if all > 0 {
            let mut shares = Shares::new(sum, all);
            members.iter().for_each(|own| costs[own.place].cost = shares.next(weight(own)));
        }
    }
}
