//! An order of a binary's symbols, and what it is predicted to gain.

use super::about_event;
use crate::binary::{Binary, Execution, SymbolId, demangle};
use crate::output::document::{Cell, Column, Document, Sheet, Style, row};
use crate::output::table::grouped;
use crate::plan::SymbolOrder;
use crate::profile::Profile;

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
        ("present_pages", order.present.pages.into()),
        ("proposed_pages", order.proposed.pages.into()),
    ]);
    document.sheets.push(sheet("functions", &ran));
    if whole {
        let columns = ["algorithm", "misses", "pages"].map(Column::data).into();
        let rows =
            order.candidates.iter().map(|(algorithm, score)| row![algorithm.as_str(), score.misses, score.pages]);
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
    let (present, proposed) = (order.present.misses, order.proposed.misses);
    let gain = if proposed < present {
        format!("{:.1}% fewer iTLB misses than in the present order", 100.0 * (1.0 - proposed / present))
    } else {
        "none; the present order has no more iTLB misses".into()
    };
    let mut lines = vec![
        format!("Hot code: {} bytes in {} functions", count(order.hot_bytes), count(ran as u64)),
        format!("Predicted gain: {gain}"),
    ];
    lines.extend((not_run > 0).then(|| format!("Placed behind: {} functions that did not run", count(not_run as u64))));
    lines.extend([String::new(), "order    misses per 1000 instructions  4 KiB pages".into()]);
    let candidates = order.candidates.iter().map(|(algorithm, score)| (algorithm.as_str(), score));
    lines.extend([("present", &order.present)].into_iter().chain(candidates).map(|(name, score)| {
        let mark = if name == order.algorithm.as_str() { "  chosen" } else { "" };
        format!("{name:<7}  {:>28.3}  {:>11}{mark}", score.misses, count(score.pages))
    }));
    lines
}
