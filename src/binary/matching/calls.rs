//! Calls between symbols.

use std::collections::BTreeMap;

use super::FunctionSymbols;
use super::amounts::share;
use crate::binary::{Addresses, Binary, SymbolId, sum_by_key};
use crate::groups::Groups;
use crate::profile::{FunctionId, Profile};

/// Two names with more pairs of symbols than this are joined by only as many calls as the larger has symbols.
const MOST_PAIRS: usize = 16;
/// How many functions outside the binary are searched for the origin of a callback.
const MOST_VISITS: usize = 256;
/// How many origins a callback is shared among.
const MOST_ORIGINS: usize = 8;

/// Calls from one symbol to another, directly or through code outside the binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SymbolCall {
    /// Who calls.
    pub caller: SymbolId,
    /// Who is called, which may be the caller itself.
    pub callee: SymbolId,
    /// How often.
    pub count: u64,
}

#[derive(Clone, Copy)]
pub(super) struct FunctionCall {
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub count: u64,
}

/// The calls of a profile, summed over contexts.
pub(super) fn of_functions(profile: &Profile) -> Vec<FunctionCall> {
    let function = |record| profile.record(record).function;
    let rows = profile.measurements().calls.rows().filter(|row| row.count > 0);
    let mut calls: Vec<_> = rows
        .map(|row| FunctionCall {
            caller: function(row.key.caller),
            callee: function(row.key.callee),
            count: row.count,
        })
        .collect();
    sum_by_key(&mut calls, |call| (call.caller, call.callee), |call| &mut call.count);
    calls
}

pub(super) fn of_symbols(
    calls: &[FunctionCall],
    functions: &FunctionSymbols,
    binary: &Binary,
    addresses: Option<&Addresses>,
) -> Vec<SymbolCall> {
    let mut joined = Vec::new();
    match addresses {
        Some(addresses) => joined.extend(addresses.calls.iter().filter_map(|call| {
            let (caller, callee) = binary.symbol_at(call.from).zip(binary.symbol_at(call.to))?;
            Some(SymbolCall { caller, callee, count: call.count })
        })),
        None => calls.iter().for_each(|&call| spread(call, functions, &mut joined)),
    }
    callbacks(calls, functions).into_iter().for_each(|call| spread(call, functions, &mut joined));
    sum_by_pair(&mut joined);
    joined
}

/// Sorts the calls and adds up those of one pair.
fn sum_by_pair(calls: &mut Vec<SymbolCall>) {
    calls.retain(|call| call.count > 0);
    sum_by_key(calls, |call| (call.caller, call.callee), |call| &mut call.count);
}

/// Shares a call out among the symbols that its ends may be.
fn spread(call: FunctionCall, functions: &FunctionSymbols, joined: &mut Vec<SymbolCall>) {
    let (callers, callees) = (functions.of(call.caller), functions.of(call.callee));
    let all = callers.len() * callees.len();
    let pairs = if all <= MOST_PAIRS { all } else { callers.len().max(callees.len()) };
    // Both lists are in address order, and instances that belong together tend to be emitted in the same order.
    joined.extend((0..pairs).map(|pair| SymbolCall {
        caller: callers[pair * callers.len() / pairs],
        callee: callees[if pairs == all { pair % callees.len() } else { pair * callees.len() / pairs }],
        count: share(call.count, pair, pairs),
    }));
}

/// Each call into the binary, credited to the functions of the binary that led to it.
fn callbacks(calls: &[FunctionCall], functions: &FunctionSymbols) -> Vec<FunctionCall> {
    let inside = |function| !functions.of(function).is_empty();
    let incoming = Groups::new(functions.count(), calls.iter().map(|call| call.callee.index()));
    let callers = |function: FunctionId| incoming.of(function.index()).map(|call| calls[call]);
    let mut callbacks = Vec::new();
    for calls in calls.chunk_by(|a, b| a.caller == b.caller) {
        if inside(calls[0].caller) || !calls.iter().any(|call| inside(call.callee)) {
            continue;
        }
        let origins = origins(calls[0].caller, callers, inside);
        for call in calls.iter().filter(|call| inside(call.callee)) {
            callbacks.extend(origins.iter().map(|&(caller, part)| FunctionCall {
                caller,
                callee: call.callee,
                count: (call.count as f64 * part).round() as u64,
            }));
        }
    }
    callbacks
}

/// The nearest callers inside the binary, with parts that follow the call counts and add up to at most 1.
fn origins<Calls: Iterator<Item = FunctionCall>>(
    start: FunctionId,
    callers: impl Fn(FunctionId) -> Calls,
    inside: impl Fn(FunctionId) -> bool,
) -> Vec<(FunctionId, f64)> {
    let mut parts = BTreeMap::from([(start, 1.0)]);
    let (mut outside, mut visited) = (vec![start], 0);
    while let Some(&function) = outside.get(visited).filter(|_| visited < MOST_VISITS) {
        visited += 1;
        // Recursion outside the binary says nothing about who started it.
        let onward: Vec<_> = callers(function).filter(|call| !outside[..visited].contains(&call.caller)).collect();
        let each = parts[&function] / onward.iter().map(|call| call.count as f64).sum::<f64>();
        for call in onward {
            if !inside(call.caller) && !parts.contains_key(&call.caller) {
                outside.push(call.caller);
            }
            *parts.entry(call.caller).or_default() += each * call.count as f64;
        }
    }
    let mut origins: Vec<_> = parts.into_iter().filter(|&(function, _)| inside(function)).collect();
    origins.sort_by(|a, b| b.1.total_cmp(&a.1));
    origins.truncate(MOST_ORIGINS);
    origins
}
