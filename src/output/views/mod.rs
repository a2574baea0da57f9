//! The answers that are rows and columns, one file each.

mod blocks;
pub(super) mod diff;
mod edges;
mod groups;
mod hot_path;
mod order;
mod parts;
mod report;
mod residency;
mod symbol_order;
mod trim;

pub use blocks::{blocks, function_blocks, text_blocks};
pub use diff::{BenchmarkCauses, DiffReport, Focused, failure, growth};
pub use edges::edges;
pub use groups::{Grouping, groups};
pub use hot_path::hot_path;
pub use order::order;
pub use parts::parts;
pub use report::{Report, Sort, report};
pub use residency::residency;
pub use symbol_order::symbol_order;
pub use trim::trim;

use super::document::{Column, Document, Style};
use super::table::grouped;
use crate::profile::{FunctionId, Profile};

/// Which rows to show.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// Whether a function's rows are shown.
    pub wanted: &'a dyn Fn(FunctionId) -> bool,
    /// At most this many.
    pub limit: Option<usize>,
}

impl Default for Rows<'_> {
    fn default() -> Self {
        Self { wanted: &|_| true, limit: None }
    }
}

/// Sorts the first `limit` items and drops the rest. Returns how many those were.
fn top<T>(items: &mut Vec<T>, limit: Option<usize>, order: impl Fn(&T, &T) -> std::cmp::Ordering) -> usize {
    let omitted = items.len().saturating_sub(limit.unwrap_or(usize::MAX));
    if omitted > 0 {
        let kept = items.len() - omitted;
        items.select_nth_unstable_by(kept, &order);
        items.truncate(kept);
    }
    items.sort_unstable_by(order);
    omitted
}

/// A column that a table shows as a word, and JSON as a flag.
fn mark(key: &'static str) -> Column {
    Column::new(key, Style::Mark).titled("")
}

/// A document that starts with the first event and its total.
fn about_event(profile: &Profile) -> Document<'_> {
    let (event, total) = (&profile.events()[0], profile.totals()[0]);
    let facts = vec![("event", event.name.as_str().into()), ("total", total.into())];
    let mut document = Document { facts, ..Document::default() };
    document.facts.extend(event.formula.as_deref().map(|formula| ("formula", formula.into())));
    for (event, &total) in profile.events().iter().zip(profile.totals()) {
        document.heading.push(format!("Total: {} {}", grouped(total), event.name));
        document.heading.extend(event.formula.as_ref().map(|formula| format!("{} = {formula}", event.name)));
    }
    document
}

impl<'a> Document<'a> {
    /// Says whether a gate was passed, and if not, why.
    pub fn add_verdict(&mut self, failures: &'a [String]) {
        self.facts.extend([("passed", failures.is_empty().into()), ("failures", failures.into())]);
        self.heading.extend(failures.iter().map(|failure| format!("Failed: {failure}")));
        self.heading.extend(failures.is_empty().then(|| "Passed: nothing grew by more than the limit".into()));
    }

    /// Says whether all figures are estimates, and if so `why`.
    fn estimated(&mut self, estimated: bool, why: &str) {
        self.facts.push(("estimated", estimated.into()));
        self.heading.extend(estimated.then(|| format!("An estimate: {why}.")));
    }
}

const SHARED_OUT: &str = "--root, --fold or --mine shared some costs out by proportion";
