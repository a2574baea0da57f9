//! Adds up the body of one part, and finds at its end who each callee is.

use foldhash::HashMap;

use super::dialect::{self, Producer};
use super::invocations::{Invocations, Misfit};
use super::raw_names::{RawNameId, RawNames};
use crate::model::{
    Call, CallSite, Cost, Detail, Entry, InlineInstance, Interner, Level, Measurements, NameId, Names, RecordId, Site,
    add,
};
use crate::symbol::suffix::without_cold;

/// A function as a line names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FunctionKey {
    pub object: NameId,
    pub file: NameId,
    pub raw_name: RawNameId,
}

/// Where a function was inlined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InlineSite {
    pub caller: RecordId,
    pub file: NameId,
    /// The calling line, or 0.
    pub line: u32,
}

struct Pending {
    key: FunctionKey,
    id: Option<u32>,
    has_block: bool,
    inlined_into: Option<InlineSite>,
}

#[derive(Default)]
pub(super) struct Records {
    all: Vec<Pending>,
    /// The first record of each raw name, which is nearly always its only one.
    by_raw_name: Vec<Option<RecordId>>,
    others: HashMap<(FunctionKey, Option<InlineSite>), RecordId>,
    /// For each record so far, one that stands for its function in all contexts, and those by object, file and name.
    stand_ins: Vec<RecordId>,
    by_head: HashMap<[NameId; 3], RecordId>,
    /// The stand-ins of inlined copies, by their place in their caller's stand-in.
    by_site: HashMap<(FunctionKey, InlineSite), RecordId>,
}

/// The body of the part that is being read.
pub(super) struct PartBuilder {
    records: Records,
    pub measurements: Measurements,
    invocations: Option<Invocations>,
}

/// The body of a part that has ended.
pub(super) struct FinishedPart {
    pub entries: Vec<Entry>,
    pub measurements: Measurements,
    pub is_tree: bool,
}

impl FinishedPart {
    /// Gives each callee without a block the cost of the calls to it, and returns the sum of that.
    ///
    /// Profilers that filter their output, such as yappi, leave such callees behind.
    pub fn charge_callees_without_block(&mut self, detail: Detail) -> Vec<Cost> {
        let Measurements { own, calls, sites, .. } = &mut self.measurements;
        let mut sum = vec![0; own.width()];
        if !self.entries.iter().any(|entry| entry.lacks_block) {
            return sum;
        }
        for row in calls.rows().filter(|row| self.entries[row.key.callee.index()].lacks_block) {
            let record = row.key.callee;
            own.add(record.index(), row.costs);
            add(&mut sum, row.costs);
            if detail != Detail::Functions {
                sites.add(Site { record, file: self.entries[record.index()].file, line: 0, address: 0 }, 0, row.costs);
            }
        }
        sum
    }
}

impl PartBuilder {
    /// `records` is empty, but has the room that the last part needed.
    pub fn new(events: usize, producer: Producer, records: Records) -> Self {
        let invocations = producer.writes_invocations().then(Invocations::default);
        Self { records, measurements: Measurements::new(events), invocations }
    }

    #[inline(always)]
    pub fn record(&mut self, key: FunctionKey, id: Option<u32>) -> RecordId {
        match self.records.by_raw_name.get(key.raw_name.index()) {
            Some(&Some(first)) if self.records.all[first.index()].key == key => first,
            _ => self.other_record(key, id, None),
        }
    }

    fn other_record(&mut self, key: FunctionKey, id: Option<u32>, inlined_into: Option<InlineSite>) -> RecordId {
        let Records { all, by_raw_name, others, .. } = &mut self.records;
        let fresh = RecordId::new(all.len());
        if by_raw_name.len() <= key.raw_name.index() {
            by_raw_name.resize(key.raw_name.index() + 1, None);
        }
        let record = match &mut by_raw_name[key.raw_name.index()] {
            first @ None if inlined_into.is_none() => *first.insert(fresh),
            _ => *others.entry((key, inlined_into)).or_insert(fresh),
        };
        if record == fresh {
            all.push(Pending { key, id, has_block: inlined_into.is_some(), inlined_into });
            self.measurements.own.resize(all.len());
        }
        record
    }

