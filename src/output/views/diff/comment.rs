//! A comparison as the comment on a pull request, and as annotations on its lines.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use super::causes::{self, reason};
use super::{DiffReport, growth};
use crate::graph::{Cause, Causes};
use crate::model::Cost;
use crate::output::document::Sheet;
use crate::output::markdown::{code, write_sheet};
use crate::output::numbers::{percent, signed};
use crate::output::printable;
use crate::symbol::{label, shorten};

/// GitHub refuses a comment of more than 65,536 characters. This leaves room for a workflow to add a few lines.
const MOST_BYTES: usize = 60_000;
/// More benchmarks than this are folded away.
const SHOWN_BENCHMARKS: usize = 10;
/// GitHub shows this many annotations of each kind for one step.
const MOST_ANNOTATIONS: usize = 10;
const LONGEST_LINE: usize = 300;

impl DiffReport<'_> {
    /// Writes Markdown: the verdict, the benchmarks and the causes, with the rest folded away.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_comment(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = self.limit.unwrap_or(usize::MAX).min(MOST_BYTES / 100);
        loop {
            let mut text = Vec::new();
            self.comment_with(rows, &mut text)?;
            if text.len() <= MOST_BYTES || rows == 0 {
                return out.write_all(&text);
            }
            rows /= 2;
        }
    }

    /// Each list has at most so many `rows`.
    fn comment_with(&self, rows: usize, out: &mut Vec<u8>) -> io::Result<()> {
        let line = |text: &str| code(&shorten(&printable(text), LONGEST_LINE));
        let totals = self.comparison.total.costs(0);
        writeln!(out, "## {}\n", self.headline())?;
        for (place, event) in self.events().iter().enumerate().take(rows.max(1)) {
            writeln!(
                out,
                "Total: {} {}\n",
                growth(self.comparison.total.costs(place)).replace("->", "→"),
                line(&event.name)
            )?;
        }
        let failures = self.failures.unwrap_or_default();
        failures
            .iter()
            .take(rows.min(SHOWN_BENCHMARKS))
            .try_for_each(|failure| writeln!(out, "- {}", line(failure)))?;
        if !failures.is_empty() {
            writeln!(out)?;
        }
        let mut benchmarks = self.benchmark_sheet();
        let others = benchmarks.rows.split_off(benchmarks.rows.len().min(SHOWN_BENCHMARKS));
        if !benchmarks.rows.is_empty() {
            writeln!(out, "### Benchmarks\n")?;
            write_sheet(&benchmarks, out)?;
        }
        let write_causes = |heading: String, all: &Causes, old_cost, out: &mut Vec<u8>| {
            writeln!(out, "### {heading}\n")?;
            write_sheet(&causes::sheet(all, old_cost), out)?;
            writeln!(out, "{}\n", causes::rest(all))
        };
        for benchmark in self.benchmark_causes.iter().take(rows) {
            write_causes(format!("Causes in {}", line(benchmark.name)), &benchmark.causes, benchmark.old_cost, out)?;
        }
        let heading = if self.benchmark_causes.is_empty() { "Causes" } else { "Causes in the whole run" };
        write_causes(heading.into(), self.causes, totals.old, out)?;
        for (heading, sheet) in self.focus_sheets() {
            writeln!(out, "### {}\n", line(&heading))?;
            write_sheet(&cut(sheet, rows), out)?;
        }
        let others = cut(Sheet { rows: others, ..benchmarks }, rows);
        for (summary, sheet) in
            [("Other benchmarks", others), ("Functions that changed", self.function_sheet(Some(rows)))]
        {
            if !sheet.rows.is_empty() {
                writeln!(out, "<details><summary>{summary}</summary>\n")?;
                write_sheet(&sheet, out)?;
                writeln!(out, "</details>\n")?;
            }
        }
        Ok(())
    }

    fn headline(&self) -> String {
        let totals = self.comparison.total.costs(0);
        let change = match totals.change() {
            0 => "the cost is unchanged".into(),
            change if totals.old == 0 => format!("the cost changed by {}", signed(change)),
            change => format!(
                "the cost {} by {:.2}%",
                if change > 0 { "rose" } else { "fell" },
                percent(change.abs(), totals.old.abs())
            ),
        };
        match self.failures {
            None => format!("Performance: {change}"),
            Some([]) => format!("Performance gate passed: {change}"),
            Some([_]) => format!("Performance gate failed: one limit is exceeded, and {change}"),
            Some(all) => format!("Performance gate failed: {} limits are exceeded, and {change}", all.len()),
        }
    }

    /// Writes GitHub's workflow commands, which put each cause on its line. Paths are made relative to `checkout`.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_annotations(&self, checkout: &Path, out: &mut dyn Write) -> io::Result<()> {
        let has_failed = self.failures.is_some_and(|failures| !failures.is_empty());
        let whole = (None, &*self.events()[0].name, self.comparison.total.costs(0).old, self.causes);
        let each = self.benchmark_causes.iter().map(|it| (Some(it.name), it.event, it.old_cost, &it.causes));
        let (mut lists, mut seen) = (Vec::from_iter(each.chain([whole])), Vec::new());
        // Each benchmark's first cause comes before any second one, since GitHub shows only the first few.
        let ranks = 0..lists.iter().map(|list| list.3.causes.len()).max().unwrap_or(0);
        lists.truncate(MOST_ANNOTATIONS);
        for (rank, &(benchmark, event, old_cost, all)) in
            ranks.flat_map(|rank| lists.iter().map(move |list| (rank, list)))
        {
            let Some(cause) = all.causes.get(rank).filter(|it| !seen.contains(&(&it.name, it.line))) else { continue };
            seen.push((&cause.name, cause.line));
            let level = match cause.change {
                ..0 => "notice",
                _ if has_failed => "error",
                _ => "warning",
            };
            let message = message(cause, event, old_cost, benchmark);
            writeln!(out, "::{level} {}::{}", properties(cause, checkout).join(","), escape_message(&message))?;
        }
        let level = if has_failed { "error" } else { "notice" };
        writeln!(out, "::{level} title=regrind::{}", escape_message(&self.headline()))
    }
}

