//! A profile in terms of a binary's symbols.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::amounts::share;
use super::matcher::{self, Matching};
use super::{Coverage, FunctionSymbols, MatchOptions, SymbolCall, calls, origin};
use crate::binary::{Addresses, Binary, Error, FunctionParts, SymbolId};
use crate::profile::{FirstRun, Profile};

/// What a symbol did. Where a name may mean several symbols, they share its cost and its calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Whether it ran, or may have.
    pub ran: bool,
    /// Its self cost in the first event.
    pub cost: u64,
    /// How often it was called, from anywhere.
    pub calls: u64,
    /// Orders the symbols by when each first ran.
    pub first_run: Option<FirstRun>,
}

/// A profile in terms of a binary's symbols.
#[derive(Clone, Debug)]
pub struct Execution {
    /// What each symbol did, indexed by [`SymbolId`].
    pub usage: Vec<Usage>,
    /// Sorted, and each pair once. A callback from another library counts as a call by whoever led to it.
    pub calls: Vec<SymbolCall>,
    /// Present if the profile was read with its instructions, and they are those of this very build.
    pub addresses: Option<Addresses>,
    /// The symbols of each function.
    pub functions: FunctionSymbols,
    /// How much was matched, and how.
    pub coverage: Coverage,
}

impl Execution {
    /// Matches by address if the profile is of this very build, and otherwise by name.
    ///
    /// # Errors
    ///
    /// Fails if less of the profile is found in the binary than the options ask for.
    pub fn of(profile: &Profile, binary: &Binary, options: &MatchOptions) -> Result<Self, Error> {
        let Matching { found, costs, placement, coverage } = matcher::run(profile, binary, options)?;
        let symbols = found.into_iter().map(|found| found.map(|found| found.symbols).unwrap_or_default());
        let functions = FunctionSymbols(symbols.collect());
        let function_calls = calls::of_functions(profile);

        let mut usage = vec![Usage::default(); binary.symbols().len()];
        let mut add = |symbol: SymbolId, more: Usage| usage[symbol.index()].add(Usage { ran: true, ..more });
        let nothing = Usage::default();
        if let Some(placement) = &placement {
            for &(function, symbol, cost) in &placement.costs {
                add(symbol, Usage { cost, first_run: profile.function(function).first_run, ..nothing });
            }
            let within = placement.addresses.calls.iter().map(|call| (call.to, call.count));
            for (to, calls) in within.chain(placement.addresses.calls_in.iter().map(|call| (call.address, call.count)))
            {
                binary.symbol_at(to).into_iter().for_each(|symbol| add(symbol, Usage { calls, ..nothing }));
            }
        } else {
            let mut called = vec![0u64; costs.len()];
            for call in &function_calls {
                called[call.callee.index()] = called[call.callee.index()].saturating_add(call.count);
            }
            for (id, function) in profile.functions() {
                for (place, &symbol) in functions.of(id).iter().enumerate() {
                    let [cost, calls] =
                        [&costs, &called].map(|all| share(all[id.index()], place, functions.of(id).len()));
                    add(symbol, Usage { cost, calls, first_run: function.first_run, ..nothing });
                }
            }
        }
        let addresses = placement.map(|placement| placement.addresses);
        let calls = calls::of_symbols(&function_calls, &functions, binary, addresses.as_ref());
        Ok(Self { usage, calls, addresses, functions, coverage })
    }
}

impl Execution {
    /// Whether the profile shows this program from its start. A benchmark's does not: it skips the
    /// parsing of arguments and all input and output. A library has no start to show.
    pub fn shows_start_up(&self, binary: &Binary) -> bool {
        /// Another build of the program has nearly all of its functions, and a benchmark has its harness too.
        const SAME_PROGRAM: f64 = 0.95;
        let Coverage { objects, matched_functions, total_functions, .. } = &self.coverage;
        let is_program = self.addresses.is_some()
            || objects.iter().any(|object| origin::is_namesake(object, binary))
            || !objects.iter().any(|object| origin::is_cargo_benchmark(object))
                && *matched_functions as f64 >= SAME_PROGRAM * *total_functions as f64;
        let main_ran = binary.symbols_named("main").all(|main| self.usage[main.index()].cost > 0);
        binary.is_library() || is_program && main_ran
    }

    /// The source file and line of each instruction that ran in these functions.
    pub(crate) fn source_lines<'a>(
        &self,
        profile: &'a Profile,
        bodies: &[FunctionParts],
    ) -> BTreeMap<u64, (&'a str, u32)> {
        let symbols = HashSet::from_iter(bodies.iter().flat_map(|body| &body.parts));
        let is_wanted =
            |record| self.functions.of(profile.record(record).function).iter().any(|symbol| symbols.contains(symbol));
        let sites = profile
            .measurements()
            .sites
            .rows()
            .map(|row| row.key)
            .filter(|site| site.line > 0 && is_wanted(site.record));
        sites.map(|site| (site.address, (profile.name(site.file), site.line))).collect()
    }
}

impl Usage {
    fn add(&mut self, other: Self) {
        self.ran |= other.ran;
        self.cost = self.cost.saturating_add(other.cost);
        self.calls = self.calls.saturating_add(other.calls);
        self.first_run = self.first_run.into_iter().chain(other.first_run).min();
    }
}
