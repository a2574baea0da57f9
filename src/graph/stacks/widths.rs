//! Moves self cost among the guessed stacks until each function is as wide as its inclusive cost.
//!
//! This is iterative proportional fitting. Cost moves only within a group of stacks that end in the same record and lie
//! above the same certain frame, so self costs and certain widths stay as they are.

use std::ops::Range;

use foldhash::HashMap;

use super::certainty::Certainty;
use super::graph::{KnownWidth, WIDTH_TOLERANCE};
use crate::graph::flow::{Shares, float, scale};
use crate::model::{ContextId, Contexts, Cost};

/// Widths that contradict each other, or that no guessed stack can give, would never fit.
const MOST_ROUNDS: usize = 30;
/// The most self costs that are scaled in all. A round alone can take their number times the depth of the stacks.
const MOST_STEPS: usize = 60_000_000;
/// A step is limited, so that a width that cannot be reached does not empty stacks that others need.
const LARGEST_FACTOR: f64 = 4.0;

/// Some of a record's self cost, and the stack that it arose on.
pub(super) struct SelfCost {
    pub record: usize,
    pub stack: ContextId,
    pub cost: Cost,
}

/// A self cost while it is fitted. It gets its group's cost in proportion to its weight.
struct Member {
    group: usize,
    weight: f64,
}

#[derive(Clone, Copy, Default)]
struct Group {
    cost: Cost,
    /// The sum of its members' weights.
    weight: f64,
    /// Scratch space for the weight under the function in hand.
    inside: f64,
}

/// `inclusive` has each stack's width with the `costs` as they are.
pub(super) fn fit_widths(
    tree: &Contexts,
    certainty: &[Certainty],
    known: &[KnownWidth],
    inclusive: &[Cost],
    costs: &mut [SelfCost],
) {
    let subtrees = subtrees_in_preorder(tree);
    let outermost = outermost_frames(tree, known, &subtrees);
    let tolerance = inclusive[0] / WIDTH_TOLERANCE;
    let width = |frames: &[ContextId]| frames.iter().map(|stack| inclusive[stack.index()]).sum::<Cost>();
    if known.iter().zip(&outermost).all(|(known, frames)| (known.cost - width(frames)).abs() <= tolerance) {
        return;
    }

    // In this order, the self costs under a frame are one span.
    let position = |own: &SelfCost| subtrees[own.stack.index()].start;
    costs.sort_unstable_by_key(|own| (position(own), own.record));
    let count_before = |start: usize| costs.partition_point(|own| position(own) < start);
    let span =
        |stack: &ContextId| count_before(subtrees[stack.index()].start)..count_before(subtrees[stack.index()].end);
    let spans = Vec::from_iter(outermost.iter().map(|frames| Vec::from_iter(frames.iter().map(span))));
    let (mut members, mut groups) = group(tree, certainty, costs);
    let mut steps = 0;
    for _ in 0..MOST_ROUNDS {
        // One pass measures all the widths, so that only those that are off take the time of a fit.
        let (sums, steps_before) = (prefix_sums(&members, &mut groups), steps);
        for (known, spans) in known.iter().zip(&spans) {
            let width: f64 = spans.iter().map(|span| sums[span.end] - sums[span.start]).sum();
            if (float(known.cost) - width).abs() > float(tolerance) && steps < MOST_STEPS {
                steps += spans.iter().map(Range::len).sum::<usize>();
                fit(known.cost, spans, &mut members, &mut groups);
            }
        }
        if steps == steps_before {
            break;
        }
    }
    write_back(&members, &groups, costs);
}

/// Each stack's place in a walk that visits callers first, up to the end of the stacks above it.
fn subtrees_in_preorder(tree: &Contexts) -> Vec<Range<usize>> {
    let sizes = tree.subtree_sums(vec![1; tree.count()]);
    let mut subtrees = vec![0..sizes[0]; tree.count()];
    let mut next = vec![1; tree.count()];
    for (stack, parent, _) in tree.iter() {
        let start = next[parent.index()];
        subtrees[stack.index()] = start..start + sizes[stack.index()];
        next[parent.index()] += sizes[stack.index()];
        next[stack.index()] = start + 1;
    }
    subtrees
}

