//! The names of frames. A raw symbol and its demangled form are one frame.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::FunctionCosts;
use crate::model::{Cost, NameId};
use crate::profile::Profile;
use crate::symbol::{demangle, is_mangled};

/// Demangling every symbol of a large program takes longer than reading its profile. So only the functions above
/// this fraction of the total are demangled up front, and the others when they are shown.
const SMALLEST_MERGED: Cost = 2_000;

pub(super) struct Labels<'a> {
    profile: &'a Profile,
    /// The raw symbols, each with its demangled form once that was needed.
    demangled: HashMap<NameId, OnceLock<Cow<'a, str>>>,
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
        let (costs, least) = (FunctionCosts::of(self.profile, 0), self.profile.totals()[0] / SMALLEST_MERGED);
        let visible = self.profile.functions().filter(|(id, _)| costs[id.index()].inclusive.cost >= least);
        let mut first = HashMap::default();
        let merged = visible.map(|(_, it)| (it.name, *first.entry(self.text(it.name)).or_insert(it.name)));
        merged.filter(|(name, first)| name != first).collect()
    }

    /// The name that stands for all that read like this one.
    pub fn frame(&self, name: NameId) -> NameId {
        self.merged.get(&name).copied().unwrap_or(name)
    }

    pub fn text(&self, name: NameId) -> &str {
        let raw = self.profile.name(name);
        self.demangled.get(&name).map_or(raw, |text| text.get_or_init(|| demangle(raw)))
    }
}
