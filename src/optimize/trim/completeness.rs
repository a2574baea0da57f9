//! Whether a profile can vouch that the rest of a binary did not run.

use super::Error;
use crate::binary::{Binary, Execution, Method, SymbolId};
use crate::profile::{Function, Profile};
use crate::symbol::{demangle, is_placeholder};

/// Why it cannot, if so.
pub fn incompleteness(profile: &Profile, binary: &Binary, execution: &Execution) -> Option<Error> {
    if execution.coverage.other_build {
        return Some(Error::OtherBuild(binary.path().into()));
    }
    let gap = profile.gap().or_else(|| hole(profile, binary, execution)).map(Error::PartialRun);
    gap.or_else(|| unproven_build(profile, binary, execution).map(Error::UnprovenBuild))
}

/// Collection can also be turned off in the middle of a run.
fn hole(profile: &Profile, binary: &Binary, execution: &Execution) -> Option<String> {
    let ran = |symbol: &SymbolId| execution.usage[symbol.index()].ran;
    if let Some(symbol) = binary.symbol_ids().filter(ran).find(|&symbol| binary.blinds_callgrind(symbol)) {
        return Some(format!("{} turns callgrind's counting off", demangle(binary.name(symbol))));
    }
    let mut callees = execution
        .addresses
        .as_ref()?
        .instructions
        .iter()
        .filter_map(|ran| binary.symbol_starting_at(binary.direct_call(ran.address)?));
    let is_measured = |symbol: SymbolId| {
        ran(&symbol) && (execution.usage[symbol.index()].cost > 0 || profile.events()[0].name != "Ir")
    };
    // The C runtime's functions in `.init` and `.fini` have no size, and cannot always be placed.
    let unseen = callees.find(|&symbol| binary.symbol(symbol).sized && !is_measured(symbol))?;
    Some(format!(
        "{} was called but not measured, as with --toggle-collect or --fn-skip",
        demangle(binary.name(unseen))
    ))
}

/// Names do not tell one build from the next, so only the file that ran will do.
fn unproven_build(profile: &Profile, binary: &Binary, execution: &Execution) -> Option<String> {
    let coverage = &execution.coverage;
    if coverage.method == Method::Address {
        return None;
    }
    let changed = |path: &str| std::fs::metadata(path).and_then(|file| file.modified()).ok();
    let recorded = profile.written();
    let is_the_binary =
        |path: &&String| std::fs::read(path).is_ok_and(|bytes| bytes == binary.data()) && changed(path) <= recorded;
    if let Some(path) = coverage.objects.iter().find(|path| !is_the_binary(path)) {
        return Some(format!("{path}, which was profiled, is gone, has changed since, or is another file"));
    }
    let is_lost = |&(id, function): &(_, &Function)| {
        execution.functions.of(id).is_empty()
            && !is_placeholder(profile.function_name(id))
            && coverage.objects.iter().any(|path| path == profile.name(function.object))
    };
    let (lost, _) = profile.functions().find(is_lost)?;
    Some(format!("no symbol was found for {}", profile.function_name(lost)))
}
