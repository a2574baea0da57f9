//! The functions that stay although they did not run.

mod control_flow;
mod handlers;
mod hashing;
mod processor;
mod unwinding;

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::Reachability;
use crate::binary::{CrossReference, SymbolId, Target};
use crate::parallel;
use crate::profile::Pattern;
use crate::symbol::demangle;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns in this module are valid")
}

static RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(_init|_fini|(de)?register_tm_clones|__libc_csu_\w+|_dl_relocate_static_pie|_dl_runtime_\w+|__restore_rt)$",
    )
});
/// Rust's symboliser is most of a small program, and runs only under `RUST_BACKTRACE`.
static BACKTRACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"13BacktraceLock5print|9backtrace.*6__?print"));
/// Why a function that did not run is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The loader or the C runtime may call it.
    StartOrExit,
    /// Another processor than valgrind's may choose it.
    Processor,
    /// An exception or a panic may need it.
    Unwinding,
    /// A signal handler may need it.
    Signal,
    /// A hash table may need it in another run on the same input.
    Hashing,
    /// A shared library offers it.
    Export,
    /// It ran inlined, and a link-time optimiser would call its replacement there.
    Inlined,
    /// The user said so.
    Asked,
}

impl Reason {
    /// The reason in a word or two.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::StartOrExit => "start or exit",
            Self::Processor => "processor",
            Self::Unwinding => "unwinding",
            Self::Signal => "signal",
            Self::Hashing => "hashing",
            Self::Export => "export",
            Self::Inlined => "inlined",
            Self::Asked => "asked",
        }
    }
}

/// What the user wants kept.
#[derive(Clone, Debug, Default)]
pub struct Keep {
    /// On raw or demangled names. What the functions call is kept too.
    pub patterns: Vec<Pattern>,
    /// The lines of a keep file. One that is a symbol keeps only that, and any other is a pattern.
    pub lines: Vec<String>,
}

struct Keeper<'s, 'a> {
    reachability: &'s Reachability<'a>,
    reasons: Vec<Option<Reason>>,
}

/// For each symbol, why valgrind's word that it did not run is not enough.
pub(super) fn reasons_to_keep(reachability: &Reachability) -> Vec<Option<Reason>> {
    let Reachability { binary, linkage, .. } = reachability;
    let mut keeper = Keeper { reachability, reasons: vec![None; binary.symbols().len()] };

    keeper.keep(Reason::Processor, keeper.processor_dependent());
    let is_runtime = |symbol| keeper.is_named(symbol, &RUNTIME) || linkage.called_by_loader.contains(&symbol);
    keeper.keep(Reason::StartOrExit, [keeper.never_run(is_runtime), keeper.exit_handlers()].concat());
    keeper.keep(Reason::Signal, keeper.signal_handlers());
    keeper.keep_unwinding();
    keeper.keep_hashing();
    if binary.is_library() {
        keeper.keep(Reason::Export, keeper.never_run(|symbol| linkage.exports.contains(&symbol)));
    }
    if linkage.link_time_optimised {
        keeper.keep_near(Reason::Inlined, keeper.never_run(|symbol| reachability.inlined.contains(binary, symbol)), 0);
    }
    keeper.reasons
}

/// The reasons found so far, and the user's.
pub(super) fn with_asked(reachability: &Reachability, keep: &Keep, warnings: &mut Vec<String>) -> Vec<Option<Reason>> {
    let (binary, mut keeper) = (reachability.binary, Keeper { reachability, reasons: reachability.reasons.clone() });
    let mut patterns = keep.patterns.clone();
    for line in &keep.lines {
        let mut symbols = binary.symbols_named(line).peekable();
        patterns.extend(symbols.peek().is_none().then(|| Pattern::new(line)));
        symbols.for_each(|symbol| _ = keeper.reasons[symbol.index()].get_or_insert(Reason::Asked));
    }
    let symbols = Vec::from_iter(binary.symbol_ids().take_while(|_| !patterns.is_empty()));
    let found = parallel::map(&symbols, |&symbol| {
        let names = Vec::from_iter(binary.aliases(symbol).flat_map(|alias| [alias.name.into(), demangle(alias.name)]));
        Vec::from_iter((0..patterns.len()).filter(|&index| names.iter().any(|name| patterns[index].matches(name))))
    });
    let used = HashSet::from_iter(found.iter().flatten());
    let unused = patterns.iter().enumerate().filter(|(index, _)| !used.contains(index));
    warnings.extend(unused.map(|(_, pattern)| format!("no function to keep matches {:?}", pattern.as_str())));
    keeper.keep(Reason::Asked, symbols.into_iter().filter(|symbol| !found[symbol.index()].is_empty()).collect());
    keeper.reasons
}

