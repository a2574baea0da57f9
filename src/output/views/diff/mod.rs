//! What changed.

mod annotations;
pub(crate) mod causes;
mod checkout;
mod comment;
mod focus;

use std::io::{self, Write};

pub use causes::BenchmarkCauses;
pub use focus::Focused;

use super::{SHARED_OUT, mark, top};
use crate::callgrind::Event;
use crate::graph::{Causes, Change, Comparison, Diff, Figure, Pair, Regression};
use crate::model::Cost;
use crate::output::document::{Cell, Column, Document, Format, Sheet, Style, row};
use crate::output::printable;
use crate::output::table::WIDEST_NAME;
use crate::output::table::{grouped, percent, signed};
use crate::output::views::Sort;
use crate::symbol::shorten;

/// Spells a change like `1,000 -> 1,100 (+100, +10.00%)`.
pub fn growth(costs: Pair<Cost>) -> String {
    let share =
        if costs.old == 0 { String::new() } else { format!(", {:+.2}%", percent(costs.change(), costs.old.abs())) };
    format!("{} -> {} ({}{share})", grouped(costs.old), grouped(costs.new), signed(costs.change()))
}

/// Says in a sentence what grew too much.
pub fn failure(comparison: &Comparison, regression: &Regression) -> String {
    let event = &comparison.sides.new.run.total.events()[regression.event].name;
    format!("{} grew too much: {} {event}", regression.benchmark.unwrap_or("the total"), growth(regression.costs))
}

fn growth_percent(costs: Pair<Cost>) -> Cell<'static> {
    (costs.old != 0).then(|| (percent(costs.change(), costs.old.abs()) * 1e4).round() / 1e4).into()
}

fn status<T>(sides: &Pair<Option<T>>) -> Option<&'static str> {
    match sides {
        Pair { old: None, .. } => Some("new"),
        Pair { new: None, .. } => Some("vanished"),
        _ => None,
    }
}

/// All that a comparison has to say.
pub struct DiffReport<'a> {
    /// The totals and the benchmarks.
    pub comparison: &'a Comparison<'a>,
    /// Why the total changed.
    pub causes: &'a Causes,
    /// Why each benchmark that failed the gate did.
    pub benchmark_causes: &'a [BenchmarkCauses<'a>],
    /// What exceeded its limit, or `None` without a gate.
    pub failures: Option<&'a [String]>,
    /// The functions to show in detail.
    pub focused: &'a [Focused],
    /// The functions of both profiles.
    pub functions: &'a Diff<'a>,
    /// Which of those to list, if they changed.
    pub wanted: &'a dyn Fn(&Change) -> bool,
    /// In which order.
    pub sort: Sort,
    /// At most this many.
    pub limit: Option<usize>,
}

