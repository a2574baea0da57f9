//! What a new order of basic blocks would gain.

use std::collections::BTreeMap;

use super::top;
use crate::binary::Exit;
use crate::layout::blocks::{Algorithm, BlockId, BranchScore, Graph};
use crate::optimize::blocks::{Branches, Layout, TextGraph};
use crate::output::document::{Cell, Column, Document, Sheet, Style, row};
use crate::output::table::grouped;
use crate::profile::Profile;
use crate::symbol::{base_name, demangle};

/// The whole program, and the functions with most to gain.
pub fn blocks<'a>(
    branches: &Branches<'a>,
    layouts: &[Layout],
    algorithm: Algorithm,
    limit: Option<usize>,
) -> Document<'a> {
    let binary = branches.binary;
    let source = layouts.iter().map(|layout| layout.source).sum();
    let mut document = comparison(algorithm, source, layouts.iter().map(|layout| layout.cost).sum());
    let mut layouts = Vec::from_iter(layouts);
    let key = |layout: &Layout| (layout.cost.taken - layout.source.taken, -layout.source.taken, layout.body.symbol());
    let omitted = top(&mut layouts, limit, |a, b| key(a).cmp(&key(b)));

    let mut columns = vec![Column::new("name", Style::Function).titled("function"), Column::data("symbol")];
    columns.extend([Column::new("blocks", Style::Number), Column::new("executed_blocks", Style::Number).titled("ran")]);
    columns.extend(figures(source, source).map(|(key, title, _)| match title {
        "" => Column::data(key),
        "fewer" => Column::new(key, Style::Percent).titled(title),
        _ => Column::new(key, Style::Number).titled(title),
    }));
    let rows = layouts.into_iter().map(|Layout { body, flow, source, cost, .. }| {
        let (symbol, graph) = (binary.name(body.symbol()), &flow.graph);
        let ran = graph.blocks().filter(|&block| graph.ran(block)).count();
        let mut row = row![demangle(symbol), symbol, flow.blocks.len(), ran];
        row.extend(figures(*source, *cost).map(|(_, _, cell)| cell));
        row
    });
    document.sheets.push(Sheet { key: "functions", columns, rows: rows.collect(), omitted });
    document
}

/// One function, block by block in the new order, with the source lines that ran.
pub fn function_blocks<'a>(
    profile: &'a Profile,
    branches: &Branches<'a>,
    layout: &Layout,
    algorithm: Algorithm,
) -> Document<'a> {
    let Layout { body, flow, order, source, cost } = layout;
    let symbol = branches.binary.name(body.symbol());
    let mut document = comparison(algorithm, *source, *cost);
    document.heading.insert(0, demangle(symbol).into());
    document.facts.extend([("name", demangle(symbol).into()), ("symbol", symbol.into())]);

    let lines = branches.execution.source_lines(profile, std::slice::from_ref(body));
    let names = Vec::from_iter(flow.graph.blocks().map(|block| format!("b{}", block.0)));
    add_blocks(&mut document, &flow.graph, &names, order);

    let sheet = &mut document.sheets[0];
    sheet.columns.extend([Column::new("address", Style::Text), Column::data("instructions")]);
    sheet.columns.extend([Column::new("exit", Style::Text), Column::new("source", Style::Text)]);
    for (row, block) in sheet.rows.iter_mut().zip(order) {
        let block = &flow.blocks[block.index()];
        let is_inside = |address| body.parts.iter().any(|&part| branches.binary.symbol(part).contains(address));
        let exit = match block.exit {
            Exit::Jump(to) | Exit::Conditional(to) if !is_inside(to) => "tail call",
            Exit::Jump(_) => "jump",
            Exit::Conditional(_) => "branch",
            Exit::Indirect => "indirect",
            Exit::Stop => "end",
            Exit::Call => "call",
            Exit::Next | Exit::Padding | Exit::Repeat => "next",
        };
        let source = line_ranges(lines.range(block.range.clone()).map(|(_, &line)| line));
        row.extend(row![format!("{:#x}", block.range.start), block.instructions, exit, source]);
    }
    document
}