fn cut(mut sheet: Sheet<'_>, rows: usize) -> Sheet<'_> {
    sheet.omitted += sheet.rows.len().saturating_sub(rows);
    sheet.rows.truncate(rows);
    sheet
}

fn message(cause: &Cause, event: &str, old_cost: Cost, benchmark: Option<&str>) -> String {
    let share =
        if old_cost == 0 { String::new() } else { format!(" ({:+.2}%)", percent(cause.change, old_cost.abs())) };
    let benchmark = benchmark.map(|name| format!(" in {name}")).unwrap_or_default();
    format!("{} {event}{share}{benchmark}: {}", signed(cause.change), reason(cause))
}

fn properties(cause: &Cause, checkout: &Path) -> Vec<String> {
    let escape = |text: &str| escape_message(text).replace(':', "%3A").replace(',', "%2C");
    let file =
        cause.file.as_deref().map(|file| format!("file={}", escape(&in_checkout(file, checkout).to_string_lossy())));
    let line = cause.line.filter(|_| file.is_some()).map(|line| format!("line={line}"));
    file.into_iter().chain(line).chain([format!("title={}", escape(&label(&cause.name)))]).collect()
}

fn escape_message(text: &str) -> String {
    printable(text).replace('%', "%25")
}

/// The longest ending of a recorded path that is a file of the checkout, since the run may have been built elsewhere.
fn in_checkout(recorded: &str, checkout: &Path) -> PathBuf {
    let mut names = Vec::new();
    for component in Path::new(recorded).components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::ParentDir => _ = names.pop(),
            _ => {}
        }
    }
    let mut endings = (0..names.len()).map(|skipped| PathBuf::from_iter(&names[skipped..]));
    let found = endings.find(|ending| checkout.join(ending).is_file());
    found.unwrap_or_else(|| Path::new(recorded).strip_prefix(checkout).unwrap_or(recorded.as_ref()).into())
}
