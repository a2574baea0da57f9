//! Function orders.

pub mod file;
mod program;
pub(super) mod speculation;
pub(super) mod start_up;

use program::SymbolProgram;
pub(crate) use program::fit_of_profile;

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
    /// Call-chain clustering, which appends each function to its heaviest caller.
    C3,
    /// By first call.
    Startup,
    /// Puts the functions that run at the same time on the same pages.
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
    pub candidates: Vec<Candidate>,
}

/// An algorithm that was tried, and the score of its order.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// Which one.
    pub algorithm: Algorithm,
    /// The predicted misses with its order.
    pub score: Score,
}

/// An order of a profile's functions, made without a binary.
#[derive(Clone, Debug)]
pub(crate) struct FunctionOrder {
    /// The functions, first to last.
    pub functions: Vec<FunctionId>,
    /// The algorithm that made it.
    pub algorithm: Algorithm,
}

/// Orders a binary's symbols, and guesses which input sections they lie in.
///
/// # Errors
///
/// Fails for [`Algorithm::Startup`] if the profile does not tell which function ran first.
pub fn order_symbols(binary: &Binary, execution: &Execution, algorithm: Algorithm) -> Result<SymbolOrder, Error> {
    order_sections(binary, execution, &InputSections::new(binary, None)?, algorithm)
}

/// Orders a binary's symbols. The scores are for what a linker can move of these input sections.
pub(crate) fn order_sections(
    binary: &Binary,
    execution: &Execution,
    inputs: &InputSections,
    algorithm: Algorithm,
) -> Result<SymbolOrder, Error> {
    let is_thorough = matches!(algorithm, Algorithm::Auto | Algorithm::Pages);
    let expected = || if is_thorough { expected_to_run(binary, execution) } else { Vec::new() };
    let (order, expected) = join(|| scored_order(binary, execution, inputs, algorithm), expected);
    let mut order = order?;
    order.symbols.extend(expected);
    Ok(order)
}

/// The order of the symbols that ran.
fn scored_order(
    binary: &Binary,
    execution: &Execution,
    inputs: &InputSections,
    algorithm: Algorithm,
) -> Result<SymbolOrder, Error> {
    let nodes = SymbolProgram::new(binary, execution, inputs, true);
    let locality = Locality::new(&nodes.program);
    let (attempts, present) = join(|| attempts(&nodes, &locality, algorithm), || locality.score(&nodes.present));
    let attempts = attempts?;
    let candidates = attempts.iter().map(|attempt| attempt.candidate).collect();
    let Attempt { order, candidate: Candidate { algorithm, score } } = best(attempts).ok_or(Error::NoFirstCalls)?;
    let symbols = that_ran(&order, &nodes.members, execution);
    let hot_bytes = symbols.iter().fold(0, |bytes: u64, &id| bytes.saturating_add(binary.symbol(id).size));
    Ok(SymbolOrder { symbols, algorithm, hot_bytes, present, proposed: score, candidates })
}

/// The symbols that did not run, but that the program is likely to need.
fn expected_to_run(binary: &Binary, execution: &Execution) -> Vec<SymbolId> {
    let mut symbols =
        if execution.shows_start_up(binary) { Vec::new() } else { start_up::unprofiled(binary, execution) };
    symbols.extend(speculation::likely_to_run(binary, execution));
    let mut seen = foldhash::HashSet::default();
    symbols.retain(|&symbol| seen.insert(symbol));
    symbols
}

/// Just the order, of just the symbols that ran.
pub(super) fn symbols_that_ran(
    binary: &Binary,
    execution: &Execution,
    inputs: &InputSections,
    algorithm: Algorithm,
) -> Result<Vec<SymbolId>, Error> {
    let needs_trace = matches!(algorithm, Algorithm::Auto | Algorithm::Pages);
    let nodes = SymbolProgram::new(binary, execution, inputs, needs_trace);
    let order = if needs_trace {
        best(attempts(&nodes, &Locality::new(&nodes.program), algorithm)?).map(|best| best.order).unwrap_or_default()
    } else {
        run(&nodes.program, None, algorithm)?
    };
    Ok(that_ran(&order, &nodes.members, execution))
}

fn that_ran(order: &[NodeId], members: &[Vec<SymbolId>], execution: &Execution) -> Vec<SymbolId> {
    order.iter().flat_map(|node| &members[node.index()]).copied().filter(|id| execution.usage[id.index()].ran).collect()
}

/// Orders the `wanted` functions of a profile, indexed by id, and says by which algorithm.
///
/// # Errors
///
/// Fails if the algorithm needs sizes, or an order of first calls that the profile lacks.
pub(crate) fn order_functions(
    profile: &Profile,
    wanted: &[bool],
    algorithm: Algorithm,
) -> Result<FunctionOrder, Error> {
    let (program, functions) = program::of_functions(profile, wanted);
    let ordering = if algorithm == Algorithm::Auto {
        let order_by = |algorithm| Some((algorithm, run(&program, None, algorithm).ok()?));
        let others = || (Locality::rough(&program), [Algorithm::C3, Algorithm::Startup].map(order_by));
        let (first, (locality, others)) = join(|| order_by(Algorithm::PettisHansen), others);
        let orders = Vec::from_iter(first.into_iter().chain(others.into_iter().flatten()));
        let scores = parallel::map(&orders, |(_, order)| locality.score(&program.addresses(order)));
        let attempts = orders.into_iter().zip(scores);
        let attempts =
            attempts.map(|((algorithm, order), score)| Attempt { order, candidate: Candidate { algorithm, score } });
        best(attempts).map(|best| (best.candidate.algorithm, best.order))
    } else {
        Some((algorithm, run(&program, None, algorithm)?))
    };
    let (algorithm, order) = ordering.unwrap_or((algorithm, Vec::new()));
    Ok(FunctionOrder { algorithm, functions: order.iter().map(|node| functions[node.index()]).collect() })
}

/// One algorithm's order, and how good it is.
struct Attempt {
    order: Vec<NodeId>,
    candidate: Candidate,
}

/// The first of the attempts that no other beats.
fn best(attempts: impl IntoIterator<Item = Attempt>) -> Option<Attempt> {
    let better =
        |best: Attempt, other: Attempt| if other.candidate.score.beats(&best.candidate.score) { other } else { best };
    attempts.into_iter().reduce(better)
}

/// Tries the wanted algorithm, or for [`Algorithm::Auto`] each that the data allows.
fn attempts(nodes: &SymbolProgram, locality: &Locality, wanted: Algorithm) -> Result<Vec<Attempt>, Error> {
    let attempt = |algorithm: Algorithm| -> Result<Attempt, Error> {
        let order = run(&nodes.program, Some(locality), algorithm)?;
        let score = locality.score(&nodes.linked_addresses(&order));
        Ok(Attempt { order, candidate: Candidate { algorithm, score } })
    };
    if wanted != Algorithm::Auto {
        return Ok(vec![attempt(wanted)?]);
    }
    let quick = || [Algorithm::PettisHansen, Algorithm::C3, Algorithm::Startup].map(attempt);
    let (pages, quick) = join(|| attempt(Algorithm::Pages), quick);
    Ok(quick.into_iter().chain([pages]).flatten().collect())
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