/// A graph that was read from text, block by block in the new order.
pub fn text_blocks(text: &TextGraph, algorithm: Algorithm) -> Document<'static> {
    let order = algorithm.order(&text.graph);
    let mut document = comparison(algorithm, text.graph.source_cost(), text.graph.cost(&order));
    add_blocks(&mut document, &text.graph, &text.names, &order);
    document
}

/// Such as `a.c:3-5 a.h:9`.
fn line_ranges<'a>(lines: impl Iterator<Item = (&'a str, u32)>) -> String {
    let mut files = BTreeMap::new();
    for (file, line) in lines {
        let (first, last) = files.entry(base_name(file)).or_insert((line, line));
        (*first, *last) = (line.min(*first), line.max(*last));
    }
    let range = |(file, (first, last))| {
        if first == last { format!("{file}:{first}") } else { format!("{file}:{first}-{last}") }
    };
    Vec::from_iter(files.into_iter().map(range)).join(" ")
}

fn add_blocks(document: &mut Document, graph: &Graph, names: &[String], order: &[BlockId]) {
    let name = |block: BlockId| names[block.index()].clone();
    document.facts.push(("order", Cell::List(order.iter().map(|&block| name(block).into()).collect())));
    let mut successors = vec![Vec::new(); names.len()];
    for edge in &graph.edges {
        successors[edge.from.index()].push(format!("{}:{}", name(edge.to), edge.count));
    }
    let rows = order.iter().map(|&block| {
        row![name(block), graph.counts[block.index()], graph.sizes[block.index()], successors[block.index()].join(" ")]
    });
    let columns = vec![
        Column::new("name", Style::Text).titled("block"),
        Column::new("count", Style::Number),
        Column::new("size", Style::Number),
        Column::new("successors", Style::Text),
    ];
    document.sheets.push(Sheet { key: "blocks", columns, rows: rows.collect(), omitted: 0 });
    let rows = graph.edges.iter().map(|edge| row![name(edge.from), name(edge.to), edge.count, edge.indirect]);
    let columns = ["from", "to", "count", "indirect"].map(Column::data).into();
    document.sheets.push(Sheet { key: "edges", columns, rows: rows.collect(), omitted: 0 });
}

/// Each figure's key, its title if a table of functions shows it, and its value.
fn figures(source: BranchScore, new: BranchScore) -> [(&'static str, &'static str, Cell<'static>); 8] {
    [
        ("source_taken_branches", "taken", source.taken.into()),
        ("taken_branches", "after", new.taken.into()),
        ("reduction_percent", "fewer", (new.reduction_from(&source) as f64 / 10.0).into()),
        ("source_fall_throughs", "", source.fall_throughs.into()),
        ("fall_throughs", "", new.fall_throughs.into()),
        ("executed_bytes", "bytes", new.executed_bytes.into()),
        ("source_span", "span", source.span.into()),
        ("span", "after", new.span.into()),
    ]
}

fn comparison(algorithm: Algorithm, source: BranchScore, new: BranchScore) -> Document<'static> {
    let line = |title: &str, cells: [String; 4]| {
        format!("{title:<8}{:>16}{:>16}{:>16}{:>12}", cells[0], cells[1], cells[2], cells[3])
    };
    let cells = |cost: BranchScore| [cost.fall_throughs, cost.taken, cost.executed_bytes, cost.span].map(grouped);
    let heading = vec![
        line("order", ["fall-throughs", "taken branches", "executed bytes", "span"].map(String::from)),
        line("present", cells(source)),
        line(algorithm.as_str(), cells(new)),
        format!("Taken branches reduced by {:.1}%", new.reduction_from(&source) as f64 / 10.0),
    ];
    let mut facts = vec![("algorithm", algorithm.as_str().into())];
    facts.extend(figures(source, new).map(|(key, _, cell)| (key, cell)));
    Document { heading, facts, sheets: Vec::new() }
}
