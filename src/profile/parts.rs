//! The dumps that the inputs hold.

use crate::callgrind::{Cost, Dump};

/// Why a part was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// The program asked for it under a name, as CodSpeed does for each benchmark.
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
    /// A benchmark's URI, else the reason for the dump, the command or the file.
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
    /// Whether it counts in the profile.
    pub selected: bool,
    /// Whether it is cut off.
    pub truncated: bool,
    /// Its number among the dumps of its process.
    pub(super) dump: Option<u64>,
    /// Whether it shows the program start. Only looked for when instructions are read.
    pub(super) saw_start: bool,
}

impl Part {
    pub(super) fn new(number: usize, dump: &Dump) -> Self {
        let header = &dump.header;
        let trigger = header.trigger.as_deref();
        let request = trigger
            .and_then(|trigger| trigger.strip_prefix("Client Request:"))
            .map(str::trim)
            .filter(|text| !text.is_empty());
        let kind = match request {
            Some(text) if text.starts_with("Metadata:") => PartKind::Metadata,
            Some(_) => PartKind::Benchmark,
            None if trigger == Some("Program termination") => PartKind::Termination,
            None => PartKind::Dump,
        };
        Self {
            number,
            name: request.or(trigger).or(header.command.as_deref()).unwrap_or(&dump.file).into(),
            kind,
            file: dump.file.clone(),
            command: header.command.clone(),
            pid: header.pid,
            thread: header.thread,
            events: header.events.clone(),
            derived_events: header.available_events().split_off(header.events.len()),
            total: dump.totals.first().copied(),
            selected: false,
            truncated: dump.truncated,
            dump: header.part,
            saw_start: false,
        }
    }

    pub(super) fn describe(&self) -> String {
        let ids = [("pid", self.pid), ("thread", self.thread)]
            .map(|(what, id)| id.map(|id| format!(", {what} {id}")).unwrap_or_default());
        format!("{}: {} ({}{})", self.number, self.name, self.kind.as_str(), ids.concat())
    }
}
