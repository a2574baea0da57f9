//! Function orders.

pub mod file;
pub(super) mod likely;
mod program;
pub(super) mod start_up;

use program::SymbolProgram;

use super::Error;
use crate::binary::{Binary, Execution, InputSections, SymbolId};
use crate::layout::{self, Locality, NodeId, Program, Score};
use crate::parallel::{self, join};
use crate::profile::{FunctionId, Profile};

/// A way to order functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Algorithm {
    /// The best of the others that the data allows, by predicted misses.
    #[default]
    Auto,
    /// [`layout::pettis_hansen`].
    PettisHansen,
    /// [`layout::c3`].
    C3,
    /// By first call.
    Startup,
    /// [`layout::pages`].
    Pages,
}

impl Algorithm {
    /// Its name on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::PettisHansen => "ph",
            Self::C3 => "c3",
            Self::Startup => "startup",
            Self::Pages => "pages",
        }
    }
}

/// An order of a binary's symbols.
#[derive(Clone, Debug)]
pub struct SymbolOrder {
    /// Those that ran, and after `auto` and `pages` those that another input is likely to run.
    pub symbols: Vec<SymbolId>,
    /// The algorithm that made it.
    pub algorithm: Algorithm,
    /// The bytes of the functions that ran.
    pub hot_bytes: u64,
    /// The score of the binary as it is.
    pub present: Score,
    /// The score of this order.
    pub proposed: Score,
    /// The score of each algorithm that was tried.
    pub candidates: Vec<(Algorithm, Score)>,
}

/// Orders a binary's symbols, and guesses which input sections they lie in.
pub fn order_symbols(binary: &Binary, execution: &Execution, algorithm: Algorithm) -> Result<SymbolOrder, Error> {
    order_sections(binary, execution, &InputSections::new(binary, None)?, algorithm)
}

/// Orders a binary's symbols. The scores are for what a linker can move of these input sections.
pub fn order_sections(
    binary: &Binary,
    execution: &Execution,
    pieces: &InputSections,
    algorithm: Algorithm,
) -> Result<SymbolOrder, Error> {
    let thorough = matches!(algorithm, Algorithm::Auto | Algorithm::Pages);
    let nodes = SymbolProgram::new(binary, execution, pieces, true);
    let locality = Locality::new(&nodes.program);
    let extras =
        || (if thorough { expected_to_run(binary, execution) } else { Vec::new() }, locality.score(&nodes.present));
    let (choice, (likely, present)) = join(|| choose(&nodes, &locality, algorithm), extras);
    let Choice { algorithm, order, score, candidates } = choice?;
    let mut symbols = that_ran(&order, &nodes.members, execution);
    let hot_bytes = symbols.iter().fold(0, |bytes: u64, &id| bytes.saturating_add(binary.symbol(id).size));
    symbols.extend(likely);
    Ok(SymbolOrder { symbols, algorithm, hot_bytes, present, proposed: score, candidates })
}

/// The symbols that did not run, but that the program is likely to need.
fn expected_to_run(binary: &Binary, execution: &Execution) -> Vec<SymbolId> {
    let mut symbols =
        if execution.shows_start_up(binary) { Vec::new() } else { start_up::unprofiled(binary, execution) };
    symbols.extend(likely::likely_to_run(binary, execution));
    let mut seen = foldhash::HashSet::default();
    symbols.retain(|&symbol| seen.insert(symbol));
    symbols
}

/// Just the order, of just the symbols that ran.
pub(super) fn symbols_that_ran(
    binary: &Binary,
    execution: &Execution,
    pieces: &InputSections,
    algorithm: Algorithm,
) -> Result<Vec<SymbolId>, Error> {
    let needs_trace = matches!(algorithm, Algorithm::Auto | Algorithm::Pages);
    let nodes = SymbolProgram::new(binary, execution, pieces, needs_trace);
    let order = if needs_trace {
        choose(&nodes, &Locality::new(&nodes.program), algorithm)?.order
    } else {
        run(&nodes.program, None, algorithm)?
    };
    Ok(that_ran(&order, &nodes.members, execution))
}

fn that_ran(order: &[NodeId], members: &[Vec<SymbolId>], execution: &Execution) -> Vec<SymbolId> {
    order.iter().flat_map(|node| &members[node.index()]).copied().filter(|id| execution.usage[id.index()].ran).collect()
}

/// Orders the `wanted` functions of a profile, indexed by id, and says by which algorithm.
pub fn order_functions(
    profile: &Profile,
    wanted: &[bool],
    algorithm: Algorithm,
) -> Result<(Algorithm, Vec<FunctionId>), Error> {
    let (program, functions) = program::of_functions(profile, wanted);
    let (algorithm, order) = match algorithm {
        Algorithm::Auto => {
            let others = || {
                (
                    Locality::rough(&program),
                    [Algorithm::C3, Algorithm::Startup].map(|other| (other, run(&program, None, other))),
                )
            };
            let (first, (locality, others)) = join(|| run(&program, None, Algorithm::PettisHansen), others);
            let orders = [(Algorithm::PettisHansen, first)].into_iter().chain(others);
            let orders = Vec::from_iter(orders.filter_map(|(algorithm, order)| Some((algorithm, order.ok()?))));
            let scores = parallel::map(&orders, |(_, order)| locality.score(&program.addresses(order)));
            let best =
                orders.into_iter().zip(scores).reduce(|best, other| if other.1.beats(&best.1) { other } else { best });
            best.map_or((algorithm, Vec::new()), |(choice, _)| choice)
        }
        _ => (algorithm, run(&program, None, algorithm)?),
    };
    Ok((algorithm, order.iter().map(|node| functions[node.index()]).collect()))
}

struct Choice {
    algorithm: Algorithm,
    order: Vec<NodeId>,
    score: Score,
    candidates: Vec<(Algorithm, Score)>,
}

fn choose(nodes: &SymbolProgram, locality: &Locality, wanted: Algorithm) -> Result<Choice, Error> {
    let attempt = |algorithm: Algorithm| {
        let order = run(&nodes.program, Some(locality), algorithm)?;
        let score = locality.score(&nodes.linked_addresses(&order));
        Ok(Choice { algorithm, order, score, candidates: vec![(algorithm, score)] })
    };
    if wanted != Algorithm::Auto {
        return attempt(wanted);
    }
    let quick = || (attempt(Algorithm::PettisHansen), [Algorithm::C3, Algorithm::Startup].map(attempt));
    let (pages, (first, others)) = join(|| attempt(Algorithm::Pages), quick);
    Ok(others.into_iter().chain([pages]).flatten().fold(first?, |best, other: Choice| {
        let candidates = [&best.candidates[..], &other.candidates].concat();
        Choice { candidates, ..if other.score.beats(&best.score) { other } else { best } }
    }))
}

fn run(program: &Program, locality: Option<&Locality>, algorithm: Algorithm) -> Result<Vec<NodeId>, Error> {
    match algorithm {
        Algorithm::PettisHansen => {
            Ok(layout::pettis_hansen(&Vec::from_iter(program.nodes.iter().map(|node| node.heat)), &program.calls))
        }
        Algorithm::C3 => Ok(layout::c3(program)),
        Algorithm::Startup if program.nodes.iter().all(|node| node.first_run.is_none()) => Err(Error::NoFirstCalls),
        Algorithm::Startup => Ok(program.startup_order()),
        Algorithm::Auto | Algorithm::Pages => locality.map(layout::pages).ok_or(Error::NeedsBinary(algorithm.as_str())),
    }
}
