//! Repairs the calls of a program that switches stacks, as coroutines and goroutines do.
//!
//! Callgrind keeps one stack for each thread, and forgets a coroutine's frames when it is suspended. Once it is
//! resumed, each return to one of those frames counts as a call, so its stack is upside down. The repair takes those
//! calls out, and gives their cost to the true ones. Each coroutine then starts a stack of its own, as a thread does.

mod rebalance;
mod returns;

use foldhash::{HashMap, HashSet};

use super::FunctionId;
use super::recursion::{LevelSource, correct_levels};
use super::tally::Tally;
use crate::model::{ContextId, Contexts, Interner, Level, Measurements, NameId, Names, RecordId, Table};
use returns::Switching;

/// The functions that go on with another stack: those of the C library, Boost.Context, Go, Ruby, libcoro and minicoro.
const SWITCHES: [&str; 13] = [
    "swapcontext",
    "__swapcontext",
    "setcontext",
    "jump_fcontext",
    "ontop_fcontext",
    "gogo",
    "runtime.gogo",
    "runtime.mcall",
    "runtime.morestack",
    "runtime.systemstack",
    "coroutine_transfer",
    "coro_transfer",
    "_mco_switch",
];

pub(super) const WARNING: &str = "the program switches stacks, which callgrind cannot follow; each coroutine is shown as \
    a stack of its own, and the figures of the functions that were running at a switch are estimates";

/// The names that stand for a switch, with or without a symbol's version or Go's suffix for assembly.
pub(super) fn switch_names(tally: &Tally, names: &Names) -> HashSet<NameId> {
    /// This spares looking through the long names, which are most.
    const LONGEST: usize = 40;
    let is_switch = |name: &str| {
        let symbol = name.split_once('@').map_or(name, |(symbol, _)| symbol);
        SWITCHES.contains(&symbol.trim_end_matches(".abi0"))
    };
    let all = tally.functions.iter().map(|function| function.name);
    all.filter(|&name| names.get(name).len() <= LONGEST && is_switch(names.get(name))).collect()
}

/// The tally with its true calls. The functions that were on a stack at one of the `switches` are marked.
pub(super) fn repair(mut tally: Tally, switches: &HashSet<NameId>, interner: &mut Interner) -> Tally {
    let hosts = hosts(&tally, &interner.names);
    let switching = Switching::new(&tally, &hosts, switches, &interner.names);
    let is_true = |caller: RecordId, callee: RecordId| {
        let is_inlined = hosts[callee.index()] != tally.records[callee.index()].function;
        is_inlined || !switching.is_false_call(hosts[caller.index()], hosts[callee.index()])
    };
    let Measurements { own, calls, call_sites, .. } = &mut tally.measurements;
    *calls = kept(calls, own.width(), |call| is_true(call.caller, call.callee));
    *call_sites = kept(call_sites, own.width(), |call| is_true(call.site.record, call.callee));

    // The callers and recursion marks of a function that spans a switch tell of the false calls, so they are dropped.
    let spanning = hosts.iter().filter(|&&host| switching.spans_switch(host));
    let spanning = HashSet::from_iter(spanning.map(|host| tally.functions[host.index()].name));
    let contexts = cut_contexts(&mut interner.contexts, &spanning);
    let mut entries = tally.entries();
    for (entry, &host) in entries.iter_mut().zip(&hosts) {
        entry.context = contexts[entry.context.index()];
        entry.spans_switch = switching.spans_switch(host);
        match (entry.spans_switch, interner.names.is_inlined(entry.name)) {
            (true, true) => entry.level = Level::Unknown,
            (true, false) => (entry.level, entry.context) = (Level::Outermost, ContextId::EMPTY),
            (false, _) => {}
        }
    }
    let mut tally = Tally::new(&entries, tally.measurements);
    rebalance::rebalance(&mut tally, &interner.names);
    correct_levels(tally, LevelSource::CutStacks)
}

/// For each record, the function whose machine code it is: its own, or the one that it was inlined into.
fn hosts(tally: &Tally, names: &Names) -> Vec<FunctionId> {
    let function = |record: RecordId| tally.records[record.index()].function;
    let calls = tally.measurements.calls.rows().map(|row| row.key);
    let inlined = calls.filter(|call| names.is_inlined(tally.functions[function(call.callee).index()].name));
    let inlined_by = HashMap::from_iter(inlined.map(|call| (call.callee, call.caller)));
    let host = |record: RecordId| {
        let around = std::iter::successors(Some(record), |inner| inlined_by.get(inner).copied());
        function(around.take(crate::callgrind::limits::INLINE_DEPTH + 1).last().unwrap_or(record))
    };
    (0..tally.records.len()).map(RecordId::new).map(host).collect()
}

fn kept<K: Copy + Eq + std::hash::Hash>(table: &Table<K>, events: usize, is_kept: impl Fn(K) -> bool) -> Table<K> {
    let mut kept = Table::new(events);
    table.rows().filter(|row| is_kept(row.key)).for_each(|row| kept.append(row.key, row.count, row.costs));
    kept
}

/// For each context, the part of it that starts at its last frame among `names`.
fn cut_contexts(contexts: &mut Contexts, names: &HashSet<NameId>) -> Vec<ContextId> {
    let mut cut = vec![ContextId::EMPTY];
    for (_, parent, name) in Vec::from_iter(contexts.iter()) {
        let callers = if names.contains(&name) { ContextId::EMPTY } else { cut[parent.index()] };
        cut.push(contexts.push(callers, name));
    }
    cut
}
