//! Which functions a compiler can build for size.

use foldhash::HashSet;

use super::{Keep, Reason, Survey, keep};
use crate::binary::{SymbolId, Target, stem};

impl<'a> Survey<'a> {
    /// The functions that ran neither by themselves nor inlined, each with the names that a compiler knows it by.
    pub fn cold_functions(&self, keep: &Keep, warnings: &mut Vec<String>) -> Vec<(SymbolId, Vec<&'a str>)> {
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
        // A name stands for all its clones, and for every static function that has it.
        let names = |symbol| binary.aliases(symbol).map(|alias| stem(alias.name));
        let (cold, warm): (Vec<_>, Vec<_>) = binary.symbol_ids().partition(is_cold);
        let warm = HashSet::from_iter(warm.into_iter().flat_map(names));
        let cold = cold.into_iter().filter(|&symbol| names(symbol).all(|name| !warm.contains(name)));
        cold.map(|symbol| (symbol, names(symbol).collect())).collect()
    }
}