impl<'a> DiffReport<'a> {
    fn events(&self) -> &'a [Event] {
        self.functions.profiles.new.events()
    }

    /// A document that has only the totals and the verdict.
    fn summary(&self) -> Document<'a> {
        let (events, totals) = (self.events(), self.comparison.total.costs(0));
        let mut document = Document::default();
        for (place, event) in events.iter().enumerate() {
            document.heading.push(format!("Total: {} {}", growth(self.comparison.total.costs(place)), event.name));
        }
        let keys = ["event", "old_total", "new_total", "change", "change_percent", "rest"];
        let values = row![
            &events[0].name[..],
            totals.old,
            totals.new,
            totals.change(),
            growth_percent(totals),
            self.causes.rest
        ];
        document.facts.extend(keys.into_iter().zip(values));
        document.estimated(self.functions.profiles.into_iter().any(|profile| profile.is_estimated()), SHARED_OUT);
        self.failures.into_iter().for_each(|failures| document.add_verdict(failures));
        document
    }

    /// Writes tables for a terminal, JSON or CSV.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        if matches!(format, Format::Table { .. }) {
            return self.write_tables(format, out);
        }
        let (mut document, mut benchmarks) = (self.summary(), self.benchmark_sheet());
        let mut causes = causes::sheet(self.causes, self.comparison.total.costs(0).old);
        if format == Format::Json {
            self.nest_causes(&mut benchmarks)?;
        } else {
            causes.columns.push(Column::data("benchmark"));
            causes.rows.iter_mut().for_each(|row| row.push(Cell::Empty));
            for benchmark in self.benchmark_causes {
                let rows = causes::sheet(&benchmark.causes, benchmark.old_cost).rows;
                causes.rows.extend(rows.into_iter().map(|row| [row, row![benchmark.name]].concat()));
            }
        }
        document.sheets.extend(Some(benchmarks).filter(|sheet| !sheet.rows.is_empty()));
        document.sheets.extend([self.function_sheet(self.limit), causes]);
        for sheet in self.focused.iter().flat_map(Focused::sheets) {
            match document.sheets.iter_mut().find(|known| known.key == sheet.key) {
                Some(known) => known.rows.extend(sheet.rows),
                None => document.sheets.push(sheet),
            }
        }
        document.write(format, out)
    }

    fn nest_causes(&self, benchmarks: &mut Sheet) -> io::Result<()> {
        benchmarks.columns.extend(["causes", "rest"].map(Column::data));
        for row in &mut benchmarks.rows {
            let Some(found) = self.benchmark_causes.iter().find(|it| row[0].plain() == it.name) else {
                row.extend([Cell::Empty, Cell::Empty]);
                continue;
            };
            let causes = serde_json::to_value(causes::sheet(&found.causes, found.old_cost))?;
            row.extend([Cell::Nested(causes.into()), found.causes.rest.into()]);
        }
        Ok(())
    }

    fn write_tables(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        self.summary().write(format, out)?;
        let mut section = |heading: Option<String>, sheet: Sheet, note: Option<String>| {
            writeln!(out)?;
            heading.into_iter().try_for_each(|heading| writeln!(out, "{}:", printable(&heading)))?;
            if !sheet.rows.is_empty() {
                Document { sheets: vec![sheet], ..Document::default() }.write(format, out)?;
            }
            note.into_iter().try_for_each(|note| writeln!(out, "{note}"))
        };
        if !self.focused.is_empty() {
            return self
                .focus_sheets()
                .into_iter()
                .try_for_each(|(heading, sheet)| section(Some(heading), sheet, None));
        }
        section(None, causes::sheet(self.causes, self.comparison.total.costs(0).old), Some(causes::rest(self.causes)))?;
        for BenchmarkCauses { name, event, old_cost, causes } in self.benchmark_causes {
            section(Some(format!("{name}, {event}")), causes::sheet(causes, *old_cost), Some(causes::rest(causes)))?;
        }
        let sheets = [self.benchmark_sheet(), self.function_sheet(self.limit)];
        let mut sheets = sheets.into_iter().filter(|sheet| !sheet.rows.is_empty());
        sheets.try_for_each(|sheet| section(Some(sheet.key.into()), sheet, None))
    }

    /// The tables of `focused` that have rows, each with its heading.
    fn focus_sheets(&self) -> Vec<(String, Sheet<'a>)> {
        let sheets = self.focused.iter().flat_map(|focused| {
            let name = shorten(&focused.change.name, WIDEST_NAME);
            focused.sheets().map(|sheet| match (sheet.key, &focused.change.file) {
                ("lines", Some(file)) => (format!("{name} in {file}"), sheet),
                _ => (format!("{} of {name}", sheet.key), sheet),
            })
        });
        sheets.filter(|(_, sheet)| !sheet.rows.is_empty()).collect()
    }

    fn benchmark_sheet(&self) -> Sheet<'a> {
        let more_events = || self.events().iter().enumerate().skip(1);
        let mut columns = vec![
            Column::new("name", Style::Function).titled("benchmark"),
            Column::new("old", Style::Number),
            Column::new("new", Style::Number),
            Column::new("change", Style::Change),
            Column::new("change_percent", Style::Change).titled("%"),
            Column::new("status", Style::Text),
        ];
        for (_, event) in more_events() {
            columns.extend(["old", "new"].map(|side| Column::data(format!("{side} {}", event.name))));
            columns
                .push(Column::new(format!("change_percent {}", event.name), Style::Change).titled(event.name.clone()));
        }
        let mut benchmarks = Vec::from_iter(&self.comparison.benchmarks);
        benchmarks.sort_by_key(|benchmark| -benchmark.costs(0).change());
        let rows = benchmarks.into_iter().map(|benchmark| {
            let costs = benchmark.costs(0);
            let shown = benchmark.profiles.zip(costs).map(|(profile, cost)| profile.map(|_| cost));
            let mut row = row![
                benchmark.name,
                shown.old,
                shown.new,
                costs.change(),
                growth_percent(costs),
                status(&benchmark.profiles)
            ];
            for costs in more_events().map(|(event, _)| benchmark.costs(event)) {
                row.extend(row![costs.old, costs.new, growth_percent(costs)]);
            }
            row
        });
        Sheet { key: "benchmarks", columns, rows: rows.collect(), omitted: 0 }
    }

    fn function_sheet(&self, limit: Option<usize>) -> Sheet<'a> {
        let figures = |change: &Change| [change.own(), change.inclusive(), change.calls()];
        let sizes =
            self.functions.functions.iter().map(|change| (change, figures(change).map(|costs| costs.change().abs())));
        let differs = |(change, sizes): &(&Change, [Cost; 3])| *sizes != [0; 3] || status(&change.costs).is_some();
        let mut changes = Vec::from_iter(sizes.filter(differs).filter(|(change, _)| (self.wanted)(change)));
        let weight = |[own, inclusive, calls]: [Cost; 3]| match self.sort {
            Sort::Own => [own, inclusive, calls],
            Sort::Inclusive => [inclusive, own, calls],
            Sort::Calls => [calls, own, inclusive],
            Sort::Name => [0; 3],
        };
        let omitted = top(&mut changes, limit, |a, b| {
            weight(b.1).cmp(&weight(a.1)).then_with(|| (&a.0.name, a.0.place).cmp(&(&b.0.name, b.0.place)))
        });
        let mut columns =
            vec![Column::new("name", Style::Function).titled("function"), Column::new("status", Style::Text)];
        columns.extend([Column::new("object", Style::Path), Column::data("file")]);
        for figure in ["self", "inclusive", "calls"] {
            let shown =
                |key: String| if figure == "self" { Column::new(key, Style::Number) } else { Column::data(key) };
            columns.extend(["old", "new"].map(|side| shown(format!("{side}_{figure}"))));
            columns.push(Column::new(format!("{figure}_change"), Style::Change));
        }
        columns.extend([Column::data("estimated"), mark("inlined")]);
        let rows = changes.into_iter().map(|(change, _)| {
            let estimated = change.costs.into_iter().flatten().any(|costs| costs.inclusive.estimated);
            let mut row = row![&*change.name, status(&change.costs), change.place.object, change.place.file];
            for (costs, estimated) in figures(change).into_iter().zip([false, estimated, false]) {
                row.extend(row![costs.old, costs.new, Figure { cost: costs.change(), estimated }]);
            }
            row.extend(row![estimated, change.is_inlined]);
            row
        });
        Sheet { key: "functions", columns, rows: rows.collect(), omitted }
    }
}
