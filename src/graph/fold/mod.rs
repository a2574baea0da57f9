//! Takes frames out of the stacks, as if their code were their caller's.

mod attribution;
mod lines;

use std::collections::VecDeque;

use attribution::Attribution;
use foldhash::HashSet;

use crate::groups::Groups;
use crate::model::{Call, ContextId, Contexts, Entry, Measurements, NameId, RecordId};
use crate::profile::{Function, Profile};

/// The profile without the functions that `is_folded` picks: each one's self cost goes to its
/// caller, which now calls its callees. One stays where a stack starts in it, as that of a thread may.
/// Contexts make this exact; without them, a folded function's callees are shared out among its callers.
///
/// Where lines were read, the cost goes to the line that made the call.
pub fn fold(profile: &Profile, is_folded: impl Fn(&Function) -> bool) -> Profile {
    let mut hosts = hosts(profile, is_folded);
    let attribution = Attribution::new(profile, &hosts);
    let mut figures = attribution.figures(profile, &hosts);
    let mut guessed = attribution.guessed.clone();
    if profile.has_addresses() {
        keep_lines(profile.measurements(), &hosts, &mut figures);
    } else {
        guessed.extend(lines::move_to_callers(profile, &hosts, &attribution, &mut figures));
    }
    let mut entries = profile.entries();
    guessed.iter().for_each(|record| entries[record.index()].is_shared_out = true);
    attribution.roots().for_each(|root| hosts[root.index()] = root);
    let folded = without_folded(profile, &entries, &hosts, figures);
    if profile.is_estimated() {
        return folded;
    }
    folded.with_guessed_callbacks(attribution.guessed_callees.iter().map(|it| entries[it.index()].name).collect())
}

/// The profile as if only the inlined functions that `is_kept` picks were known. The others' code is their host's again.
pub fn fold_inline_frames(profile: &Profile, is_kept: impl Fn(&Function) -> bool) -> Profile {
    let hosts = hosts(profile, |function| profile.is_inlined(function.name) && !is_kept(function));
    let measured = profile.measurements();
    let mut figures = Measurements::new(measured.own.width());
    // An inlined copy has one caller, so nothing has to be shared out.
    figures.own = measured.own.clone();
    for row in measured.calls.rows().filter(|row| stays(&hosts, row.key.callee)) {
        figures.calls.append(Call { caller: hosts[row.key.caller.index()], ..row.key }, row.count, row.costs);
    }
    keep_lines(measured, &hosts, &mut figures);
    without_folded(profile, &profile.entries(), &hosts, figures)
}

fn stays(hosts: &[RecordId], record: RecordId) -> bool {
    hosts[record.index()] == record
}

/// For each record, the nearest caller that stays, or itself if it stays or has none.
fn hosts(profile: &Profile, is_folded: impl Fn(&Function) -> bool) -> Vec<RecordId> {
    let picked = Vec::from_iter(profile.functions().map(|(_, function)| is_folded(function)));
    let (records, rows) = (profile.records(), profile.measurements().calls.rows());
    let calls = Vec::from_iter(rows.map(|row| (row.key.caller.index(), row.key.callee.index())));
    let by_caller = Groups::new(records.len(), calls.iter().map(|&(caller, _)| caller));
    let mut called = vec![false; records.len()];
    calls.iter().filter(|(caller, callee)| caller != callee).for_each(|&(_, callee)| called[callee] = true);
    let mut hosts = Vec::from_iter((0..records.len()).map(RecordId::new));
    let mut done =
        Vec::from_iter(records.iter().zip(called).map(|(it, called)| !picked[it.function.index()] || !called));
    let mut queue = VecDeque::from_iter((0..records.len()).filter(|&record| done[record]));
    while let Some(caller) = queue.pop_front() {
        for callee in by_caller.of(caller).map(|call| calls[call].1) {
            if !std::mem::replace(&mut done[callee], true) {
                hosts[callee] = hosts[caller];
                queue.push_back(callee);
            }
        }
    }
    hosts
}

/// Leaves each instruction and line where it is in the code.
fn keep_lines(measured: &Measurements, hosts: &[RecordId], figures: &mut Measurements) {
    (figures.sites, figures.jumps) = (measured.sites.clone(), measured.jumps.clone());
    for row in measured.call_sites.rows().filter(|row| stays(hosts, row.key.callee)) {
        figures.call_sites.append(row.key, row.count, row.costs);
    }
}

/// Makes each folded record the same record as its host, and takes the folded names out of the contexts.
fn without_folded(profile: &Profile, all: &[Entry], hosts: &[RecordId], figures: Measurements) -> Profile {
    let staying = HashSet::from_iter(hosts.iter().map(|host| all[host.index()].name));
    let gone: HashSet<NameId> = all.iter().map(|entry| entry.name).filter(|name| !staying.contains(name)).collect();
    let mut contexts = Contexts::default();
    let mut moved = vec![ContextId::EMPTY];
    for (_, parent, name) in profile.contexts().iter() {
        let parent = moved[parent.index()];
        moved.push(if gone.contains(&name) { parent } else { contexts.push(parent, name) });
    }
    let entries = hosts.iter().map(|host| all[host.index()]);
    let entries = Vec::from_iter(entries.map(|entry| Entry { context: moved[entry.context.index()], ..entry }));
    profile.reshaped(contexts, &entries, figures)
}
