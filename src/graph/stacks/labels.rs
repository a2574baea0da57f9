//! The names of frames. A raw symbol and its demangled form are one frame.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::graph::FunctionCosts;
use crate::model::{ContextId, Contexts, Cost, NameId};
use crate::profile::Profile;
use crate::symbol::{demangle, is_mangled};

/// Demangling every symbol of a large program takes longer than reading its profile. So only the functions above
/// this fraction of the total are demangled up front, and the others when they are shown.
const SMALLEST_MERGED: Cost = 2_000;

/// The frame that stands for all that start the program. No name has this id.
pub(super) const RUNTIME: NameId = NameId::new(u32::MAX as usize);

pub(super) struct Labels<'a> {
    profile: &'a Profile,
    /// The raw symbols, each with its demangled form once that was needed.
    demangled: HashMap<NameId, OnceLock<String>>,
    /// The names that read like an earlier one.
    merged: HashMap<NameId, NameId>,
}

impl<'a> Labels<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let raw = profile.frame_names().into_iter().filter(|&name| is_mangled(profile.name(name)));
        let demangled = raw.map(|name| (name, OnceLock::new())).collect();
        let mut labels = Self { profile, demangled, merged: HashMap::default() };
        if !labels.demangled.is_empty() {
            labels.merged = labels.namesakes();
        }
        labels
    }

    fn namesakes(&self) -> HashMap<NameId, NameId> {
        let (costs, least) = (FunctionCosts::by_marks(self.profile, 0), self.profile.totals()[0] / SMALLEST_MERGED);
        let visible = self.profile.functions().filter(|(id, _)| costs[id.index()].inclusive.cost >= least);
        let mut first = HashMap::default();
        let key = |name| (self.text(name), self.profile.is_inlined(name));
        let merged = visible.map(|(_, it)| (it.name, *first.entry(key(it.name)).or_insert(it.name)));
        merged.filter(|(name, first)| name != first).collect()
    }

    /// The name that stands for all that read like this one.
    pub fn frame(&self, name: NameId) -> NameId {
        self.merged.get(&name).copied().unwrap_or(name)
    }

    /// The contexts as stacks of frames, and the stack that each has become.
    pub fn relabel(&self, contexts: &Contexts) -> (Contexts, Vec<ContextId>) {
        if self.merged.is_empty() {
            return (contexts.clone(), (0..contexts.count()).map(ContextId::new).collect());
        }
        let (mut tree, mut moved) = (Contexts::default(), vec![ContextId::EMPTY]);
        for (_, parent, name) in contexts.iter() {
            moved.push(tree.push(moved[parent.index()], self.frame(name)));
        }
        (tree, moved)
    }

    pub fn text(&self, name: NameId) -> &str {
        let raw = if name == RUNTIME { "(runtime)" } else { self.profile.name(name) };
        self.demangled.get(&name).map_or(raw, |text| text.get_or_init(|| demangle(raw).into_owned()))
    }
}
