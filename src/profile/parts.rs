//! The dumps that the inputs hold.

use crate::callgrind::{Dump, FolderPlace};
use crate::model::Cost;

/// Why a part was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// It belongs to a benchmark: the program asked for it under a name, as CodSpeed does, or such a part spawned
    /// its process, or gungraun wrote its file.
    Benchmark,
    /// CodSpeed's note about its harness.
    Metadata,
    /// The program ended.
    Termination,
    /// Any other reason, or none given.
    Dump,
}

impl PartKind {
    /// The kind as a word.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Benchmark => "benchmark",
            Self::Metadata => "metadata",
            Self::Termination => "termination",
            Self::Dump => "dump",
        }
    }
}

/// One dump of one thread or process.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its place among all parts of all inputs, from 1.
    pub number: usize,
    /// A benchmark's URI or path, else the reason for the dump, the command or the file.
    pub name: String,
    /// Why it was written.
    pub kind: PartKind,
    /// The input that holds it.
    pub file: String,
    /// The command that was profiled.
    pub command: Option<String>,
    /// The process.
    pub pid: Option<u64>,
    /// The thread, where threads were separated.
    pub thread: Option<u64>,
    /// The events that it records.
    pub events: Vec<String>,
    /// The events that can be worked out from those.
    pub derived_events: Vec<String>,
    /// The sum of its self costs in the first chosen event, if it has that.
    pub total: Option<Cost>,
    /// The sum of its self costs in each event that was read. [`Events::All`](crate::callgrind::Events::All) reads all.
    pub totals: Vec<Cost>,
    /// Whether it counts in the profile.
    pub selected: bool,
    /// Whether it is cut off.
    pub truncated: bool,
    /// Whether it was recorded with the addresses of its instructions.
    pub has_addresses: bool,
    /// Whether its recording has notes on its binaries and sources.
    pub has_notes: bool,
    /// Whether nothing was collected in it.
    pub is_empty: bool,
    /// Whether callgrind wrote it, so that valgrind's flags decide what it holds.
    pub is_from_callgrind: bool,
    trigger: Option<String>,
    /// The processes that were started while it was measured.
    pub(super) spawned: Vec<u64>,
    /// Its number among the dumps of its process.
    pub(super) dump: Option<u64>,
    /// Whether it shows the program start. Only looked for when instructions are read.
    pub(super) saw_start: bool,
}

impl Part {
    pub(super) fn new(number: usize, dump: &Dump, location: &FolderPlace) -> Self {
        let header = &dump.header;
        let trigger = header.trigger.as_deref();
        let request = trigger
            .and_then(|trigger| trigger.strip_prefix("Client Request:"))
            .map(str::trim)
            .filter(|text| !text.is_empty());
        let gungraun = match location {
            FolderPlace::Benchmark(name) => Some(name.as_str()),
            FolderPlace::Alone | FolderPlace::File(_) => None,
        };
        let kind = match request {
            _ if gungraun.is_some() => PartKind::Benchmark,
            Some(text) if text.starts_with("Metadata:") => PartKind::Metadata,
            Some(_) => PartKind::Benchmark,
            None if trigger == Some("Program termination") => PartKind::Termination,
            None => PartKind::Dump,
        };
        // `callgrind_control --dump=NAME` writes the trigger `dump NAME`.
        let reason = trigger.map(|trigger| trigger.strip_prefix("dump ").unwrap_or(trigger));
        Self {
            number,
            name: gungraun.or(request).or(reason).or(header.command.as_deref()).unwrap_or(&dump.file).into(),
            kind,
            file: dump.file.clone(),
            command: header.command.clone(),
            pid: header.pid,
            thread: header.thread,
            events: header.events.clone(),
            derived_events: header.available_events().split_off(header.events.len()),
            total: dump.totals.first().copied(),
            totals: dump.totals.clone(),
            selected: false,
            truncated: dump.truncated,
            has_addresses: header.has_addresses(),
            has_notes: dump.debug_info.is_some(),
            is_empty: dump.is_empty,
            is_from_callgrind: header.is_from_callgrind(),
            trigger: header.trigger.clone(),
            spawned: header.spawned.clone(),
            dump: header.part,
            saw_start: false,
        }
    }

    /// What selects it: its name, the whole trigger of a named dump, and the function of `--dump-after=FUNCTION`.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let whole = Some(self.trigger()).filter(|trigger| trigger.strip_prefix("dump ") == Some(&self.name));
        let function = ["--dump-before=", "--dump-after="].iter().find_map(|flag| self.name.strip_prefix(flag));
        [Some(&*self.name), whole, function].into_iter().flatten()
    }

    pub(super) fn ends_process(&self) -> bool {
        self.trigger() == "Program termination"
    }

    /// Why valgrind wrote it, in valgrind's words.
    pub(super) fn trigger(&self) -> &str {
        self.trigger.as_deref().unwrap_or_default()
    }

    pub(super) fn describe(&self) -> String {
        let ids = [("pid", self.pid), ("thread", self.thread)]
            .map(|(what, id)| id.map(|id| format!(", {what} {id}")).unwrap_or_default());
        format!("{}: {} ({}{})", self.number, self.name, self.kind.as_str(), ids.concat())
    }
}
