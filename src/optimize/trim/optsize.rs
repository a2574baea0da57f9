//! Which functions a compiler can build for size.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{Keep, Reachability, Reason, keep};
use crate::binary::{Inlined, SymbolId, Target};
use crate::symbol::stem;

impl Reachability<'_> {
    /// The functions that ran neither by themselves nor inlined.
    pub fn cold_functions(&self, keep: &Keep, warnings: &mut Vec<String>) -> Vec<SymbolId> {
        let Self { binary, links, linkage, .. } = self;
        let reasons = keep::with_asked(self, keep, warnings);
        // Without debug information, a function that nothing refers to may have been inlined wherever it is called.
        let sources = binary.symbol_ids().map(Target::Code).chain(links.all_data().map(|(id, _)| Target::Data(id)));
        let mut is_used = vec![self.inlined.is_complete; binary.symbols().len()];
        for target in sources
            .flat_map(|source| links.from(source))
            .map(|link| link.target)
            .chain(linkage.exports.iter().map(|&symbol| Target::Code(symbol)))
        {
            if let Target::Code(symbol) = target {
                is_used[symbol.index()] = true;
            }
        }
        let is_cold = |symbol: &SymbolId| {
            !self.ran[symbol.index()]
                && is_used[symbol.index()]
                && !matches!(reasons[symbol.index()], Some(Reason::Processor | Reason::Asked))
                && !self.inlined.contains(binary, *symbol)
        };
        binary.symbol_ids().filter(is_cold).collect()
    }

    /// The names under which a compiler knows `cold`, which is sorted, and the functions whose inlined copies never ran.
    pub fn cold_names(&self, cold: &[SymbolId]) -> BTreeSet<String> {
        let Self { binary, inlined, .. } = self;
        let names = |symbol| binary.aliases(symbol).map(|alias| stem(alias.name));
        // A name stands for all its clones, and for every static function that has it.
        let warm = HashSet::from_iter(
            binary.symbol_ids().filter(|symbol| cold.binary_search(symbol).is_err()).flat_map(names),
        );
        let everywhere = if inlined.is_complete { Inlined::all(binary) } else { Inlined::default() };
        let all = cold.iter().copied().flat_map(names).chain(everywhere.without(inlined));
        all.filter(|name| !warm.contains(name)).map(String::from).collect()
    }
}
