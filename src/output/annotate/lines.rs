//! Source files, line by line.

use std::io::{self, Write};
use std::iter::repeat;

use serde::Serialize;

use super::{Annotation, CostColumn, FAINT, HEADING, Source, with_context, write_omitted};
use crate::graph::{Edge, FileCosts, LineCosts};
use crate::model::Cost;
use crate::output::printable;
use crate::output::table::WIDEST_NAME;
use crate::output::table::{ESTIMATE_NOTE, grouped};
use crate::profile::Profile;
use crate::symbol::{demangle, shorten};

/// The lines that have a cost, and those around them.
#[derive(Serialize)]
pub struct Listing<'a> {
    event: &'a str,
    total: Cost,
    /// The further events, each with its total.
    #[serde(skip)]
    other_events: Vec<(&'a str, Cost)>,
    files: Vec<File<'a>>,
    #[serde(skip)]
    omitted: usize,
}

#[derive(Serialize)]
struct File<'a> {
    file: &'a str,
    path: Option<String>,
    origin: &'static str,
    #[serde(rename = "self")]
    own: Cost,
    lines: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    line: usize,
    #[serde(rename = "self")]
    own: Cost,
    /// The self cost in each further event, under the key `self EVENT`.
    #[serde(flatten, serialize_with = "as_map")]
    other_events: Vec<(String, Cost)>,
    called: Cost,
    estimated: bool,
    #[serde(skip)]
    is_shared_out: bool,
    text: Option<&'a str>,
    calls: Vec<Call<'a>>,
    /// The cost of all that was inlined at the line, and what that was.
    inlined: Cost,
    inlined_calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
struct Call<'a> {
    callee: &'a str,
    calls: u64,
    inclusive: Cost,
    estimated: bool,
}

fn as_map<S: serde::Serializer>(costs: &[(String, Cost)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(costs.iter().map(|(key, cost)| (key, cost)))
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
        let other_events = profile.events().iter().zip(profile.totals()).skip(1);
        let other_events = Vec::from_iter(other_events.map(|(event, &total)| (event.name.as_str(), total)));
        let keys = Vec::from_iter(other_events.iter().map(|(name, _)| format!("self {name}")));
        let file = |(costs, source): (&FileCosts<'a>, &'a Option<Source>)| {
            let texts = Vec::from_iter(source.iter().flat_map(|source| source.text.lines()));
            let mut numbers =
                with_context(costs.lines.range(1..).map(|(&number, _)| number as usize), context, texts.len());
            numbers.remove(&0);
            let line = |number: usize| {
                let line = costs.lines.get(&(number as u32)).unwrap_or(&nothing);
                let call = |call: &Edge| Call {
                    callee: profile.function_name(call.callee),
                    calls: call.calls,
                    inclusive: call.inclusive.cost,
                    estimated: call.inclusive.estimated,
                };
                let (called, text) = (line.called(), number.checked_sub(1).and_then(|index| texts.get(index).copied()));
                Line {
                    line: number,
                    own: line.own,
                    other_events: keys
                        .iter()
                        .cloned()
                        .zip(line.other_events.iter().copied().chain(repeat(0)))
                        .collect(),
                    called: called.cost,
                    estimated: called.estimated || line.is_shared_out,
                    is_shared_out: line.is_shared_out,
                    text,
                    calls: line.calls.iter().map(call).collect(),
                    inlined: line.inlined_cost().cost,
                    inlined_calls: line.inlined.iter().map(call).collect(),
                }
            };
            let lines = costs.lines.contains_key(&0).then_some(0).into_iter().chain(numbers).map(line).collect();
            let path = source.as_ref().map(|source| source.path.display().to_string());
            File { file: costs.name, path, origin: costs.origin.as_str(), own: costs.own, lines }
        };
        Self {
            event: &profile.events()[0].name,
            total: profile.totals()[0],
            other_events,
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
        for &(event, total) in &self.other_events {
            writeln!(out, "Total: {} {}", grouped(total), printable(event))?;
        }
        let other_columns = Vec::from_iter(self.other_events.iter().map(|&(_, total)| CostColumn { total }));
        let other_titles =
            self.other_events.iter().zip(&other_columns).map(|((event, _), column)| {
                format!(" {:>1$}", shorten(&printable(event), column.width()), column.width())
            });
        let other_titles = String::from_iter(other_titles);
        for file in &self.files {
            let (name, share) = (printable(file.path.as_deref().unwrap_or(file.file)), column.share(file.own));
            let missing = if file.path.is_none() && file.file != "???" { " (source not found)" } else { "" };
            write!(out, "\n{HEADING}{name}{HEADING:#}{missing}: {} ({share:.1}%) in its own code", grouped(file.own))?;
            // Calls may lead back into the file, so its lines cannot be added up.
            match file
                .lines
                .iter()
                .map(|line| line.own + line.called + line.inlined)
                .max()
                .filter(|&most| most > file.own)
            {
                Some(most) => writeln!(out, "; {:.1}% under its costliest line", column.share(most.min(self.total)))?,
                None => writeln!(out)?,
            }
            let has_inlined = file.lines.iter().any(|line| !line.inlined_calls.is_empty());
            let titles = if has_inlined { &["self", "calls", "inlined"][..] } else { &["self", "calls"] };
            let figures = titles.len() * (width + 1) + other_titles.chars().count();
            let titles = Vec::from_iter(titles.iter().map(|title| format!("{title:>width$}")));
            writeln!(out, "{FAINT}{}{other_titles}   line{FAINT:#}", titles.join(" "))?;
            let mut next = None;
            for line in &file.lines {
                if file.path.is_some() && next.is_some_and(|next| next < line.line) {
                    writeln!(out, "{FAINT}{:>1$}{FAINT:#}", "...", figures + 6)?;
                }
                next = Some(line.line + 1);
                let text = if line.line == 0 { "(no line information)" } else { line.text.unwrap_or_default() };
                let costs = [(line.own, line.is_shared_out), (line.called, line.estimated), (line.inlined, false)];
                let cells = costs[..titles.len()].iter().map(|&(cost, estimated)| column.cell(cost, estimated));
                let others = other_columns.iter().zip(&line.other_events).map(|(column, it)| column.cell(it.1, false));
                let cells = Vec::from_iter(cells.chain(others)).join(" ");
                let row = format!("{cells} {:>6}  {}", line.line, printable(&text.replace('\t', "    ")));
                writeln!(out, "{}", row.trim_end())?;
                let calls = line.calls.iter().map(|call| (call, format!("{}x", grouped(call.calls.into()))));
                for (call, times) in calls.chain(line.inlined_calls.iter().map(|call| (call, "inlined".into()))) {
                    let (mark, cost) = (if call.estimated { "~" } else { "" }, grouped(call.inclusive));
                    let (name, indent) = (demangle(call.callee), figures + 8);
                    let name = printable(&name);
                    let name = shorten(&name, WIDEST_NAME);
                    writeln!(out, "{FAINT}{:indent$}=> {name} ({times}): {mark}{cost}{FAINT:#}", "")?;
                }
            }
        }
        if self.files.iter().flat_map(|file| &file.lines).any(|line| line.estimated) {
            writeln!(out, "\n{ESTIMATE_NOTE}")?;
        }
        write_omitted(self.omitted, "files", out)
    }
}
