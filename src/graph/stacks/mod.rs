//! The cost of each call stack, as a flamegraph draws it.

mod certainty;
mod estimate;
mod graph;
mod labels;
mod marks;
mod reshape;
mod unroll;
mod widths;

use std::sync::Arc;

use certainty::Certainty;
use foldhash::HashMap;
use graph::RecordGraph;
use labels::Labels;

use crate::groups::Groups;
use crate::model::{ContextId, Contexts, Cost, NameId};
use crate::profile::{FunctionId, Origins, Profile};
use crate::symbol::Origin;

/// A tree of stacks whose costs add up to the profile's total.
///
/// Frames are names. A function that calls itself stays one frame, as in valgrind's contexts.
pub struct Stacks<'a> {
    profile: &'a Profile,
    event: usize,
    labels: Arc<Labels<'a>>,
    tree: Arc<Contexts>,
    own: Vec<Cost>,
    inclusive: Vec<Cost>,
    children: Groups,
    certainty: Vec<Certainty>,
}

impl<'a> Stacks<'a> {
    /// The stacks for the profile's first event.
    ///
    /// They are exact where it has whole-stack contexts. Otherwise they are an estimate in which each function has
    /// exactly its self cost, and is as wide as its inclusive cost.
    pub fn new(profile: &'a Profile) -> Self {
        Self::for_event(profile, 0)
    }

    /// The stacks for `profile.events()[event]`.
    pub fn for_event(profile: &'a Profile, event: usize) -> Self {
        let labels = Arc::new(Labels::new(profile));
        let (mut tree, contexts) = labels.relabel(profile.contexts());
        let (records, figures) = (profile.records(), profile.measurements());
        let recorded = Vec::from_iter(records.iter().map(|record| {
            tree.push(contexts[record.context.index()], labels.frame(profile.function(record.function).name))
        }));
        // Where costs were shared out or repaired, the calls have to show which frames are certain.
        let is_measured = !profile.is_estimated() && !profile.switches_stacks();
        let is_whole = is_measured
            && figures.calls.rows().all(|row| {
                let (caller, callee) = (row.key.caller.index(), row.key.callee.index());
                contexts[records[callee].context.index()] == recorded[caller] || graph::recurs(profile, caller, callee)
            });
        let own = recorded.iter().enumerate().map(|(record, &stack)| (stack, figures.own.row(record)[event]));
        // A negative cost cannot flow, so it stays where its context puts it.
        let mut costs = Vec::from_iter(own.filter(|&(_, cost)| is_whole || cost < 0));
        let certainty = if is_whole {
            vec![Certainty::Divided; tree.count()]
        } else {
            let has_negative_costs = !costs.is_empty();
            let graph = RecordGraph::new(profile, event, &labels, recorded);
            let (estimated, certainty) = estimate::estimate(graph, &mut tree);
            costs.extend(estimated);
            if has_negative_costs { vec![Certainty::Guess; tree.count()] } else { certainty }
        };
        Self::from_costs(profile, event, labels, Arc::new(tree), certainty, costs)
    }

    /// Works out what follows from the self costs.
    fn from_costs(
        profile: &'a Profile,
        event: usize,
        labels: Arc<Labels<'a>>,
        tree: Arc<Contexts>,
        certainty: Vec<Certainty>,
        costs: Vec<(ContextId, Cost)>,
    ) -> Self {
        let count = tree.count();
        let mut own = vec![0; count];
        costs.into_iter().for_each(|(stack, cost)| own[stack.index()] += cost);
        let with_cost = tree.subtree_sums(own.iter().map(|&cost| u32::from(cost != 0)).collect());
        // The empty stack, and stacks without cost, go to one more group that nobody asks for.
        let parent = |stack: usize| tree.split(ContextId::new(stack)).filter(|_| with_cost[stack] > 0);
        let parents = (0..count).map(|stack| parent(stack).map_or(count, |(parent, _)| parent.index()));
        let (children, inclusive) = (Groups::new(count + 1, parents), tree.subtree_sums(own.clone()));
        Self { profile, event, labels, tree, own, inclusive, children, certainty }
    }

