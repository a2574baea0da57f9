//! Joins `f.cold` to `f`.
//!
//! A compiler moves a function's unlikely code, such as a catch handler, into a cold part. Callgrind takes the jump
//! there for a call, and the jump back for nothing. So all that the function does afterwards is booked to the cold part.

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use crate::callgrind::Dump;
use crate::model::{Call, CallSite, ContextId, Entry, Interner, Level, NameId, RecordId, Site, Table};
use crate::symbol::suffix::without_cold;

/// What is known of the names and the stacks so far, which all parts share.
#[derive(Default)]
pub(super) struct ColdParts {
    /// The function of each cold part that has had a record.
    functions: HashMap<NameId, NameId>,
    /// For each name so far, whether it has been looked at.
    is_seen: Vec<bool>,
    /// Each stack without the frames of those cold parts.
    stacks: Vec<ContextId>,
}

impl ColdParts {
    pub fn join(&mut self, dump: &mut Dump, interner: &mut Interner) {
        if !self.find(&dump.entries, interner) {
            return;
        }
        let entries = &mut dump.entries;
        let function_of = |record: RecordId| self.functions.get(&entries[record.index()].name).copied();
        let is_jump = |call: &Call| {
            function_of(call.callee)
                .is_some_and(|it| it == function_of(call.caller).unwrap_or(entries[call.caller.index()].name))
        };
        let jumps = Vec::from_iter(
            dump.measurements.calls.rows().filter(|row| is_jump(&row.key)).map(|row| (row.key, row.count)),
        );
        let mut calls = Table::new(dump.measurements.own.width());
        let mut call_sites = Table::new(dump.measurements.own.width());
        let hosts = hosts(&jumps, |record| function_of(record).is_none(), entries.len());
        let host = |record: RecordId| hosts.get(&record).copied().unwrap_or(record);
        for row in dump.measurements.calls.rows().filter(|row| !is_jump(&row.key)) {
            calls.append(Call { caller: host(row.key.caller), ..row.key }, row.count, row.costs);
        }
        for row in dump.measurements.call_sites.rows() {
            let site = Site { record: host(row.key.site.record), ..row.key.site };
            // The jump may stand in inlined code, which has a record of its own.
            if function_of(row.key.callee).is_none() {
                call_sites.append(CallSite { site, ..row.key }, row.count, row.costs);
            }
        }

        // A profile without addresses keeps the row with the self cost that callgrind gave it, as other readers show it.
        let keeps_rows = !dump.header.has_addresses();
        let mut members =
            Vec::from_iter(hosts.iter().map(|(&member, &host)| (member, host, function_of(member).is_some())));
        members.sort_unstable();
        for &(member, host, _) in members.iter().filter(|&&(_, _, is_cold)| !is_cold) {
            // Records of the function that lead to one record of its cold part cannot be told apart after the jump.
            let (member, host) = (entries[member.index()], &mut entries[host.index()]);
            host.level = if member.level == host.level { host.level } else { Level::Unknown };
            host.context = common_callers(member.context, host.context, interner);
        }
        let mut counts = HashMap::<RecordId, u64>::default();
        jumps.iter().for_each(|&(jump, count)| *counts.entry(jump.callee).or_default() += count);
        for (member, host, is_cold) in members {
            if is_cold && keeps_rows {
                entries[member.index()].level = Level::Outermost;
                let own = dump.measurements.own.row(member.index());
                calls.append(Call { caller: host, callee: member }, counts.get(&member).copied().unwrap_or(0), own);
            } else {
                entries[member.index()] = entries[host.index()];
            }
        }
        (dump.measurements.calls, dump.measurements.call_sites) = (calls, call_sites);
        self.extend_stacks(interner);
        entries.iter_mut().for_each(|entry| entry.context = self.stacks[entry.context.index()]);
    }

    /// Returns whether one of the entries is of a cold part.
    fn find(&mut self, entries: &[Entry], interner: &mut Interner) -> bool {
        self.is_seen.resize(interner.names.count(), false);
        for entry in entries {
            if !std::mem::replace(&mut self.is_seen[entry.name.index()], true)
                && let Some(function) = without_cold(interner.names.get(entry.name))
            {
                self.functions.extend(interner.names.find(function).map(|function| (entry.name, function)));
            }
        }
        !self.functions.is_empty() && entries.iter().any(|entry| self.functions.contains_key(&entry.name))
    }

    fn extend_stacks(&mut self, interner: &mut Interner) {
        for stack in (self.stacks.len()..interner.contexts.count()).map(ContextId::new) {
            let joined = interner.contexts.split(stack).map_or(stack, |(parent, name)| {
                let callers = self.stacks[parent.index()];
                match self.functions.get(&name) {
                    Some(&function) if interner.contexts.frames(callers).next() == Some(function) => callers,
                    Some(&function) => interner.contexts.push(callers, function),
                    None if callers == parent => stack,
                    None => interner.contexts.push(callers, name),
                }
            });
            self.stacks.push(joined);
        }
    }
}

/// For each end of a jump, one record of the function itself that stands for all which the jumps connect.
fn hosts(jumps: &[(Call, u64)], is_hot: impl Fn(RecordId) -> bool, records: usize) -> HashMap<RecordId, RecordId> {
    let mut groups = UnionFind::new(records);
    jumps.iter().for_each(|(jump, _)| _ = groups.union(jump.caller.index(), jump.callee.index()));
    let ends = || jumps.iter().flat_map(|(jump, _)| [jump.caller, jump.callee]);
    let hosts = HashMap::from_iter(ends().filter(|&end| is_hot(end)).map(|end| (groups.find(end.index()), end)));
    ends().filter_map(|end| Some((end, *hosts.get(&groups.find(end.index()))?))).collect()
}

/// The nearest callers that two stacks have in common.
fn common_callers(first: ContextId, second: ContextId, interner: &mut Interner) -> ContextId {
    let pairs = interner.contexts.frames(first).zip(interner.contexts.frames(second));
    let common = Vec::from_iter(pairs.take_while(|(first, second)| first == second).map(|(name, _)| name));
    common.into_iter().rev().fold(ContextId::EMPTY, |stack, name| interner.contexts.push(stack, name))
}
