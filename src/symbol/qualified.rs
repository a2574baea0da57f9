//! The parts of a qualified name: whose it is, and what the function itself is called.

use super::brackets::{OPERATORS, outside_brackets};
use super::demangle::{is_rust, readable_rust};
use super::outline::Outline;

/// Whether it is a namespace of C++'s standard library, or a crate that Rust's is built from.
pub(crate) fn is_standard_namespace(owner: &str) -> bool {
    const CPP: [&str; 3] = ["std", "__gnu_cxx", "__cxxabiv1"];
    const RUST: [&str; 7] = ["core", "alloc", "std_detect", "compiler_builtins", "__rustc", "panic_unwind", "_"];
    const RUST_DEPENDENCIES: [&str; 4] = ["hashbrown", "addr2line", "gimli", "rustc_demangle"];
    CPP.contains(&owner) || RUST.contains(&owner) || RUST_DEPENDENCIES.contains(&owner)
}

/// The outermost namespace or the crate of a raw or demangled name.
pub(crate) fn owner(name: &str) -> Option<String> {
    let is_cpp = name.starts_with("_Z") || name.ends_with(')') || name.ends_with(" const");
    if is_rust(name) || !is_cpp {
        rust_owner(&readable_rust(name))
    } else {
        name.strip_prefix("_Z").map_or_else(|| demangled_namespace(name), mangled_namespace).map(str::to_owned)
    }
}

/// A trait's method is in the crate of its type, unless that is the standard library and the trait's is not.
fn rust_owner(name: &str) -> Option<String> {
    let Outline { of_type, of_trait, path } = Outline::new(name);
    let paths = [of_type, of_trait, Some(path)].into_iter().flatten();
    let crates = paths.filter_map(|path| Some(path.split_once("::")?.0.to_owned()));
    let crates = Vec::from_iter(crates.filter(|name| !name.is_empty()));
    crates.iter().find(|owner| !is_standard_namespace(owner)).or(crates.first()).cloned()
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
    let path = &name[CppName::of(name).start..];
    let (namespace, rest) = path.split_at(path.find([':', '<', '('])?);
    rest.starts_with("::").then_some(namespace)
}

/// Whether a demangled name has C++'s parameters, or is an operator.
pub(super) fn is_cpp(name: &str) -> bool {
    name.ends_with([')', ']', '&']) || name.ends_with(" const") || name.contains("operator")
}

/// Where the parts of `RETURN scope::name<T>(PARAMETERS)` begin.
pub(super) struct CppName {
    /// The start of the scope, after any return type.
    pub start: usize,
    /// The start of the function's own name.
    pub last_segment: usize,
    /// The start of the parameters, or the end of the text.
    pub end: usize,
}

impl CppName {
    /// The namespaces and classes of the `name` that this was made of, without their template arguments.
    pub fn plain_scope(&self, name: &str) -> String {
        let scope = &name[self.start..self.last_segment];
        outside_brackets(scope).map(|stretch| &scope[stretch]).collect()
    }

    pub fn of(name: &str) -> Self {
        let (mut start, mut last_segment, mut is_operator) = (0, 0, false);
        for stretch in outside_brackets(name) {
            for at in stretch.clone() {
                // An operator's name may hold blanks and a qualified type.
                is_operator |= at == last_segment && name.as_bytes()[at..].starts_with(b"operator");
                match name.as_bytes()[at] {
                    b' ' if !is_operator => (start, last_segment) = (at + 1, at + 1),
                    // A single colon is inside a tag such as `[abi:cxx11]`.
                    b':' if !is_operator && name[..at].ends_with(':') => last_segment = at + 1,
                    _ => {}
                }
            }
            // A parenthesis that starts a segment is `(anonymous namespace)`.
            if name[stretch.end..].starts_with('(') && stretch.end > last_segment {
                return Self { start, last_segment, end: stretch.end };
            }
        }
        Self { start, last_segment, end: name.len() }
    }
}

/// Cuts a function's own name before its template arguments.
pub(crate) fn untemplated(name: &str) -> &str {
    // The brackets of `operator<<` belong to its name.
    let sign = |rest: &str| OPERATORS.iter().find(|&sign| rest.starts_with(sign)).map(|sign| sign.len());
    let start = name.strip_prefix("operator").and_then(sign).map_or(0, |length| "operator".len() + length);
    name[start..].find('<').map_or(name, |end| name[..start + end].trim_end())
}

/// Gives `push` for `void a::b<c::d>::push<int>(e::f) const`.
pub(crate) fn bare_name(name: &str) -> &str {
    let parts = CppName::of(name);
    untemplated(&name[parts.last_segment..parts.end])
}

#[test]
fn a_bare_name_has_no_scope_and_no_arguments() {
    let names = ["void a::b<c::d>::push<int>(e::f) const", "(anonymous namespace)::f()", "a::operator()(int)", "main"];
    assert_eq!(names.map(bare_name), ["push", "f", "operator()", "main"]);
}

#[test]
fn the_owner_is_the_namespace_or_the_crate() {
    let names =
        ["std::pair<a::b, int> zoo::feed<int>(int)", "_ZN3zoo4feedEi", "<alloc::vec::Vec<T> as zoo::Food>::eat"];
    assert_eq!(names.map(|name| owner(name).unwrap()), ["zoo"; 3]);
}