    /// Lines are booked under one record of a function, or there would be a copy of them for every context.
    #[inline]
    pub fn stand_in(&mut self, record: RecordId, raw_names: &RawNames, names: &Names) -> RecordId {
        let Records { all, stand_ins, by_head, by_site, .. } = &mut self.records;
        while stand_ins.len() <= record.index() {
            let own = RecordId::new(stand_ins.len());
            let Pending { key, inlined_into, .. } = all[own.index()];
            let stand_in = match (inlined_into, raw_names.head(key.raw_name, names)) {
                (Some(site), _) => {
                    let site = InlineSite { caller: stand_ins[site.caller.index()], ..site };
                    *by_site.entry((key, site)).or_insert(own)
                }
                (None, Some(name)) => *by_head.entry([key.object, key.file, name]).or_insert(own),
                (None, None) => own,
            };
            stand_ins.push(stand_in);
        }
        stand_ins[record.index()]
    }

    pub fn function_of(&self, record: RecordId) -> FunctionKey {
        self.records.all[record.index()].key
    }

    /// The record of a function that was inlined at `site`.
    pub fn inline_record(&mut self, key: FunctionKey, site: InlineSite) -> RecordId {
        self.other_record(key, None, Some(site))
    }

    /// All that follows the jump to a cold part is booked under it, so an inlined function that jumps must not get that.
    fn jump_to_cold_parts_from_hosts(&mut self, raw_names: &mut RawNames, interner: &mut Interner) {
        let records = &self.records.all;
        if records.iter().all(|pending| pending.inlined_into.is_none()) {
            return;
        }
        let is_cold = Vec::from_iter(records.iter().map(|pending| {
            let name = raw_names.label(pending.key.raw_name, interner).name;
            without_cold(interner.names.get(name)).is_some()
        }));
        let host = |record| {
            std::iter::successors(Some(record), |it: &RecordId| Some(records[it.index()].inlined_into?.caller)).last()
        };
        let from_host = |call: Call| Call { caller: host(call.caller).unwrap_or(call.caller), ..call };
        self.measurements.calls.rekey(|call| if is_cold[call.callee.index()] { from_host(call) } else { call });
    }

    /// Adds a call to each inlined function, which costs all that was spent in it. How often it ran is not known.
    fn call_inlined_functions(&mut self, detail: Detail, raw_names: &RawNames, names: &Names) {
        if self.records.all.iter().all(|pending| pending.inlined_into.is_none()) {
            return;
        }
        let mut inclusive = self.measurements.own.clone();
        self.measurements.calls.rows().for_each(|row| inclusive.add(row.key.caller.index(), row.costs));
        let mut costs = Vec::new();
        // A record comes after the one that it was inlined into.
        for callee in (0..self.records.all.len()).rev().map(RecordId::new) {
            let Some(InlineSite { caller, file, line }) = self.records.all[callee.index()].inlined_into else {
                continue;
            };
            inclusive.row(callee.index()).clone_into(&mut costs);
            inclusive.add(caller.index(), &costs);
            self.measurements.calls.append(Call { caller, callee }, 0, &costs);
            if detail != Detail::Functions {
                let mut booked = |id| if detail == Detail::Lines { self.stand_in(id, raw_names, names) } else { id };
                let site = Site { record: booked(caller), file, line, address: 0 };
                let call = CallSite { site, callee: booked(callee), target: 0 };
                self.measurements.call_sites.add(call, 0, &costs);
            }
        }
    }

    /// Starts a block of cost lines.
    #[inline(always)]
    pub fn open_block(&mut self, key: FunctionKey, id: Option<u32>) -> RecordId {
        let record = self.record(key, id);
        let pending = &mut self.records.all[record.index()];
        if !pending.has_block {
            (pending.has_block, pending.id) = (true, id);
        }
        let width = self.measurements.own.width();
        log(&mut self.invocations, |calls| calls.open(record, key.raw_name, width));
        record
    }

    #[inline(always)]
    pub fn add_own(&mut self, record: RecordId, costs: &[Cost]) {
        self.measurements.own.add(record.index(), costs);
        log(&mut self.invocations, |calls| calls.add_own(costs));
    }

    #[inline(always)]
    pub fn add_call(&mut self, call: Call, count: u64, costs: &[Cost], producer: Producer) {
        // Valgrind lists a call site once in a part, so there is little to add up.
        match producer {
            Producer::Callgrind => self.measurements.calls.append(call, count, costs),
            _ => self.measurements.calls.add(call, count, costs),
        }
        let records = &self.records.all;
        log(&mut self.invocations, |calls| calls.add_call(records[call.callee.index()].key.raw_name, count, costs));
    }

    /// Notes a cost that passed while other fibers ran. It is nobody's self cost.
    #[cold]
    pub fn add_fiber_switch(&mut self, costs: &[Cost]) {
        if let Some(invocations) = &mut self.invocations {
            invocations.add_fiber_switch(costs);
        }
    }

