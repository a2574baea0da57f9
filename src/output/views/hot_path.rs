//! The heaviest stack.

use super::about_event;
use crate::graph::Stacks;
use crate::output::document::{Column, Document, Sheet, Style, row};

/// The frames of the hot path, root first.
pub fn hot_path<'a>(stacks: &'a Stacks, limit: Option<usize>) -> Document<'a> {
    let share = Style::ShareOf(stacks.profile().totals()[0]);
    let columns = vec![
        Column::new("name", Style::Function).titled("function"),
        Column::new("inclusive", share),
        Column::new("self", share),
    ];
    let path = stacks.hot_path();
    let shown = path.iter().take(limit.unwrap_or(usize::MAX));
    let rows: Vec<_> =
        shown.map(|&stack| row![stacks.name(stack), stacks.inclusive(stack), stacks.own(stack)]).collect();
    let mut document = about_event(stacks.profile());
    document.estimated(stacks.is_estimated(), "the profile has no whole stacks");
    document.sheets.push(Sheet { key: "path", columns, omitted: path.len() - rows.len(), rows });
    document
}
