//! Functions that another processor than valgrind's may run.

use foldhash::HashSet;

use super::Keeper;
use crate::binary::{SymbolId, Target};
use crate::optimize::trim::Reachability;
use crate::parallel;

/// The largest variable that is taken for a cache of processor features.
const LARGEST_CACHE: u64 = 1024;

impl Keeper<'_, '_> {
    /// Code that valgrind cannot run, and the functions that choose between variants.
    pub(super) fn processor_dependent(&self) -> Vec<SymbolId> {
        let Reachability { binary, links, linkage, .. } = self.reachability;
        let symbols = Vec::from_iter(binary.symbol_ids());
        let uses = parallel::map(&symbols, |&symbol| binary.processor_use(symbol));
        let hidden = HashSet::from_iter(binary.symbol_ids().filter(|symbol| uses[symbol.index()].needs_hidden));
        let askers =
            HashSet::from_iter(binary.symbol_ids().filter(|&symbol| uses[symbol.index()].asks && self.ran(symbol)));

        // The answers are stored by the function that asks, or by its caller.
        let informed = HashSet::from_iter(
            askers.iter().copied().chain(self.callers_of(&askers).filter(|&symbol| self.ran(symbol))),
        );
        let is_cache = |target: &Target| {
            let Target::Data(id) = *target else { return false };
            let data = links.data(id);
            data.is_variable && data.range.end - data.range.start <= LARGEST_CACHE
        };
        let caches = HashSet::from_iter(
            askers.iter().flat_map(|&symbol| self.links(symbol)).map(|link| link.target).filter(is_cache),
        );
        let reads_cache = |symbol| self.links(symbol).iter().any(|link| caches.contains(&link.target));
        let mut choosers =
            HashSet::from_iter(binary.symbol_ids().filter(|&symbol| self.ran(symbol) && reads_cache(symbol)));
        choosers.extend(informed);
        // A function such as `has_avx2` only passes the answer on.
        let refers_to_no_code = |&symbol: &SymbolId| {
            self.links(symbol)
                .iter()
                .all(|link| !matches!(link.target, Target::Code(callee) if !choosers.contains(&callee)))
        };
        let predicates = HashSet::from_iter(choosers.iter().copied().filter(refers_to_no_code));
        let is_resolver = |&symbol: &SymbolId| binary.aliases(symbol).any(|alias| alias.ifunc);

        let mut roots = Vec::from_iter(self.callers_of(&predicates).filter(|&symbol| self.ran(symbol)));
        roots.extend(self.callers_of(&hidden).filter(|&symbol| !self.ran(symbol)));
        roots.extend(binary.symbol_ids().filter(is_resolver).chain(linkage.resolvers.iter().copied()));
        roots.extend(choosers.into_iter().chain(hidden));
        roots
    }
}
