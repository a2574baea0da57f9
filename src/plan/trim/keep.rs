//! The functions that stay although they did not run.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::Survey;
use crate::binary::{Link, SymbolId, Target, bare_name, demangle};
use crate::parallel;
use crate::profile::Pattern;

/// The largest variable that is taken for a cache of processor features, and the size of `struct sigaction`.
const LARGEST_CACHE: u64 = 1024;
const SIGACTION: u64 = 152;

const SIGNAL_SETTERS: &[&str] = &["signal", "sigaction", "__sigaction", "sigset", "bsd_signal", "__sysv_signal"];
const EXIT_SETTERS: &[&str] = &[
    "atexit",
    "__cxa_atexit",
    "at_quick_exit",
    "__cxa_at_quick_exit",
    "on_exit",
    "__cxa_thread_atexit",
    "__cxa_thread_atexit_impl",
    "pthread_key_create",
    "_ZSt13set_terminatePFvvE",
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns in this file are valid")
}

static RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(_init|_fini|(de)?register_tm_clones|__libc_csu_\w+|_dl_relocate_static_pie|_dl_runtime_\w+|__restore_rt)$",
    )
});
static UNWINDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(_Unwind_|__cxa_|__g(xx|cc)_personality|__clang_call_terminate|__stack_chk_fail|abort$|_ZSt9terminatev",
        r"|_ZSt\d+__throw_|_ZNK?10__cxxabiv1)|rust_(eh_personality|begin_unwind|panic|start_panic)",
    ))
});
/// On demangled names, which the first of these two picks out.
static MAY_PANIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"(4core|5alloc|3std).*(panic|_fail|_overflow|_error)"));
static PANICS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^core::panicking::|^std::panicking::(begin_panic|\w+::cleanup)",
        r"|^(core|alloc)::(\w+::)*(panic_\w+|\w+_fail(ed)?|capacity_overflow|handle_(alloc_)?error)$",
    ))
});
/// Rust's symboliser is most of a small program, and runs only under `RUST_BACKTRACE`.
static BACKTRACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"13BacktraceLock5print|9backtrace.*6__?print"));
static DESTRUCTOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"D[12]Ev($|\.)|drop_in_place|drop_glue|drop_slow|4Drop|\.\.Drop"));

/// What a hash table calls on a collision or when it fills up, which differs from run to run as addresses and seeds do.
static HASHING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(operator==|eq|\w*[Ee]qual\w*|\w*[Rr]ehash\w*|grow|\w*Buckets)$"));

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
    survey: &'s Survey<'a>,
    reasons: Vec<Option<Reason>>,
}

/// For each symbol, why valgrind's word that it did not run is not enough.
pub(super) fn unvouched(survey: &Survey) -> Vec<Option<Reason>> {
    let Survey { binary, linkage, .. } = survey;
    let mut keeper = Keeper { survey, reasons: vec![None; binary.symbols().len()] };
    let named = |pattern: &Regex, symbol| binary.aliases(symbol).any(|alias| pattern.is_match(alias.name));
    let all = |wanted: &dyn Fn(SymbolId) -> bool| Vec::from_iter(survey.never_run().filter(|&symbol| wanted(symbol)));

    // A resolver that ran still names the variants that it did not choose.
    keeper.keep(Reason::Processor, keeper.processor_dependent());
    keeper.keep(Reason::StartOrExit, all(&|symbol| named(&RUNTIME, symbol)));
    keeper.keep(
        Reason::StartOrExit,
        linkage.called_by_loader.iter().copied().filter(|symbol| !keeper.ran(*symbol)).collect(),
    );
    keeper.keep(Reason::StartOrExit, keeper.exit_handlers());
    keeper.keep(Reason::Signal, keeper.signal_handlers());
    let panics = |symbol| named(&MAY_PANIC, symbol) && PANICS.is_match(&demangle(binary.name(symbol)));
    keeper.keep(Reason::Unwinding, all(&|symbol| named(&UNWINDER, symbol) || panics(symbol)));
    keeper.keep_cleanups();
    keeper.keep_hashing();
    if binary.is_library() {
        keeper.keep(Reason::Export, all(&|symbol| linkage.exports.contains(&symbol)));
    }
    if linkage.link_time_optimised {
        for symbol in all(&|symbol| survey.inlined.contains(binary, symbol)) {
            keeper.reasons[symbol.index()].get_or_insert(Reason::Inlined);
        }
    }
    keeper.reasons
}

