//! Matching by address.

use std::collections::BTreeMap;
use std::ops::Range;

use super::amounts::amount;
use super::{consistency, names};
use crate::binary::elf::unversioned;
use crate::binary::{AddressCount, Addresses, Binary, SymbolId, Transfer, code, sum_by_key};
use crate::model::{NameId, RecordId};
use crate::profile::{FunctionId, Profile};
use crate::symbol::is_placeholder;

/// Objects are loaded at multiples of this.
const PAGE: u64 = 4096;

/// Profiled code at its addresses in the binary.
pub(super) struct Placement {
    pub addresses: Addresses,
    /// Each function's symbols, sorted, with what it cost in each.
    pub costs: Vec<(FunctionId, SymbolId, u64)>,
}

/// Why addresses cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unplaced {
    Absent,
    Partial,
    OtherBuild,
}

/// Places the functions of `objects`, and those under `ob=???` if their `bias` is known.
pub(super) fn place(
    profile: &Profile,
    binary: &Binary,
    objects: &[NameId],
    bias: Option<u64>,
) -> Result<Placement, Unplaced> {
    let biases = biases(profile, binary, objects, bias);
    let function = |record: RecordId| profile.record(record).function;
    let vfork_code = vfork_code(profile, &biases);
    let is_in_vfork = |record: RecordId, address: u64| {
        vfork_code.iter().any(|(caller, code)| *caller == function(record) && code.contains(&address))
    };
    let locate = |record: RecordId, address: u64| {
        let bias = biases[function(record).index()]?;
        (address != 0 && !is_in_vfork(record, address)).then_some(address.wrapping_sub(bias))
    };
    let measurements = profile.measurements();
    let (mut addresses, mut costs) = (Addresses::default(), Vec::<(FunctionId, SymbolId, u64)>::new());
    let mut charge = |record: RecordId, address: u64, cost: u64| {
        let function = function(record);
        match costs.last_mut() {
            Some((last, symbol, sum)) if *last == function && binary.symbol(*symbol).contains(address) => {
                *sum = sum.saturating_add(cost);
            }
            _ => match binary.symbol_at(address) {
                Some(symbol) => costs.push((function, symbol, cost)),
                // PLT stubs and code whose symbols were discarded have no name in the profile either.
                None if is_placeholder(profile.function_name(function)) && is_code(binary, address) => {}
                None => return Err(Unplaced::OtherBuild),
            },
        }
        Ok(())
    };

    let mut located = 0;
    for row in measurements.sites.rows() {
        if is_in_vfork(row.key.record, row.key.address) {
            located += row.costs[0];
        }
        let Some(address) = locate(row.key.record, row.key.address) else { continue };
        located += row.costs[0];
        addresses.instructions.push(AddressCount { address, count: amount(row.costs[0]) });
        charge(row.key.record, address, amount(row.costs[0]))?;
    }
    if addresses.instructions.is_empty() {
        return Err(Unplaced::Absent);
    }
    let records = profile.records().iter().enumerate().filter(|(_, record)| biases[record.function.index()].is_some());
    if located != records.map(|(index, _)| measurements.own.row(index)[0]).sum() {
        return Err(Unplaced::Partial);
    }
    addresses.sort_and_sum();
    for row in measurements.call_sites.rows() {
        let (site, count) = (row.key.site, row.count);
        let (from, to) = (locate(site.record, site.address), locate(row.key.callee, row.key.target));
        if from.is_some_and(|from| is_made_up(&addresses, from)) {
            to.map_or(Ok(()), |to| charge(row.key.callee, to, 0))?;
            continue;
        }
        from.map_or(Ok(()), |from| charge(site.record, from, 0))?;
        to.map_or(Ok(()), |to| charge(row.key.callee, to, 0))?;
        match (from, to) {
            // A call that began before this dump was not seen, and its site may be made up.
            _ if count == 0 => {}
            // The return from `vfork` is recorded as a call.
            _ if is_in_vfork(site.record, site.address) => {}
            (Some(from), Some(to)) => addresses.calls.push(Transfer { from, to, count }),
            (Some(from), None) => addresses.calls_out.push(AddressCount { address: from, count }),
            (None, Some(to)) => addresses.calls_in.push(AddressCount { address: to, count }),
            (None, None) => {}
        }
    }
    for row in measurements.jumps.rows().filter(|row| row.count > 0) {
        let ends = locate(row.key.record, row.key.from).zip(locate(row.key.record, row.key.to));
        let ends = ends.filter(|&(_, to)| is_code(binary, to));
        addresses.jumps.extend(ends.map(|(from, to)| Transfer { from, to, count: row.count }));
    }
    addresses.sort_and_sum();
    sum_by_key(&mut costs, |&(function, symbol, _)| (function, symbol), |(_, _, cost)| cost);

    // After a jump into the middle of another symbol, valgrind keeps the name of the function that jumped.
    let named_alike = costs.chunk_by(|a, b| a.0 == b.0).all(|symbols| {
        symbols.iter().any(|&(function, symbol, _)| names::may_mean(binary, profile.function_name(function), symbol))
    });
    if !named_alike || consistency::contradiction(binary, &addresses).is_some() {
        return Err(Unplaced::OtherBuild);
    }
    Ok(Placement { addresses, costs })
}

