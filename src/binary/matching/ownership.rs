//! What finding a function in the binary, or not finding it, says about the profile.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::names::BELOW_MAIN;
use super::origin;
use crate::binary::Binary;
use crate::profile::{FunctionId, PartKind, Profile};
use crate::symbol::{demangle, is_placeholder, is_standard_namespace, owner, suffix};

/// The namespaces of benchmark frameworks.
const HARNESSES: &[&str] = &["benchmark", "bencher", "criterion", "divan", "test", "Catch"];
/// Part of the name of every CodSpeed crate, namespace and root frame.
const CODSPEED: &str = "codspeed";

pub(super) enum Ownership {
    /// The program's own code, which tells it from other programs.
    Own,
    /// Code that unrelated programs have too.
    Common,
    /// Code that a benchmark has and the binary is not expected to have.
    Harness,
}

pub(super) struct Owners<'a> {
    profile: &'a Profile,
    binary: &'a Binary,
    has_benchmarks: OnceCell<bool>,
    /// The Rust crates that have code in the binary.
    crates: OnceCell<HashSet<String>>,
}

impl<'a> Owners<'a> {
    pub fn new(profile: &'a Profile, binary: &'a Binary) -> Self {
        Self { profile, binary, has_benchmarks: OnceCell::new(), crates: OnceCell::new() }
    }

    pub fn of(&self, function: FunctionId, found: bool) -> Ownership {
        let name = suffix::split(self.profile.function_name(function)).0;
        let object = self.profile.name(self.profile.function(function).object);
        let owner = owner(name);
        let common = match &owner {
            Some(owner) => is_standard_namespace(owner),
            None => is_runtime(name),
        };
        let is_benchmark = || origin::is_cargo_benchmark(object) || self.has_benchmarks();
        if !found && !origin::is_namesake(object, self.binary) && is_benchmark() {
            // Generic code of the standard library is instantiated for the harness as well.
            let foreign = |owner: &str| HARNESSES.contains(&owner) || self.is_other_crate(owner, name, object);
            if common || name.contains(CODSPEED) || owner.as_deref().is_some_and(foreign) {
                return Ownership::Harness;
            }
        }
        if common { Ownership::Common } else { Ownership::Own }
    }

    fn has_benchmarks(&self) -> bool {
        *self.has_benchmarks.get_or_init(|| {
            self.profile.parts().iter().any(|part| part.kind == PartKind::Benchmark)
                || self
                    .profile
                    .functions()
                    .any(|(id, _)| self.profile.function_name(id).contains("__codspeed_root_frame__"))
        })
    }

    /// Whether a function is the benchmark's own, or of a crate that the binary has nothing of.
    fn is_other_crate(&self, owner: &str, name: &str, object: &str) -> bool {
        let crates = self.crates.get_or_init(|| {
            let raw = self.binary.symbol_ids().flat_map(|symbol| self.binary.raw_names(symbol));
            raw.filter(|raw| demangle::is_rust(raw)).filter_map(|raw| self::owner(suffix::split(raw).0)).collect()
        });
        // A benchmark that is named after its crate cannot be told from it, except for its `main`.
        let is_entry = || owner == origin::crate_name(object) && demangle::readable_rust(name).contains("::main");
        !crates.is_empty() && (!crates.contains(owner) || is_entry())
    }
}

/// Functions outside any namespace that the toolchain provides, or that every program has.
fn is_runtime(name: &str) -> bool {
    let prefixes =
        ["__", "_GLOBAL__", "_ZL41__static_init", "_Z41__static_init", "_Zn", "_Zd", "operator new", "operator delete"];
    is_placeholder(name)
        || ["main", BELOW_MAIN, "_start", "_init", "_fini"].contains(&name)
        || prefixes.iter().any(|prefix| name.starts_with(prefix))
}
