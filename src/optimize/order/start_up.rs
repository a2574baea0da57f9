//! Guesses the code that a program runs around its work, which a benchmark's profile does not show.

use std::collections::VecDeque;

use super::speculation::WINDOW;
use crate::binary::{Binary, Execution, Linkage, Reference, ReferenceKind, SymbolId};

/// Most of a program can be reached from `main`, so the guess stops after this many bytes.
const MOST_BYTES: u64 = 4 * WINDOW;
/// Code that takes the address of a table is taken to call what these first bytes of it point to.
const TABLE_BYTES: u64 = 64;
/// Parts of the names of functions that run only when something has gone wrong.
const FAILURE_NAMES: [&str; 6] = ["panic", "backtrace", "unwind", "Unwind", "_fail", ".cold"];

/// The functions that are expected to run though the profile does not show them, the surest first.
pub(crate) fn unprofiled(binary: &Binary, execution: &Execution) -> Vec<SymbolId> {
    let mut symbols = Vec::from_iter(Linkage::of(binary).called_by_loader);
    symbols.sort_unstable();
    if !execution.shows_start_up(binary) {
        symbols = nearest_callees(binary, execution, binary.symbols_named("main").chain(symbols));
    }
    symbols.retain(|symbol| !execution.usage[symbol.index()].ran);
    symbols
}

/// The roots and what they lead to, by the number of calls between.
fn nearest_callees(binary: &Binary, execution: &Execution, roots: impl Iterator<Item = SymbolId>) -> Vec<SymbolId> {
    let pointers = binary.pointers();
    let (mut queue, mut seen) = (VecDeque::from_iter(roots), vec![false; binary.symbols().len()]);
    let (mut found, mut room) = (Vec::new(), MOST_BYTES);
    while let Some(symbol) = queue.pop_front() {
        if std::mem::replace(&mut seen[symbol.index()], true) || handles_failure(binary.name(symbol)) {
            continue;
        }
        let new_bytes = if execution.usage[symbol.index()].ran { 0 } else { binary.symbol(symbol).size };
        let Some(left) = room.checked_sub(new_bytes) else { continue };
        room = left;
        found.push(symbol);
        binary.references(symbol, |reference| {
            queue.extend(targets(reference, &pointers).filter_map(|address| binary.symbol_starting_at(address)));
        });
    }
    found
}

/// What an instruction refers to, directly or through a GOT slot or a vtable.
fn targets(reference: Reference, pointers: &[Reference]) -> impl Iterator<Item = u64> {
    let length = if reference.kind == ReferenceKind::Address { TABLE_BYTES } else { 1 };
    let table = reference.to..reference.to.saturating_add(length);
    let slots = crate::binary::within(pointers, table, |pointer| pointer.from);
    slots.iter().map(|slot| slot.to).chain([reference.to])
}

fn handles_failure(name: &str) -> bool {
    FAILURE_NAMES.iter().any(|part| name.contains(part))
}
