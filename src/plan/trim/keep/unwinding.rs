//! Functions that an exception or a panic needs.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::{Keeper, Reason, pattern};
use crate::binary::{SymbolId, Target, demangle};
use crate::plan::trim::Survey;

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
static DESTRUCTOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"D[12]Ev($|\.)|drop_in_place|drop_glue|drop_slow|4Drop|\.\.Drop"));

impl Keeper<'_, '_> {
    pub(super) fn keep_unwinding(&mut self) {
        let panics =
            |symbol| self.is_named(symbol, &MAY_PANIC) && PANICS.is_match(&demangle(self.survey.binary.name(symbol)));
        self.keep(Reason::Unwinding, self.never_run(|symbol| self.is_named(symbol, &UNWINDER) || panics(symbol)));
        self.keep_cleanups();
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
}
