//! Guesses which functions another input will run.
//!
//! The kernel maps 64 KiB around each page fault, so one stray function costs that much memory.
//! Behind the hot code it costs only its size.

use crate::binary::{Binary, Execution, ReferenceKind, SymbolId};

/// What the kernel maps around a fault in a file.
pub const WINDOW: u64 = 64 << 10;

fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

/// The symbols that did not run but are worth their room near those that did, the best first.
pub fn likely_to_run(binary: &Binary, execution: &Execution) -> Vec<SymbolId> {
    let ran = |id: SymbolId| execution.usage[id.index()].ran;
    let mut odds = vec![0.0f32; binary.symbols().len()];

    // Functions run with their neighbours: in the object file, in a class or template, in a vtable.
    let mut by_name: Vec<_> = binary.symbol_ids().map(|id| (binary.name(id), id)).collect();
    by_name.sort_unstable();
    let pointers = binary.pointers();
    let slots: Vec<_> =
        pointers.iter().filter_map(|pointer| Some((pointer.from, starting_at(binary, pointer.to)?))).collect();
    let mut nearness = vec![[0.0f32; 3]; odds.len()];
    let mut note = |kind: usize, row: &[SymbolId]| {
        for (&id, near) in row.iter().zip(share_nearby(row, ran)) {
            nearness[id.index()][kind] = near.max(nearness[id.index()][kind]);
        }
    };
    note(0, &Vec::from_iter(binary.symbol_ids()));
    note(1, &Vec::from_iter(by_name.iter().map(|&(_, id)| id)));
    slots.chunk_by(|a, b| b.0 - a.0 <= 8).for_each(|table| note(2, &Vec::from_iter(table.iter().map(|&(_, id)| id))));
    let (k0, k1, k2, k3, k4, k5) =
        (knob("K0", 0.01), knob("K1", 0.02), knob("K2", 0.02), knob("K3", 0.03), knob("K4", 0.3), knob("K5", 4.0));
    for (odds, [object, name, table]) in odds.iter_mut().zip(&nearness) {
        *odds = k0 * object + k1 * name + k2 * table;
    }
    let boost = |id: SymbolId| 1.0 + k5 * (nearness[id.index()][0] + nearness[id.index()][1]);

    // A call that was not made is the likelier, the closer it is to code that ran often.
    let instructions = execution.addresses.as_ref().map(|addresses| &addresses.instructions[..]);
    let closeness = |site: u64| {
        instructions.map_or(0.5, |instructions| {
            let before = instructions[..instructions.partition_point(|&(address, _)| address <= site)].last();
            before.map_or(0.0, |&(address, _)| 1.0 / (1.0 + (site - address) as f32 / knob("K6", 200.0)))
        })
    };
    let mut called = vec![0.0f32; odds.len()];
    for caller in binary.symbol_ids().filter(|&id| ran(id)) {
        callees(binary, caller, |site, callee| {
            if !ran(callee) {
                called[callee.index()] += closeness(site)
            }
        });
    }
    for id in binary.symbol_ids() {
        odds[id.index()] += k3 * called[id.index()].sqrt() * boost(id);
    }

    // A function that runs needs some of its callees.
    let mut fresh = odds.clone();
    for _ in 0..knob("ROUNDS", 3.0) as usize {
        let mut passed = vec![0.0f32; odds.len()];
        for caller in binary.symbol_ids().filter(|&id| !ran(id) && fresh[id.index()] > 0.003) {
            let share =
                k4 * fresh[caller.index()].min(1.0) / (1.0 + binary.symbol(caller).size as f32 / knob("K7", 2000.0));
            callees(binary, caller, |_, callee| passed[callee.index()] = passed[callee.index()].max(share));
        }
        odds.iter_mut().zip(&passed).for_each(|(odds, passed)| *odds += passed);
        fresh = passed;
    }

    let worth = |id: &SymbolId| odds[id.index()] * WINDOW as f32 / binary.symbol(*id).size.next_multiple_of(16) as f32;
    let least = knob("WORTH", 2.0);
    let mut likely: Vec<_> =
        binary.symbol_ids().filter(|&id| !ran(id) && binary.symbol(id).size > 0 && worth(&id) > least).collect();
    likely.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    likely
}

fn starting_at(binary: &Binary, address: u64) -> Option<SymbolId> {
    binary.symbol_at(address).filter(|&id| binary.symbol(id).address == address)
}

/// Reports each function that `caller` calls or takes the address of, and where.
fn callees(binary: &Binary, caller: SymbolId, mut report: impl FnMut(u64, SymbolId)) {
    binary.references(caller, |reference| {
        let elsewhere = reference.kind != ReferenceKind::Access && !binary.symbol(caller).contains(reference.to);
        if let Some(callee) = elsewhere.then(|| starting_at(binary, reference.to)).flatten() {
            report(reference.from, callee);
        }
    });
}

/// For each of a row, the share of its neighbours that ran, the nearer counting for more.
fn share_nearby(row: &[SymbolId], ran: impl Fn(SymbolId) -> bool) -> Vec<f32> {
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