    /// The profile that they are of.
    pub fn profile(&self) -> &'a Profile {
        self.profile
    }

    /// The place of the event that they count among the profile's.
    pub fn event(&self) -> usize {
        self.event
    }

    /// The name of the event that they count.
    pub fn event_name(&self) -> &'a str {
        &self.profile.events()[self.event].name
    }

    /// Whether any of the cost lies on a stack that is a guess.
    pub fn is_estimated(&self) -> bool {
        self.own.iter().zip(&self.certainty).any(|(&cost, &known)| cost != 0 && known != Certainty::Divided)
    }

    /// Whether the frame's width follows from the file, and is no guess.
    pub fn is_certain(&self, stack: ContextId) -> bool {
        self.certainty[stack.index()] != Certainty::Guess
    }

    /// The share of the cost, from 0 to 1, whose whole stack follows from the file.
    pub fn certain_share(&self) -> f64 {
        let costs = self.own.iter().map(|cost| cost.abs());
        let certain = costs.clone().zip(&self.certainty).filter(|&(_, &known)| known == Certainty::Divided);
        match costs.sum::<Cost>() {
            0 => 1.0,
            total => certain.map(|(cost, _)| cost).sum::<Cost>() as f64 / total as f64,
        }
    }

    /// The innermost frame's name, demangled.
    pub fn name(&self, stack: ContextId) -> &str {
        self.tree.split(stack).map_or("", |(_, name)| self.labels.text(name))
    }

    /// The innermost frame's name, as an id that equal frames share.
    pub fn name_id(&self, stack: ContextId) -> NameId {
        self.tree.split(stack).map_or(NameId::UNKNOWN, |(_, name)| name)
    }

    /// Whether the innermost frame is an inlined function.
    pub fn is_inlined(&self, stack: ContextId) -> bool {
        self.profile.is_inlined(self.name_id(stack))
    }

    /// For each [frame's name](Self::name_id), the first function of that name. A caller may have none.
    pub fn functions(&self) -> std::collections::HashMap<NameId, FunctionId> {
        let functions = Vec::from_iter(self.profile.functions());
        functions.into_iter().rev().map(|(id, function)| (self.labels.frame(function.name), id)).collect()
    }

    /// Tells whose code the innermost frame of a stack is.
    pub fn origins(&self) -> impl FnMut(ContextId) -> Origin {
        let (functions, origins) = (self.functions(), Origins::new(self.profile));
        let mut known = HashMap::default();
        move |stack| {
            let name = self.name_id(stack);
            *known.entry(name).or_insert_with(|| functions.get(&name).map_or(Origin::System, |&id| origins.of(id)))
        }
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
        let heaviest = |&stack: &ContextId| {
            let most = self.children(stack).map(|child| self.inclusive(child)).max()?;
            self.children(stack).filter(|&child| self.inclusive(child) == most).min_by_key(|&child| self.name(child))
        };
        std::iter::successors(heaviest(&ContextId::EMPTY), heaviest).collect()
    }

    /// For each frame's name, the cost of the stacks that hold it, counted once.
    pub(super) fn widths(&self) -> HashMap<NameId, Cost> {
        // The number of a name's frames on the stack in hand goes with its width so far.
        let mut widths = HashMap::<NameId, (u32, Cost)>::default();
        let mut pending = Vec::from_iter(self.children(ContextId::EMPTY).map(|stack| (stack, true)));
        while let Some((stack, is_entering)) = pending.pop() {
            let (active, width) = widths.entry(self.name_id(stack)).or_default();
            if !is_entering {
                *active -= 1;
                continue;
            }
            if *active == 0 {
                *width += self.inclusive(stack);
            }
            *active += 1;
            pending.push((stack, false));
            pending.extend(self.children(stack).map(|child| (child, true)));
        }
        widths.into_iter().map(|(name, (_, width))| (name, width)).collect()
    }
}
