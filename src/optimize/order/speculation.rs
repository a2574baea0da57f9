//! Guesses which functions another input will run.
//!
//! The kernel maps 64 KiB around each page fault, so one stray function costs that much memory.
//! Behind the hot code it costs only its size.

use crate::binary::{Binary, Execution, ReferenceKind, SymbolId};

/// What the kernel maps around a fault in a file.
pub const WINDOW: u64 = 64 << 10;

// Rough odds that a function will run. The result changes little when any is tripled or a third.
/// For one whose neighbours all ran: in the object file, by name (a class or template), or in a vtable.
const AMONG_NEIGHBOURS: f32 = 0.01;
/// For one that code which ran could have called.
const WHEN_CALLED: f32 = 0.03;
/// What a caller's odds are worth to each callee.
const PASSED_ON: f32 = 0.3;
/// A stray function often shares its window with another, so it must be worth its room this many times.
const LEAST_WORTH: f32 = 4.0;

/// How much a missed call gains when the callee's neighbours ran too: both signs together are far surer than either.
const BOTH_SIGNS: f32 = 4.0;
/// How many calls deep the odds are passed on. After three, [`PASSED_ON`] has left too little of them to matter.
const CALL_DEPTH: usize = 3;
/// A function of this many bytes is taken to run half of its calls.
const HALF_RUN_BYTES: f32 = 2000.0;
/// A call this many bytes behind the last instruction that ran counts half: it is a few branches away.
const HALF_MISSED_BYTES: f32 = 200.0;

/// The symbols that did not run but are worth their room near those that did, the best first.
pub(crate) fn likely_to_run(binary: &Binary, execution: &Execution) -> Vec<SymbolId> {
    let ran = |id: SymbolId| execution.usage[id.index()].ran;
    let (nearness, calls) = (nearness(binary, ran), missed_calls(binary, execution));
    let own_odds = |([object, name, table], calls): ([f32; 3], f32)| {
        AMONG_NEIGHBOURS * (object + name + table) + WHEN_CALLED * calls.sqrt() * (1.0 + BOTH_SIGNS * (object + name))
    };
    let mut odds: Vec<_> = nearness.into_iter().zip(calls).map(own_odds).collect();
    let mut fresh = odds.clone();
    for _ in 0..CALL_DEPTH {
        let mut passed = vec![0.0f32; odds.len()];
        for caller in binary.symbol_ids().filter(|&id| !ran(id) && fresh[id.index()] > WHEN_CALLED / 10.0) {
            // The larger a function, the less of it runs.
            let share =
                PASSED_ON * fresh[caller.index()].min(1.0) / (1.0 + binary.symbol(caller).size as f32 / HALF_RUN_BYTES);
            callees(binary, caller, |_, callee| passed[callee.index()] = passed[callee.index()].max(share));
        }
        odds.iter_mut().zip(&passed).for_each(|(odds, passed)| *odds += passed);
        fresh = passed;
    }
    let worth = |id: &SymbolId| odds[id.index()] * WINDOW as f32 / binary.symbol(*id).size.max(16) as f32;
    let mut likely: Vec<_> = binary.symbol_ids().filter(|&id| !ran(id) && worth(&id) > LEAST_WORTH).collect();
    likely.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    likely
}

/// For each symbol, the share of its neighbours that ran: by address, by name, and in tables.
fn nearness(binary: &Binary, ran: impl Fn(SymbolId) -> bool + Copy) -> Vec<[f32; 3]> {
    let mut nearness = vec![[0.0f32; 3]; binary.symbols().len()];
    let mut note = |kind: usize, row: &[SymbolId]| {
        for (&id, near) in row.iter().zip(share_nearby(row, ran)) {
            nearness[id.index()][kind] = near.max(nearness[id.index()][kind]);
        }
    };
    let mut symbols: Vec<_> = binary.symbol_ids().collect();
    note(0, &symbols);
    symbols.sort_by_cached_key(|&id| binary.name(id));
    note(1, &symbols);
    let slots: Vec<_> = binary
        .pointers()
        .iter()
        .filter_map(|pointer| Some((pointer.from, binary.symbol_starting_at(pointer.to)?)))
        .collect();
    slots.chunk_by(|a, b| b.0 - a.0 <= 8).for_each(|table| note(2, &Vec::from_iter(table.iter().map(|&(_, id)| id))));
    nearness
}

/// For each symbol, its call sites in functions that ran. One far behind the last instruction that
/// ran counts for less.
fn missed_calls(binary: &Binary, execution: &Execution) -> Vec<f32> {
    let instructions = execution.addresses.as_ref().map(|addresses| &addresses.instructions[..]);
    let closeness = |site: u64| {
        instructions.map_or(0.5, |instructions| {
            let before = instructions[..instructions.partition_point(|ran| ran.address <= site)].last();
            before.map_or(0.0, |ran| 1.0 / (1.0 + (site - ran.address) as f32 / HALF_MISSED_BYTES))
        })
    };
    let mut calls = vec![0.0; binary.symbols().len()];
    for caller in binary.symbol_ids().filter(|id| execution.usage[id.index()].ran) {
        callees(binary, caller, |site, callee| {
            if !execution.usage[callee.index()].ran {
                calls[callee.index()] += closeness(site)
            }
        });
    }
    calls
}

/// Reports each function that `caller` calls or takes the address of, and where.
fn callees(binary: &Binary, caller: SymbolId, mut report: impl FnMut(u64, SymbolId)) {
    binary.references(caller, |reference| {
        let elsewhere = reference.kind != ReferenceKind::Access && !binary.symbol(caller).contains(reference.to);
        if let Some(callee) = elsewhere.then(|| binary.symbol_starting_at(reference.to)).flatten() {
            report(reference.from, callee);
        }
    });
}

/// For each of a row, the share of its neighbours that ran, the nearer counting for more.
fn share_nearby(row: &[SymbolId], ran: impl Fn(SymbolId) -> bool) -> Vec<f32> {
    /// Each step away counts this much of the one before, so about five neighbours on a side matter.
    const FADING: f32 = 0.8;
    let mut shares = vec![0.0; row.len()];
    for backwards in [false, true] {
        let mut carried = 0.0;
        for index in (0..row.len()).map(|index| if backwards { row.len() - 1 - index } else { index }) {
            shares[index] += carried / 2.0;
            carried = FADING * carried + if ran(row[index]) { 1.0 - FADING } else { 0.0 };
        }
    }
    shares
}
