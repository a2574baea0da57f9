//! What packing should do to resident memory.

use crate::optimize::pack::Residency;
use crate::output::document::{Column, Document, Sheet, Style, row};

/// Resident memory varies by more than this from run to run.
const LEAST_GAIN: f64 = 0.05;

/// For each kind of section, its hot bytes and its resident windows before and after.
pub fn residency(kinds: &[Residency]) -> Document<'static> {
    let mut columns = vec![Column::new("section", Style::Text)];
    columns.extend(
        ["bytes", "hot_bytes", "windows_before", "windows_after", "KiB_before", "KiB_after"]
            .map(|key| Column::new(key, Style::Number)),
    );
    let kib = |bytes: u64| bytes.saturating_add(512) / 1024;
    let rows = kinds.iter().filter(|it| it.bytes > 0).map(|it| {
        let (before, after) = (kib(it.resident_before), kib(it.resident_after));
        row![it.kind.section(), it.bytes, it.hot_bytes, it.windows_before, it.windows_after, before, after]
    });
    let mut heading = vec!["Predicted resident 64 KiB windows, in the profiled run:".into()];
    let total = |side: fn(&Residency) -> u64| kinds.iter().map(|kind| side(kind) as f64).sum::<f64>();
    if total(|kind| kind.resident_after) > (1.0 - LEAST_GAIN) * total(|kind| kind.resident_before) {
        heading.insert(0, "Predicted gain: negligible; about as much stays resident as now".into());
    }
    Document {
        heading,
        sheets: vec![Sheet { key: "sections", columns, rows: rows.collect(), omitted: 0 }],
        ..Document::default()
    }
}
