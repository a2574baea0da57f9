//! Functions that are registered to run on a signal or at exit.

use foldhash::HashSet;

use super::Keeper;
use crate::binary::{CrossReference, SymbolId, Target};
use crate::optimize::trim::Reachability;

/// The size of `struct sigaction`.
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

impl Keeper<'_, '_> {
    /// The function whose address is taken here, if it did not run.
    fn handler(&self, link: &CrossReference) -> Option<SymbolId> {
        match link.target {
            Target::Code(symbol) if !link.is_call && !self.ran(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// The functions whose address is taken just before a call that registers one. They have run if the program exited.
    pub(super) fn exit_handlers(&self) -> Vec<SymbolId> {
        let callers = self.reachability.binary.symbol_ids().filter(|&symbol| self.ran(symbol));
        let calls = callers.flat_map(|symbol| self.links(symbol).split_inclusive(|link| link.is_call));
        let registering =
            calls.filter(|links| links.last().is_some_and(|call| self.is_one_of(call.target, EXIT_SETTERS)));
        // The other arguments are an object and the handle of its library.
        registering.flat_map(|links| links.iter().rev().take(4)).filter_map(|link| self.handler(link)).collect()
    }

    /// The functions whose address is taken where a signal's handler is set, or a wrapper that sets it is called.
    pub(super) fn signal_handlers(&self) -> Vec<SymbolId> {
        let Reachability { binary, links, .. } = self.reachability;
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
}
