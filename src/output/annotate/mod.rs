//! Costs beside source lines, and beside instructions.

mod instructions;
mod lines;
mod sources;

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
pub use instructions::Disassembly;
pub use lines::Listing;
use serde::Serialize;
pub use sources::{Source, Sources};

use super::table::{grouped, percent};
use crate::model::Cost;

const HEADING: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();

/// An annotation, ready to be written.
pub trait Annotation: Serialize {
    /// Writes it for people, in colour. `anstream` takes that out where it is not wanted.
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;

    /// Writes it as one JSON object.
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        serde_json::to_writer_pretty(&mut out, self)?;
        writeln!(out)?;
        out.flush()
    }
}

/// Lays costs out in a column, with their share of the total.
#[derive(Clone, Copy)]
struct CostColumn {
    total: Cost,
}

impl CostColumn {
    fn width(self) -> usize {
        grouped(self.total).len() + "~ 100.0%".len()
    }

    /// Blank for 0.
    fn cell(self, cost: Cost, estimated: bool) -> String {
        let (mark, share) = (if estimated { "~" } else { "" }, self.share(cost));
        let text = if cost == 0 { String::new() } else { format!("{mark}{} {share:5.1}%", grouped(cost)) };
        let heat = match share {
            5.0.. => AnsiColor::Red.on_default().bold(),
            1.0.. => AnsiColor::Yellow.on_default(),
            0.1.. => AnsiColor::Green.on_default(),
            _ => Style::new(),
        };
        format!("{heat}{text:>width$}{heat:#}", width = self.width())
    }

    fn share(self, cost: Cost) -> f64 {
        if self.total == 0 { 0.0 } else { percent(cost, self.total) }
    }
}

/// The places within `context` of one that has a cost, up to `last`.
pub(super) fn with_context(costly: impl Iterator<Item = usize>, context: usize, last: usize) -> BTreeSet<usize> {
    let (mut places, mut next) = (BTreeSet::new(), 0);
    for place in costly {
        let end = place.saturating_add(context).min(last);
        places.extend((place.saturating_sub(context).max(next)..=end).chain([place]));
        next = end + 1;
    }
    places
}

fn write_omitted(omitted: usize, what: &str, out: &mut dyn Write) -> io::Result<()> {
    if omitted == 0 { Ok(()) } else { writeln!(out, "\n... and {omitted} more {what}; --limit 0 shows all") }
}
