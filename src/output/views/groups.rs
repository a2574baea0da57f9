//! Which objects, source files or packages cost most.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::{Rows, SHARED_OUT, Sort, about_event, top};
use crate::graph::self_costs_by_file;
use crate::model::{Cost, NameId};
use crate::output::document::{Cell, Column, Document, Sheet, Style, row};
use crate::profile::{FunctionId, Origins, Profile};

/// What functions are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Their executable or library.
    Object,
    /// The source file that their code is written in. The profile has to be read with its lines.
    File,
    /// Whose code they are.
    Origin,
    /// Their crate, shared library or vendored folder. The profile should be read with its lines.
    Package,
}

/// The self cost of each group in each event. A call graph does not determine a group's inclusive cost.
pub fn groups<'a>(
    profile: &'a Profile,
    grouping: Grouping,
    rows: Rows,
    is_wanted_file: impl Fn(NameId) -> bool,
    sort: Sort,
) -> Document<'a> {
    let (events, origins) = (profile.events().len(), Origins::new(profile));
    let mut groups = HashMap::<_, (HashSet<FunctionId>, Vec<Cost>)>::default();
    for event in 0..events {
        for (function, file, cost) in self_costs_by_file(profile, event) {
            if (rows.wanted)(function) && is_wanted_file(file) {
                let group: Cow<str> = match grouping {
                    Grouping::Object => profile.identity(function).object.into(),
                    Grouping::File => profile.name(file).into(),
                    Grouping::Origin => origins.of(function).as_str().into(),
                    Grouping::Package => origins.package(profile.function(function), file).to_string().into(),
                };
                let (functions, costs) = groups.entry(group).or_insert_with(|| (HashSet::default(), vec![0; events]));
                functions.insert(function);
                costs[event] += cost;
            }
        }
    }
    let groups = groups.into_iter().map(|(name, (functions, costs))| (name, functions.len(), costs));
    let mut groups = Vec::from_iter(groups);
    let weight = |costs: &[Cost]| if sort == Sort::Name { 0 } else { costs[0] };
    let omitted = top(&mut groups, rows.limit, |a, b| (weight(&b.2), &a.0).cmp(&(weight(&a.2), &b.0)));

    let title = match grouping {
        Grouping::Object => "object",
        Grouping::File => "file",
        Grouping::Origin => "origin",
        Grouping::Package => "package",
    };
    let mut columns = vec![Column::new("name", Style::Text).titled(title)];
    for (place, (event, &total)) in profile.events().iter().zip(profile.totals()).enumerate() {
        columns.push(Column::new(
            if place == 0 { "self".into() } else { format!("self {}", event.name) },
            Style::ShareOf(total),
        ));
    }
    columns.push(Column::new("functions", Style::Number));
    let rows = groups.into_iter().map(|(name, functions, costs)| {
        [row![name.into_owned()], costs.into_iter().map(Cell::from).collect(), row![functions]].concat()
    });
    let mut document = about_event(profile);
    document.estimated(profile.is_estimated(), SHARED_OUT);
    document.sheets.push(Sheet { key: "groups", columns, rows: rows.collect(), omitted });
    document
}