/// Whether valgrind has made a call up. When a function returns that was called before a late start, it supposes a
/// call one byte before the return address, where no instruction begins.
fn is_made_up(addresses: &Addresses, site: u64) -> bool {
    let ran = |address: u64| !addresses.instructions_in(address..address.saturating_add(1)).is_empty();
    !ran(site) && ran(site.saturating_add(1))
}

/// Each function of the binary that calls a library's `vfork`, and the addresses of that in the library.
///
/// `vfork` takes its return address off the stack before its system call. Callgrind takes that for a return, and
/// books the rest of `vfork` to the caller.
fn vfork_code(profile: &Profile, biases: &[Option<u64>]) -> Vec<(FunctionId, Range<u64>)> {
    /// No C library's `vfork` is longer, even with its error path and its care for a shadow stack.
    const VFORK_BYTES: u64 = 128;
    let is_vfork = |name: &str| ["vfork", "__vfork", "__libc_vfork"].contains(&unversioned(name));
    let mut found = Vec::new();
    for call in profile.measurements().call_sites.rows().map(|row| row.key) {
        let [caller, callee] = [call.site.record, call.callee].map(|record| profile.record(record).function);
        let leaves_binary = biases[caller.index()].is_some() && biases[callee.index()].is_none();
        if leaves_binary && is_vfork(profile.function_name(callee)) {
            found.push((caller, call.target..call.target.saturating_add(VFORK_BYTES)));
        }
    }
    found
}

fn is_code(binary: &Binary, address: u64) -> bool {
    binary.section_at(address).is_some_and(|section| section.executable)
}

/// Valgrind credits an object with its `.text` alone.
fn is_outside_text(binary: &Binary, address: u64) -> bool {
    binary.section_at(address).is_some_and(|section| section.executable && section.name != ".text")
}

/// For each function of the binary, what to take from its addresses.
fn biases(profile: &Profile, binary: &Binary, objects: &[NameId], bias: Option<u64>) -> Vec<Option<u64>> {
    let mut biases: Vec<_> =
        profile.functions().map(|(_, function)| objects.contains(&function.object).then_some(0)).collect();
    if let Some(bias) = bias {
        for (function, address) in unattributed_addresses(profile) {
            if is_outside_text(binary, address.wrapping_sub(bias)) {
                biases[function.index()] = Some(bias);
            }
        }
        // Each object has its own `_init` and its own stubs, and those of one name are one function in the profile.
        for (function, address) in unattributed_addresses(profile) {
            if !is_outside_text(binary, address.wrapping_sub(bias)) && is_placeholder(profile.function_name(function)) {
                biases[function.index()] = None;
            }
        }
    }
    biases
}

/// The run-time addresses of functions under `ob=???`.
fn unattributed_addresses(profile: &Profile) -> impl Iterator<Item = (FunctionId, u64)> {
    let measurements = profile.measurements();
    let sites = measurements.sites.rows().map(|row| (row.key.record, row.key.address));
    let targets = measurements.call_sites.rows().map(|row| (row.key.callee, row.key.target));
    let addresses = sites.chain(targets).map(|(record, address)| (profile.record(record).function, address));
    addresses.filter(|&(function, address)| address != 0 && profile.function(function).object == NameId::UNKNOWN)
}

/// Where the binary was loaded: the whole number of pages between most `ob=???` functions and their symbols.
pub(super) fn load_bias(profile: &Profile, binary: &Binary, objects: &[NameId]) -> Option<u64> {
    if !binary.is_pie() {
        return Some(0);
    }
    let mut lowest = BTreeMap::new();
    for (function, address) in unattributed_addresses(profile) {
        lowest.entry(function).and_modify(|low: &mut u64| *low = address.min(*low)).or_insert(address);
    }
    lowest.retain(|&function, _| !is_placeholder(profile.function_name(function)));
    let functions: Vec<_> = lowest.keys().map(|&function| profile.function_name(function)).collect();
    let mut votes = BTreeMap::<u64, usize>::new();
    for (found, &address) in names::find(binary, &functions).iter().zip(lowest.values()) {
        for symbol in found.iter().flat_map(|found| &found.symbols).map(|&symbol| binary.symbol(symbol)) {
            // The entry is missing when counting began inside the function.
            let distance = address.checked_sub(symbol.address).filter(|distance| distance % PAGE < symbol.size);
            distance.into_iter().for_each(|distance| *votes.entry(distance - distance % PAGE).or_default() += 1);
        }
    }
    // A stripped copy has no names, but its direct calls out of `.text` give the distance too.
    let object = |record| profile.function(profile.record(record).function).object;
    for call in profile.measurements().call_sites.rows().map(|row| row.key) {
        if object(call.callee) == NameId::UNKNOWN && objects.contains(&object(call.site.record)) {
            let distance =
                code::branch_target(binary, call.site.address).and_then(|target| call.target.checked_sub(target));
            let distance = distance.filter(|distance| distance % PAGE == 0);
            distance.into_iter().for_each(|distance| *votes.entry(distance).or_default() += 1);
        }
    }
    votes.into_iter().max_by_key(|&(_, votes)| votes).map(|(bias, _)| bias)
}
