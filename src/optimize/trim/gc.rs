//! Follows the linker's garbage collection, to predict which code a strict link keeps.

use foldhash::HashSet;

use super::Reachability;
use crate::binary::{SectionKind, SymbolId, Target};

impl<'a> Reachability<'a> {
    /// What the linker keeps in any case. A root that is missing here only leaves more code in the binary.
    pub(super) fn gc_roots(&self) -> Vec<Target<'a>> {
        let Self { binary, linkage, links, .. } = self;
        let ran = binary.symbol_ids().filter(|&symbol| self.ran[symbol.index()] || self.is_known_beside_run(symbol));
        let entries = linkage.exports.iter().chain(&linkage.called_by_loader).chain(&linkage.resolvers);
        // The dynamic section points to `.init` and `.fini`.
        let is_init_or_fini = |&symbol: &SymbolId| {
            let section = binary.section_at(binary.symbol(symbol).address);
            section.is_some_and(|section| [".init", ".fini"].contains(&section.name.as_str()))
        };
        let code = ran.chain(entries.copied()).chain(binary.symbol_ids().filter(is_init_or_fini));
        // A variable may share its section with one that is needed, but a virtual table never does.
        let data = links.all_data().filter(|(_, data)| match (data.kind, data.name) {
            (Some(SectionKind::ReadOnly | SectionKind::Relocated), Some(name)) if name.starts_with("_ZT") => false,
            (kind, name) => kind.is_none() || name.is_some(),
        });
        code.map(Target::Code).chain(data.map(|(id, _)| Target::Data(id))).collect()
    }

    /// For each symbol, whether its code stays. A reference to a function that `is_replaced` keeps nothing alive, but
    /// its code still stays if another function keeps their section, and then so does all that it refers to.
    pub(super) fn survivors(&self, roots: &[Target<'a>], is_replaced: impl Fn(SymbolId) -> bool) -> Vec<bool> {
        let mut stays = vec![false; self.ran.len()];
        let mut visited_data = HashSet::default();
        let mut pending = roots.to_vec();
        let referred_by = |source| self.links.from(source).iter().map(|link| link.target);
        while let Some(target) = pending.pop() {
            match target {
                Target::Code(symbol) if !stays[symbol.index()] && !is_replaced(symbol) => {
                    for member in self.sections.members(symbol) {
                        stays[member.index()] = true;
                        pending.extend(referred_by(Target::Code(member)));
                    }
                }
                Target::Data(id) if visited_data.insert(id) => pending.extend(referred_by(target)),
                _ => {}
            }
        }
        stays
    }
}
