//! Decodes the lines between the headers: who is current, who is called, and where.

use std::sync::Arc;

use super::ErrorKind;
use super::corrections::LineFiles;
use super::dialect::Producer;
use super::events::{Measure, within_limit};
use super::footprint::SeenLine;
use super::grammar::Key;
use super::inlining::Inlining;
use super::lookup::AddressWatch;
use super::name_tables::{NameTables, Named};
use super::part::{FunctionKey, InlineSite, PartBuilder};
use super::raw_names::RawNameId;
use super::scan::{BodyItem, Position, Scanned};
use crate::model::{Call, CallSite, Cost, DebugInfo, Detail, Jump, NameId, RecordId, Site};

/// What the next cost line belongs to, if not to the function itself.
#[derive(Clone, Copy)]
pub(super) enum Awaited {
    Call { callee: RecordId, count: u64, target: u64 },
    Jump { count: u64, target: u64 },
}

/// A cost line, with all that earlier lines say about it.
#[derive(Clone, Copy)]
pub(super) struct CostLine {
    /// The function whose block it is in.
    host: RecordId,
    /// The inlined function that a `cfni=` line has named, or else the host.
    named: RecordId,
    pub object: NameId,
    pub file: NameId,
    /// Both are 0 where positions are not read.
    pub address: u64,
    pub line: u64,
    pub awaited: Option<Awaited>,
}

/// The state that lines leave for later lines.
#[derive(Clone, Copy)]
struct Cursor {
    object: NameId,
    /// The last `fl=`, to which each `fn=` returns.
    home_file: Option<NameId>,
    file: NameId,
    function: Option<(FunctionKey, Option<u32>)>,
    /// Made at the first cost line, since `fn=` alone may only define an id.
    record: Option<RecordId>,
    inline_record: Option<RecordId>,
    /// The function's time is that of other fibers, which their own blocks count.
    switches_fibers: bool,
    callee_object: Option<NameId>,
    callee_file: Option<NameId>,
    callee: Option<(RawNameId, Option<u32>)>,
    awaited: Option<Awaited>,
    address: u64,
    line: u64,
}

pub(super) struct BodyDecoder {
    pub part: PartBuilder,
    pub measure: Measure,
    /// The sums of the self costs, by the file's columns.
    pub column_totals: Vec<Cost>,
    producer: Producer,
    detail: Detail,
    inline_frames: bool,
    /// Present if inlined functions are wanted, and known by their addresses.
    inlining: Option<Inlining>,
    /// Present if lines are wanted, and some are known to be of another file.
    line_files: Option<LineFiles>,
    /// Present if the addresses that ran are wanted.
    pub watch: Option<AddressWatch>,
    /// The lines that wait for their inlined functions, and the costs of one after the other.
    waiting: (Vec<CostLine>, Vec<Cost>),
    at: Cursor,
}

impl BodyDecoder {
    pub fn new(part: PartBuilder, measure: Measure, producer: Producer, detail: Detail, inline_frames: bool) -> Self {
        let at = Cursor {
            object: NameId::UNKNOWN,
            home_file: None,
            file: NameId::UNKNOWN,
            function: None,
            record: None,
            inline_record: None,
            switches_fibers: false,
            callee_object: None,
            callee_file: None,
            callee: None,
            awaited: None,
            address: 0,
            line: 0,
        };
        Self {
            part,
            column_totals: vec![0; measure.width],
            measure,
            producer,
            detail,
            inline_frames,
            inlining: None,
            line_files: None,
            watch: None,
            waiting: Default::default(),
            at,
        }
    }

    /// Takes what the binaries say about the addresses, as far as it is wanted. Returns whether any of it is.
    pub fn use_debug_info(&mut self, info: Arc<DebugInfo>, names: &mut NameTables) -> bool {
        if self.detail != Detail::Functions {
            self.line_files = LineFiles::new(&info, &mut names.interner.names);
        }
        if self.inline_frames {
            self.inlining = Inlining::new(info, names);
        }
        self.line_files.is_some() || self.inlining.is_some()
    }

    pub fn awaits_call_cost(&self) -> bool {
        matches!(self.at.awaited, Some(Awaited::Call { .. }))
    }

