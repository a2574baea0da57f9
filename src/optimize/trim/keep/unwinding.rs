//! Functions that an exception or a panic needs: to be thrown, to clean up on its way, and to be caught.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::control_flow::{CallOutcome, InstructionGraph};
use super::{Keeper, Reason, pattern};
use crate::binary::{Architecture, ExceptionTables, FunctionParts, LandingPad, SymbolId, Target, within};
use crate::optimize::trim::Reachability;
use crate::parallel;
use crate::symbol::demangle;

/// The unwinder finds some of these through tables that are no references of code or data.
static UNWINDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(_Unwind_|__cxa_|__g(xx|cc)_personality|__clang_call_terminate|__stack_chk_fail|abort$|_ZSt9terminatev",
        r"|_ZNK?10__cxxabiv1)|rust_(eh_personality|begin_unwind|panic|start_panic)",
    ))
});
/// The C++ runtime's ways to throw, which may be in a shared library. What always leads to them is found from the code.
static THROWS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(__cxa_(re)?throw|__cxa_throw_\w+|__cxa_bad_\w+|_ZN?St(3__1)?\d+(__throw_|rethrow_exception)\w+)$")
});
/// The same for Rust, on demangled names, which the first of these two picks out.
static MAY_PANIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"9panicking|resume_unwind|handle_alloc_error"));
static PANICS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(core::panicking::(panic_const::)?\w+|std::panicking::begin_panic|std::panic::resume_unwind",
        r"|alloc::alloc::handle_alloc_error)(::<.*>)?$",
    ))
});
const LEAVES: &[&str] = &[
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "__assert_fail",
    "__clang_call_terminate",
    "__stack_chk_fail",
    "_exit",
    "abort",
    "exit",
];
/// A landing pad calls these through a virtual table, so its code does not name them.
static DESTRUCTOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"D[012]Ev($|\.)|drop_in_place|drop_glue|_Sp_counted.*_M_(dispose|destroy)|__on_zero_shared")
});

/// What the code of one function refers to on the paths of an exception.
struct ExceptionPaths<'a> {
    throwing_or_catching: Vec<Target<'a>>,
    cleaning_up: Vec<Target<'a>>,
}

