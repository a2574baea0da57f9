//! The cost of each call stack, as a flamegraph draws it.

use super::flow::{Arc, Flow};
use super::labels::Labels;
use crate::groups::Groups;
use crate::model::{ContextId, Contexts, Cost, NameId, RecordId};
use crate::profile::Profile;

/// A tree of stacks whose costs add up to the profile's total.
///
/// Frames are names. A function that calls itself stays one frame, as in valgrind's contexts.
pub struct Stacks<'a> {
    profile: &'a Profile,
    labels: std::sync::Arc<Labels<'a>>,
    tree: Contexts,
    own: Vec<Cost>,
    inclusive: Vec<Cost>,
    children: Groups,
    estimated: bool,
}

impl<'a> Stacks<'a> {
    /// The stacks for the profile's first event: exact where it has whole-stack contexts, else
    /// an estimate in which each function still has exactly its self cost.
    pub fn new(profile: &'a Profile) -> Self {
        let labels = std::sync::Arc::new(Labels::new(profile));
        let (mut tree, mut contexts) = (Contexts::default(), vec![ContextId::EMPTY]);
        for (_, parent, name) in profile.contexts().iter() {
            contexts.push(tree.push(contexts[parent.index()], labels.frame(name)));
        }
        let name = |record: usize| labels.frame(profile.function(profile.records()[record].function).name);
        let recorded: Vec<_> = profile
            .records()
            .iter()
            .enumerate()
            .map(|(index, record)| tree.push(contexts[record.context.index()], name(index)))
            .collect();
        let recurs = |caller: usize, callee: usize| {
            let (caller, callee) = (profile.records()[caller], profile.records()[callee]);
            (caller.function, caller.context) == (callee.function, callee.context)
        };
        let figures = profile.measurements();
        let arcs = figures.calls.rows().map(|row| Arc {
            from: row.key.caller.index(),
            to: row.key.callee.index(),
            cost: row.costs[0],
        });
        let whole = arcs.clone().all(|arc| {
            contexts[profile.records()[arc.to].context.index()] == recorded[arc.from] || recurs(arc.from, arc.to)
        });
        let own = (0..recorded.len()).map(|record| figures.own.row(record)[0]);
        let mut costs: Vec<_> =
            recorded.iter().copied().zip(own.clone()).filter(|&(_, cost)| whole || cost < 0).collect();
        if !whole {
            tree.reserve(2 * arcs.len());
            let flow = Flow::new(own.collect(), arcs.collect());
            let enter = |record: usize, caller: Option<(ContextId, RecordId)>| {
                let stack = match caller {
                    Some((stack, caller)) if recurs(caller.index(), record) => stack,
                    Some((stack, _)) => tree.push(stack, name(record)),
                    None => recorded[record],
                };
                (stack, RecordId::new(record))
            };
            flow.spread(enter, |_, (stack, _), cost| costs.push((stack, cost)));
        }
        Self::of(profile, labels, tree, costs, !whole || profile.is_estimated())
    }

    fn of(
        profile: &'a Profile,
        labels: std::sync::Arc<Labels<'a>>,
        tree: Contexts,
        costs: impl IntoIterator<Item = (ContextId, Cost)>,
        estimated: bool,
    ) -> Self {
        let mut own = vec![0; tree.count()];
        costs.into_iter().for_each(|(stack, cost)| own[stack.index()] += cost);
        let (mut inclusive, mut used) = (own.clone(), Vec::from_iter(own.iter().map(|&cost| cost != 0)));
        for (stack, parent, _) in tree.iter().rev() {
            inclusive[parent.index()] += inclusive[stack.index()];
            used[parent.index()] |= used[stack.index()];
        }
        // The empty stack, and stacks without cost, go to a spare group.
        let spare = tree.count();
        let parent = |stack: usize| {
            tree.split(ContextId::new(stack)).filter(|_| used[stack]).map_or(spare, |(parent, _)| parent.index())
        };
        let children = Groups::new(spare + 1, (0..spare).map(parent));
        Self { profile, labels, tree, own, inclusive, children, estimated }
    }

