//! Gathers hot code and hot read-only data, so that few of the kernel's 64 KiB windows are resident.

mod check;
mod files;
mod hot_data;
mod prediction;
mod selectors;
mod widen;

pub use files::{LinkerInput, lld_files, script};
pub use prediction::Residency;
pub use selectors::{Files, HotPatterns, PatternGroup, Selector};

use super::order::{Algorithm, speculation, start_up, symbols_that_ran};
use super::{Error, exclusion};
use crate::binary::{Binary, Execution, InputSectionId, InputSections, SectionKind, SymbolId};
use crate::parallel::join;
use crate::profile::Pattern;
use hot_data::HotData;
use prediction::Predictor;
use selectors::PatternChooser;

/// How to pack.
#[derive(Clone, Debug)]
pub struct Options<'a> {
    /// The order of the hot functions.
    pub algorithm: Algorithm,
    /// Symbols that stay cold, with all else in their sections.
    pub exclude: &'a [Pattern],
    /// Name by symbol whatever has one, which lld links fastest, and leave only the rest to a script.
    pub by_symbol: bool,
}

/// What to gather, in order.
#[derive(Clone, Debug)]
pub struct Packing<'a> {
    /// Raw symbols, if they were asked for.
    pub symbols: Vec<&'a str>,
    /// The sections of each kind.
    pub sections: Vec<HotPatterns<'a>>,
    /// What that should do for each kind.
    pub residency: Vec<Residency>,
    /// What the user may not expect.
    pub warnings: Vec<String>,
    /// The hot code, in its order.
    hot_code: Vec<InputSectionId>,
    /// The cold code that wide patterns bring along.
    swept_code_bytes: u64,
}

impl Packing<'_> {
    /// The same plan for the data alone, where another tool lays out the code of `binary`.
    pub fn without_code(mut self, binary: &Binary) -> Self {
        self.symbols.retain(|name| binary.symbols_named(name).next().is_none());
        self.sections.retain(|patterns| patterns.kind != SectionKind::Code);
        self.residency.retain(|residency| residency.kind != SectionKind::Code);
        Self { hot_code: Vec::new(), swept_code_bytes: 0, ..self }
    }
}

/// What a run touched.
struct Heat {
    /// Hot code in its order, then hot data in the order of the code that uses it.
    inputs: Vec<InputSectionId>,
    /// Start-up code that counts as hot, though the profile does not show it.
    unprofiled: Vec<SymbolId>,
    data: HotData,
    excluded: Vec<bool>,
    warnings: Vec<String>,
}

const KINDS: [SectionKind; 3] = [SectionKind::Code, SectionKind::ReadOnly, SectionKind::Relocated];

impl Heat {
    fn new(binary: &Binary, execution: &Execution, inputs: &InputSections, options: &Options) -> Result<Self, Error> {
        let (order, unprofiled) = join(
            || symbols_that_ran(binary, execution, inputs, options.algorithm),
            || start_up::unprofiled(binary, execution),
        );
        let order = [&order?[..], &unprofiled].concat();
        let (mut excluded, mut warnings) = (vec![false; inputs.iter().len()], Vec::new());
        let symbols = inputs.iter().flat_map(|(id, _)| inputs.symbols(id).map(move |name| (id, name)));
        exclusion::excluded(symbols, options.exclude, &mut warnings).iter().for_each(|id| excluded[id.index()] = true);
        let data = HotData::new(binary, execution, inputs, &order);
        let code = order.iter().filter_map(|&symbol| inputs.at(binary.symbol(symbol).address));
        let mut taken = excluded.clone();
        let hot =
            code.chain(data.inputs.iter().copied()).filter(|input| !std::mem::replace(&mut taken[input.index()], true));
        Ok(Self { inputs: hot.collect(), unprofiled, data, excluded, warnings })
    }
}

/// Plans the packing of a binary.
///
/// # Errors
///
/// Fails for [`Algorithm::Startup`] if the profile does not tell which function ran first.
pub fn pack<'a>(
    binary: &'a Binary,
    execution: &Execution,
    inputs: &InputSections<'a>,
    options: &Options,
) -> Result<Packing<'a>, Error> {
    let likely = || if options.by_symbol { speculation::likely_to_run(binary, execution) } else { Vec::new() };
    let (heat, likely) = join(|| Heat::new(binary, execution, inputs, options), likely);
    let heat = heat?;
    let (mut symbols, mut unnamed) = (Vec::new(), Vec::new());
    for &input in &heat.inputs {
        let symbol = match inputs.get(input).kind {
            SectionKind::Code => {
                binary.symbol_at(inputs.get(input).address).map(|id| binary.name(id)).or(inputs.symbols(input).next())
            }
            _ => inputs.symbols(input).next(),
        };
        match symbol.filter(|_| options.by_symbol) {
            Some(symbol) => symbols.push(symbol),
            None => unnamed.push(input),
        }
    }
    let is_free = |&&id: &&_| inputs.at(binary.symbol(id).address).is_some_and(|input| !heat.excluded[input.index()]);
    symbols.extend(likely.iter().filter(is_free).map(|&id| binary.name(id)));

    let candidates = PatternChooser { inputs, heat: &heat, wanted: &unnamed };
    let (sections, swept) = candidates.select(options.by_symbol);
    let predictor = Predictor { binary, execution, inputs, heat: &heat, options };
    let residency = KINDS.map(|kind| predictor.predict(kind, swept[kind as usize])).into();
    let mut warnings = heat.warnings;
    if !execution.shows_start_up(binary) {
        let bytes = heat.unprofiled.iter().map(|&id| binary.symbol(id).size).fold(0, u64::saturating_add);
        warnings.push(format!(
            "the profile lacks the program's start-up and I/O, as a benchmark's does, so a real run may keep more \
             resident than predicted; {} KiB of code near `main` is packed in their place, and adding a profile of \
             the program itself makes that exact",
            bytes.div_ceil(1024)
        ));
    }
    let hot_code = heat.inputs.into_iter().filter(|&input| inputs.get(input).kind == SectionKind::Code).collect();
    Ok(Packing {
        symbols,
        sections,
        residency,
        warnings,
        hot_code,
        swept_code_bytes: swept[SectionKind::Code as usize],
    })
}
