//! What changed.

use super::{SHARED_OUT, top};
use crate::graph::{Change, Comparison, Diff, Figure, Pair, Regression};
use crate::model::Cost;
use crate::output::document::{Cell, Column, Document, Sheet, Style, row};
use crate::output::table::{grouped, percent, signed};
use crate::output::views::Sort;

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

/// The totals, the benchmarks, and the `wanted` functions that changed, by the size of the change.
pub fn diff<'a>(
    comparison: &'a Comparison,
    diff: &'a Diff,
    wanted: impl Fn(&Change) -> bool,
    sort: Sort,
    limit: Option<usize>,
) -> Document<'a> {
    let (events, totals) = (diff.profiles.new.events(), comparison.total.costs(0));
    let mut document = Document::default();
    for (place, event) in events.iter().enumerate() {
        document.heading.push(format!("Total: {} {}", growth(comparison.total.costs(place)), event.name));
    }
    let keys = ["event", "old_total", "new_total", "change", "change_percent"];
    let values = row![&events[0].name[..], totals.old, totals.new, totals.change(), growth_percent(totals)];
    document.facts.extend(keys.into_iter().zip(values));
    document.estimated(diff.profiles.into_iter().any(|profile| profile.is_estimated()), SHARED_OUT);
    if !comparison.benchmarks.is_empty() {
        document.sheets.push(benchmark_sheet(comparison));
    }
    document.sheets.push(function_sheet(diff, wanted, sort, limit));
    document
}

fn benchmark_sheet<'a>(comparison: &'a Comparison) -> Sheet<'a> {
    let more_events = || comparison.sides.new.run.total.events().iter().enumerate().skip(1);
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
        columns.push(Column::new(format!("change_percent {}", event.name), Style::Change).titled(event.name.clone()));
    }
    let mut benchmarks = Vec::from_iter(&comparison.benchmarks);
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

fn function_sheet<'a>(diff: &'a Diff, wanted: impl Fn(&Change) -> bool, sort: Sort, limit: Option<usize>) -> Sheet<'a> {
    let figures = |change: &Change| [change.own(), change.inclusive(), change.calls()];
    let sizes = diff.functions.iter().map(|change| (change, figures(change).map(|costs| costs.change().abs())));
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
        let estimated = change.costs.into_iter().flatten().any(|costs| costs.inclusive.estimated);
        let mut row = row![&*change.name, status(&change.costs), change.place.object, change.place.file];
        for (costs, estimated) in figures(change).into_iter().zip([false, estimated, false]) {
            row.extend(row![costs.old, costs.new, Figure { cost: costs.change(), estimated }]);
        }
        row.push(estimated.into());
        row
    });
    Sheet { key: "functions", columns, rows: rows.collect(), omitted }
}