/// For each function, its frames that are not above another of its frames.
fn outermost_frames(tree: &Contexts, known: &[KnownWidth], subtrees: &[Range<usize>]) -> Vec<Vec<ContextId>> {
    let places = HashMap::from_iter(known.iter().enumerate().map(|(place, known)| (known.frame, place)));
    let mut frames = vec![Vec::new(); known.len()];
    for (stack, _, frame) in tree.iter() {
        if let Some(&place) = places.get(&frame) {
            frames[place].push(stack);
        }
    }
    for frames in &mut frames {
        frames.sort_unstable_by_key(|stack| subtrees[stack.index()].start);
        frames.dedup_by(|later, kept| subtrees[kept.index()].contains(&subtrees[later.index()].start));
    }
    frames
}

/// Groups the self costs by their record and their last certain frame. The members are in the order of the `costs`.
fn group(tree: &Contexts, certainty: &[Certainty], costs: &[SelfCost]) -> (Vec<Member>, Vec<Group>) {
    let mut last_certain = vec![ContextId::EMPTY; tree.count()];
    for (stack, parent, _) in tree.iter() {
        let is_certain = certainty[stack.index()] != Certainty::Guess;
        last_certain[stack.index()] = if is_certain { stack } else { last_certain[parent.index()] };
    }
    let (mut places, mut members, mut groups) = (HashMap::default(), Vec::new(), Vec::new());
    for own in costs {
        let group = *places.entry((own.record, last_certain[own.stack.index()])).or_insert(groups.len());
        groups.resize(places.len(), Group::default());
        groups[group].cost += own.cost;
        members.push(Member { group, weight: float(own.cost) });
    }
    (members, groups)
}

impl Group {
    /// The part of the group, from 0 to 1, that this weight is.
    fn share(&self, weight: f64) -> f64 {
        (weight / self.weight).clamp(0.0, 1.0)
    }
}

/// For each `n`, the cost that the first `n` members have now.
fn prefix_sums(members: &[Member], groups: &mut [Group]) -> Vec<f64> {
    // The groups' weights are summed afresh, since each fit leaves a rounding error in them.
    groups.iter_mut().for_each(|group| group.weight = 0.0);
    members.iter().for_each(|member| groups[member.group].weight += member.weight);
    let mut sums = vec![0.0; members.len() + 1];
    for (place, member) in members.iter().enumerate() {
        let group = &groups[member.group];
        sums[place + 1] = sums[place] + float(group.cost) * group.share(member.weight);
    }
    sums
}

/// Scales the weights of the members under one function, which brings their cost nearer to the `wanted` width.
fn fit(wanted: Cost, spans: &[Range<usize>], members: &mut [Member], groups: &mut [Group]) {
    let mut touched = Vec::new();
    for member in spans.iter().flat_map(|span| &members[span.clone()]) {
        let group = &mut groups[member.group];
        if group.inside == 0.0 && member.weight > 0.0 {
            touched.push(member.group);
        }
        group.inside += member.weight;
    }
    let (mut error, mut slope) = (float(wanted), 0.0);
    for group in touched.iter().map(|&group| groups[group]) {
        let share = group.share(group.inside);
        error -= float(group.cost) * share;
        slope += float(group.cost) * share * (1.0 - share);
    }
    // This is one step of Newton's method on the logarithm of the factor. Without a slope, no factor has an effect.
    let has_slope = slope > error.abs() * 1e-6;
    let factor = if has_slope { (error / slope).exp().clamp(1.0 / LARGEST_FACTOR, LARGEST_FACTOR) } else { 1.0 };
    for group in touched {
        let group = &mut groups[group];
        group.weight += std::mem::take(&mut group.inside) * (factor - 1.0);
    }
    spans.iter().for_each(|span| members[span.clone()].iter_mut().for_each(|member| member.weight *= factor));
}

/// Turns the weights into whole costs with each group's old sum.
fn write_back(members: &[Member], groups: &[Group], costs: &mut [SelfCost]) {
    let whole_weight = |member: &Member| scale(1 << 40, groups[member.group].share(member.weight)).max(1);
    let mut weights = vec![0; groups.len()];
    members.iter().for_each(|member| weights[member.group] += whole_weight(member));
    let mut shares = Vec::from_iter(groups.iter().zip(weights).map(|(group, weight)| Shares::new(group.cost, weight)));
    for (own, member) in costs.iter_mut().zip(members) {
        own.cost = shares[member.group].next(whole_weight(member));
    }
}
