//! Keeps only what ran under a chosen frame.

mod inside;
mod levels;

use foldhash::{HashMap, HashSet};
use inside::{Inside, inside};

use super::flow::{float, scale};
use crate::model::{
    Call, CallSite, ContextId, Contexts, Cost, Detail, Entry, Jump, Measurements, NameId, RecordId, Row, Site,
};
use crate::profile::{FunctionId, Profile};

/// The profile with each stack starting at its outermost frame among `roots`, and without the
/// stacks that have none. A function that also ran elsewhere is split exactly where contexts
/// allow it, and else by the cost of the calls from either side.
pub fn cut_at_root(profile: &Profile, roots: impl IntoIterator<Item = NameId>) -> Profile {
    let roots = HashSet::from_iter(roots);
    let mut contexts = Contexts::default();
    let mut cut = vec![ContextId::EMPTY; profile.contexts().count()];
    for (stack, parent, name) in profile.contexts().iter() {
        if cut[parent.index()] != ContextId::EMPTY || roots.contains(&name) {
            cut[stack.index()] = contexts.push(cut[parent.index()], name);
        }
    }
    let mut entries = profile.entries();
    let is_certain = |entry: &Entry| roots.contains(&entry.name) || cut[entry.context.index()] != ContextId::EMPTY;
    let certain = Vec::from_iter(entries.iter().map(is_certain));
    // A function's recursion marks say whether it is under itself, but not whether it is under another root.
    let is_single = profile.functions().filter(|(_, function)| roots.contains(&function.name)).count() == 1;
    let events = Vec::from_iter((0..profile.events().len()).map(|event| inside(profile, event, &certain, is_single)));
    for (record, entry) in entries.iter_mut().enumerate() {
        entry.is_shared_out |= events.iter().any(|event| event.shares[record] > 0.0 && event.shares[record] < 1.0);
    }
    levels::forget_marks_from_outside(profile, &certain, &mut entries);
    let mut kept = Kept { all: entries, ids: vec![None; certain.len()], entries: Vec::new() };
    let mut figures = scaled(profile.measurements(), &events, &mut kept);
    scale_lines(profile, &events, &mut kept, &mut figures);
    // A chain that was cut before it reached the root still tells callers apart.
    let mut uncut = vec![ContextId::EMPTY; cut.len()];
    if kept.ids.iter().zip(&certain).any(|(id, certain)| id.is_some() && !certain) {
        for (stack, parent, name) in profile.contexts().iter() {
            uncut[stack.index()] = contexts.push(uncut[parent.index()], name);
        }
    }
    for entry in &mut kept.entries {
        entry.context = if is_certain(entry) { cut[entry.context.index()] } else { uncut[entry.context.index()] };
    }
    // A root was called as often as it was, whether from inside or from outside.
    let mut cut_calls = HashMap::<FunctionId, u64>::default();
    let root_of = |record: RecordId| {
        Some(profile.record(record).function).filter(|&it| roots.contains(&profile.function(it).name))
    };
    for (index, row) in profile.measurements().calls.rows().enumerate() {
        let Some(root) = root_of(row.key.callee) else { continue };
        let calls = cut_calls.entry(root).or_default();
        *calls = calls.saturating_add(row.count.saturating_sub(count_inside(&events[0], index, row)));
    }
    let cut_calls = cut_calls.into_iter().map(|(root, count)| (*profile.function(root), count));
    profile.reshaped(contexts, &kept.entries, figures).with_cut_calls(cut_calls)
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

fn is_inside(events: &[Inside], record: RecordId) -> bool {
    events.iter().any(|event| event.shares[record.index()] > 0.0)
}

/// How many of the calls in a row of the table were made inside.
fn count_inside(inside: &Inside, index: usize, row: Row<Call>) -> u64 {
    let share = match (inside.shares[row.key.caller.index()], row.costs[0]) {
        (share @ 1.0, _) | (share, ..=0) => share,
        (_, cost) => (float(inside.calls[index]) / float(cost)).min(1.0),
    };
    scale(row.count.into(), share) as u64
}

/// The self costs, calls and branches that are inside.
fn scaled(all: &Measurements, events: &[Inside], kept: &mut Kept) -> Measurements {
    let mut figures = Measurements::new(events.len());
    for record in (0..kept.all.len()).map(RecordId::new).filter(|&record| is_inside(events, record)) {
        kept.id(record);
        figures.own.push(&Vec::from_iter(events.iter().map(|event| event.own[record.index()])));
    }
    for (index, row) in all.calls.rows().enumerate().filter(|(_, row)| is_inside(events, row.key.caller)) {
        let costs = Vec::from_iter(events.iter().map(|event| event.calls[index]));
        let count = count_inside(&events[0], index, row);
        if count > 0 || costs.iter().any(|&cost| cost != 0) {
            let call = Call { caller: kept.id(row.key.caller), callee: kept.id(row.key.callee) };
            figures.calls.append(call, count, &costs);
        }
    }
    for row in all.jumps.rows().filter(|row| is_inside(events, row.key.record)) {
        let count = scale(row.count.into(), events[0].shares[row.key.record.index()]) as u64;
        figures.jumps.append(Jump { record: kept.id(row.key.record), ..row.key }, count, &[]);
    }
    figures.own.resize(kept.entries.len());
    figures
}

/// The records of one piece of code, whose lines are booked together.
struct Code {
    /// One of them that is inside.
    record: Option<RecordId>,
    /// In each event, their cost inside and their whole cost.
    costs: Vec<(f64, f64)>,
}

/// Where lines are not kept apart by context, each takes the share that its function has inside.
fn scale_lines(profile: &Profile, events: &[Inside], kept: &mut Kept, figures: &mut Measurements) {
    let all = profile.measurements();
    if all.sites.is_empty() && all.call_sites.is_empty() {
        return;
    }
    let mut through = all.own.clone();
    all.calls.rows().for_each(|row| through.add(row.key.caller.index(), row.costs));
    let code_of = |record: RecordId| (profile.record(record).function, profile.record(record).instance.place());
    let mut codes = HashMap::<(FunctionId, u32), Code>::default();
    for record in (0..profile.records().len()).map(RecordId::new) {
        let fresh = || Code { record: None, costs: vec![(0.0, 0.0); events.len()] };
        let code = codes.entry(code_of(record)).or_insert_with(fresh);
        code.record = code.record.or(kept.ids[record.index()]);
        for ((sums, event), &cost) in code.costs.iter_mut().zip(events).zip(through.row(record.index())) {
            *sums = (sums.0 + event.shares[record.index()] * float(cost), sums.1 + float(cost));
        }
    }
    let locate = |record: RecordId, address: u64| match address {
        0 if profile.detail() == Detail::Lines => {
            let code = &codes[&code_of(record)];
            let shares = code.costs.iter().map(|&(inside, all)| if all == 0.0 { 1.0 } else { inside / all });
            Some((code.record?, Vec::from_iter(shares)))
        }
        _ => Some((kept.ids[record.index()]?, events.iter().map(|event| event.shares[record.index()]).collect())),
    };
    let costs =
        |costs: &[Cost], shares: &[f64]| Vec::from_iter(costs.iter().zip(shares).map(|(&it, &by)| scale(it, by)));
    for row in all.sites.rows() {
        let Some((record, shares)) = locate(row.key.record, row.key.address) else { continue };
        kept.entries[record.index()].is_shared_out |= shares[0] < 1.0;
        figures.sites.append(Site { record, ..row.key }, 0, &costs(row.costs, &shares));
    }
    for row in all.call_sites.rows() {
        let CallSite { site, callee, target } = row.key;
        let ends = locate(site.record, site.address).zip(locate(callee, site.address));
        let Some(((record, shares), (callee, _))) = ends else { continue };
        let call = CallSite { site: Site { record, ..site }, callee, target };
        figures.call_sites.append(call, scale(row.count.into(), shares[0]) as u64, &costs(row.costs, &shares));
    }
}
