//! What was measured: the selected parts of any number of inputs, added up.

mod breakdown;
mod cold_parts;
mod collector;
mod coroutines;
mod cycles;
mod error;
mod file_names;
mod find;
mod forks;
mod gaps;
mod gungraun;
mod merge;
mod origins;
mod parts;
mod perf_map;
mod recursion;
mod run;
mod run_files;
mod selection;
mod spawns;
mod tally;
mod weighted;

use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashSet;

pub use crate::symbol::Pattern;
pub(crate) use breakdown::{Breakdown, Slice, SliceKey};
pub use collector::Split;
pub(crate) use collector::read as collect;
pub(crate) use cycles::Cycles;
pub use error::Error;
pub use find::FoundProfiles;
pub(crate) use forks::{EXEC_FUNCTIONS, FORK_FUNCTIONS, is_exec_dump, is_fork_dump};
pub use gungraun::Generation;
pub use origins::{OriginRules, Origins, Package};
pub use parts::{Part, PartKind};
pub(crate) use perf_map::names_in_perf_map;
pub use run::{Benchmark, Run};
pub use selection::Selection;
pub use tally::{FirstRun, Function, FunctionId, Record};

use crate::callgrind::{Event, Input};
use crate::model::{Contexts, Cost, Detail, Entry, Measurements, NameId, Names, RecordId, SourceDigest, Unmeasured};
use crate::symbol::{demangle, is_shared_library};
use tally::Tally;

/// Functions, their records, and what each cost.
#[derive(Clone, Debug)]
pub struct Profile {
    names: Arc<Names>,
    contexts: Arc<Contexts>,
    about: Arc<About>,
    tally: Tally,
    totals: Vec<Cost>,
    estimated: bool,
    /// The calls of each root that a cut has left without their caller, by its name, object and file.
    cut_calls: Vec<([NameId; 3], u64)>,
    /// If a single fold is all that shared costs out, the names of the callbacks whose callers it had to guess.
    guessed_callbacks: Option<HashSet<NameId>>,
}

/// The texts that tell one function from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity<'a> {
    /// The name, as the profile spells it.
    pub name: &'a str,
    /// The path of the executable or library.
    pub object: &'a str,
    /// The path of the source file.
    pub file: &'a str,
}

/// What holds for all profiles from one reading.
#[derive(Clone, Debug)]
struct About {
    events: Vec<Event>,
    formulas: Vec<(String, String)>,
    /// The hash of each line, for the source files that a recording has a digest of.
    sources: std::collections::BTreeMap<String, SourceDigest>,
    origin_rules: OriginRules,
    detail: Detail,
    /// The programs that ran in a recording, but whose cost it lacks.
    unmeasured: Vec<Unmeasured>,
    parts: Vec<Part>,
    warnings: Vec<String>,
}

impl Profile {
    /// Reads the inputs and adds up the selected parts. A [`Loader`](crate::load::Loader) also cuts and folds them.
    ///
    /// # Errors
    ///
    /// Fails if an input cannot be read, is no profile or is damaged, or if the selection finds nothing.
    pub fn read(inputs: Vec<Input>, selection: &Selection) -> Result<Self, Error> {
        Ok(collector::read(inputs, selection, Split::Nothing, None)?.sum())
    }

    /// Reads one stream or slice on the calling thread. The `name` is for messages.
    ///
    /// # Errors
    ///
    /// Fails like [`read`](Self::read).
    pub fn from_reader(name: &str, stream: impl std::io::Read, selection: &Selection) -> Result<Self, Error> {
        Ok(collector::read_stream(name, stream, selection)?.sum())
    }

    fn new(names: Arc<Names>, contexts: Arc<Contexts>, about: Arc<About>, tally: Tally) -> Self {
        let mut totals = vec![0; about.events.len()];
        (0..tally.records.len()).for_each(|record| crate::model::add(&mut totals, tally.measurements.own.row(record)));
        Self { names, contexts, about, tally, totals, estimated: false, cut_calls: Vec::new(), guessed_callbacks: None }
    }

    /// The same run with other records, whose contexts are in `contexts`.
    pub(crate) fn reshaped(&self, contexts: Contexts, entries: &[Entry], measurements: Measurements) -> Self {
        let tally = recursion::correct_levels(Tally::new(entries, measurements), recursion::LevelSource::CutStacks);
        let profile = Self::new(self.names.clone(), Arc::new(contexts), self.about.clone(), tally);
        Self {
            estimated: self.estimated || entries.iter().any(|entry| entry.is_shared_out),
            cut_calls: self.cut_calls.clone(),
            ..profile
        }
    }

