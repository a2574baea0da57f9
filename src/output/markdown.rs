//! Lays a document out as GitHub's Markdown.

use std::io::{self, Write};

use super::document::{Document, Style};
use super::escape::printable;
use super::table::{ESTIMATE_NOTE, grouped, show};
use crate::symbol::shorten;

/// A comment has a limit on its length.
const LONGEST_NAME: usize = 120;

pub(super) fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    document.heading.iter().try_for_each(|line| writeln!(out, "{}\n", code(&printable(line))))?;
    for sheet in document.sheets.iter().filter(|sheet| !sheet.rows.is_empty()) {
        let columns = sheet.columns.iter().enumerate();
        let columns =
            Vec::from_iter(columns.filter_map(|(place, column)| Some((place, column.title.as_ref()?, column.style))));
        let mut row = |cell: &dyn Fn(usize, &str, Style) -> String| {
            let cells = columns.iter().map(|&(place, title, style)| cell(place, title, style));
            writeln!(out, "| {} |", Vec::from_iter(cells).join(" | "))
        };
        row(&|_, title, _| title.into())?;
        row(&|_, _, style| if style.is_numeric() { "--:" } else { "---" }.into())?;
        for cells in &sheet.rows {
            row(&|place, _, style| match show(&cells[place], style) {
                text if style.is_numeric() || text.is_empty() => text.replace('~', r"\~"),
                // Parsers disagree on a backslash before an escaped bar.
                text => code(&shorten(&text, LONGEST_NAME)).replace(r"\|", r"\ |").replace('|', r"\|"),
            })?;
        }
        writeln!(out)?;
        if sheet.omitted > 0 {
            writeln!(out, "And {} more.\n", grouped(sheet.omitted as _))?;
        }
    }
    if document.has_estimates() { writeln!(out, "\\{ESTIMATE_NOTE}") } else { Ok(()) }
}

/// In a code span, nothing is markup, a link or a mention.
fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}
