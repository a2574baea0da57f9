//! Finds the names that a linker needs: in a binary, or failing that in the profile itself.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{NamedCall, NamedFunction, Order};
use crate::binary::{Binary, Execution, InputSections, SymbolId, is_library};
use crate::model::NameId;
use crate::profile::{FunctionId, Profile};
use crate::symbol::is_placeholder;

/// Why a profile's names will not do for a linker.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NamingError {
    /// A name as the source spells it, which cannot be mangled again.
    #[error("a linker needs raw symbols, and the profile has demangled names such as {0:?}")]
    Demangled(String),
    /// The code has no names.
    #[error("the profile names no function of the program")]
    Nameless,
}

/// For each function, whether it is a symbol of `objects`, by default of the profiled executables.
///
/// # Errors
///
/// Fails if the profile has demangled names, or none at all, for those objects.
pub fn linkable(profile: &Profile, objects: Option<&BTreeSet<NameId>>) -> Result<Vec<bool>, NamingError> {
    let wanted = profile.functions().map(|(_, function)| {
        let name = profile.name(function.name);
        let chosen =
            objects.map_or_else(|| !is_library(profile.name(function.object)), |all| all.contains(&function.object));
        chosen && name != "(below main)" && !is_placeholder(name)
    });
    let wanted: Vec<_> = wanted.collect();
    let names = profile.functions().filter(|(id, _)| wanted[id.index()]).map(|(id, _)| profile.function_name(id));
    match names.filter(|name| is_demangled(name)).min_by_key(|name| (name.len(), *name)) {
        Some(name) => Err(NamingError::Demangled(name.into())),
        None if !wanted.contains(&true) => Err(NamingError::Nameless),
        None => Ok(wanted),
    }
}

/// Parentheses after a dot are part of a raw Go symbol, as in `main.(*T).f`.
fn is_demangled(name: &str) -> bool {
    name.contains("::") || name.contains('<') || name.contains('(') && !name.contains(".(")
}

impl<'a> Order<'a> {
    /// These symbols of a binary, and all calls within it.
    pub fn of_symbols(binary: &'a Binary, execution: &Execution, symbols: &[SymbolId]) -> Self {
        let function = |&id: &SymbolId| {
            let (name, names) = (binary.name(id), binary.aliases(id).map(|alias| alias.name));
            NamedFunction {
                name,
                has_cold_part: names.clone().any(|name| binary.symbols_named(&format!("{name}.cold")).next().is_some()),
                aliases: names.filter(|&alias| alias != name).map(Into::into).collect(),
                section: None,
            }
        };
        let calls = execution.calls.iter().map(|call| NamedCall {
            caller: binary.name(call.caller),
            callee: binary.name(call.callee),
            count: call.count,
        });
        Self { functions: symbols.iter().map(function).collect(), calls: calls.collect() }
    }

    /// The same as [`Self::of_symbols`], with the sections that a link map gave to `inputs`.
    pub fn of_sections(
        binary: &'a Binary,
        execution: &Execution,
        inputs: &'a InputSections,
        symbols: &[SymbolId],
    ) -> Self {
        let mut order = Self::of_symbols(binary, execution, symbols);
        if !inputs.are_guessed() {
            for (function, &id) in order.functions.iter_mut().zip(symbols) {
                function.section = inputs.at(binary.symbol(id).address).map(|input| &*inputs.get(input).section);
            }
        }
        order
    }

    /// These [`linkable`] functions of a profile, and the calls among them.
    pub(crate) fn of_functions(profile: &'a Profile, functions: &[FunctionId]) -> Self {
        let symbol = |id| profile.function_name(id).split('@').next().unwrap_or_default();
        let function = |&id: &FunctionId| NamedFunction {
            aliases: base_object_twin(symbol(id)).into_iter().map(Into::into).collect(),
            ..NamedFunction::named(symbol(id))
        };
        let listed: HashSet<_> = functions.iter().collect();
        let calls = profile.measurements().calls.rows().filter_map(|row| {
            let [caller, callee] = [row.key.caller, row.key.callee].map(|record| profile.record(record).function);
            let call = NamedCall { caller: symbol(caller), callee: symbol(callee), count: row.count };
            (listed.contains(&caller) && listed.contains(&callee)).then_some(call)
        });
        Self { functions: functions.iter().map(function).collect(), calls: calls.collect() }
    }
}

/// Valgrind reports a C++ constructor or destructor as `C1` or `D1`, but its section is named after
/// the `C2` or `D2` alias. A wrong guess names no section, and does no harm.
fn base_object_twin(symbol: &str) -> Option<String> {
    let marks = ["C1E", "C1I", "C1B", "D1E", "D1B"].into_iter().filter(|_| symbol.starts_with("_Z"));
    let at = marks.filter_map(|mark| symbol.find(mark)).min()?;
    Some(format!("{}2{}", &symbol[..=at], &symbol[at + 2..]))
}
