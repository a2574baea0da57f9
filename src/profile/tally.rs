//! Records and their figures, each record once.

use foldhash::HashMap;

use crate::id::id;
use crate::model::{ContextId, Entry, InlineInstance, Level, Measurements, NameId, RecordId};

id! {
    /// A function of a [`Profile`](super::Profile).
    pub FunctionId
}

/// Orders the functions of a valgrind run by when each first ran.
pub type FirstRun = u32;

/// Functions of one name differ by their object or their file.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// The name, without marks.
    pub name: NameId,
    /// The executable or library.
    pub object: NameId,
    /// The source file.
    pub file: NameId,
    /// Known only from valgrind's compressed names.
    pub first_run: Option<FirstRun>,
    /// Whether an input has calls to it but no block for it. Their whole cost then counts as its self cost.
    pub lacks_block: bool,
    /// Whether cutting or folding had to share out its costs by proportion.
    pub is_shared_out: bool,
    /// Whether it was running when the program switched stacks, so that its figures are estimates.
    pub(crate) spans_switch: bool,
}

impl Function {
    /// Its name, object and file. Unlike its id, they stay the same when a profile is cut or folded.
    pub(crate) fn key(&self) -> [NameId; 3] {
        [self.name, self.object, self.file]
    }
}

/// The calls of a function at one recursion level and from one chain of callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// Whose calls they are.
    pub function: FunctionId,
    /// Whether the function was already on the stack.
    pub level: Level,
    /// The nearest callers, as far as they were recorded.
    pub context: ContextId,
    /// Which inlined copy it is.
    pub instance: InlineInstance,
}

#[derive(Clone, Debug)]
pub(super) struct Tally {
    pub functions: Vec<Function>,
    pub records: Vec<Record>,
    pub measurements: Measurements,
    function_ids: HashMap<(NameId, NameId, NameId), FunctionId>,
    record_ids: HashMap<Record, RecordId>,
}

impl Tally {
    pub fn empty(events: usize) -> Self {
        Self::new(&[], Measurements::new(events))
    }

    /// Entries that say the same become one record.
    pub fn new(entries: &[Entry], measurements: Measurements) -> Self {
        let (function_ids, mut record_ids) = (HashMap::default(), HashMap::default());
        record_ids.reserve(entries.len());
        let mut tally = Self { functions: Vec::new(), records: Vec::new(), measurements, function_ids, record_ids };
        let moved: Vec<_> = entries.iter().map(|entry| tally.record(entry)).collect();
        tally.measurements.renumber(&moved, tally.records.len());
        tally
    }

    pub fn absorb(&mut self, other: Self) {
        if self.records.is_empty() {
            *self = other;
            return;
        }
        let moved: Vec<_> = other.entries().iter().map(|entry| self.record(entry)).collect();
        self.measurements.absorb(other.measurements, &moved, self.records.len());
    }

    /// A copy with only one of the events.
    pub fn for_event(&self, event: usize) -> Self {
        Self {
            functions: self.functions.clone(),
            records: self.records.clone(),
            measurements: self.measurements.for_event(event),
            function_ids: self.function_ids.clone(),
            record_ids: self.record_ids.clone(),
        }
    }

    pub fn find(&self, name: NameId, object: NameId, file: NameId) -> Option<FunctionId> {
        self.function_ids.get(&(object, file, name)).copied()
    }

    pub fn entries(&self) -> Vec<Entry> {
        let entry = |&Record { function, level, context, instance }: &Record| {
            let Function { name, object, file, first_run, lacks_block, is_shared_out, spans_switch } =
                self.functions[function.index()];
            Entry { object, file, name, level, context, instance, first_run, lacks_block, is_shared_out, spans_switch }
        };
        self.records.iter().map(entry).collect()
    }

    fn record(&mut self, entry: &Entry) -> RecordId {
        let &Entry {
            object,
            file,
            name,
            level,
            context,
            instance,
            first_run,
            lacks_block,
            is_shared_out,
            spans_switch,
        } = entry;
        let function = *self.function_ids.entry((object, file, name)).or_insert_with(|| {
            self.functions.push(Function { name, object, file, first_run, lacks_block, is_shared_out, spans_switch });
            FunctionId::new(self.functions.len() - 1)
        });
        self.functions[function.index()].lacks_block |= lacks_block;
        self.functions[function.index()].is_shared_out |= is_shared_out;
        self.functions[function.index()].spans_switch |= spans_switch;
        let earliest = &mut self.functions[function.index()].first_run;
        *earliest = earliest.iter().copied().chain(first_run).min();
        let record = Record { function, level, context, instance };
        *self.record_ids.entry(record).or_insert_with(|| {
            self.records.push(record);
            RecordId::new(self.records.len() - 1)
        })
    }
}