    /// Takes any item but a fault or an unknown key. `buffer` is scratch space.
    #[inline(always)]
    pub fn item(
        &mut self,
        item: BodyItem,
        scanned: &Scanned,
        text: &[u8],
        names: &mut NameTables,
        buffer: &mut Vec<Cost>,
    ) -> Result<(), ErrorKind> {
        let (key, named) = match item {
            BodyItem::Cost { costs, position } => {
                let columns = &scanned.costs[costs as usize..][..self.column_totals.len()];
                return self.cost_line(columns, scanned.positions.get(position as usize), names, buffer);
            }
            _ if self.awaits_call_cost() => return Err(ErrorKind::CallWithoutCost),
            BodyItem::Reference { key, id } => (key, Named::Reference(id)),
            BodyItem::Definition { key, id, text: name } => (key, Named::Definition(id, scanned.text(text, name))),
            BodyItem::Plain { key, text: name } => (key, Named::Plain(scanned.text(text, name))),
            BodyItem::Calls { count, target } => {
                let (raw_name, id) = self.at.callee.ok_or(ErrorKind::CallWithoutCallee)?;
                let object = self.at.callee_object.take().unwrap_or(self.at.object);
                let file = self.at.callee_file.take().unwrap_or(self.at.file);
                let callee = self.part.record(FunctionKey { object, file, raw_name }, id);
                let target = self.target(scanned, target);
                self.at.awaited = Some(Awaited::Call { callee, count: scanned.counts[count as usize], target });
                return Ok(());
            }
            BodyItem::Jump { count, target } => {
                self.at.awaited =
                    Some(Awaited::Jump { count: scanned.counts[count as usize], target: self.target(scanned, target) });
                return Ok(());
            }
            BodyItem::UnknownKey | BodyItem::Fault { .. } => return Ok(()),
        };
        self.name_line(key, named, names)
    }

    #[inline(always)]
    fn target(&self, scanned: &Scanned, index: u32) -> u64 {
        scanned.positions.get(index as usize).map_or(0, |target| target.address.from(self.at.address))
    }

