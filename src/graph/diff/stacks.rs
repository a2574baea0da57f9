//! Pairs the frames of two flamegraphs, though the compiler may have inlined other functions.
//!
//! A frame that only one side has is looked through: its callees are paired as if they were its caller's, and its
//! own cost counts as its caller's.

use foldhash::{HashMap, HashSet};

use super::Pair;
use crate::graph::flow::{float, scale};
use crate::graph::{SourceFunctions, SourceId, Stacks};
use crate::model::{ContextId, Cost};

/// So many frames in a row can be looked through.
const MOST_SKIPPED: usize = 4;

/// What a frame's name stands for. The frame that stands for the runtime has no name.
type FrameKey = Option<SourceId>;

/// How a frame of the new stacks differs from the old.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameChange {
    pub own: Cost,
    pub inclusive: Cost,
}

/// The frames of the new stacks that are wide enough, each with its change.
pub(crate) struct StackChanges<'s, 'a> {
    stacks: Pair<&'s Stacks<'a>>,
    pub functions: &'s SourceFunctions,
    pub frames: HashMap<ContextId, FrameChange>,
    /// The old frames whose cost has gone, and has not just moved into their caller.
    pub vanished: Vec<ContextId>,
}

type Frames = Pair<Vec<ContextId>>;

impl<'s, 'a> StackChanges<'s, 'a> {
    pub fn new(stacks: Pair<&'s Stacks<'a>>, functions: &'s SourceFunctions, least: Cost) -> Self {
        let mut changes = Self { stacks, functions, frames: HashMap::default(), vanished: Vec::new() };
        let mut pending = vec![Pair { old: vec![ContextId::EMPTY], new: vec![ContextId::EMPTY] }];
        while let Some(same) = pending.pop() {
            let (callees, unpaired) = changes.pair_callees(&same, least);
            changes.note(&same, &callees, &unpaired, least);
            pending.extend(callees);
        }
        changes.vanished.sort_by_key(|&stack| (-stacks.old.inclusive(stack), stack));
        changes
    }

    pub fn key(&self, is_new: bool, stack: ContextId) -> FrameKey {
        self.functions.of_frame(is_new, self.stacks.side(is_new).name_id(stack))
    }

    /// A frame that is drawn is compared with its earlier self even if that was too narrow to draw.
    fn callees(&self, is_new: bool, stacks: &[ContextId], least: Cost) -> Vec<ContextId> {
        let side = self.stacks.side(is_new);
        stacks.iter().flat_map(|&stack| side.children(stack)).filter(|&it| side.inclusive(it) >= least / 2).collect()
    }

    /// The callees that both sides have, and the frames directly above `same` that only one has.
    fn pair_callees(&self, same: &Frames, least: Cost) -> (Vec<Frames>, Frames) {
        let mut candidates =
            Pair { old: self.callees(false, &same.old, least), new: self.callees(true, &same.new, least) };
        let direct = candidates.clone();
        for _ in 0..MOST_SKIPPED {
            let here = Pair { old: self.keys_of(false, &candidates.old), new: self.keys_of(true, &candidates.new) };
            if here.old == here.new {
                break;
            }
            // A frame stays if the other side has its function a little further up, which will come down to it.
            let near = Pair {
                old: self.keys_near(false, &candidates.old, &here.new, least),
                new: self.keys_near(true, &candidates.new, &here.old, least),
            };
            for (is_new, others) in [(false, &near.new), (true, &near.old)] {
                let frames = std::mem::take(candidates.side_mut(is_new));
                let (mut kept, skipped): (Vec<_>, Vec<_>) =
                    frames.into_iter().partition(|&it| others.contains(&self.key(is_new, it)));
                kept.extend(self.callees(is_new, &skipped, least));
                *candidates.side_mut(is_new) = kept;
            }
        }
        let mut by_key = std::collections::BTreeMap::<FrameKey, Frames>::new();
        for (is_new, frames) in candidates.sides() {
            frames
                .into_iter()
                .for_each(|stack| by_key.entry(self.key(is_new, stack)).or_default().side_mut(is_new).push(stack));
        }
        let paired = Vec::from_iter(by_key.into_values().filter(|same| !same.old.is_empty() && !same.new.is_empty()));
        let mut unpaired = direct;
        for is_new in [false, true] {
            let found = HashSet::from_iter(paired.iter().flat_map(|same| same.side(is_new)));
            unpaired.side_mut(is_new).retain(|stack| !found.contains(stack));
        }
        (paired, unpaired)
    }

