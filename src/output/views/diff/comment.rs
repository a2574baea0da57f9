//! A comparison as the comment on a pull request.

use std::io::{self, Write};

use super::{DiffReport, causes, growth};
use crate::graph::Causes;
use crate::output::document::Sheet;
use crate::output::markdown::{code, write_sheet};
use crate::output::numbers::{percent, signed};
use crate::output::printable;
use crate::symbol::shorten;

/// GitHub refuses a comment of more than 65,536 characters. This leaves room for a workflow to add a few lines.
const MOST_BYTES: usize = 60_000;
/// More benchmarks than this are folded away.
const SHOWN_BENCHMARKS: usize = 10;
const LONGEST_LINE: usize = 300;
/// GitHub does not show this last line, by which a workflow finds the comment that it posted before.
const MARKER: &str = "<!-- regrind -->";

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
        writeln!(out, "{MARKER}")
    }

    pub(super) fn headline(&self) -> String {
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
}

fn cut(mut sheet: Sheet<'_>, rows: usize) -> Sheet<'_> {
    sheet.omitted += sheet.rows.len().saturating_sub(rows);
    sheet.rows.truncate(rows);
    sheet
}
