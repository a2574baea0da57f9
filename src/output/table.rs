//! Lays a document out for a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::document::{Cell, Column, Document, Sheet, Style};
use super::escape::printable;
use super::look_alikes::{distinct_endings, shorten_apart};
pub(super) use super::numbers::{grouped, percent, signed};
use crate::model::Cost;
use crate::symbol::demangle;

pub(super) const ESTIMATE_NOTE: &str = "~ marks an estimate: recursion may have been counted twice, a cost was shared out, or the file has only the calls to a function.";
const GAP: usize = 2;
/// Text is not squeezed below this; the line wraps instead.
const NARROWEST: usize = 8;
/// Where texts stay whole, one long text does not widen every row.
const WIDEST_PADDING: usize = 60;

/// Without a terminal there is no width to fit, but a C++ name can be thousands of columns long.
pub(super) const WIDEST_NAME: usize = 120;

struct Laid {
    style: Style,
    /// The title, then the rows.
    cells: Vec<String>,
    width: usize,
}

pub(super) fn write(document: &Document, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    document.heading.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    let shown = document.sheets.iter().filter(|sheet| sheet.columns.iter().any(|column| column.title.is_some()));
    for (index, sheet) in shown.enumerate() {
        if index > 0 {
            writeln!(out, "\n{}:", sheet.key.replace('_', " "))?;
        } else if !document.heading.is_empty() {
            writeln!(out)?;
        }
        write_sheet(sheet, width, out)?;
    }
    if document.has_estimates() {
        writeln!(out, "\n{ESTIMATE_NOTE}")?;
    }
    Ok(())
}

fn write_sheet(sheet: &Sheet, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let mut columns: Vec<_> =
        sheet.columns.iter().enumerate().filter_map(|(place, column)| lay(sheet, place, column)).collect();
    // Numbers first, so that long names do not push them out of sight.
    columns.sort_by_key(|column| !column.style.is_numeric());
    match width {
        Some(width) => squeeze(&mut columns, width),
        None => columns.iter_mut().for_each(|column| column.width = column.width.min(widest(column.style))),
    }
    let fitted = Vec::from_iter(columns.iter().map(|column| fit(column, width.is_some())));
    for row in 0..=sheet.rows.len() {
        let mut line = String::new();
        for (column, cells) in columns.iter().zip(&fitted) {
            let cell = &*cells[row];
            let padding = " ".repeat(column.width.saturating_sub(cell.width()));
            line.extend(if column.style.is_numeric() { [&padding, cell, "  "] } else { [cell, &padding, "  "] });
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    match sheet.omitted {
        0 => Ok(()),
        more => writeln!(out, "... and {} more; --limit 0 shows all", grouped(more as Cost)),
    }
}

fn widest(style: Style) -> usize {
    if style == Style::Function { WIDEST_NAME } else { WIDEST_PADDING }
}

/// The column's cells as they are printed. Without a width to fit, only a function's name is ever shortened.
fn fit(column: &Laid, must_fit: bool) -> Vec<Cow<'_, str>> {
    let is_shortened = column.style == Style::Function || must_fit && column.style != Style::Sentence;
    if is_shortened { shorten_apart(&column.cells, column.width) } else { column.cells.iter().map(Cow::from).collect() }
}

fn lay(sheet: &Sheet, place: usize, column: &Column) -> Option<Laid> {
    let cells = shown_cells(sheet, place)?;
    Some(Laid { style: column.style, width: cells.iter().map(|cell| cell.width()).max()?, cells })
}

/// A column's title and then its rows. `None` for one that is hidden or has nothing to show.
pub(super) fn shown_cells(sheet: &Sheet, place: usize) -> Option<Vec<String>> {
    let column = &sheet.columns[place];
    let paths = sheet.rows.iter().filter(|_| column.style == Style::Path).filter_map(|row| match &row[place] {
        Cell::Text(path) if path != "???" => Some(&**path),
        _ => None,
    });
    let endings = distinct_endings(paths);
    let cells = sheet.rows.iter().map(|row| match (&row[place], column.style) {
        (Cell::Text(path), Style::Path) => printable(endings.get(&**path).unwrap_or(&"")).into(),
        (&Cell::Flag(is_set), Style::Mark) => if is_set { &column.key } else { "" }.to_owned(),
        (cell, style) => show(cell, style),
    });
    let cells: Vec<_> = std::iter::once(printable(column.title.as_ref()?).into_owned()).chain(cells).collect();
    (cells.len() == 1 || cells[1..].iter().any(|cell| !cell.is_empty())).then_some(cells)
}

fn show(cell: &Cell, style: Style) -> String {
    match (cell, style) {
        (&(Cell::Integer(value) | Cell::Estimate(value)), Style::Number | Style::ShareOf(_) | Style::Change) => {
            let mark = if matches!(cell, Cell::Estimate(_)) { "~" } else { "" };
            match style {
                Style::ShareOf(total) if total != 0 => {
                    format!("{mark}{} {:>5.1}%", grouped(value), percent(value, total))
                }
                Style::Change => format!("{mark}{}", signed(value)),
                _ => format!("{mark}{}", grouped(value)),
            }
        }
        (Cell::Decimal(value), Style::Percent) => format!("{value:.1}%"),
        (Cell::Decimal(value), Style::Change) => format!("{value:+.2}%"),
        (Cell::Text(name), Style::Function) => printable(&demangle(name)).into(),
        _ => printable(&cell.plain()).into(),
    }
}

/// Narrows the widest text column until the table fits. A function's name counts for a third.
fn squeeze(columns: &mut [Laid], width: usize) {
    columns.iter_mut().for_each(|column| {
        column.width = column.width.min(if column.style.is_numeric() { usize::MAX } else { width.max(NARROWEST) })
    });
    columns
        .iter_mut()
        .filter(|column| column.style == Style::Sentence)
        .for_each(|column| column.width = column.width.min(width / 3));
    let needed = columns.iter().map(|column| column.width + GAP).sum::<usize>().saturating_sub(GAP);
    for _ in width..needed {
        let can_shrink = |column: &&mut Laid| !column.style.is_numeric() && column.style != Style::Sentence;
        let texts = columns.iter_mut().filter(can_shrink).filter(|column| column.width > NARROWEST);
        let Some(widest) =
            texts.max_by_key(|column| column.width * if column.style == Style::Function { 1 } else { 3 })
        else {
            return;
        };
        widest.width -= 1;
    }
}
