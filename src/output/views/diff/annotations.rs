//! A comparison as annotations on the lines of a pull request.

use std::io::{self, Write};
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::DiffReport;
use super::causes::{place, reason};
use super::checkout::Checkout;
use crate::graph::{Cause, Causes};
use crate::model::Cost;
use crate::output::numbers::{percent, signed};
use crate::output::printable;
use crate::symbol::label;

/// GitHub keeps this many annotations of each level for one step, and drops the later ones.
const MOST_ANNOTATIONS: usize = 10;

/// A cause, and what it was measured in.
struct Finding<'a> {
    cause: &'a Cause,
    /// The causes of its benchmark, and its place among them.
    among: &'a Causes,
    rank: usize,
    /// `None` stands for the whole run.
    benchmark: Option<&'a str>,
    event: &'a str,
    old_cost: Cost,
}

impl DiffReport<'_> {
    /// Writes GitHub's workflow commands, which put each cause on its line. Paths are made relative to `checkout`.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_annotations(&self, checkout: &Path, out: &mut dyn Write) -> io::Result<()> {
        let checkout = Checkout::new(checkout, &self.comparison.sides.new.run.total);
        let has_failed = self.failures.is_some_and(|failures| !failures.is_empty());
        let verdict_level = if has_failed { "error" } else { "notice" };
        // The verdict comes last, so its place is taken from the start.
        let mut counts = HashMap::from_iter([(verdict_level, 1)]);
        for finding in self.findings() {
            let level = match finding.cause.change {
                ..0 => "notice",
                _ if has_failed => "error",
                _ => "warning",
            };
            let count = counts.entry(level).or_default();
            if *count < MOST_ANNOTATIONS {
                *count += 1;
                finding.write(level, &checkout, out)?;
            }
        }
        writeln!(out, "::{verdict_level} title=regrind::{}", escape_message(&self.headline()))
    }

    /// Each place once. Each benchmark's first cause comes before any second one, since only the first few are shown.
    fn findings(&self) -> Vec<Finding<'_>> {
        let whole = (None, &*self.events()[0].name, self.comparison.total.costs(0).old, self.causes);
        let each = self.benchmark_causes.iter().map(|it| (Some(it.name), it.event, it.old_cost, &it.causes));
        let mut findings = Vec::new();
        for (benchmark, event, old_cost, all) in each.chain([whole]) {
            let ranked = all.causes.iter().enumerate();
            findings.extend(ranked.map(|(rank, cause)| Finding {
                cause,
                among: all,
                rank,
                benchmark,
                event,
                old_cost,
            }));
        }
        findings.sort_by_key(|finding| finding.rank);
        let mut seen = HashSet::default();
        findings.retain(|&Finding { cause, .. }| seen.insert((cause.function, cause.line)));
        findings
    }
}

impl Finding<'_> {
    fn write(&self, level: &str, checkout: &Checkout, out: &mut dyn Write) -> io::Result<()> {
        let (cause, function) = (self.cause, &self.among.functions[self.cause.function]);
        let mut message = self.message();
        write!(out, "::{level} ")?;
        match function.file().and_then(|file| checkout.find(file, &function.name)) {
            Some(file) => {
                write!(out, "file={},", escape_property(&file.to_string_lossy()))?;
                cause.line.iter().try_for_each(|line| write!(out, "line={line},"))?;
            }
            None => message.extend(place(cause, self.among).map(|place| format!(" (at {place})"))),
        }
        writeln!(out, "title={}::{}", escape_property(&label(&function.name)), escape_message(&message))
    }

    fn message(&self) -> String {
        let Self { cause, among, event, old_cost, .. } = *self;
        let share =
            if old_cost == 0 { String::new() } else { format!(" ({:+.2}%)", percent(cause.change, old_cost.abs())) };
        let benchmark = self.benchmark.map(|name| format!(" in {name}")).unwrap_or_default();
        format!("{} {event}{share}{benchmark}: {}", signed(cause.change), reason(cause, &among.functions))
    }
}

fn escape_message(text: &str) -> String {
    printable(text).replace('%', "%25")
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}