impl<'s, 'a> Keeper<'s, 'a> {
    fn ran(&self, symbol: SymbolId) -> bool {
        self.reachability.ran[symbol.index()]
    }

    fn never_run(&self, is_wanted: impl Fn(SymbolId) -> bool) -> Vec<SymbolId> {
        self.reachability.never_run().filter(|&symbol| is_wanted(symbol)).collect()
    }

    fn is_named(&self, symbol: SymbolId, pattern: &Regex) -> bool {
        self.reachability.binary.aliases(symbol).any(|alias| pattern.is_match(alias.name))
    }

    fn links(&self, symbol: SymbolId) -> &'s [CrossReference<'a>] {
        self.reachability.links.from(Target::Code(symbol))
    }

    fn keep(&mut self, reason: Reason, roots: Vec<SymbolId>) {
        self.keep_targets(reason, roots.into_iter().map(Target::Code).collect());
    }

    /// Keeps `roots` and what they lead to. Handlers of errors and signals reach the rare paths of what did run, too.
    fn keep_targets(&mut self, reason: Reason, roots: Vec<Target<'a>>) {
        let Reachability { binary, links, .. } = self.reachability;
        let is_rare_path = matches!(reason, Reason::Unwinding | Reason::Signal);
        let is_backtrace = |symbol| reason != Reason::Asked && BACKTRACE.is_match(binary.name(symbol));
        let enter = |from: Option<Target>, target: Target| match target {
            Target::Code(symbol) => !is_backtrace(symbol) && (is_rare_path || !self.ran(symbol) || from.is_none()),
            _ => reason != Reason::Unwinding || !self.only_resets_table(from, target),
        };
        for symbol in links.reach(roots, enter) {
            if !is_backtrace(symbol) {
                self.reasons[symbol.index()].get_or_insert(reason);
            }
        }
    }

    fn callers_of(&self, callees: &HashSet<SymbolId>) -> impl Iterator<Item = SymbolId> {
        let calls = |link: &CrossReference| matches!(link.target, Target::Code(callee) if callees.contains(&callee));
        self.reachability.binary.symbol_ids().filter(move |&symbol| self.links(symbol).iter().any(calls))
    }

    fn is_one_of(&self, target: Target, names: &[&str]) -> bool {
        match target {
            Target::Import(name) => names.contains(&name),
            Target::Code(callee) => self.reachability.binary.aliases(callee).any(|alias| names.contains(&alias.name)),
            Target::Data(_) => false,
        }
    }

    fn refers_to(&self, symbol: SymbolId, names: &[&str]) -> bool {
        self.links(symbol).iter().any(|link| self.is_one_of(link.target, names))
    }

    /// Keeps `seeds` and what they call, up to `depth` calls away.
    fn keep_near(&mut self, reason: Reason, seeds: Vec<SymbolId>, depth: usize) {
        seeds.iter().for_each(|symbol| _ = self.reasons[symbol.index()].get_or_insert(reason));
        if depth > 0 {
            let callees = seeds.iter().flat_map(|&symbol| self.links(symbol)).filter_map(|link| match link.target {
                Target::Code(callee) if !self.ran(callee) => Some(callee),
                _ => None,
            });
            self.keep_near(reason, Vec::from_iter(HashSet::from_iter(callees)), depth - 1);
        }
    }
}