    /// Notes that only the calls to functions of these names were shared out.
    pub(crate) fn with_guessed_callbacks(self, names: HashSet<NameId>) -> Self {
        Self { guessed_callbacks: Some(names), ..self }
    }

    /// Whether the calls to a function of this name may be a guess, where their caller's costs were shared out.
    pub(crate) fn may_be_guessed_callee(&self, name: NameId) -> bool {
        self.guessed_callbacks.as_ref().is_none_or(|names| names.contains(&name))
    }

    /// Whether the program switched stacks, as coroutines do.
    pub(crate) fn switches_stacks(&self) -> bool {
        self.tally.functions.iter().any(|function| function.spans_switch)
    }

    /// A copy whose only event is `self.events()[event]`. It keeps the ids of names, functions and records.
    pub fn for_event(&self, event: usize) -> Self {
        let about = Arc::new(About { events: vec![self.about.events[event].clone()], ..About::clone(&self.about) });
        let profile = Self::new(self.names.clone(), self.contexts.clone(), about, self.tally.for_event(event));
        Self {
            estimated: self.estimated,
            cut_calls: self.cut_calls.clone(),
            guessed_callbacks: self.guessed_callbacks.clone(),
            ..profile
        }
    }

    /// Keeps the count of calls whose caller was cut off.
    pub(crate) fn with_cut_calls(mut self, calls: impl IntoIterator<Item = (Function, u64)>) -> Self {
        self.cut_calls.extend(calls.into_iter().map(|(it, count)| (it.key(), count)));
        self
    }

    /// Those calls, by their callee.
    pub(crate) fn cut_calls(&self) -> impl Iterator<Item = (FunctionId, u64)> {
        self.cut_calls
            .iter()
            .filter_map(|&([name, object, file], count)| Some((self.tally.find(name, object, file)?, count)))
    }

    /// How much of the inputs was kept.
    pub(crate) fn detail(&self) -> Detail {
        self.about.detail
    }

    pub(crate) fn cycles(&self) -> Cycles {
        Cycles::new(&self.tally)
    }

    /// The records, spelled out.
    pub(crate) fn entries(&self) -> Vec<Entry> {
        self.tally.entries()
    }

    /// The events, in the order of every row of costs. There is at least one.
    pub fn events(&self) -> &[Event] {
        &self.about.events
    }

    /// The sum of the self costs, for each event.
    pub fn totals(&self) -> &[Cost] {
        &self.totals
    }

    /// Every part of the inputs, selected or not.
    pub fn parts(&self) -> &[Part] {
        &self.about.parts
    }

    /// Whether callgrind wrote all of it, so that advice about valgrind's flags applies.
    pub fn is_from_callgrind(&self) -> bool {
        self.parts().iter().all(|part| !part.selected || part.is_from_callgrind)
    }

    /// What was measured: the one benchmark that was selected, or else the command of the first process.
    pub fn subject(&self) -> Option<&str> {
        let parts = self.parts().iter().filter(|part| part.selected);
        let mut benchmarks = parts.clone().filter(|part| part.kind == PartKind::Benchmark);
        match benchmarks.next() {
            Some(first) if benchmarks.all(|part| part.name == first.name) => Some(&first.name),
            Some(first) => first.command.as_deref()?.split(' ').next().map(crate::symbol::normalized_file_name),
            None => parts.filter_map(|part| part.command.as_deref()).next(),
        }
    }

    /// What was odd about the inputs.
    pub fn warnings(&self) -> &[String] {
        &self.about.warnings
    }

    /// The corrections that it was read with.
    pub(crate) fn origin_rules(&self) -> &OriginRules {
        &self.about.origin_rules
    }

    /// The programs that ran in a recording, but whose cost it lacks.
    pub(crate) fn unmeasured(&self) -> &[Unmeasured] {
        &self.about.unmeasured
    }

    /// Whether cutting or folding had to share costs out by proportion.
    pub fn is_estimated(&self) -> bool {
        self.estimated
    }

    /// The text of a name.
    pub fn name(&self, name: NameId) -> &str {
        self.names.get(name)
    }

    /// Whether it is the name of an inlined function.
    pub fn is_inlined(&self, name: NameId) -> bool {
        self.names.is_inlined(name)
    }

    /// Whether any of its functions is an inlined one.
    pub fn has_inline_frames(&self) -> bool {
        self.tally.functions.iter().any(|function| self.is_inlined(function.name))
    }

