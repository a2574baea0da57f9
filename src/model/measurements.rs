//! The figures of a part or of a whole profile, by record.

use super::{Costs, NameId, Table};
use crate::id::id;

id! {
    /// A function at one recursion level and in one context.
    pub RecordId
}

/// How much of a file to keep. Each step costs time and memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Functions, their contexts and their calls.
    #[default]
    Functions,
    /// Also source lines, which are not kept apart by context.
    Lines,
    /// Source lines that are kept apart by context, so that a cut at a root is exact for them too.
    LinesByContext,
    /// Also instruction addresses and branches.
    Instructions,
}

/// Calls from one record to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// Who calls.
    pub caller: RecordId,
    /// Who is called.
    pub callee: RecordId,
}

/// A source line or an instruction of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// Whose code it is.
    pub record: RecordId,
    /// The source file, which for inlined code is not the function's.
    pub file: NameId,
    /// The line, or 0.
    pub line: u32,
    /// The instruction's address, or 0.
    pub address: u64,
}

/// Calls from one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    /// Where the call is made.
    pub site: Site,
    /// Who is called.
    pub callee: RecordId,
    /// The address that is called, or 0.
    pub target: u64,
}

/// A branch that was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Jump {
    /// Whose code it is.
    pub record: RecordId,
    /// The branch's address.
    pub from: u64,
    /// The address that it went to.
    pub to: u64,
}

/// Everything that was counted. Which tables are filled depends on the [`Detail`].
#[derive(Clone, Debug)]
pub struct Measurements {
    /// Self cost, one row for each record.
    pub own: Costs,
    /// The number of calls and their inclusive cost.
    pub calls: Table<Call>,
    /// Self cost by site.
    pub sites: Table<Site>,
    /// Calls by site.
    pub call_sites: Table<CallSite>,
    /// How often each branch was taken. These rows have no costs.
    pub jumps: Table<Jump>,
}

impl Measurements {
    pub(crate) fn new(events: usize) -> Self {
        Self {
            own: Costs::new(events),
            calls: Table::new(events),
            sites: Table::new(events),
            call_sites: Table::new(events),
            jumps: Table::new(0),
        }
    }

    /// Moves each record `r` to `moved[r]`, one of `records`. Several may move to the same one.
    pub(crate) fn renumber(&mut self, moved: &[RecordId], records: usize) {
        if moved.iter().map(|record| record.index()).eq(0..records) {
            return;
        }
        let mut own = Costs::new(self.own.width());
        own.resize(records);
        for (old, new) in moved.iter().enumerate() {
            own.add(new.index(), self.own.row(old));
        }
        self.own = own;
        self.rekey(moved);
    }

    /// Like `renumber`, for all but the self costs.
    pub(crate) fn rekey(&mut self, moved: &[RecordId]) {
        let new = |record: RecordId| moved[record.index()];
        let site = |site: Site| Site { record: new(site.record), ..site };
        self.calls.rekey(|call| Call { caller: new(call.caller), callee: new(call.callee) });
        self.sites.rekey(site);
        self.call_sites.rekey(|call| CallSite { site: site(call.site), callee: new(call.callee), ..call });
        self.jumps.rekey(|jump| Jump { record: new(jump.record), ..jump });
    }

    /// Adds `other`, whose record `r` is `moved[r]` here, where there are now `records`.
    pub(crate) fn absorb(&mut self, mut other: Self, moved: &[RecordId], records: usize) {
        self.own.resize(records);
        for (old, new) in moved.iter().enumerate() {
            self.own.add(new.index(), other.own.row(old));
        }
        other.rekey(moved);
        self.calls.absorb(other.calls);
        self.sites.absorb(other.sites);
        self.call_sites.absorb(other.call_sites);
        self.jumps.absorb(other.jumps);
    }

    pub(crate) fn rename_files(&mut self, rename: impl Fn(NameId) -> NameId) {
        let site = |site: Site| Site { file: rename(site.file), ..site };
        self.sites.rekey(site);
        self.call_sites.rekey(|call| CallSite { site: site(call.site), ..call });
    }

    /// Multiplies every cost and count.
    pub(crate) fn scale(&mut self, factor: f64) {
        self.own.scale(factor);
        self.calls.scale(factor);
        self.sites.scale(factor);
        self.call_sites.scale(factor);
        self.jumps.scale(factor);
    }

    /// A copy with only one of the events.
    pub(crate) fn for_event(&self, event: usize) -> Self {
        Self {
            own: self.own.column(event),
            calls: self.calls.column(event),
            sites: self.sites.column(event),
            call_sites: self.call_sites.column(event),
            jumps: self.jumps.clone(),
        }
    }

    /// Keeps the given events, in the given order.
    pub(crate) fn select(&mut self, columns: &[usize]) {
        self.own.select(columns);
        self.calls.select(columns);
        self.sites.select(columns);
        self.call_sites.select(columns);
    }
}
