//! What the inputs hold.

use super::about_event;
use crate::output::document::{Column, Document, Sheet, Style, row};
use crate::profile::Profile;

/// The selected parts, in the order of the inputs.
pub fn parts(profile: &Profile, limit: Option<usize>) -> Document<'_> {
    let parts: Vec<_> = profile.parts().iter().filter(|part| part.selected).collect();
    let mut document = about_event(profile);
    let lists = [
        ("Events", parts.iter().map(|part| &part.events).collect::<Vec<_>>()),
        ("Derived events", parts.iter().map(|part| &part.derived_events).collect()),
    ];
    for (title, mut lists) in lists {
        lists.sort();
        lists.dedup();
        document
            .heading
            .extend(lists.iter().filter(|list| !list.is_empty()).map(|list| format!("{title}: {}", list.join(" "))));
    }
    let mut columns = vec![
        Column::new("number", Style::Number).titled("part"),
        Column::new("name", Style::Function),
        Column::new("total", Style::ShareOf(profile.totals()[0])),
        Column::new("kind", Style::Text),
        Column::new("pid", Style::Text),
        Column::new("thread", Style::Text),
        Column::new("file", Style::Path),
    ];
    columns.extend(["command", "events", "derived_events", "truncated"].map(Column::data));
    let rows = parts.iter().take(limit.unwrap_or(usize::MAX)).map(|part| {
        let mut row = row![
            part.number,
            part.name.as_str(),
            part.total,
            part.kind.as_str(),
            part.pid,
            part.thread,
            part.file.as_str()
        ];
        row.extend(row![part.command.as_deref(), &part.events[..], &part.derived_events[..], part.truncated]);
        row
    });
    let rows: Vec<_> = rows.collect();
    document.sheets.push(Sheet { key: "parts", columns, omitted: parts.len() - rows.len(), rows });
    document
}
