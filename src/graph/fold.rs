//! Takes frames out of the stacks, as if their code were their caller's.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::flow::{Arc, Flow, Shares};
use crate::groups::Groups;
use crate::model::{Call, ContextId, Contexts, Cost, Measurements, NameId, RecordId, Table};
use crate::profile::{Function, Profile};

/// The profile without the functions that `is_folded` picks: each one's self cost goes to its
/// caller, which now calls its callees. One that nobody calls stays. Contexts make this exact;
/// without them, a folded function's callees are shared out among its callers.
pub fn fold(profile: &Profile, is_folded: impl Fn(&Function) -> bool) -> Profile {
    let picked: Vec<_> = profile.functions().map(|(_, function)| is_folded(function)).collect();
    let heirs =
        heirs(profile, &profile.records().iter().map(|record| picked[record.function.index()]).collect::<Vec<_>>());
    let (mut figures, estimated) = handed_over(profile.measurements(), &heirs);
    let stays = |record: usize| heirs[record].index() == record;
    let all = profile.entries();
    let staying: HashSet<NameId> =
        (0..all.len()).filter(|&record| stays(record)).map(|record| all[record].name).collect();
    let gone: HashSet<NameId> = all.iter().map(|entry| entry.name).filter(|name| !staying.contains(name)).collect();
    let mut contexts = Contexts::default();
    let mut moved = vec![ContextId::EMPTY; profile.contexts().count()];
    for (stack, parent, name) in profile.contexts().iter() {
        moved[stack.index()] =
            if gone.contains(&name) { moved[parent.index()] } else { contexts.push(moved[parent.index()], name) };
    }
    // A folded record has nothing left but its lines, and becomes the same record as its heir.
    let mut entries: Vec<_> = heirs.iter().map(|heir| all[heir.index()]).collect();
    entries.iter_mut().for_each(|entry| entry.context = moved[entry.context.index()]);
    let measured = profile.measurements();
    (figures.sites, figures.jumps) = (measured.sites.clone(), measured.jumps.clone());
    for row in measured.call_sites.rows().filter(|row| stays(row.key.callee.index())) {
        figures.call_sites.append(row.key, row.count, row.costs);
    }
    profile.reshaped(contexts, &entries, figures, estimated)
}

/// For each record, the nearest caller that stays, or itself if it stays or has none.
fn heirs(profile: &Profile, folded: &[bool]) -> Vec<RecordId> {
    let calls: Vec<_> =
        profile.measurements().calls.rows().map(|row| (row.key.caller.index(), row.key.callee.index())).collect();
    let by_caller = Groups::new(folded.len(), calls.iter().map(|&(caller, _)| caller));
    let mut called = vec![false; folded.len()];
    calls.iter().filter(|(caller, callee)| caller != callee).for_each(|&(_, callee)| called[callee] = true);
    let mut heirs: Vec<_> = (0..folded.len()).map(RecordId::new).collect();
    let mut settled: Vec<_> = (0..folded.len()).map(|record| !folded[record] || !called[record]).collect();
    let mut queue: VecDeque<_> = (0..folded.len()).filter(|&record| settled[record]).collect();
    while let Some(caller) = queue.pop_front() {
        for callee in by_caller.of(caller).map(|call| calls[call].1) {
            if !std::mem::replace(&mut settled[callee], true) {
                heirs[callee] = heirs[caller];
                queue.push_back(callee);
            }
        }
    }
    heirs
}

/// Self costs and calls after the fold, and whether any had to be shared out.
fn handed_over(measured: &Measurements, heirs: &[RecordId]) -> (Measurements, bool) {
    let (records, events) = (heirs.len(), measured.own.width());
    let stays = |record: RecordId| heirs[record.index()] == record;
    let mut figures = Measurements::new(events);
    figures.own.resize(records);
    let mut calls = Table::new(events);
    measured
        .calls
        .rows()
        .filter(|row| stays(row.key.caller) && stays(row.key.callee))
        .for_each(|row| calls.add(row.key, row.count, row.costs));
    // In the flow, each call that leaves the folded records ends in a node of its own.
    let exits: Vec<_> = measured.calls.rows().filter(|row| !stays(row.key.caller) && stays(row.key.callee)).collect();
    let mut estimated = false;
    for event in 0..events {
        let own = (0..records).map(|record| measured.own.row(record)[event]);
        let amounts: Vec<_> = own.chain(exits.iter().map(|row| row.costs[event])).collect();
        let within = measured.calls.rows().filter(|row| !stays(row.key.callee));
        let within =
            within.map(|row| Arc { from: row.key.caller.index(), to: row.key.callee.index(), cost: row.costs[event] });
        let out = exits.iter().zip(records..).map(|(row, to)| Arc {
            from: row.key.caller.index(),
            to,
            cost: row.costs[event],
        });
        let heir = |node: usize| heirs[node.checked_sub(records).map_or(node, |exit| exits[exit].key.caller.index())];
        let flow = Flow::new(amounts.clone(), within.chain(out).collect());
        let mut pieces = vec![Vec::new(); amounts.len()];
        flow.spread(
            |node, caller| caller.unwrap_or(heir(node)),
            |node, caller, cost| pieces[node].push((caller, cost)),
        );
        let mut costs: Vec<Cost> = vec![0; events];
        for (node, mut pieces) in pieces.into_iter().enumerate() {
            let exit = node.checked_sub(records).map(|exit| exits[exit]);
            estimated |= exit.is_some() && pieces.iter().any(|piece| piece.0 != pieces[0].0);
            let count = exit.filter(|_| event == 0).map_or(0, |row| row.count);
            let mut counts = Shares::new(count.into(), amounts[node].max(1));
            if pieces.is_empty() {
                pieces.push((heir(node), amounts[node]));
            }
            for (caller, cost) in pieces {
                costs[event] = cost;
                match exit {
                    Some(row) => {
                        calls.add(Call { caller, callee: row.key.callee }, counts.next(cost.max(1)) as u64, &costs)
                    }
                    None => figures.own.add(caller.index(), &costs),
                }
            }
        }
    }
    figures.calls = calls;
    (figures, estimated)
}