    /// A short hash of each line of a source file, as it was when the run was recorded. There is none for a file
    /// that was newer than its binary then.
    pub fn source_digest(&self, path: &str) -> Option<&[u16]> {
        self.digest_of(path).filter(|digest| !digest.is_newer).map(|digest| &digest.lines[..])
    }

    pub(crate) fn digest_of(&self, path: &str) -> Option<&SourceDigest> {
        self.about.sources.get(path)
    }

    /// Whether the text is the file's as it was recorded. It is taken to be if the recording has no digest of it.
    pub fn may_be_source(&self, path: &str, text: &str) -> bool {
        self.digest_of(path).is_none_or(|digest| SourceDigest::of(path, text).lines == digest.lines)
    }

    /// The profile with only the self costs and lines of some functions, and with no calls.
    #[cfg(feature = "causes")]
    pub(crate) fn with_self_costs_of(&self, is_kept: impl Fn(&Function) -> bool) -> Self {
        let (all, mut kept) = (self.measurements(), Measurements::new(self.totals.len()));
        let is_kept = |record: RecordId| is_kept(self.function(self.record(record).function));
        kept.own.resize(self.records().len());
        for record in (0..self.records().len()).filter(|&record| is_kept(RecordId::new(record))) {
            kept.own.add(record, all.own.row(record));
        }
        for row in all.sites.rows().filter(|row| is_kept(row.key.record)) {
            kept.sites.append(row.key, row.count, row.costs);
        }
        Self::new(self.names.clone(), self.contexts.clone(), self.about.clone(), Tally::new(&self.entries(), kept))
    }

    /// The callers that records are separated by.
    pub fn contexts(&self) -> &Contexts {
        &self.contexts
    }

    /// Every function that ran or was called.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = (FunctionId, &Function)> + Clone {
        self.tally.functions.iter().enumerate().map(|(index, function)| (FunctionId::new(index), function))
    }

    /// The paths of the executables that ran.
    pub(crate) fn executables(&self) -> impl Iterator<Item = &str> {
        let objects = std::collections::BTreeSet::from_iter(self.tally.functions.iter().map(|it| it.object));
        let paths = objects.into_iter().filter(|&object| object != NameId::UNKNOWN).map(|object| self.name(object));
        paths.filter(|path| !is_shared_library(path))
    }

    /// The functions that have this name, raw or demangled. Several may share it, in different files or objects.
    pub fn functions_named(&self, name: &str) -> impl Iterator<Item = FunctionId> {
        let demangled = demangle(name);
        let is_named = move |known: &str| known == name || known == demangled || demangle(known) == name;
        self.functions().map(|(id, _)| id).filter(move |&id| is_named(self.function_name(id)))
    }

    /// One function.
    pub fn function(&self, function: FunctionId) -> &Function {
        &self.tally.functions[function.index()]
    }

    /// A function's name, without marks.
    pub fn function_name(&self, function: FunctionId) -> &str {
        self.name(self.function(function).name)
    }

    /// A function's name, object and file, which order functions however they were read.
    pub fn identity(&self, function: FunctionId) -> Identity<'_> {
        let Function { name, object, file, .. } = *self.function(function);
        Identity { name: self.name(name), object: self.name(object), file: self.name(file) }
    }

    /// When the oldest of its files was written.
    pub fn written(&self) -> Option<SystemTime> {
        let files = self.parts().chunk_by(|a, b| a.file == b.file);
        files.filter_map(|parts| std::fs::metadata(&parts[0].file).ok()?.modified().ok()).min()
    }

    /// Every record, indexed by [`RecordId`].
    pub fn records(&self) -> &[Record] {
        &self.tally.records
    }

    /// One record.
    pub fn record(&self, record: RecordId) -> Record {
        self.tally.records[record.index()]
    }

    /// The costs, calls and branches of the records.
    pub fn measurements(&self) -> &Measurements {
        &self.tally.measurements
    }

    /// Whether it was recorded and read with the addresses of its instructions.
    pub fn has_addresses(&self) -> bool {
        self.measurements().sites.rows().any(|row| row.key.address != 0)
    }

    /// The distinct names of functions and of their callers.
    pub fn frame_names(&self) -> Vec<NameId> {
        let mut seen = vec![false; self.names.count()];
        let names = self
            .tally
            .functions
            .iter()
            .map(|function| function.name)
            .chain(self.contexts.iter().map(|(_, _, name)| name));
        names.filter(|name| !std::mem::replace(&mut seen[name.index()], true)).collect()
    }
}
