//! Finds the inlined function that an instruction belongs to, while the cost lines are read.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::limits;
use super::name_tables::NameTables;
use super::part::{FunctionKey, InlineSite, PartBuilder};
use crate::model::{DebugInfo, InlineTable, NameId, RecordId};

/// The inline tables of one process, with what has been looked up in the current part.
pub(super) struct Inlining {
    info: Arc<DebugInfo>,
    /// Each object's place among the tables.
    tables: HashMap<NameId, usize>,
    /// For each frame of each table, its record under the function that last needed it.
    records: Vec<Vec<Option<FrameRecord>>>,
    /// The instructions of a block come in order, so most have the answer of the one before.
    last: Option<Answer>,
    missing: Vec<u32>,
}

#[derive(Clone, Copy)]
struct FrameRecord {
    host: RecordId,
    record: RecordId,
}

struct Answer {
    host: RecordId,
    addresses: Range<u64>,
    record: RecordId,
}

impl Inlining {
    /// `None` if nothing is known to be inlined.
    pub fn new(info: Arc<DebugInfo>, names: &mut NameTables) -> Option<Self> {
        let known = info.inline_tables.iter().enumerate().filter(|(_, table)| !table.ranges.is_empty());
        let tables = known.map(|(place, table)| (names.interner.names.intern(table.object.as_bytes()), place));
        let tables = HashMap::from_iter(tables);
        let records = vec![Vec::new(); info.inline_tables.len()];
        (!tables.is_empty()).then_some(Self { info, tables, records, last: None, missing: Vec::new() })
    }

    /// The record of the innermost function at an address in the code of `host`. That may be `host` itself.
    #[inline]
    pub fn record_at(
        &mut self,
        host: RecordId,
        object: NameId,
        address: u64,
        part: &mut PartBuilder,
        names: &mut NameTables,
    ) -> RecordId {
        if let Some(last) = self.last.as_ref().filter(|last| last.host == host && last.addresses.contains(&address)) {
            return last.record;
        }
        let (addresses, record) = match self.tables.get(&object) {
            None => (0..u64::MAX, host),
            Some(&table) => match frame_at(&self.info.inline_tables[table], address) {
                (addresses, None) => (addresses, host),
                (addresses, Some(frame)) => (addresses, self.frame_record(table, frame, (host, object), part, names)),
            },
        };
        self.last = Some(Answer { host, addresses, record });
        record
    }

    fn frame_record(
        &mut self,
        table: usize,
        innermost: u32,
        (host, object): (RecordId, NameId),
        part: &mut PartBuilder,
        names: &mut NameTables,
    ) -> RecordId {
        let (records, table) = (&mut self.records[table], &self.info.inline_tables[table]);
        records.resize(table.frames.len(), None);
        let (mut next, mut record) = (Some(innermost), host);
        while let Some(frame) = next.filter(|_| self.missing.len() < limits::INLINE_DEPTH) {
            let Some(known) = records.get(frame as usize) else { break };
            if let Some(known) = known.filter(|known| known.host == host) {
                record = known.record;
                break;
            }
            self.missing.push(frame);
            next = table.frames[frame as usize].parent;
        }
        while let Some(place) = self.missing.pop() {
            let frame = table.frames[place as usize];
            let text = |string: u32| table.strings.get(string as usize).map_or("???", String::as_str).as_bytes();
            let [file, call_file] = [frame.file, frame.call_file].map(|path| names.interner.names.intern(text(path)));
            let raw_name = names.raw_names.literal(names.interner.names.intern_inlined(text(frame.name)));
            let site = InlineSite { caller: record, file: call_file, line: frame.call_line };
            record = part.inline_record(FunctionKey { object, file, raw_name }, site);
            records[place as usize] = Some(FrameRecord { host, record });
        }
        record
    }
}

/// The innermost frame at an address, and the addresses around it that have the same answer.
fn frame_at(table: &InlineTable, address: u64) -> (Range<u64>, Option<u32>) {
    let after = table.ranges.partition_point(|range| range.addresses.start <= address);
    let before = after.checked_sub(1).map(|place| &table.ranges[place]);
    match before {
        Some(range) if range.addresses.contains(&address) => (range.addresses.clone(), Some(range.frame)),
        _ => {
            let end = table.ranges.get(after).map_or(u64::MAX, |range| range.addresses.start);
            (before.map_or(0, |range| range.addresses.end)..end, None)
        }
    }
}
