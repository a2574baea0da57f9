//! What finding a function in the binary, or not finding it, says about the profile.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::names::{self, BELOW_MAIN};
use super::{Binary, demangle, origin};
use crate::profile::{FunctionId, PartKind, Profile};

/// The namespaces of the C++ and Rust standard libraries, and the crates that Rust's is built from.
const STANDARD: &[&str] = &[
    "std",
    "__gnu_cxx",
    "__cxxabiv1",
    "core",
    "alloc",
    "hashbrown",
    "std_detect",
    "compiler_builtins",
    "__rustc",
    "panic_unwind",
    "addr2line",
    "gimli",
    "rustc_demangle",
    "_",
];
/// The namespaces of benchmark frameworks.
const HARNESSES: &[&str] = &["benchmark", "bencher", "criterion", "divan", "test", "Catch"];
/// Part of the name of every CodSpeed crate, namespace and root frame.
const CODSPEED: &str = "codspeed";

pub(super) enum Role {
    /// The program's own code, which tells it from other programs.
    Own,
    /// Code that unrelated programs have too.
    Common,
    /// Code that a benchmark has and the binary is not expected to have.
    Harness,
}

pub(super) struct Roles<'a> {
    profile: &'a Profile,
    binary: &'a Binary,
    has_benchmarks: OnceCell<bool>,
    /// The Rust crates that have code in the binary.
    crates: OnceCell<HashSet<String>>,
}

impl<'a> Roles<'a> {
    pub fn new(profile: &'a Profile, binary: &'a Binary) -> Self {
        Self { profile, binary, has_benchmarks: OnceCell::new(), crates: OnceCell::new() }
    }

    pub fn of(&self, function: FunctionId, found: bool) -> Role {
        let name = names::split(self.profile.function_name(function)).0;
        let object = self.profile.name(self.profile.function(function).object);
        let owner = owner(name);
        let common = match &owner {
            Some(owner) => STANDARD.contains(&owner.as_str()),
            None => is_runtime(name),
        };
        let is_benchmark = || origin::is_cargo_benchmark(object) || self.has_benchmarks();
        if !found && !origin::is_namesake(object, self.binary) && is_benchmark() {
            // Generic code of the standard library is instantiated for the harness as well.
            let foreign = |owner: &str| HARNESSES.contains(&owner) || self.is_other_crate(owner, name, object);
            if common || name.contains(CODSPEED) || owner.as_deref().is_some_and(foreign) {
                return Role::Harness;
            }
        }
        if common { Role::Common } else { Role::Own }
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
            raw.filter(|raw| demangle::is_rust(raw)).filter_map(|raw| self::owner(names::split(raw).0)).collect()
        });
        // A benchmark that is named after its crate cannot be told from it, except for its `main`.
        let is_entry = || owner == origin::crate_name(object) && names::readable_rust(name).contains("::main");
        !crates.is_empty() && (!crates.contains(owner) || is_entry())
    }
}

/// The outermost namespace or the crate of a raw or demangled name.
pub(crate) fn owner(name: &str) -> Option<String> {
    if demangle::is_rust(name) || !name.starts_with("_Z") && !name.ends_with(')') && !name.ends_with(" const") {
        names::owner(&names::readable_rust(name), |owner| STANDARD.contains(&owner))
    } else {
        name.strip_prefix("_Z").map_or_else(|| demangled_namespace(name), mangled_namespace).map(str::to_owned)
    }
}

fn mangled_namespace(encoding: &str) -> Option<&str> {
    let path = encoding.trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O']);
    if path.starts_with('S') {
        return Some("std");
    }
    let (length, letters) = path.split_at(path.bytes().take_while(u8::is_ascii_digit).count());
    letters.get(..length.parse().ok()?).filter(|_| path.len() < encoding.len())
}

fn demangled_namespace(name: &str) -> Option<&str> {
    // A template's name comes after its return type.
    let (mut start, mut depth) = (0, 0usize);
    for (at, byte) in name.bytes().enumerate() {
        match byte {
            b'<' => depth += 1,
            b'>' => depth = depth.saturating_sub(1),
            b' ' if depth == 0 => start = at + 1,
            b'(' if depth == 0 => break,
            b'o' if depth == 0 && name[at..].starts_with("operator") => break,
            _ => {}
        }
    }
    let (namespace, rest) = name[start..].split_at(name[start..].find([':', '<', '('])?);
    rest.starts_with("::").then_some(namespace)
}

/// Functions outside any namespace that the toolchain provides, or that every program has.
fn is_runtime(name: &str) -> bool {
    let prefixes =
        ["__", "_GLOBAL__", "_ZL41__static_init", "_Z41__static_init", "_Zn", "_Zd", "operator new", "operator delete"];
    names::is_address(name)
        || ["main", BELOW_MAIN, "_start", "_init", "_fini"].contains(&name)
        || prefixes.iter().any(|prefix| name.starts_with(prefix))
}
