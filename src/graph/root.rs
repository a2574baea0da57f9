//! Keeps only what ran under a chosen frame.

use foldhash::HashSet;

use super::flow::{Arc, Flow, Shares, scale};
use crate::model::{Call, CallSite, ContextId, Contexts, Cost, Entry, Jump, Measurements, NameId, RecordId, Site};
use crate::profile::Profile;

/// How much of each figure of one event arose under a root.
struct Inside {
    shares: Vec<f64>,
    own: Vec<Cost>,
    calls: Vec<Cost>,
}

/// The profile with each stack starting at its outermost frame among `roots`, and without the
/// stacks that have none. A function that also ran elsewhere is split exactly where contexts
/// allow it, and else by the cost of the calls from either side.
pub fn cut_at_root(profile: &Profile, roots: &HashSet<NameId>) -> Profile {
    let mut contexts = Contexts::default();
    let mut cut = vec![ContextId::EMPTY; profile.contexts().count()];
    for (stack, parent, name) in profile.contexts().iter() {
        if cut[parent.index()] != ContextId::EMPTY || roots.contains(&name) {
            cut[stack.index()] = contexts.push(cut[parent.index()], name);
        }
    }
    let entries = profile.entries();
    let certain: Vec<_> = entries
        .iter()
        .map(|entry| roots.contains(&entry.name) || cut[entry.context.index()] != ContextId::EMPTY)
        .collect();
    let events: Vec<_> = (0..profile.events().len()).map(|event| inside(profile, event, &certain)).collect();
    let mut kept = Kept { all: entries, ids: vec![None; certain.len()], entries: Vec::new() };
    let figures = scaled(profile.measurements(), &events, &mut kept);
    // A chain that was cut before it reached the root still tells callers apart.
    let mut uncut = vec![ContextId::EMPTY; cut.len()];
    if kept.ids.iter().zip(&certain).any(|(id, certain)| id.is_some() && !certain) {
        profile
            .contexts()
            .iter()
            .for_each(|(stack, parent, name)| uncut[stack.index()] = contexts.push(uncut[parent.index()], name));
    }
    for entry in &mut kept.entries {
        let known = roots.contains(&entry.name) || cut[entry.context.index()] != ContextId::EMPTY;
        entry.context = if known { cut[entry.context.index()] } else { uncut[entry.context.index()] };
    }
    let estimated = events.iter().flat_map(|event| &event.shares).any(|&share| share > 0.0 && share < 1.0);
    profile.reshaped(contexts, &kept.entries, figures, estimated)
}

fn inside(profile: &Profile, event: usize, certain: &[bool]) -> Inside {
    let figures = profile.measurements();
    let measured: Vec<_> = (0..certain.len()).map(|record| figures.own.row(record)[event]).collect();
    let arcs = figures.calls.rows().map(|row| {
        let (from, to) = (row.key.caller.index(), row.key.callee.index());
        // A certain record is inside whoever calls it.
        Arc { from, to, cost: if certain[to] { 0 } else { row.costs[event] } }
    });
    let flow = Flow::new(measured.clone(), arcs.collect());
    let rows: Vec<_> = figures.calls.rows().map(|row| row.costs[event]).collect();
    let mut entering = vec![0; certain.len()];
    let mut inside =
        Inside { shares: vec![0.0; certain.len()], own: vec![0; certain.len()], calls: vec![0; rows.len()] };
    for &record in &flow.order {
        let through = flow.through(record);
        let amount = if certain[record] { through } else { entering[record].min(through) };
        let share = if certain[record] { 1.0 } else { amount as f64 / through.max(1) as f64 };
        let mut pieces = Shares::new(amount, through);
        inside.shares[record] = share;
        inside.own[record] = pieces.next(flow.own[record]) + scale(measured[record].min(0), share);
        for row in flow.leaving.of(record) {
            let Arc { to, cost, .. } = flow.arcs[row];
            let piece = pieces.next(cost);
            entering[to] += piece;
            inside.calls[row] = if cost == rows[row] { piece } else { scale(rows[row], share) };
        }
    }
    inside
}

/// Numbers the records that remain.
struct Kept {
    all: Vec<Entry>,
    ids: Vec<Option<RecordId>>,
    entries: Vec<Entry>,
}

impl Kept {
    fn id(&mut self, old: RecordId) -> RecordId {
        *self.ids[old.index()].get_or_insert_with(|| {
            self.entries.push(self.all[old.index()]);
            RecordId::new(self.entries.len() - 1)
        })
    }
}

fn scaled(all: &Measurements, events: &[Inside], kept: &mut Kept) -> Measurements {
    let mut figures = Measurements::new(events.len());
    let is_inside = |record: RecordId| events.iter().any(|event| event.shares[record.index()] > 0.0);
    let count = |count: u64, record: RecordId| scale(count.into(), events[0].shares[record.index()]) as u64;
    let costs = |costs: &[Cost], record: RecordId| -> Vec<Cost> {
        costs.iter().zip(events).map(|(&cost, event)| scale(cost, event.shares[record.index()])).collect()
    };
    for record in (0..kept.all.len()).map(RecordId::new).filter(|&record| is_inside(record)) {
        kept.id(record);
        figures.own.push(&Vec::from_iter(events.iter().map(|event| event.own[record.index()])));
    }
    for (index, row) in all.calls.rows().enumerate().filter(|(_, row)| is_inside(row.key.caller)) {
        let (calls, costs) =
            (count(row.count, row.key.caller), Vec::from_iter(events.iter().map(|event| event.calls[index])));
        if calls > 0 || costs.iter().any(|&cost| cost != 0) {
            figures.calls.append(
                Call { caller: kept.id(row.key.caller), callee: kept.id(row.key.callee) },
                calls,
                &costs,
            );
        }
    }
    for row in all.sites.rows().filter(|row| is_inside(row.key.record)) {
        figures.sites.append(Site { record: kept.id(row.key.record), ..row.key }, 0, &costs(row.costs, row.key.record));
    }
    for row in all.call_sites.rows().filter(|row| is_inside(row.key.site.record)) {
        let (CallSite { site, callee, target }, caller) = (row.key, row.key.site.record);
        if let Some(callee) = kept.ids[callee.index()] {
            let site = Site { record: kept.id(caller), ..site };
            figures.call_sites.append(
                CallSite { site, callee, target },
                count(row.count, caller),
                &costs(row.costs, caller),
            );
        }
    }
    for row in all.jumps.rows().filter(|row| is_inside(row.key.record)) {
        figures.jumps.append(
            Jump { record: kept.id(row.key.record), ..row.key },
            count(row.count, row.key.record),
            &[],
        );
    }
    figures.own.resize(kept.entries.len());
    figures
}
