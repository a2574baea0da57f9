//! Lays tables out as GitHub's Markdown.

use std::io::{self, Write};

use super::document::{Cell, Sheet, Style};
use super::numbers::grouped;
use super::table::{ESTIMATE_NOTE, shown_cells};
use crate::symbol::shorten;

/// A comment has a limit on its length.
const LONGEST_NAME: usize = 120;

/// Writes nothing for a sheet without rows, and leaves out the columns that have nothing to show.
pub(super) fn write_sheet(sheet: &Sheet, out: &mut dyn Write) -> io::Result<()> {
    if sheet.rows.is_empty() {
        return Ok(());
    }
    let columns = sheet.columns.iter().enumerate();
    let columns =
        Vec::from_iter(columns.filter_map(|(place, column)| Some((column.style, shown_cells(sheet, place)?))));
    let mut row = |cell: &dyn Fn(Style, &[String]) -> String| {
        writeln!(out, "| {} |", Vec::from_iter(columns.iter().map(|(style, cells)| cell(*style, cells))).join(" | "))
    };
    // A title may be an event's name, which comes from the profile.
    let is_plain = |title: &str| title.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" %".contains(&byte));
    row(&|_, cells| if is_plain(&cells[0]) { cells[0].clone() } else { cell_code(&cells[0]) })?;
    row(&|style, _| if style.is_numeric() { "--:" } else { "---" }.into())?;
    for number in 1..=sheet.rows.len() {
        row(&|style, cells| match &cells[number] {
            text if style.is_numeric() || text.is_empty() => text.replace('~', r"\~"),
            text => cell_code(text),
        })?;
    }
    writeln!(out)?;
    if sheet.omitted > 0 {
        writeln!(out, "And {} more.\n", grouped(sheet.omitted as _))?;
    }
    let has_estimates = sheet.rows.iter().flatten().any(|cell| matches!(cell, Cell::Estimate(_)));
    if has_estimates { writeln!(out, "\\{ESTIMATE_NOTE}\n") } else { Ok(()) }
}

fn cell_code(text: &str) -> String {
    // Parsers disagree on a backslash before an escaped bar.
    code(&shorten(text, LONGEST_NAME)).replace(r"\|", r"\ |").replace('|', r"\|")
}

/// In a code span, nothing is markup, a link or a mention.
pub(super) fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}
