//! Call stacks as a prefix tree of names.

use std::ops::AddAssign;

use foldhash::HashMap;

use super::NameId;
use crate::id::id;

id! {
    /// A stack in [`Contexts`]. A stack's id is larger than its parent's.
    pub ContextId
}

impl ContextId {
    /// The stack with no frame.
    pub const EMPTY: Self = Self::new(0);
}

/// Stacks that share their callers share their nodes, so a stack costs one node however deep it is.
#[derive(Clone, Debug)]
pub struct Contexts {
    nodes: Vec<(ContextId, NameId)>,
    ids: HashMap<(ContextId, NameId), ContextId>,
}

impl Default for Contexts {
    fn default() -> Self {
        Self { nodes: vec![(ContextId::EMPTY, NameId::UNKNOWN)], ids: HashMap::default() }
    }
}

impl Contexts {
    /// The stack without its innermost frame, and that frame. `None` for the empty stack.
    pub fn split(&self, stack: ContextId) -> Option<(ContextId, NameId)> {
        (stack != ContextId::EMPTY).then(|| self.nodes[stack.index()])
    }

    /// The frames of a stack, innermost first.
    pub fn frames(&self, stack: ContextId) -> impl Iterator<Item = NameId> {
        std::iter::successors(self.split(stack), |&(parent, _)| self.split(parent)).map(|(_, name)| name)
    }

    /// Every stack but the empty one, with its parent and innermost frame. Parents come first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (ContextId, ContextId, NameId)> {
        let nodes = self.nodes.iter().enumerate().skip(1);
        nodes.map(|(index, &(parent, name))| (ContextId::new(index), parent, name))
    }

    /// The number of stacks, the empty one included.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// Takes a value for each stack, and adds to it those of all the longer stacks that start with it.
    pub(crate) fn subtree_sums<T: Copy + AddAssign>(&self, mut values: Vec<T>) -> Vec<T> {
        for (stack, parent, _) in self.iter().rev() {
            let value = values[stack.index()];
            values[parent.index()] += value;
        }
        values
    }

    pub(crate) fn reserve(&mut self, more: usize) {
        self.nodes.reserve(more);
        self.ids.reserve(more);
    }

    pub(crate) fn push(&mut self, parent: ContextId, name: NameId) -> ContextId {
        *self.ids.entry((parent, name)).or_insert_with(|| {
            self.nodes.push((parent, name));
            ContextId::new(self.nodes.len() - 1)
        })
    }

    /// The stack with each frame renamed. `moved` remembers the prefixes that are done.
    pub(crate) fn rewrite(
        &mut self,
        stack: ContextId,
        moved: &mut HashMap<ContextId, ContextId>,
        rename: impl Fn(NameId) -> NameId,
    ) -> ContextId {
        let (mut at, mut missing) = (stack, Vec::new());
        while let Some((parent, name)) = self.split(at).filter(|_| !moved.contains_key(&at)) {
            missing.push((at, name));
            at = parent;
        }
        missing.iter().rev().fold(moved.get(&at).copied().unwrap_or(ContextId::EMPTY), |parent, &(old, name)| {
            *moved.entry(old).or_insert(self.push(parent, rename(name)))
        })
    }
}
