//! An order of a binary's symbols, and what it is predicted to gain.

use super::about_event;
use crate::binary::{Binary, Execution, SymbolId};
use crate::layout::Score;
use crate::optimize::order::{Candidate, SymbolOrder};
use crate::output::document::{Cell, Column, Document, Sheet, Style, row};
use crate::output::table::grouped;
use crate::profile::Profile;
use crate::symbol::demangle;

/// The symbols that ran, in order. `whole` adds sheets for the candidates and for what did not run.
pub fn symbol_order<'a>(
    profile: &'a Profile,
    binary: &'a Binary,
    execution: &Execution,
    order: &SymbolOrder,
    limit: Option<usize>,
    whole: bool,
) -> Document<'a> {
    let (ran, not_run): (Vec<_>, Vec<_>) = order.symbols.iter().partition(|id| execution.usage[id.index()].ran);
    let recorded = recorded_names(profile, binary, execution);
    let sheet = |key, symbols: &[SymbolId]| {
        let columns = vec![
            Column::new("name", Style::Function).titled("function"),
            Column::data("symbol"),
            Column::new("size", Style::Number),
            Column::new("self", Style::ShareOf(profile.totals()[0])),
            Column::new("calls", Style::Number),
        ];
        let rows = symbols.iter().take(limit.unwrap_or(usize::MAX)).map(|&id| {
            let (symbol, usage) = (binary.name(id), execution.usage[id.index()]);
            let name = Cell::Text(recorded[id.index()].map_or_else(|| demangle(symbol), Into::into));
            row![name, symbol, binary.symbol(id).size, usage.cost, usage.calls]
        });
        let rows: Vec<_> = rows.collect();
        Sheet { key, columns, omitted: symbols.len() - rows.len(), rows }
    };

    let mut document = about_event(profile);
    document.heading.extend(prediction(order, ran.len(), not_run.len()));
    document.facts.extend([
        ("algorithm", order.algorithm.as_str().into()),
        ("matched_by", execution.coverage.method.as_str().into()),
        ("matched_share", execution.coverage.share().into()),
        ("hot_bytes", order.hot_bytes.into()),
        ("present_misses", order.present.misses.into()),
        ("proposed_misses", order.proposed.misses.into()),
        ("present_l1i_misses", order.present.l1i_misses.into()),
        ("proposed_l1i_misses", order.proposed.l1i_misses.into()),
        ("present_pages", order.present.pages.into()),
        ("proposed_pages", order.proposed.pages.into()),
    ]);
    document.sheets.push(sheet("functions", &ran));
    if whole {
        let columns = ["algorithm", "misses", "l1i_misses", "pages"].map(Column::data).into();
        let rows = order.candidates.iter().map(|Candidate { algorithm, score }| {
            row![algorithm.as_str(), score.misses, score.l1i_misses, score.pages]
        });
        document.sheets.push(sheet("not_run", &not_run));
        document.sheets.push(Sheet { key: "candidates", columns, rows: rows.collect(), omitted: 0 });
    }
    document
}

/// For each symbol, its name in the profile. Of several, the first in the alphabet.
fn recorded_names<'a>(profile: &'a Profile, binary: &Binary, execution: &Execution) -> Vec<Option<&'a str>> {
    let mut names = vec![None; binary.symbols().len()];
    for (function, _) in profile.functions() {
        let name = profile.function_name(function);
        for symbol in execution.functions.of(function) {
            names[symbol.index()] = Some(names[symbol.index()].unwrap_or(name).min(name));
        }
    }
    names
}

fn prediction(order: &SymbolOrder, ran: usize, not_run: usize) -> Vec<String> {
    let count = |count: u64| grouped(count.into());
    let gain = gain(&order.present, &order.proposed);
    let mut lines = vec![
        format!("Hot code: {} bytes in {} functions", count(order.hot_bytes), count(ran as u64)),
        format!("Predicted gain: {gain}"),
    ];
    lines.extend((not_run > 0).then(|| format!("Placed behind: {} functions that did not run", count(not_run as u64))));
    lines.extend([
        String::new(),
        "         misses per 1000 instructions".into(),
        "order              iTLB           L1i  4 KiB pages".into(),
    ]);
    let candidates = order.candidates.iter().map(|Candidate { algorithm, score }| (algorithm.as_str(), score));
    lines.extend([("present", &order.present)].into_iter().chain(candidates).map(|(name, score)| {
        let mark = if name == order.algorithm.as_str() { "  chosen" } else { "" };
        format!("{name:<7}  {:>14.3}{:>14.3}  {:>11}{mark}", score.misses, score.l1i_misses, count(score.pages))
    }));
    lines
}

/// The changes that are large enough to matter, in words.
fn gain(present: &Score, proposed: &Score) -> String {
    /// The simulation cannot tell a smaller relative change from chance.
    const LEAST_CHANGE: f64 = 0.02;
    let change = |(unit, before, after): (&str, f64, f64)| {
        let difference = (before - after).abs();
        let matters = difference >= Score::NEGLIGIBLE_MISSES.max(LEAST_CHANGE * before);
        matters.then(|| match after < before {
            true => format!("{:.0}% fewer {unit} misses", 100.0 * difference / before),
            false => format!("{difference:.2} more {unit} misses in 1000 instructions"),
        })
    };
    let kinds = [("iTLB", present.misses, proposed.misses), ("L1i", present.l1i_misses, proposed.l1i_misses)];
    let changes = Vec::from_iter(kinds.into_iter().filter_map(change)).join(" and ");
    match changes {
        _ if changes.is_empty() => "negligible; iTLB and L1i misses are rare, or hardly change".into(),
        _ if changes.contains("fewer") => format!("{changes} than in the present order"),
        _ => format!("none; {changes} than in the present order"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_that_matters_is_announced() {
        let score = |(misses, l1i_misses)| Score { misses, l1i_misses, pages: 1, working_set: 1.0 };
        for (present, proposed, expected) in [
            ((0.006, 0.0), (0.0, 0.0), "negligible"),
            ((9.0, 30.0), (8.9, 29.9), "negligible"),
            ((0.006, 4.0), (0.0, 3.0), "25% fewer L1i misses than"),
            ((2.0, 4.0), (1.0, 3.0), "50% fewer iTLB misses and 25% fewer L1i misses than"),
            ((0.0, 0.0), (0.0, 1.5), "none; 1.50 more L1i misses"),
        ] {
            let words = gain(&score(present), &score(proposed));
            assert!(words.starts_with(expected), "{words}");
        }
    }
}
