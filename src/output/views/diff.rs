//! What changed.

use super::{SHARED_OUT, top};
use crate::callgrind::Cost;
use crate::graph::{Change, Diff, Figure};
use crate::output::document::{Cell, Column, Document, Sheet, Style, row};
use crate::output::table::{grouped, percent, signed};
use crate::output::views::Sort;

/// Such as `1,000 -> 1,100 (+100, +10.00%)`.
pub fn growth([old, new]: [Cost; 2]) -> String {
    let share = if old == 0 { String::new() } else { format!(", {:+.2}%", percent(new - old, old.abs())) };
    format!("{} -> {} ({}{share})", grouped(old), grouped(new), signed(new - old))
}

fn growth_percent([old, new]: [Cost; 2]) -> Cell<'static> {
    (old != 0).then(|| (percent(new - old, old.abs()) * 1e4).round() / 1e4).into()
}

fn status<T>(sides: &[Option<T>; 2]) -> Option<&'static str> {
    sides[0].is_none().then_some("new").or(sides[1].is_none().then_some("vanished"))
}

/// The totals, the benchmarks, and the `wanted` functions that changed, by the size of the change.
pub fn diff<'a>(diff: &'a Diff, wanted: impl Fn(&Change) -> bool, sort: Sort, limit: Option<usize>) -> Document<'a> {
    let (event, totals @ [old, new]) = (&diff.profiles[1].events()[0].name, diff.totals());
    let mut document = Document { heading: vec![format!("Total: {} {event}", growth(totals))], ..Document::default() };
    let keys = ["event", "old_total", "new_total", "change", "change_percent"];
    document.facts.extend(keys.into_iter().zip(row![&event[..], old, new, new - old, growth_percent(totals)]));
    document.estimated(diff.profiles.iter().any(|profile| profile.is_estimated()), SHARED_OUT);

    if !diff.benchmarks.is_empty() {
        let mut benchmarks = Vec::from_iter(
            diff.benchmarks.iter().map(|(&name, sides)| (name, sides, sides.map(|cost| cost.unwrap_or(0)))),
        );
        benchmarks.sort_by_key(|&(_, _, [old, new])| old - new);
        let columns = vec![
            Column::new("name", Style::Function).titled("benchmark"),
            Column::new("old", Style::Number),
            Column::new("new", Style::Number),
            Column::new("change", Style::Change),
            Column::new("change_percent", Style::Change).titled("%"),
            Column::new("status", Style::Text),
        ];
        let rows = benchmarks.into_iter().map(|(name, sides, costs)| {
            row![name, sides[0], sides[1], costs[1] - costs[0], growth_percent(costs), status(sides)]
        });
        document.sheets.push(Sheet { key: "benchmarks", columns, rows: rows.collect(), omitted: 0 });
    }

    let sizes = diff.functions.iter().map(|change| (change, change.figures().map(|[old, new]| (new - old).abs())));
    let differs = |(change, sizes): &(&Change, [Cost; 3])| *sizes != [0; 3] || status(&change.costs).is_some();
    let mut changes = Vec::from_iter(sizes.filter(differs).filter(|(change, _)| wanted(change)));
    let weight = |[own, inclusive, calls]: [Cost; 3]| match sort {
        Sort::Own => [own, inclusive, calls],
        Sort::Inclusive => [inclusive, own, calls],
        Sort::Calls => [calls, own, inclusive],
        Sort::Name => [0; 3],
    };
    let omitted = top(&mut changes, limit, |a, b| {
        weight(b.1).cmp(&weight(a.1)).then_with(|| (&a.0.name, a.0.place).cmp(&(&b.0.name, b.0.place)))
    });
    let mut columns = vec![Column::new("name", Style::Function).titled("function"), Column::new("status", Style::Text)];
    columns.extend([Column::new("object", Style::Path), Column::data("file")]);
    for figure in ["self", "inclusive", "calls"] {
        let shown = |key: String| if figure == "self" { Column::new(key, Style::Number) } else { Column::data(key) };
        columns.extend(["old", "new"].map(|side| shown(format!("{side}_{figure}"))));
        columns.push(Column::new(format!("{figure}_change"), Style::Change));
    }
    columns.push(Column::data("estimated"));
    let rows = changes.into_iter().map(|(change, _)| {
        let estimated = change.costs.iter().flatten().any(|costs| costs.inclusive.estimated);
        let mut row = row![&*change.name, status(&change.costs), change.place[0], change.place[1]];
        for (place, [old, new]) in change.figures().into_iter().enumerate() {
            row.extend(row![old, new, Figure { cost: new - old, estimated: estimated && place == 1 }]);
        }
        row.push(estimated.into());
        row
    });
    document.sheets.push(Sheet { key: "functions", columns, rows: rows.collect(), omitted });
    document
}
