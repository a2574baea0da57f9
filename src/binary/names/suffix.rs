//! What compilers append to the names of clones, split parts and renamed statics.

use super::Candidate;
use crate::binary::SymbolId;
use crate::symbol::demangle::{is_rust, legacy_rust_length};

/// Cuts `f.isra.0`, or `f(int) [clone .isra.0]`, into a stem and a suffix.
pub(in crate::binary) fn split(name: &str) -> (&str, &str) {
    let dot = || memchr::memchr(b'.', name.as_bytes());
    let at = if name.ends_with(']') {
        name.find(" [clone .")
    } else {
        // Dots are also found in Rust's legacy paths, in `{{vtable.shim}}` and in `printf(char const*, ...)`.
        let plain = |&at: &usize| at > 0 && !name[at..].contains([')', '>', '}', ':']);
        dot().and_then(|at| legacy_rust_length(name).or(Some(at).filter(plain)))
    };
    name.split_at(at.unwrap_or(name.len()))
}

fn pieces(suffix: &str) -> impl Iterator<Item = &str> {
    suffix.split(['.', ' ', '[', ']']).filter(|piece| !["", "clone"].contains(piece))
}

/// The pieces that say what was done to the function, without those that differ from build to build.
fn kinds(suffix: &str) -> impl Iterator<Item = &str> {
    let renames = ["llvm", "__uniq", "lto_priv", "localalias"];
    pieces(suffix).filter(move |piece| !renames.contains(piece) && !piece.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The candidates whose suffix is most like the wanted one.
pub(super) fn closest(wanted: &str, candidates: &[Candidate]) -> Vec<SymbolId> {
    let cold = |suffix: &str| pieces(suffix).any(|piece| piece == "cold");
    let distance = |&Candidate { stem, suffix, .. }: &Candidate| match (cold(wanted), cold(suffix)) {
        (false, true) => None,
        (true, false) => Some(3),
        // Valgrind drops the suffix when it demangles a Rust name, so its absence says nothing.
        _ if pieces(wanted).eq(pieces(suffix)) && !is_rust(stem) => Some(0),
        _ if kinds(wanted).eq(kinds(suffix)) => Some(1),
        _ => Some(2),
    };
    let least = candidates.iter().filter_map(distance).min();
    let closest = candidates.iter().filter(|candidate| least.is_some() && distance(candidate) == least);
    closest.map(|candidate| candidate.symbol).collect()
}
