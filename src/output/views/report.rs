//! Which functions cost most.

use super::edges::edge_sheet;
use super::{Rows, SHARED_OUT, about_event, mark, top};
use crate::graph::{CallGraph, Figure, FunctionCosts};
use crate::output::document::{Column, Document, Sheet, Style, row};
use crate::profile::{FunctionId, Identity, Origins, Profile};

/// What a report is sorted by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    /// Self cost, falling.
    #[default]
    Own,
    /// Inclusive cost, falling.
    Inclusive,
    /// Calls, falling.
    Calls,
    /// Name.
    Name,
}

/// What goes into a report.
#[derive(Clone, Copy, Default)]
pub struct Report<'a> {
    /// Which functions.
    pub rows: Rows<'a>,
    /// In which order.
    pub sort: Sort,
    /// Whether to add the callers and callees of the functions shown.
    pub neighbours: bool,
}

/// Functions with their self cost, inclusive cost and calls, for each of the profile's events.
pub fn report<'a>(profile: &'a Profile, options: Report) -> Document<'a> {
    let events: Vec<_> = (0..profile.events().len()).map(|event| FunctionCosts::of(profile, event)).collect();
    let weight = |function: FunctionId| match (options.sort, events[0][function.index()]) {
        (Sort::Own, costs) => (costs.own, costs.inclusive.cost),
        (Sort::Inclusive, costs) => (costs.inclusive.cost, -costs.own),
        (Sort::Calls, costs) => (costs.calls.into(), costs.own),
        (Sort::Name, _) => (0, 0),
    };
    let mut functions: Vec<_> = profile.functions().map(|(id, _)| id).filter(|&id| (options.rows.wanted)(id)).collect();
    let order = |&a: &FunctionId, &b: &FunctionId| {
        weight(b).cmp(&weight(a)).then_with(|| profile.identity(a).cmp(&profile.identity(b)))
    };
    let omitted = top(&mut functions, options.rows.limit, order);

    let share = Style::ShareOf(profile.totals()[0]);
    let mut columns = vec![
        Column::new("name", Style::Function).titled("function"),
        Column::new("object", Style::Path),
        Column::new("file", Style::Path),
        Column::new("self", share),
        Column::new("inclusive", share),
        Column::new("calls", Style::Number),
        Column::data("estimated"),
    ];
    for (event, &total) in profile.events().iter().zip(profile.totals()).skip(1) {
        columns.extend(
            ["self", "inclusive"].map(|kind| Column::new(format!("{kind} {}", event.name), Style::ShareOf(total))),
        );
    }
    // Columns that CSV gained later come last, so that the others keep their places.
    columns.extend([Column::data("origin"), mark("inlined")]);
    let origins = Origins::new(profile);
    let rows = functions.iter().map(|&function| {
        let (Identity { name, object, file }, costs) = (profile.identity(function), events[0][function.index()]);
        let lacks_block = profile.function(function).lacks_block;
        let mut row = row![
            name,
            object,
            file,
            Figure { cost: costs.own, estimated: lacks_block || profile.function(function).spans_switch },
            costs.inclusive,
            costs.calls,
            lacks_block || costs.inclusive.estimated || profile.is_estimated()
        ];
        row.extend(
            events[1..].iter().map(|costs| costs[function.index()]).flat_map(|costs| row![costs.own, costs.inclusive]),
        );
        row.extend(row![origins.of(function).as_str(), profile.is_inlined(profile.function(function).name)]);
        row
    });
    let mut document = about_event(profile);
    document.estimated(profile.is_estimated(), SHARED_OUT);
    document.sheets.push(Sheet { key: "functions", columns, rows: rows.collect(), omitted });
    if options.neighbours {
        let graph = CallGraph::new(profile);
        let callers = functions.iter().flat_map(|&function| graph.callers(function));
        let callees = functions.iter().flat_map(|&function| graph.callees(function));
        document.sheets.push(edge_sheet(profile, "callers", callers.collect(), options.rows.limit));
        document.sheets.push(edge_sheet(profile, "callees", callees.collect(), options.rows.limit));
    }
    document
}
