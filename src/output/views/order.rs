//! A function order.

use super::about_event;
use crate::graph::CallGraph;
use crate::optimize::order::Algorithm;
use crate::output::document::{Column, Document, Sheet, Style, row};
use crate::profile::{FunctionId, Identity, Profile};

/// The functions in the given order.
pub fn order<'a>(
    profile: &'a Profile,
    graph: &CallGraph,
    algorithm: Algorithm,
    order: &[FunctionId],
    limit: Option<usize>,
) -> Document<'a> {
    let columns = vec![
        Column::new("name", Style::Function).titled("function"),
        Column::new("object", Style::Path),
        Column::data("file"),
        Column::new("self", Style::ShareOf(graph.total())),
        Column::new("calls", Style::Number),
    ];
    let rows = order.iter().take(limit.unwrap_or(usize::MAX)).map(|&function| {
        let (Identity { name, object, file }, costs) = (profile.identity(function), graph.costs(function));
        row![name, object, file, costs.own, costs.calls]
    });
    let rows: Vec<_> = rows.collect();
    let mut document = about_event(profile);
    document.heading.push(format!("Algorithm: {}", algorithm.as_str()));
    document.facts.push(("algorithm", algorithm.as_str().into()));
    document.sheets.push(Sheet { key: "functions", columns, omitted: order.len() - rows.len(), rows });
    document
}