    fn keys_of(&self, is_new: bool, stacks: &[ContextId]) -> HashSet<FrameKey> {
        stacks.iter().map(|&stack| self.key(is_new, stack)).collect()
    }

    /// The functions of these frames, and of those a little above the ones that the other side lacks.
    fn keys_near(
        &self,
        is_new: bool,
        stacks: &[ContextId],
        others: &HashSet<FrameKey>,
        least: Cost,
    ) -> HashSet<FrameKey> {
        let (mut keys, mut level) = (HashSet::default(), stacks.to_vec());
        for _ in 0..MOST_SKIPPED {
            keys.extend(self.keys_of(is_new, &level));
            level.retain(|&stack| !others.contains(&self.key(is_new, stack)));
            level = self.callees(is_new, &level, least);
        }
        keys
    }

    /// Divides the change of frames that are the same function among them and the new frames that were looked through.
    fn note(&mut self, same: &Frames, callees: &[Frames], unpaired: &Frames, least: Cost) {
        let stacks = self.stacks;
        let width = |frames: &Frames| {
            stacks.zip(frames.as_ref()).map(|(side, all)| all.iter().map(|&it| side.inclusive(it)).sum::<Cost>())
        };
        let inclusive = width(same);
        let own_change = inclusive.change() - callees.iter().map(|callee| width(callee).change()).sum::<Cost>();
        let paired = HashSet::from_iter(callees.iter().flat_map(|callee| &callee.new));
        let (mut fresh, mut pending) = (Vec::new(), unpaired.new.clone());
        while let Some(stack) = pending.pop() {
            fresh.push(stack);
            pending.extend(self.callees(true, &[stack], least).into_iter().filter(|callee| !paired.contains(callee)));
        }
        // New frames have grown only as far as their caller did not get cheaper by as much.
        let fresh_cost: Cost = fresh.iter().map(|&stack| stacks.new.own(stack)).sum();
        let fresh_growth = own_change.clamp(0, fresh_cost.max(0));
        let share = float(fresh_growth) / float(fresh_cost.max(1));
        for stack in fresh {
            let change = FrameChange {
                own: scale(stacks.new.own(stack), share),
                inclusive: scale(stacks.new.inclusive(stack), share),
            };
            self.frames.insert(stack, change);
        }
        for &stack in &same.new {
            let share = float(stacks.new.inclusive(stack)) / float(inclusive.new.max(1));
            let change = FrameChange {
                own: scale(own_change - fresh_growth, share),
                inclusive: scale(inclusive.change(), share),
            };
            self.frames.insert(stack, change);
        }
        // An old frame was only inlined if most of its cost is still there, in its caller or in its callees.
        let paired_above = |stack: ContextId| -> Cost {
            let callers = |&it: &ContextId| {
                std::iter::successors(stacks.old.parent(it), |&it| stacks.old.parent(it)).take(MOST_SKIPPED)
            };
            let above =
                callees.iter().flat_map(|callee| &callee.old).filter(|it| callers(it).any(|caller| caller == stack));
            above.map(|&it| stacks.old.inclusive(it)).sum()
        };
        let moved_in = stacks
            .zip(same.as_ref())
            .map(|(side, all)| all.iter().map(|&it| side.own(it)).sum::<Cost>())
            .change()
            .max(0);
        for &stack in unpaired.old.iter().filter(|&&stack| stacks.old.inclusive(stack) >= least) {
            if 2 * (paired_above(stack) + moved_in) < stacks.old.inclusive(stack) {
                self.vanished.push(stack);
            }
        }
    }
}