    #[inline(always)]
    fn name_line(&mut self, key: Key, named: Named, names: &mut NameTables) -> Result<(), ErrorKind> {
        let at = &mut self.at;
        match key {
            Key::Object => at.object = names.object(named),
            Key::File => {
                at.file = names.file(named);
                at.home_file = Some(at.file);
            }
            Key::InlineFile => at.file = names.file(named),
            Key::Function => {
                // Old Python converters write `fi=` in place of `fl=`.
                at.file = at.home_file.unwrap_or(at.file);
                let raw_name = names.function(named, self.producer)?;
                at.function = Some((FunctionKey { object: at.object, file: at.file, raw_name }, named.id()));
                at.switches_fibers = self.producer == Producer::Xdebug && names.fiber_switches.contains(&raw_name);
                (at.record, at.inline_record, at.awaited) = (None, None, None);
                (at.callee_object, at.callee_file) = (None, None);
            }
            Key::CalleeObject => at.callee_object = Some(names.object(named)),
            Key::CalleeFile => at.callee_file = Some(names.file(named)),
            Key::Callee => at.callee = Some((names.function(named, self.producer)?, named.id())),
            Key::OtherFile => _ = names.file(named),
            Key::OtherFunction => _ = names.function(named, self.producer)?,
            Key::InlineFunction if self.inline_frames => {
                let site = InlineSite { caller: self.record(names), file: self.at.file, line: 0 };
                self.at.inline_record = names.inline_function(named).map(|raw_name| {
                    self.part.inline_record(FunctionKey { object: self.at.object, file: self.at.file, raw_name }, site)
                });
            }
            Key::InlineFunction => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn record(&mut self, names: &mut NameTables) -> RecordId {
        if let Some(record) = self.at.record {
            return record;
        }
        let (key, id) = self.at.function.unwrap_or_else(|| {
            (
                FunctionKey {
                    object: self.at.object,
                    file: self.at.file,
                    raw_name: names.raw_names.literal(NameId::UNKNOWN),
                },
                None,
            )
        });
        *self.at.record.insert(self.part.open_block(key, id))
    }

    #[inline(always)]
    fn cost_line(
        &mut self,
        columns: &[Cost],
        position: Option<&Position>,
        names: &mut NameTables,
        buffer: &mut Vec<Cost>,
    ) -> Result<(), ErrorKind> {
        let costs = self.measure.apply(columns, buffer)?;
        let host = self.record(names);
        let awaited = self.at.awaited.take();
        if !matches!(awaited, Some(Awaited::Call { .. })) {
            if self.at.switches_fibers {
                self.part.add_fiber_switch(costs);
                return Ok(());
            }
            for (total, column) in self.column_totals.iter_mut().zip(columns) {
                *total = within_limit(*total + column)?;
            }
        }
        let at = &mut self.at;
        let (address, line) = position.map_or((0, 0), |it| (it.address.from(at.address), it.line.from(at.line)));
        // The line after a call or a jump is no base for later positions, whatever the manual says.
        if awaited.is_none() {
            (at.address, at.line) = (address, line);
        }
        let named = at.inline_record.unwrap_or(host);
        let line = CostLine { host, named, object: at.object, file: at.file, address, line, awaited };
        if self.watch.is_none() || !self.holds_back(line, costs, names) {
            self.book(line, costs, names);
        }
        Ok(())
    }

    /// Shows a line to the watch, and keeps it if it has to wait.
    fn holds_back(&mut self, line: CostLine, costs: &[Cost], names: &NameTables) -> bool {
        let callee_object = match line.awaited {
            Some(Awaited::Call { callee, .. }) => Some(self.part.function_of(callee).object),
            _ => None,
        };
        let seen = SeenLine { line: &line, function: self.part.function_of(line.host), costs, callee_object };
        let waits = self.watch.as_mut().is_some_and(|watch| watch.see(seen, &names.interner.names));
        if waits {
            self.waiting.0.push(line);
            self.waiting.1.extend_from_slice(costs);
        }
        waits
    }

    /// Books the lines that have waited, with what is now known of their inlined functions.
    pub fn book_waiting(&mut self, info: Option<Arc<DebugInfo>>, names: &mut NameTables) {
        let (lines, costs) = std::mem::take(&mut self.waiting);
        if let Some(width) = costs.len().checked_div(lines.len()) {
            if let Some(info) = info {
                self.use_debug_info(info, names);
            }
            for (place, line) in lines.into_iter().enumerate() {
                self.book(line, &costs[place * width..][..width], names);
            }
        }
    }

    #[inline(always)]
    fn book(&mut self, line: CostLine, costs: &[Cost], names: &mut NameTables) {
        let record = match &mut self.inlining {
            Some(inlining) => inlining.record_at(line.host, line.object, line.address, &mut self.part, names),
            None => line.named,
        };
        match line.awaited {
            Some(Awaited::Call { callee, count, .. }) => {
                self.part.add_call(Call { caller: record, callee }, count, costs, self.producer);
            }
            _ => self.part.add_own(record, costs),
        }
        if self.detail != Detail::Functions {
            self.place(record, line, costs, names);
        }
    }

    /// Books a cost line under its line or instruction.
    fn place(&mut self, record: RecordId, line: CostLine, costs: &[Cost], names: &NameTables) {
        let CostLine { object, file, address, line, awaited, .. } = line;
        let by_address = self.detail == Detail::Instructions && address != 0;
        if matches!(awaited, Some(Awaited::Jump { .. })) && !by_address {
            return;
        }
        let file = self.line_files.as_ref().and_then(|files| files.file_at(object, address)).unwrap_or(file);
        let mut booked = |record| match self.detail {
            Detail::Lines => self.part.stand_in(record, &names.raw_names, &names.interner.names),
            _ => record,
        };
        let (original, record) = (record, booked(record));
        let awaited = match awaited {
            Some(Awaited::Call { callee, count, target }) => {
                Some(Awaited::Call { callee: booked(callee), count, target: if by_address { target } else { 0 } })
            }
            other => other,
        };
        let site =
            Site { record, file, line: line.try_into().unwrap_or(0), address: if by_address { address } else { 0 } };
        // Valgrind lists an instruction about once in a part, and without instructions a line.
        let is_once = by_address || self.producer == Producer::Callgrind && address == 0 && original == record;
        let measurements = &mut self.part.measurements;
        match awaited {
            Some(Awaited::Call { callee, count, target }) if is_once && !by_address => {
                measurements.call_sites.append(CallSite { site, callee, target }, count, costs);
            }
            Some(Awaited::Call { callee, count, target }) => {
                measurements.call_sites.add(CallSite { site, callee, target }, count, costs);
            }
            Some(Awaited::Jump { count, target }) => {
                measurements.jumps.append(Jump { record, from: address, to: target }, count, &[]);
            }
            None if is_once => measurements.sites.append(site, 0, costs),
            None => measurements.sites.add(site, 0, costs),
        }
    }
}
