//! The same stacks, shown another way.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::labels::RUNTIME;
use super::{Certainty, Stacks};
use crate::model::{ContextId, Contexts, Cost, NameId};
use crate::profile::PartKind;
use crate::symbol::{Origin, bare_name};

/// The frames that benchmark harnesses put around what they measure.
const BENCHMARK_MARKERS: [&str; 3] =
    ["__codspeed_root_frame__", "__gungraun_wrapper_mod", "__iai_callgrind_wrapper_mod"];
/// No runtime takes more frames than this to start a program or a benchmark.
const DEEPEST_ENTRY: usize = 40;

impl Stacks<'_> {
    fn with_tree(&self, tree: Arc<Contexts>, certainty: Vec<Certainty>, costs: Vec<(ContextId, Cost)>) -> Self {
        Self::from_costs(self.profile, self.event, self.labels.clone(), tree, certainty, costs)
    }

    fn with_costs(&self, costs: impl Iterator<Item = (ContextId, Cost)>) -> Self {
        self.with_tree(self.tree.clone(), self.certainty.clone(), costs.collect())
    }

    /// Only the hot path, with each frame as wide as before.
    pub fn hot_path_only(&self) -> Self {
        let path = self.hot_path();
        let next = path.iter().skip(1).map(|&stack| self.inclusive(stack)).chain([0]);
        self.with_costs(path.iter().zip(next).map(|(&stack, next)| (stack, self.inclusive(stack) - next)))
    }

    /// With the cost of frames beyond `depth` charged to their caller at that depth.
    pub fn cut_at_depth(&self, depth: usize) -> Self {
        let kept = self.walk(|_, at| at <= depth.max(1));
        self.with_costs(
            kept.map(|(stack, at)| (stack, if at < depth { self.own(stack) } else { self.inclusive(stack) })),
        )
    }

    /// Without negative costs, which have no width. `None` if there are none.
    pub fn without_negative_costs(&self) -> Option<Self> {
        let costs = self.own.iter().enumerate().map(|(stack, &cost)| (ContextId::new(stack), cost.max(0)));
        self.own.iter().any(|&cost| cost < 0).then(|| self.with_costs(costs))
    }

    /// The stacks turned over, callees first. That tree can be as large as all stacks spelled out,
    /// so branches below `least` cost or beyond `depth` end early.
    pub fn reversed(&self, least: Cost, depth: usize) -> Self {
        let (mut tree, mut costs) = (Contexts::default(), Vec::new());
        let all = self.tree.iter().map(|(stack, _, _)| (stack, self.own(stack))).filter(|&(_, cost)| cost != 0);
        let mut pending = vec![(ContextId::EMPTY, 0, all.collect::<Vec<_>>())];
        while let Some((turned, at, rests)) = pending.pop() {
            let mut by_name = BTreeMap::<NameId, Vec<(ContextId, Cost)>>::new();
            for (rest, cost) in rests {
                match self.tree.split(rest).filter(|_| at < depth) {
                    Some((callers, name)) => by_name.entry(name).or_default().push((callers, cost)),
                    None => costs.push((turned, cost)),
                }
            }
            for (name, rests) in by_name {
                match rests.iter().map(|&(_, cost)| cost).sum() {
                    cost if cost < least => costs.push((turned, cost)),
                    _ => pending.push((tree.push(turned, name), at + 1, rests)),
                }
            }
        }
        // The first frames are self costs, which are measured. Their callers are certain if no share of them is a guess.
        let guessed = self.tree.iter().filter(|&(stack, ..)| self.certainty[stack.index()] != Certainty::Divided);
        let guessed = foldhash::HashSet::from_iter(guessed.filter(|it| self.own(it.0) != 0).map(|(_, _, name)| name));
        let mut certainty = vec![Certainty::Divided];
        for (_, parent, name) in tree.iter() {
            certainty.push(match certainty[parent.index()] {
                _ if parent == ContextId::EMPTY && !guessed.contains(&name) => Certainty::Divided,
                _ if parent == ContextId::EMPTY && !self.profile.is_estimated() => Certainty::Width,
                Certainty::Divided if parent != ContextId::EMPTY => Certainty::Divided,
                _ => Certainty::Guess,
            });
        }
        self.with_tree(Arc::new(tree), certainty, costs)
    }

    /// With one frame in place of all that lead to `main` or to a benchmark, and without the stacks below `least`,
    /// whose cost goes to their callers. `None` if that would not save a frame.
    pub fn collapse_runtime(&self, least: Cost) -> Option<Self> {
        let runtime = self.runtime_frames(least);
        if !runtime.iter().any(|&stack| self.parent(stack) != Some(ContextId::EMPTY)) {
            return None;
        }
        let mut tree = Contexts::default();
        let single = tree.push(ContextId::EMPTY, RUNTIME);
        let (mut certainty, mut costs) = (vec![Certainty::Divided; 2], Vec::new());
        let mut pending = vec![(ContextId::EMPTY, ContextId::EMPTY)];
        while let Some((stack, moved)) = pending.pop() {
            let known = self.certainty[stack.index()];
            certainty.resize(tree.count(), Certainty::Divided);
            certainty[moved.index()] = certainty[moved.index()].min(known);
            let mut own = self.inclusive(stack);
            for child in self.children(stack).filter(|&child| self.inclusive(child) >= least) {
                own -= self.inclusive(child);
                let is_runtime = runtime.binary_search(&child).is_ok();
                pending.push((child, if is_runtime { single } else { tree.push(moved, self.name_id(child)) }));
            }
            costs.push((moved, own));
        }
        Some(self.with_tree(Arc::new(tree), certainty, costs))
    }

    /// The frames below the entry points, sorted.
    fn runtime_frames(&self, least: Cost) -> Vec<ContextId> {
        let has_benchmarks = self.profile.parts().iter().any(|part| part.selected && part.kind == PartKind::Benchmark);
        let near_roots =
            Vec::from_iter(self.walk(|stack, depth| depth <= DEEPEST_ENTRY && self.inclusive(stack) >= least));
        let is_marker = |stack| BENCHMARK_MARKERS.iter().any(|marker| self.name(stack).contains(marker));
        let has_marker = has_benchmarks && near_roots.iter().any(|&(stack, _)| is_marker(stack));
        let mut origin = self.origins();
        let (mut frames, mut stop_above) = (Vec::new(), usize::MAX);
        for (stack, depth) in near_roots {
            if depth > stop_above {
                continue;
            }
            let is_own = !has_marker && origin(stack) == Origin::Own;
            let is_entry = match has_marker {
                true => is_marker(stack),
                false => is_own && (has_benchmarks || bare_name(self.name(stack)) == "main"),
            };
            stop_above = if is_entry || is_own { depth } else { usize::MAX };
            if is_entry {
                let callers = std::iter::successors(self.parent(stack), |&caller| self.parent(caller));
                frames.extend(callers.filter(|&caller| caller != ContextId::EMPTY));
            }
        }
        frames.sort_unstable();
        frames.dedup();
        frames
    }
}
