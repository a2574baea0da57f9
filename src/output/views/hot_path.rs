//! The heaviest stack.

use super::{about_event, mark};
use crate::graph::Stacks;
use crate::output::certain_percent;
use crate::output::document::{Column, Document, Sheet, Style, row};

/// The frames of the hot path, root first.
pub fn hot_path<'a>(stacks: &'a Stacks, limit: Option<usize>) -> Document<'a> {
    let share = Style::ShareOf(stacks.profile().totals()[0]);
    let columns = vec![
        Column::new("name", Style::Function).titled("function"),
        Column::new("inclusive", share),
        Column::new("self", share),
        mark("inlined"),
        mark("estimated"),
    ];
    let path = stacks.hot_path();
    let shown = path.iter().take(limit.unwrap_or(usize::MAX));
    let rows: Vec<_> = shown
        .map(|&stack| {
            let marks = row![stacks.is_inlined(stack), !stacks.is_certain(stack)];
            [row![stacks.name(stack), stacks.inclusive(stack), stacks.own(stack)], marks].concat()
        })
        .collect();
    let mut document = about_event(stacks.profile());
    let why = format!("{} of the cost is on certain stacks, and the other frames are marked", certain_percent(stacks));
    document.estimated(stacks.is_estimated(), &why);
    document.facts.push(("certain_percent", (100.0 * stacks.certain_share()).into()));
    document.sheets.push(Sheet { key: "path", columns, omitted: path.len() - rows.len(), rows });
    document
}