    /// Also returns the emptied records, for the next part.
    pub fn finish(
        mut self,
        producer: Producer,
        detail: Detail,
        raw_names: &mut RawNames,
        interner: &mut Interner,
    ) -> (FinishedPart, Records) {
        self.jump_to_cold_parts_from_hosts(raw_names, interner);
        self.call_inlined_functions(detail, raw_names, &interner.names);
        let Self { records, measurements, invocations } = &mut self;
        log(invocations, Invocations::close);
        let mut entries: Vec<Entry> = Vec::with_capacity(records.all.len());
        for pending in &records.all {
            let FunctionKey { object, file, raw_name } = pending.key;
            let label = raw_names.label(raw_name, interner);
            let mut entry = Entry {
                object,
                file,
                name: label.name,
                level: label.mark.unwrap_or(Level::Outermost),
                context: label.context,
                instance: InlineInstance::default(),
                first_run: pending.id.filter(|_| producer.numbers_functions()),
                lacks_block: false,
                is_shared_out: false,
                spans_switch: false,
            };
            if let Some(site) = pending.inlined_into {
                let caller = entries[site.caller.index()];
                (entry.level, entry.context) = (Level::Unknown, interner.contexts.push(caller.context, caller.name));
                let line = (detail != Detail::Functions).then_some(site.line);
                entry.instance = InlineInstance::inside(&caller, interner.names.get(caller.name), line);
            }
            entries.push(entry);
        }
        if !producer.names_callees_fully() && records.all.iter().any(|pending| !pending.has_block) {
            records.identify_callees(&mut entries, interner);
        }
        let is_tree = invocations.is_some();
        if let Some(invocations) = invocations.take() {
            invocations.unfold(&mut entries, measurements, interner);
        }
        records.clear();
        (FinishedPart { entries, measurements: self.measurements, is_tree }, self.records)
    }
}

/// Notes something in the log of calls, and gives the log up when it stops making sense.
#[inline(always)]
fn log(invocations: &mut Option<Invocations>, note: impl FnOnce(&mut Invocations) -> Result<(), Misfit>) {
    if invocations.as_mut().is_some_and(|calls| note(calls).is_err()) {
        *invocations = None;
    }
}

impl Records {
    fn clear(&mut self) {
        for pending in self.all.drain(..) {
            self.by_raw_name[pending.key.raw_name.index()] = None;
        }
        self.others.clear();
        self.stand_ins.clear();
        self.by_head.clear();
        self.by_site.clear();
    }

    /// A callee's file and object are often wrong or left out. One that has no block is the
    /// function with a block that has its id, else its object and name, else its name.
    fn identify_callees(&self, entries: &mut [Entry], interner: &Interner) {
        #[derive(PartialEq, Eq, Hash)]
        enum Clue {
            Id(u32),
            InObject(NameId),
            Name,
        }
        let clues =
            |entry: &Entry| [entry.first_run.map(Clue::Id), Some(Clue::InObject(entry.object)), Some(Clue::Name)];
        let mut wanted = vec![false; interner.names.count()];
        let callees: Vec<usize> = (0..entries.len()).filter(|&index| !self.all[index].has_block).collect();
        let plain = |name: NameId| {
            dialect::without_copy_number(interner.names.get(name)).and_then(|name| interner.names.find(name))
        };
        for name in
            callees.iter().flat_map(|&callee| [Some(entries[callee].name), plain(entries[callee].name)]).flatten()
        {
            wanted[name.index()] = true;
        }
        let mut blocks = HashMap::default();
        for (entry, _) in
            entries.iter().zip(&self.all).filter(|(entry, pending)| pending.has_block && wanted[entry.name.index()])
        {
            for clue in clues(entry).into_iter().flatten() {
                blocks.entry((entry.name, clue)).or_insert((entry.object, entry.file, entry.name));
            }
        }
        for callee in callees {
            let entry = &mut entries[callee];
            // Valgrind never leaves out an object, so a block in another one is another function.
            let trusted = |clue: &Clue| entry.first_run.is_none() || *clue != Clue::Name;
            let names = [Some(entry.name), plain(entry.name)].into_iter().flatten();
            let mut candidates =
                names.flat_map(|name| clues(entry).into_iter().flatten().filter(trusted).map(move |clue| (name, clue)));
            let found = candidates.find_map(|key| blocks.get(&key));
            drop(candidates);
            match found {
                Some(&block) => (entry.object, entry.file, entry.name) = block,
                None => entry.lacks_block = true,
            }
        }
    }
}
