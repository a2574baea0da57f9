//! Charges the cost of folded functions to the lines that call them.

use foldhash::HashMap;

use super::attribution::{Attribution, FoldedCall};
use super::stays;
use crate::graph::flow::Shares;
use crate::model::{CallSite, Cost, Measurements, RecordId, Site, Table};
use crate::profile::{FunctionId, Profile};

/// A function, or one inlined copy of it. Its lines are booked under any one of its records.
type Code = (FunctionId, u32);

/// The lines of one piece of code that call another, each with its cost.
type CallingLines<'a> = Vec<(Site, &'a [Cost])>;

/// Returns the records in which several lines call one folded function, and had to share what that calls back.
pub(super) fn move_to_callers(
    profile: &Profile,
    hosts: &[RecordId],
    attribution: &Attribution,
    figures: &mut Measurements,
) -> Vec<RecordId> {
    let measured = profile.measurements();
    if measured.sites.is_empty() && measured.call_sites.is_empty() {
        return Vec::new();
    }
    let code =
        |record: RecordId| -> Code { (profile.record(record).function, profile.record(record).instance.place()) };
    let mut staying = HashMap::default();
    for record in (0..hosts.len()).map(RecordId::new).filter(|&record| stays(hosts, record)) {
        staying.entry(code(record)).or_insert(record);
    }
    let booked = |record: RecordId| staying.get(&code(record)).copied();
    for row in measured.sites.rows() {
        if let Some(record) = booked(row.key.record) {
            figures.sites.append(Site { record, ..row.key }, 0, row.costs);
        }
    }
    let mut calling = HashMap::<(Code, Code), CallingLines>::default();
    for row in measured.call_sites.rows() {
        let Some(record) = booked(row.key.site.record) else { continue };
        let site = Site { record, ..row.key.site };
        match booked(row.key.callee) {
            Some(callee) => figures.call_sites.append(CallSite { site, callee, ..row.key }, row.count, row.costs),
            None => calling.entry((code(record), code(row.key.callee))).or_default().push((site, row.costs)),
        }
    }

    let mut costs = vec![0; measured.own.width()];
    let mut divide = |source: FoldedCall, count: u64, amounts: &[Cost], take: &mut dyn FnMut(Site, u64, &[Cost])| {
        let Some(lines) = calling.get(&(code(source.caller), code(source.folded))) else {
            let (record, function) = (source.caller, profile.record(source.caller).function);
            return take(Site { record, file: profile.function(function).file, line: 0, address: 0 }, count, amounts);
        };
        // A line's weight is at least 1, so that what cost nothing in an event still goes somewhere.
        let all = |event: usize| lines.iter().map(|(_, costs)| costs[event].max(1)).sum();
        let mut counts = Shares::new(count.into(), all(0));
        let mut shares =
            Vec::from_iter(amounts.iter().enumerate().map(|(event, it)| Shares::new(it.abs(), all(event))));
        for &(site, weights) in lines {
            for (event, cost) in costs.iter_mut().enumerate() {
                *cost = amounts[event].signum() * shares[event].next(weights[event].max(1));
            }
            take(site, counts.next(weights[0].max(1)) as u64, &costs);
        }
    };
    // The contexts of one piece of code are added up first, so that its lines are divided once and exactly.
    let mut first = HashMap::default();
    let mut same_code = |it: FoldedCall| *first.entry((code(it.caller), code(it.folded))).or_insert(it);
    let mut absorbed = Table::new(measured.own.width());
    attribution.absorbed.rows().for_each(|row| absorbed.add(same_code(row.key), 0, row.costs));
    let mut callbacks = Table::new(measured.own.width());
    for row in attribution.callbacks.rows() {
        callbacks.add((same_code(row.key.0), booked(row.key.1).unwrap_or(row.key.1)), row.count, row.costs);
    }
    for row in absorbed.rows() {
        divide(row.key, 0, row.costs, &mut |site, _, costs| figures.sites.append(site, 0, costs));
    }
    for row in callbacks.rows() {
        let (source, callee) = row.key;
        divide(source, row.count, row.costs, &mut |site, count, costs| {
            figures.call_sites.append(CallSite { site, callee, target: 0 }, count, costs);
        });
    }
    let has_several_lines = |sources: &[FoldedCall]| {
        let sites = sources.iter().filter_map(|source| calling.get(&(code(source.caller), code(source.folded))));
        let mut lines = sites.flatten().map(|(site, _)| (site.file, site.line));
        lines.next().is_some_and(|first| lines.any(|line| line != first))
    };
    let single = callbacks.rows().map(|row| row.key.0).filter(|&source| has_several_lines(&[source]));
    let merged = attribution.merged_calls.iter().filter(|sources| has_several_lines(sources)).map(|sources| sources[0]);
    single.chain(merged).map(|source| source.caller).collect()
}
