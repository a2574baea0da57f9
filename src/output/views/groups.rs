//! Which objects or source files cost most.

use foldhash::HashMap;

use super::{Rows, SHARED_OUT, Sort, about_event, top};
use crate::callgrind::{Cost, add};
use crate::output::document::{Cell, Column, Document, Sheet, Style, row};
use crate::profile::Profile;

/// What functions are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Their executable or library.
    Object,
    /// The source file that defines them.
    File,
}

/// The self cost of each group in each event. A call graph does not determine a group's inclusive cost.
pub fn groups<'a>(profile: &'a Profile, grouping: Grouping, rows: Rows, sort: Sort) -> Document<'a> {
    let group = |function| {
        let function = profile.function(function);
        if grouping == Grouping::Object { function.object } else { function.file }
    };
    let mut groups = HashMap::<_, (usize, Vec<Cost>)>::default();
    for (function, _) in profile.functions().filter(|&(function, _)| (rows.wanted)(function)) {
        groups.entry(group(function)).or_insert_with(|| (0, vec![0; profile.events().len()])).0 += 1;
    }
    for (index, record) in profile.records().iter().enumerate().filter(|(_, record)| (rows.wanted)(record.function)) {
        groups.entry(group(record.function)).and_modify(|(_, costs)| add(costs, profile.measurements().own.row(index)));
    }
    let mut groups =
        Vec::from_iter(groups.into_iter().map(|(name, (functions, costs))| (profile.name(name), functions, costs)));
    let weight = |costs: &[Cost]| if sort == Sort::Name { 0 } else { costs[0] };
    let omitted = top(&mut groups, rows.limit, |a, b| (weight(&b.2), a.0).cmp(&(weight(&a.2), b.0)));

    let mut columns =
        vec![Column::new("name", Style::Text).titled(if grouping == Grouping::Object { "object" } else { "file" })];
    for (place, (event, &total)) in profile.events().iter().zip(profile.totals()).enumerate() {
        columns.push(Column::new(
            if place == 0 { "self".into() } else { format!("self {}", event.name) },
            Style::ShareOf(total),
        ));
    }
    columns.push(Column::new("functions", Style::Number));
    let rows = groups.into_iter().map(|(name, functions, costs)| {
        [row![name], costs.into_iter().map(Cell::from).collect(), row![functions]].concat()
    });
    let mut document = about_event(profile);
    document.estimated(profile.is_estimated(), SHARED_OUT);
    document.sheets.push(Sheet { key: "groups", columns, rows: rows.collect(), omitted });
    document
}
