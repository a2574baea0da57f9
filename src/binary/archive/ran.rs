//! Which functions of an archive ran.

use super::{Archive, Contents, Definition, DefinitionId};
use crate::binary::{Alias, Binary, Binding, Execution, matching};

impl<'a> Archive<'a> {
    /// The functions that a profile may mean by these names, raw or demangled.
    pub fn functions_named(&self, names: &[&str]) -> Vec<DefinitionId> {
        let (ids, raw): (Vec<_>, Vec<_>) = self.functions().map(|(id, function)| (id, function.name)).unzip();
        ids.into_iter().zip(matching::meant(&raw, names)).filter_map(|(id, meant)| meant.then_some(id)).collect()
    }

    /// The functions that ran in a binary that was linked with this archive.
    pub fn functions_run(&self, binary: &Binary, execution: &Execution) -> Vec<DefinitionId> {
        let ran = |function: &Definition| {
            // Statics of one name are told apart by their source files.
            let is_same = |alias: Alias| {
                let scope = if function.local { alias.file == function.file } else { alias.binding != Binding::Local };
                scope && alias.name == function.name
            };
            let (same, namesakes): (Vec<_>, Vec<_>) =
                binary.symbols_named(function.name).partition(|&symbol| binary.aliases(symbol).any(is_same));
            let symbols = if same.is_empty() { namesakes } else { same };
            symbols.iter().any(|symbol| execution.usage.get(symbol.index()).is_some_and(|usage| usage.ran))
        };
        self.functions().filter(|(_, function)| ran(function)).map(|(id, _)| id).collect()
    }

    fn functions(&self) -> impl Iterator<Item = (DefinitionId, &Definition<'a>)> {
        self.definitions().filter(|(_, definition)| self.section(definition.section).contents == Contents::Code)
    }
}
