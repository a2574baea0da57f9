//! The `key: value` lines of a part.

use super::dialect::Producer;
use super::{ErrorKind, grammar, limits};
use crate::model::Cost;

/// The `desc:` by which a merged file says that a name without a mark is outermost.
pub(super) const EXACT_MARKS: &str = "Recursion: marked";

#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    pub producer: Producer,
    pub command: Option<String>,
    pub pid: Option<u64>,
    pub thread: Option<u64>,
    /// The number of the dump in its process.
    pub part: Option<u64>,
    /// Why valgrind dumped.
    pub trigger: Option<String>,
    /// The processes that were started during the part, as CodSpeed's valgrind notes them.
    pub spawned: Vec<u64>,
    pub events: Vec<String>,
    /// The name and the formula of each `event:` line that has one.
    pub formulas: Vec<(String, String)>,
    pub positions: Vec<String>,
    pub(super) exact_marks: bool,
    pub(super) totals: Option<Vec<Cost>>,
    pub(super) has_summary: bool,
    pub(super) starts_like_cachegrind: bool,
    /// Whether this part has an `events:` line of its own.
    pub(super) has_events: bool,
}

impl Header {
    /// The keys that the format defines.
    pub const KEYS: [&str; 12] = [
        "version",
        "creator",
        "pid",
        "cmd",
        "part",
        "thread",
        "desc",
        "positions",
        "event",
        "events",
        "summary",
        "totals",
    ];

    pub fn has_addresses(&self) -> bool {
        self.positions.iter().any(|column| column == "instr")
    }

    pub fn is_from_callgrind(&self) -> bool {
        self.producer == Producer::Callgrind || self.trigger.is_some()
    }

    /// The header of the next part of the file, which need not repeat what stays the same.
    pub(super) fn next(&self) -> Self {
        Self { trigger: None, spawned: Vec::new(), totals: None, has_summary: false, has_events: false, ..self.clone() }
    }

    pub(super) fn set(&mut self, key: &str, value: &str) -> Result<(), ErrorKind> {
        match key {
            "version" if value == "0.9.6" => self.producer = Producer::Xdebug,
            "version" if !matches!(value.split('.').next(), Some("0" | "1")) => {
                return Err(ErrorKind::Version(value.chars().take(40).collect()));
            }
            "creator" => (self.producer, self.exact_marks) = (Producer::of_creator(value), false),
            "cmd" => self.command = Some(value.into()),
            "pid" => self.pid = value.parse().ok(),
            "part" => self.part = value.parse().ok(),
            "thread" => self.thread = value.parse().ok(),
            "desc" => self.describe(value),
            "positions" => self.positions = words(value, "position columns", limits::POSITIONS)?,
            "events" => {
                (self.events, self.has_events) = (words(value, "events", limits::EVENTS)?, true);
                if self.events.is_empty() {
                    return Err(ErrorKind::Syntax { expected: "the names of the events", found: "events:".into() });
                }
            }
            "event" => self.define(value)?,
            "summary" => self.has_summary = true,
            "totals" => self.totals = Some(costs(value)),
            _ => {}
        }
        Ok(())
    }

    fn describe(&mut self, description: &str) {
        self.producer = self.producer.with_description(description);
        self.exact_marks |= description == EXACT_MARKS;
        if let Some(trigger) = description.strip_prefix("Trigger:") {
            self.trigger = Some(trigger.trim().into());
        }
        if let Some(pids) = description.strip_prefix("Spawned pid:") {
            self.spawned.extend(pids.split([' ', ',']).filter_map(|pid| pid.parse::<u64>().ok()));
        }
    }

    /// Reads `NAME [= FORMULA] [: long name]`.
    fn define(&mut self, definition: &str) -> Result<(), ErrorKind> {
        let definition = definition.split_once(':').map_or(definition, |(definition, _)| definition);
        if let Some((name, formula)) = definition.split_once('=') {
            self.formulas.retain(|(known, _)| known != name.trim());
            self.formulas.push((name.trim().into(), formula.trim().into()));
        }
        match self.formulas.len() > limits::EVENTS {
            true => Err(ErrorKind::TooMany { what: "event formulas", limit: limits::EVENTS }),
            false => Ok(()),
        }
    }
}

fn words(text: &str, what: &'static str, limit: usize) -> Result<Vec<String>, ErrorKind> {
    let words: Vec<_> = text.split_ascii_whitespace().take(limit + 1).map(String::from).collect();
    if words.len() > limit { Err(ErrorKind::TooMany { what, limit }) } else { Ok(words) }
}

fn costs(text: &str) -> Vec<Cost> {
    let line = format!("{text}\n");
    nom::combinator::iterator(line.as_bytes(), grammar::cost).take(limits::EVENTS).collect()
}
