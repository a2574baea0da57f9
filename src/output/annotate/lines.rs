//! Source files, line by line.

use std::io::{self, Write};

use serde::Serialize;

use super::{Annotation, CostColumn, FAINT, HEADING, Source, with_context, write_omitted};
use crate::graph::{FileCosts, LineCosts};
use crate::model::Cost;
use crate::output::printable;
use crate::output::table::{ESTIMATE_NOTE, grouped};
use crate::profile::Profile;
use crate::symbol::demangle;

/// The lines that have a cost, and those around them.
#[derive(Serialize)]
pub struct Listing<'a> {
    event: &'a str,
    total: Cost,
    files: Vec<File<'a>>,
    #[serde(skip)]
    omitted: usize,
}

#[derive(Serialize)]
struct File<'a> {
    file: &'a str,
    path: Option<String>,
    #[serde(rename = "self")]
    own: Cost,
    lines: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    line: usize,
    #[serde(rename = "self")]
    own: Cost,
    called: Cost,
    estimated: bool,
    text: Option<&'a str>,
    calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
struct Call<'a> {
    callee: &'a str,
    calls: u64,
    inclusive: Cost,
    estimated: bool,
}

impl<'a> Listing<'a> {
    /// `sources` has what was found of each file.
    pub fn new(
        profile: &'a Profile,
        (files, omitted): &(Vec<FileCosts<'a>>, usize),
        sources: &'a [Option<Source>],
        context: usize,
    ) -> Self {
        let nothing = LineCosts::default();
        let file = |(costs, source): (&FileCosts<'a>, &'a Option<Source>)| {
            let texts = Vec::from_iter(source.iter().flat_map(|source| source.text.lines()));
            let mut numbers =
                with_context(costs.lines.range(1..).map(|(&number, _)| number as usize), context, texts.len());
            numbers.remove(&0);
            let line = |number: usize| {
                let line = costs.lines.get(&(number as u32)).unwrap_or(&nothing);
                let calls = line.calls.iter().map(|call| Call {
                    callee: profile.function_name(call.callee),
                    calls: call.calls,
                    inclusive: call.inclusive.cost,
                    estimated: call.inclusive.estimated,
                });
                let (called, text) = (line.called(), number.checked_sub(1).and_then(|index| texts.get(index).copied()));
                Line {
                    line: number,
                    own: line.own,
                    called: called.cost,
                    estimated: called.estimated,
                    text,
                    calls: calls.collect(),
                }
            };
            let lines = costs.lines.contains_key(&0).then_some(0).into_iter().chain(numbers).map(line).collect();
            let path = source.as_ref().map(|source| source.path.display().to_string());
            File { file: costs.name, path, own: costs.own, lines }
        };
        Self {
            event: &profile.events()[0].name,
            total: profile.totals()[0],
            files: files.iter().zip(sources).map(file).collect(),
            omitted: *omitted,
        }
    }
}

impl Annotation for Listing<'_> {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let column = CostColumn { total: self.total };
        let width = column.width();
        writeln!(out, "Total: {} {}", grouped(self.total), printable(self.event))?;
        for file in &self.files {
            let (name, share) = (printable(file.path.as_deref().unwrap_or(file.file)), column.share(file.own));
            let missing = if file.path.is_none() && file.file != "???" { " (source not found)" } else { "" };
            writeln!(out, "\n{HEADING}{name}{HEADING:#}{missing}: {} ({share:.1}%)", grouped(file.own))?;
            writeln!(out, "{FAINT}{:>width$} {:>width$}   line{FAINT:#}", "self", "calls")?;
            let mut next = None;
            for line in &file.lines {
                if file.path.is_some() && next.is_some_and(|next| next < line.line) {
                    writeln!(out, "{FAINT}{:>1$}{FAINT:#}", "...", 2 * width + 8)?;
                }
                next = Some(line.line + 1);
                let text = if line.line == 0 { "(no line information)" } else { line.text.unwrap_or_default() };
                let cells = [column.cell(line.own, false), column.cell(line.called, line.estimated)].join(" ");
                let row = format!("{cells} {:>6}  {}", line.line, printable(&text.replace('\t', "    ")));
                writeln!(out, "{}", row.trim_end())?;
                for call in &line.calls {
                    let (cost, calls) = (grouped(call.inclusive), grouped(call.calls.into()));
                    let (mark, indent) = (if call.estimated { "~" } else { "" }, 2 * width + 10);
                    writeln!(
                        out,
                        "{FAINT}{:indent$}=> {} ({calls}x): {mark}{cost}{FAINT:#}",
                        "",
                        printable(&demangle(call.callee))
                    )?;
                }
            }
        }
        if self.files.iter().flat_map(|file| &file.lines).any(|line| line.estimated) {
            writeln!(out, "\n{ESTIMATE_NOTE}")?;
        }
        write_omitted(self.omitted, "files", out)
    }
}