/// The survey's reasons, and the user's.
pub(super) fn with_asked(survey: &Survey, keep: &Keep, warnings: &mut Vec<String>) -> Vec<Option<Reason>> {
    let (binary, mut keeper) = (survey.binary, Keeper { survey, reasons: survey.reasons.clone() });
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
        self.survey.ran[symbol.index()]
    }

    fn links(&self, symbol: SymbolId) -> &'s [Link<'a>] {
        self.survey.links.from(Target::Code(symbol))
    }

    /// Keeps `roots` and what they lead to. Handlers of errors and signals reach the rare paths of what did run, too.
    fn keep(&mut self, reason: Reason, roots: Vec<SymbolId>) {
        let (Survey { binary, links, .. }, starts) = (self.survey, HashSet::from_iter(roots.iter().copied()));
        let is_rare_path = matches!(reason, Reason::Unwinding | Reason::Signal);
        let is_backtrace = |symbol| reason != Reason::Asked && BACKTRACE.is_match(binary.name(symbol));
        let enter = |_: Option<Target>, target: Target| match target {
            Target::Code(symbol) => {
                !is_backtrace(symbol) && (is_rare_path || !self.ran(symbol) || starts.contains(&symbol))
            }
            _ => true,
        };
        for symbol in links.reach(roots.iter().map(|&root| Target::Code(root)), enter) {
            if !is_backtrace(symbol) {
                self.reasons[symbol.index()].get_or_insert(reason);
            }
        }
    }

    fn is_one_of(&self, link: &Link, names: &[&str]) -> bool {
        match link.target {
            Target::Import(name) => names.contains(&name),
            Target::Code(callee) => self.survey.binary.aliases(callee).any(|alias| names.contains(&alias.name)),
            Target::Data(_) => false,
        }
    }

    fn refers_to(&self, symbol: SymbolId, names: &[&str]) -> bool {
        self.links(symbol).iter().any(|link| self.is_one_of(link, names))
    }

    /// The function whose address is taken here, if it did not run.
    fn handler(&self, link: &Link) -> Option<SymbolId> {
        match link.target {
            Target::Code(symbol) if !link.is_call && !self.ran(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// The functions whose address is taken just before a call that registers one. They have run if the program exited.
    fn exit_handlers(&self) -> Vec<SymbolId> {
        let callers = self.survey.binary.symbol_ids().filter(|&symbol| self.ran(symbol));
        let calls = callers.flat_map(|symbol| self.links(symbol).split_inclusive(|link| link.is_call));
        let registering = calls.filter(|links| links.last().is_some_and(|call| self.is_one_of(call, EXIT_SETTERS)));
        // The other arguments are an object and the handle of its library.
        registering.flat_map(|links| links.iter().rev().take(4)).filter_map(|link| self.handler(link)).collect()
    }

    fn callers_of(&self, callees: &HashSet<SymbolId>) -> impl Iterator<Item = SymbolId> {
        let calls = |link: &Link| matches!(link.target, Target::Code(callee) if callees.contains(&callee));
        self.survey.binary.symbol_ids().filter(move |&symbol| self.links(symbol).iter().any(calls))
    }

    /// The functions whose address is taken where a signal's handler is set, or a wrapper that sets it is called.
    fn signal_handlers(&self) -> Vec<SymbolId> {
        let Survey { binary, links, .. } = self.survey;
        let direct = HashSet::from_iter(
            binary.symbol_ids().filter(|&symbol| self.ran(symbol) && self.refers_to(symbol, SIGNAL_SETTERS)),
        );
        let installers = direct.iter().copied().chain(self.callers_of(&direct).filter(|&symbol| self.ran(symbol)));
        let taken = installers.flat_map(|symbol| self.links(symbol)).flat_map(|link| match link.target {
            Target::Data(id) if links.data(id).range.end - links.data(id).range.start == SIGACTION => {
                links.from(link.target)
            }
            _ => std::slice::from_ref(link),
        });
        taken.filter_map(|link| self.handler(link)).collect()
    }

    /// The destructors that an exception runs on its way through a function that ran.
    fn keep_cleanups(&mut self) {
        let Survey { binary, links, .. } = self.survey;
        let unwinds = |&symbol: &SymbolId| self.ran(symbol) && self.refers_to(symbol, &["_Unwind_Resume"]);
        let roots = HashSet::from_iter(binary.symbol_ids().filter(unwinds).map(Target::Code));
        let is_cleanup =
            |target: Target| matches!(target, Target::Code(symbol) if DESTRUCTOR.is_match(binary.name(symbol)));
        let found = links.reach(roots.iter().copied(), |_, target| roots.contains(&target) || is_cleanup(target));
        self.keep_near(
            Reason::Unwinding,
            found.into_iter().filter(|&symbol| is_cleanup(Target::Code(symbol))).collect(),
            1,
        );
    }

    /// The comparisons and the growth of the containers that were used.
    fn keep_hashing(&mut self) {
        let Survey { binary, links, .. } = self.survey;
        let ran = binary.symbol_ids().filter(|&symbol| self.ran(symbol)).map(Target::Code);
        let mut near = links.reach(ran, |_, target| !matches!(target, Target::Code(symbol) if !self.ran(symbol)));
        near.retain(|&symbol| !self.ran(symbol));
        let is_hashing = parallel::map(&near, |&symbol| HASHING.is_match(bare_name(&demangle(binary.name(symbol)))));
        // Such a function of C is as likely to be anything else.
        let seeds = near.into_iter().zip(is_hashing).filter(|&(symbol, is)| is && binary.name(symbol).starts_with('_'));
        self.keep_near(Reason::Hashing, seeds.map(|(symbol, _)| symbol).collect(), 2);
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

    /// Code that valgrind cannot run, and the functions that choose between variants.
    fn processor_dependent(&self) -> Vec<SymbolId> {
        let Survey { binary, links, linkage, .. } = self.survey;
        let symbols = Vec::from_iter(binary.symbol_ids());
        let uses = parallel::map(&symbols, |&symbol| binary.processor_use(symbol));
        let hidden = HashSet::from_iter(binary.symbol_ids().filter(|symbol| uses[symbol.index()].needs_hidden));
        let askers =
            HashSet::from_iter(binary.symbol_ids().filter(|&symbol| uses[symbol.index()].asks && self.ran(symbol)));

        // The answers are stored by the function that asks, or by its caller.
        let informed = HashSet::from_iter(
            askers.iter().copied().chain(self.callers_of(&askers).filter(|&symbol| self.ran(symbol))),
        );
        let is_cache = |target: &Target| matches!(*target, Target::Data(id) if links.data(id).is_variable && links.data(id).range.end - links.data(id).range.start <= LARGEST_CACHE);
        let caches = HashSet::from_iter(
            askers.iter().flat_map(|&symbol| self.links(symbol)).map(|link| link.target).filter(is_cache),
        );
        let reads_cache = |symbol| self.links(symbol).iter().any(|link| caches.contains(&link.target));
        let mut choosers =
            HashSet::from_iter(binary.symbol_ids().filter(|&symbol| self.ran(symbol) && reads_cache(symbol)));
        choosers.extend(informed);
        // A function such as `has_avx2` only passes the answer on.
        let refers_to_no_code = |&symbol: &SymbolId| {
            self.links(symbol)
                .iter()
                .all(|link| !matches!(link.target, Target::Code(callee) if !choosers.contains(&callee)))
        };
        let predicates = HashSet::from_iter(choosers.iter().copied().filter(refers_to_no_code));
        let is_resolver = |&symbol: &SymbolId| binary.aliases(symbol).any(|alias| alias.ifunc);

        let mut roots = Vec::from_iter(self.callers_of(&predicates).filter(|&symbol| self.ran(symbol)));
        roots.extend(self.callers_of(&hidden).filter(|&symbol| !self.ran(symbol)));
        roots.extend(binary.symbol_ids().filter(is_resolver).chain(linkage.resolvers.iter().copied()));
        roots.extend(choosers.into_iter().chain(hidden));
        roots
    }
}
