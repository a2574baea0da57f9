//! The code that never ran.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::top;
use crate::binary::SymbolId;
use crate::model::Cost;
use crate::optimize::trim::{Disposition, Reachability, Removal};
use crate::output::document::{Column, Document, Sheet, Style, row};
use crate::output::table::{grouped, percent};
use crate::parallel;
use crate::symbol::demangle;

/// The share of a function's bytes that building it for size saves, as measured in docs/trim.md.
const OPTSIZE_PERCENT: Cost = 41;

/// The figures of one object file or namespace, in the order in which they rank it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct GroupSums {
    never_run_bytes: Cost,
    never_run_functions: Cost,
    strict_saving: Cost,
    code_bytes: Cost,
}

/// Its bytes by object file or namespace and by function, and what each mode would save.
pub fn trim<'a>(
    reachability: &'a Reachability,
    removal: &Removal,
    cold: &[SymbolId],
    limit: Option<usize>,
) -> Document<'a> {
    let binary = reachability.binary();
    let size = |symbol: SymbolId| Cost::from(binary.symbol(symbol).size);
    let disposition = |symbol: SymbolId| removal.dispositions[symbol.index()];
    let (code, never_run): (Cost, Cost) =
        (binary.symbol_ids().map(size).sum(), reachability.never_run().map(size).sum());
    let [removed, local, shared] = [Disposition::Removed, Disposition::Local, Disposition::SharedSection]
        .map(|disposition| Cost::from(removal.bytes(binary, disposition)));
    let optsize = cold.iter().copied().map(size).sum::<Cost>() * OPTSIZE_PERCENT / 100;
    let (all, count) = (binary.symbols().len(), reachability.never_run().count());
    let share = |bytes: Cost| format!("{} bytes ({:.1}%)", grouped(bytes), percent(bytes, code.max(1)));
    let mut heading = vec![
        format!("Code: {} bytes in {} functions", grouped(code), grouped(all as Cost)),
        format!("Never ran: {} in {} functions", share(never_run), grouped(count as Cost)),
        format!("--format optsize would save an estimated {}", share(optsize)),
        format!("--format strict would save an estimated {}, and the data that only this code uses", share(removed)),
        format!(
            "  It would keep {} on purpose, and {} that are local",
            share(never_run - removed - local - shared),
            share(local)
        ),
    ];
    if shared > 0 {
        heading
            .push(format!("  Another {} share a section with code that stays; see -ffunction-sections", share(shared)));
    }
    let facts = [
        ("code_bytes", code),
        ("code_functions", all as Cost),
        ("never_run_bytes", never_run),
        ("never_run_functions", count as Cost),
        ("optsize_saving_estimate", optsize),
        ("strict_saving", removed),
        ("local_bytes", local),
        ("shared_section_bytes", shared),
    ];

    let group = |symbol| {
        reachability
            .object(symbol)
            .map(Cow::from)
            .or_else(|| reachability.namespace(symbol))
            .unwrap_or("(global)".into())
    };
    let names = parallel::map(&Vec::from_iter(binary.symbol_ids()), |&symbol| group(symbol));
    let mut groups = BTreeMap::<_, GroupSums>::new();
    for symbol in binary.symbol_ids() {
        let sums = groups.entry(&names[symbol.index()]).or_default();
        sums.code_bytes += size(symbol);
        if let Some(disposition) = disposition(symbol) {
            sums.never_run_bytes += size(symbol);
            sums.never_run_functions += 1;
            if disposition == Disposition::Removed {
                sums.strict_saving += size(symbol);
            }
        }
    }
    let mut groups = Vec::from_iter(groups.into_iter().filter(|(_, sums)| sums.never_run_functions > 0));
    let omitted = top(&mut groups, limit, |a, b| (b.1, a.0).cmp(&(a.1, b.0)));
    let columns = vec![
        Column::new("name", Style::Text).titled("group"),
        Column::new("never_run_bytes", Style::ShareOf(code)),
        Column::new("never_run_functions", Style::Number).titled("functions"),
        Column::new("strict_saving", Style::Number),
        Column::new("code_bytes", Style::Number),
    ];
    let rows = groups.into_iter().map(|(name, sums)| {
        row![name.clone(), sums.never_run_bytes, sums.never_run_functions, sums.strict_saving, sums.code_bytes]
    });
    let groups = Sheet { key: "groups", columns, rows: rows.collect(), omitted };

    let mut functions = Vec::from_iter(reachability.never_run());
    let omitted = top(&mut functions, limit, |&a, &b| (size(b), a).cmp(&(size(a), b)));
    let columns = vec![
        Column::new("name", Style::Function).titled("function"),
        Column::data("symbol"),
        Column::data("group"),
        Column::new("size", Style::Number),
        Column::new("kept", Style::Text),
    ];
    let rows = parallel::map(&functions, |&symbol| {
        let kept = match disposition(symbol) {
            Some(Disposition::Kept(reason)) => Some(reason.as_str()),
            Some(Disposition::Local) => Some("local"),
            Some(Disposition::SharedSection) => Some("section"),
            Some(Disposition::Removed) | None => None,
        };
        row![demangle(binary.name(symbol)), binary.name(symbol), names[symbol.index()].clone(), size(symbol), kept]
    });
    let sheets = vec![groups, Sheet { key: "functions", columns, rows, omitted }];
    Document { heading, facts: facts.map(|(key, value)| (key, value.into())).into(), sheets }
}
