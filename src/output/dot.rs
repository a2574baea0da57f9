//! The call graph for Graphviz.

use std::io::{self, Write};

use foldhash::HashMap;

use super::escape::printable;
use super::numbers::{grouped, percent};
use crate::graph::{CallGraph, Edge, Figure};
use crate::model::Cost;
use crate::profile::{FunctionId, Profile};
use crate::symbol::demangle;
use crate::symbol::shorten;

const LONGEST_LABEL: usize = 48;
const LONGEST_TOOLTIP: usize = 1000;

/// What to draw, in percent of the total.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// The least inclusive cost of a function.
    pub function: f64,
    /// The least inclusive cost of a call. A function's heaviest caller is drawn anyway.
    pub edge: f64,
}

/// Draws the functions and calls that are costly enough, from blue for little cost to red for all of it.
///
/// # Errors
///
/// Fails if `out` does.
pub fn write(
    profile: &Profile,
    graph: &CallGraph,
    wanted: impl Fn(FunctionId) -> bool,
    least: Thresholds,
    out: &mut dyn Write,
) -> io::Result<()> {
    let share = |cost: Cost| if graph.total() == 0 { 0.0 } else { percent(cost, graph.total()) };
    let is_costly = |function| share(graph.costs(function).inclusive.cost) >= least.function;
    let mut edges = Vec::from_iter(graph.edges().filter(|edge| {
        is_costly(edge.caller) && is_costly(edge.callee) && (wanted(edge.caller) || wanted(edge.callee))
    }));
    let identity = |function| profile.identity(function);
    edges.sort_by_key(|edge| (-edge.inclusive.cost, identity(edge.caller), identity(edge.callee)));
    let mut is_called = vec![false; profile.functions().len()];
    edges.retain(|edge| {
        let is_first = edge.caller != edge.callee && !std::mem::replace(&mut is_called[edge.callee.index()], true);
        is_first || share(edge.inclusive.cost) >= least.edge
    });
    let alone = profile.functions().map(|(id, _)| id).filter(|&id| wanted(id) && is_costly(id));
    let mut functions = Vec::from_iter(edges.iter().flat_map(|edge| [edge.caller, edge.callee]).chain(alone));
    functions.sort_by_key(|&function| (-graph.costs(function).inclusive.cost, identity(function)));
    functions.dedup();
    let numbers = HashMap::from_iter(functions.iter().zip(0..));

    let figure = |figure: Figure| {
        format!("{}{:.2}%", if figure.estimated || profile.is_estimated() { "~" } else { "" }, share(figure.cost))
    };
    let colour = |cost: Cost| format!("{:.3} 0.75 0.62", 0.62 * (1.0 - (share(cost) / 100.0).clamp(0.0, 1.0).sqrt()));
    writeln!(out, "digraph calls {{")?;
    writeln!(
        out,
        r#"  graph [fontname="sans-serif", label="{} {}"];"#,
        grouped(graph.total()),
        text(&profile.events()[0].name, LONGEST_LABEL)
    )?;
    writeln!(out, r#"  node [fontname="sans-serif", shape=box, style=filled, fontcolor=white];"#)?;
    writeln!(out, r#"  edge [fontname="sans-serif"];"#)?;
    for (number, &function) in functions.iter().enumerate() {
        let (name, costs) = (&demangle(profile.function_name(function)), graph.costs(function));
        let label =
            format!(r"{}\n{}\n(self {:.2}%)", text(name, LONGEST_LABEL), figure(costs.inclusive), share(costs.own));
        // A tooltip is unescaped twice.
        let tooltip = text(&name.replace('\\', r"\\"), LONGEST_TOOLTIP);
        writeln!(
            out,
            r#"  f{number} [label="{label}", tooltip="{tooltip}", color="{}"];"#,
            colour(costs.inclusive.cost)
        )?;
    }
    for Edge { caller, callee, calls, inclusive } in edges {
        let (from, to, width) =
            (numbers[&caller], numbers[&callee], 0.7 + share(inclusive.cost).clamp(0.0, 100.0) / 25.0);
        let label = format!(r"{}\n{}x", figure(inclusive), grouped(calls.into()));
        writeln!(
            out,
            r#"  f{from} -> f{to} [label="{label}", color="{}", penwidth={width:.2}];"#,
            colour(inclusive.cost)
        )?;
    }
    writeln!(out, "}}")
}

/// Graphviz reads both escapes and entities in a quoted string.
fn text(name: &str, longest: usize) -> String {
    shorten(&printable(name), longest).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
}