    /// The profile that they are of.
    pub fn profile(&self) -> &'a Profile {
        self.profile
    }

    /// Whether the stacks were inferred from a call graph, and not recorded.
    pub fn is_estimated(&self) -> bool {
        self.estimated
    }

    /// The innermost frame's name, demangled.
    pub fn name(&self, stack: ContextId) -> &str {
        self.tree.split(stack).map_or("", |(_, name)| self.labels.text(name))
    }

    /// The innermost frame's name, as its id.
    pub fn name_id(&self, stack: ContextId) -> NameId {
        self.tree.split(stack).map_or(NameId::UNKNOWN, |(_, name)| name)
    }

    /// The stack without its innermost frame.
    pub fn parent(&self, stack: ContextId) -> Option<ContextId> {
        self.tree.split(stack).map(|(parent, _)| parent)
    }

    /// The cost with exactly this stack.
    pub fn own(&self, stack: ContextId) -> Cost {
        self.own[stack.index()]
    }

    /// The cost with this stack or a longer one. For the empty stack, the total.
    pub fn inclusive(&self, stack: ContextId) -> Cost {
        self.inclusive[stack.index()]
    }

    /// The stacks that are one frame longer and lead to some cost, in no particular order.
    pub fn children(&self, stack: ContextId) -> impl Iterator<Item = ContextId> {
        self.children.of(stack.index()).map(ContextId::new)
    }

    /// Each stack with its depth (1 for a root), callers first and siblings by name.
    /// A stack that `wanted` refuses is passed over with all longer ones.
    pub fn walk(&self, wanted: impl Fn(ContextId, usize) -> bool) -> impl Iterator<Item = (ContextId, usize)> {
        let mut pending = vec![(ContextId::EMPTY, 0)];
        let visit = move || {
            let (stack, depth) = pending.pop()?;
            let siblings = pending.len();
            pending.extend(
                self.children(stack).map(|child| (child, depth + 1)).filter(|&(child, depth)| wanted(child, depth)),
            );
            pending[siblings..].sort_by_key(|&(child, _)| std::cmp::Reverse(self.name(child)));
            Some((stack, depth))
        };
        std::iter::from_fn(visit).skip(1)
    }

    /// From the heaviest root, the heaviest callee at each step. Ties go to the first by name.
    pub fn hot_path(&self) -> Vec<ContextId> {
        let heaviest =
            |&stack: &ContextId| self.children(stack).min_by_key(|&child| (-self.inclusive(child), self.name(child)));
        std::iter::successors(heaviest(&ContextId::EMPTY), heaviest).collect()
    }

    /// Only the hot path, with each frame as wide as before.
    pub fn hot_path_only(&self) -> Self {
        let path = self.hot_path();
        let next = path.iter().skip(1).map(|&stack| self.inclusive(stack)).chain([0]);
        let costs = path.iter().zip(next).map(|(&stack, next)| (stack, self.inclusive(stack) - next));
        Self::of(self.profile, self.labels.clone(), self.tree.clone(), costs, self.estimated)
    }

    /// With the cost of frames beyond `depth` charged to their caller at that depth.
    pub fn cut_at_depth(&self, depth: usize) -> Self {
        let kept = self.walk(|_, at| at <= depth.max(1));
        let costs = kept.map(|(stack, at)| (stack, if at < depth { self.own(stack) } else { self.inclusive(stack) }));
        Self::of(self.profile, self.labels.clone(), self.tree.clone(), costs, self.estimated)
    }

    /// Without negative costs, which have no width.
    pub fn without_negative_costs(&self) -> Option<Self> {
        let costs = self.own.iter().enumerate().map(|(stack, &cost)| (ContextId::new(stack), cost.max(0)));
        self.own
            .iter()
            .any(|&cost| cost < 0)
            .then(|| Self::of(self.profile, self.labels.clone(), self.tree.clone(), costs, self.estimated))
    }

    /// The stacks turned over, callees first. That tree can be as large as all stacks spelled out,
    /// so branches below `least` cost or beyond `depth` end early.
    pub fn reversed(&self, least: Cost, depth: usize) -> Self {
        let (mut tree, mut costs) = (Contexts::default(), Vec::new());
        let all = self.tree.iter().map(|(stack, _, _)| (stack, self.own(stack))).filter(|&(_, cost)| cost != 0);
        let mut pending = vec![(ContextId::EMPTY, 0, all.collect::<Vec<_>>())];
        while let Some((turned, at, rests)) = pending.pop() {
            let mut by_name = std::collections::BTreeMap::<NameId, Vec<(ContextId, Cost)>>::new();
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
        Self::of(self.profile, self.labels.clone(), tree, costs, self.estimated)
    }
}
