//! Functions, instruction by instruction.

use std::io::{self, Write};

use foldhash::HashMap;
use serde::Serialize;

use super::{Annotation, CostColumn, FAINT, HEADING, Sources, with_context, write_omitted};
use crate::binary::{self, Addresses, Binary, Disassembler, Execution, FunctionParts};
use crate::model::Cost;
use crate::output::printable;
use crate::output::table::grouped;
use crate::parallel;
use crate::profile::Profile;
use crate::symbol::{base_name, demangle};

/// The instructions that ran, and those around them.
#[derive(Serialize)]
pub struct Disassembly<'a> {
    event: &'a str,
    total: Cost,
    functions: Vec<Function<'a>>,
    #[serde(skip)]
    omitted: usize,
    #[serde(skip)]
    texts: HashMap<&'a str, Vec<String>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: String,
    symbol: &'a str,
    #[serde(rename = "self")]
    own: Cost,
    instructions: Vec<Instruction<'a>>,
}

#[derive(Serialize)]
struct Instruction<'a> {
    address: String,
    text: String,
    #[serde(rename = "self")]
    own: Cost,
    /// How often it ran, and how often it jumped if it is conditional. Known from instruction counts with jumps.
    count: Option<u64>,
    taken: Option<u64>,
    file: Option<&'a str>,
    line: Option<u32>,
    #[serde(skip)]
    follows_gap: bool,
}

impl<'a> Disassembly<'a> {
    /// Lists the `limit` most costly of `bodies`, which are x86-64 functions.
    pub fn new(
        (profile, binary, execution, addresses): (&'a Profile, &'a Binary, &Execution, &Addresses),
        mut bodies: Vec<FunctionParts>,
        limit: Option<usize>,
        context: usize,
    ) -> Self {
        let own = |body: &FunctionParts| {
            body.parts.iter().map(|part| Cost::from(execution.usage[part.index()].cost)).sum::<Cost>()
        };
        bodies.sort_by_key(|body| -own(body));
        let omitted = bodies.len().saturating_sub(limit.unwrap_or(usize::MAX));
        bodies.truncate(bodies.len() - omitted);
        let (lines, event) = (execution.source_lines(profile, &bodies), &profile.events()[0].name);
        let has_counts = event == "Ir" && !profile.measurements().jumps.is_empty();

        let functions = parallel::map(&bodies, |body| {
            let (trace, mut disassembler) =
                (binary::Disassembly::of(binary, body, addresses), Disassembler::new(binary));
            let cost = |place: usize| {
                let step = &trace.instructions[place];
                addresses.instructions_in(step.address..step.end()).first().map(|ran| ran.count)
            };
            let ran = (0..trace.instructions.len()).filter(|&place| cost(place).is_some());
            let places = with_context(ran, context, trace.instructions.len().saturating_sub(1));
            let instruction = |&place: &usize| {
                let (step, line) = (&trace.instructions[place], lines.get(&trace.instructions[place].address));
                Instruction {
                    address: format!("{:#x}", step.address),
                    text: disassembler.text(step.address),
                    own: cost(place).unwrap_or(0).into(),
                    count: has_counts.then_some(step.count),
                    taken: step.branches_taken().filter(|_| has_counts),
                    file: line.map(|line| line.0),
                    line: line.map(|line| line.1),
                    follows_gap: place > 0 && !places.contains(&(place - 1)),
                }
            };
            let symbol = binary.name(body.symbol());
            Function {
                name: demangle(symbol).into(),
                symbol,
                own: own(body),
                instructions: places.iter().map(instruction).collect(),
            }
        });
        Self { event, total: profile.totals()[0], functions, omitted, texts: HashMap::default() }
    }

    /// Has the text show each source line above its instructions. Returns the files that were read.
    pub fn add_sources(&mut self, sources: &Sources, profile: &Profile) -> Vec<super::Source> {
        let mut found = Vec::new();
        for file in self.functions.iter().flat_map(|function| &function.instructions).filter_map(|line| line.file) {
            self.texts.entry(file).or_insert_with(|| {
                let source = sources.find(file, profile).inspect(|source| found.push(source.clone()));
                source
                    .iter()
                    .flat_map(|source| source.text.lines())
                    .map(|line| line.trim().replace('\t', " "))
                    .collect()
            });
        }
        found
    }
}

impl Annotation for Disassembly<'_> {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let column = CostColumn { total: self.total };
        let indent = column.width() + 2;
        writeln!(out, "Total: {} {}", grouped(self.total), printable(self.event))?;
        for function in &self.functions {
            let (name, own) = (printable(&function.name), function.own);
            writeln!(out, "\n{HEADING}{name}{HEADING:#}: {} ({:.1}%)", grouped(own), column.share(own))?;
            let mut shown = None;
            for instruction in &function.instructions {
                if instruction.follows_gap {
                    writeln!(out, "{FAINT}{:indent$}...{FAINT:#}", "")?;
                }
                if let Some((file, line)) =
                    instruction.file.zip(instruction.line).filter(|&place| shown.replace(place) != Some(place))
                {
                    let text =
                        self.texts.get(file).and_then(|lines| lines.get(line as usize - 1)).map_or("", String::as_str);
                    let place = format!("{}:{line}  {text}", base_name(file));
                    writeln!(out, "{FAINT}{:indent$}{}{FAINT:#}", "", printable(place.trim_end()))?;
                }
                let branch = instruction.taken.zip(instruction.count).map_or(String::new(), |(taken, count)| {
                    let share = 100.0 * taken as f64 / count as f64;
                    format!("taken {} of {} ({share:.1}%)", grouped(taken.into()), grouped(count.into()))
                });
                let text = printable(&instruction.text);
                let row =
                    format!("{}    {}  {text:<32}  {branch}", column.cell(instruction.own, false), instruction.address);
                writeln!(out, "{}", row.trim_end())?;
            }
        }
        write_omitted(self.omitted, "functions", out)
    }
}