impl<'a> Keeper<'_, 'a> {
    pub(super) fn keep_unwinding(&mut self) {
        let binary = self.reachability.binary;
        let mut roots = self.never_run(|symbol| self.is_named(symbol, &UNWINDER));
        let mut targets = Vec::new();
        if binary.architecture() == Architecture::X86_64 {
            let (tables, bodies) = (ExceptionTables::of(binary), FunctionParts::all(binary));
            let throwers = self.throwers(&bodies);
            let ran = Vec::from_iter(bodies.iter().filter(|body| self.ran(body.symbol())));
            for paths in
                parallel::map(&ran, |body| self.exception_paths(body, &tables, &throwers)).into_iter().flatten()
            {
                targets.extend(paths.throwing_or_catching);
                targets.extend(paths.cleaning_up.into_iter().filter(|&target| !self.is_virtual_table(target)));
            }
            roots.extend(tables.unreadable.iter().filter_map(|&at| binary.symbol_at(at)).filter(|&id| self.ran(id)));
            if !tables.pads.is_empty() {
                roots.extend(self.virtual_destructors());
            }
        }
        targets.extend(roots.into_iter().map(Target::Code));
        self.keep_targets(Reason::Unwinding, targets);
    }

    /// A destructor stores the virtual table of its class, and that calls none of the methods in it.
    pub(super) fn only_resets_table(&self, from: Option<Target>, target: Target) -> bool {
        self.is_virtual_table(target)
            && matches!(from, Some(Target::Code(symbol)) if self.is_named(symbol, &DESTRUCTOR))
    }

    fn is_virtual_table(&self, target: Target) -> bool {
        let Target::Data(id) = target else { return false };
        self.reachability.links.data(id).name.is_some_and(|name| name.starts_with("_ZTV") || name.starts_with("_ZTT"))
    }

    /// The destructors in the tables that the code that ran refers to.
    fn virtual_destructors(&self) -> Vec<SymbolId> {
        let Reachability { binary, links, .. } = self.reachability;
        let ran = binary.symbol_ids().filter(|&symbol| self.ran(symbol));
        let tables = ran.flat_map(|symbol| self.links(symbol)).map(|link| link.target);
        let tables = tables.filter(|target| matches!(target, Target::Data(_)));
        let mut methods = links.reach(tables, |_, target| matches!(target, Target::Data(_)));
        methods.retain(|&symbol| self.is_named(symbol, &DESTRUCTOR));
        methods
    }

    /// The functions and imports that never do anything but throw.
    fn throwers(&self, bodies: &[FunctionParts]) -> HashSet<Target<'a>> {
        let binary = self.reachability.binary;
        let targets = binary.symbol_ids().flat_map(|symbol| self.links(symbol)).map(|link| link.target);
        let mut newest = HashSet::from_iter(targets);
        let panics = |symbol| self.is_named(symbol, &MAY_PANIC) && PANICS.is_match(&demangle(binary.name(symbol)));
        newest.retain(|&target| match target {
            Target::Import(name) => THROWS.is_match(name),
            Target::Code(symbol) => self.is_named(symbol, &THROWS) || panics(symbol),
            Target::Data(_) => false,
        });
        let mut throwers = HashSet::default();
        while !newest.is_empty() {
            throwers.extend(newest.iter().copied());
            let is_new = |body: &&FunctionParts| !throwers.contains(&Target::Code(body.symbol()));
            let callers = Vec::from_iter(bodies.iter().filter(|body| self.refers_to_any(body, &newest)).filter(is_new));
            let found = parallel::map(&callers, |body| {
                self.control_flow(body, &throwers).always_throws().then_some(Target::Code(body.symbol()))
            });
            newest = found.into_iter().flatten().collect();
        }
        throwers
    }

    fn refers_to_any(&self, body: &FunctionParts, targets: &HashSet<Target>) -> bool {
        body.parts.iter().flat_map(|&part| self.links(part)).any(|link| targets.contains(&link.target))
    }

    fn control_flow(&self, body: &FunctionParts, throwers: &HashSet<Target>) -> InstructionGraph<'a> {
        InstructionGraph::of(self.reachability, body, |callee| {
            if throwers.contains(&callee) {
                CallOutcome::Throws
            } else if self.is_one_of(callee, LEAVES) {
                CallOutcome::Leaves
            } else {
                CallOutcome::Returns
            }
        })
    }

    /// `None` for a function that neither throws nor has a landing pad.
    fn exception_paths(
        &self,
        body: &FunctionParts,
        tables: &ExceptionTables,
        throwers: &HashSet<Target>,
    ) -> Option<ExceptionPaths<'a>> {
        let pads_in = |range| within(&tables.pads, range, |pad: &LandingPad| pad.address);
        let pads =
            Vec::from_iter(body.parts.iter().flat_map(|&part| pads_in(self.reachability.binary.symbol(part).range())));
        if pads.is_empty() && !self.refers_to_any(body, throwers) {
            return None;
        }
        let flow = self.control_flow(body, throwers);
        let is_pad = |address: u64| !pads_in(address..address.saturating_add(1)).is_empty();
        let behind_pads = |catches: bool| {
            let chosen = pads.iter().filter(|pad| pad.catches == catches).map(|pad| pad.address);
            flow.references_of(&flow.handling_code(chosen, is_pad))
        };
        // A scope guard may hold a pointer to what it calls, as a `std::function` or a deleter does.
        let mut callbacks = if pads.is_empty() { Vec::new() } else { flow.callbacks() };
        callbacks.retain(|&target| matches!(target, Target::Code(symbol) if !self.ran(symbol)));
        Some(ExceptionPaths {
            throwing_or_catching: [flow.references_of(&flow.throwing_code()), behind_pads(true)].concat(),
            cleaning_up: [behind_pads(false), callbacks].concat(),
        })
    }
}
