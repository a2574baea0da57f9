//! What packing should do to resident memory.

use crate::output::document::{Column, Document, Sheet, Style, row};
use crate::plan::pack::Residency;

/// For each kind of section, its hot bytes and its resident windows before and after.
pub fn residency(kinds: &[Residency]) -> Document<'static> {
    let mut columns = vec![Column::new("section", Style::Text)];
    columns.extend(
        ["bytes", "hot_bytes", "windows_before", "windows_after", "KiB_before", "KiB_after"]
            .map(|key| Column::new(key, Style::Number)),
    );
    let rows = kinds.iter().filter(|kind| kind.bytes > 0).map(
        |&Residency { kind, bytes, hot_bytes, windows_before, windows_after }| {
            let kib = |windows: u64| windows.saturating_mul(Residency::WINDOW / 1024);
            row![
                kind.section(),
                bytes,
                hot_bytes,
                windows_before,
                windows_after,
                kib(windows_before),
                kib(windows_after)
            ]
        },
    );
    let heading = vec!["Predicted resident 64 KiB windows, in the profiled run:".into()];
    Document {
        heading,
        sheets: vec![Sheet { key: "sections", columns, rows: rows.collect(), omitted: 0 }],
        ..Document::default()
    }
}
