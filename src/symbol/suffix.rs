//! What compilers append to the names of clones, split parts and renamed statics.

use super::demangle::legacy_rust_length;

/// These suffixes only make a name unique. The number after them differs from build to build.
pub(super) const RENAMES: [&str; 4] = ["llvm", "__uniq", "lto_priv", "localalias"];
/// These say what was done to the function, and may be followed by a running number.
pub(super) const CLONE_KINDS: [&str; 5] = ["constprop", "isra", "part", "cold", "specialized"];

/// Cuts `f.isra.0`, or `f(int) [clone .isra.0]`, into a stem and a suffix.
pub(crate) fn split(name: &str) -> (&str, &str) {
    let at = if name.ends_with(']') {
        name.find(" [clone .")
    } else {
        // Dots are also found in Rust's legacy paths, in `{{vtable.shim}}` and in `printf(char const*, ...)`.
        let is_plain = |&at: &usize| at > 0 && !name[at..].contains([')', '>', '}', ':']);
        let dot = memchr::memchr(b'.', name.as_bytes());
        dot.and_then(|at| legacy_rust_length(name).or(Some(at).filter(is_plain)))
    };
    name.split_at(at.unwrap_or(name.len()))
}

/// A symbol without what marks it as a clone or a part.
pub(crate) fn stem(name: &str) -> &str {
    // Unlike the other suffixes, this one is there before the optimiser starts.
    let unique = name.find(".__uniq.").map(|at| at + ".__uniq.".len());
    unique.map_or(split(name).0, |at| &name[..at + name[at..].bytes().take_while(u8::is_ascii_digit).count()])
}

/// The function that `f.cold`, `f.cold.1` or `f(int) [clone .cold]` is the cold part of.
pub(crate) fn without_cold(name: &str) -> Option<&str> {
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == ']');
    let function = unnumbered.strip_suffix('.').unwrap_or(unnumbered).strip_suffix(".cold")?;
    Some(function.strip_suffix(" [clone ").unwrap_or(function))
}

/// The words and numbers of a suffix, in either spelling.
pub(crate) fn pieces(suffix: &str) -> impl Iterator<Item = &str> {
    suffix.split(['.', ' ', '[', ']']).filter(|piece| !["", "clone"].contains(piece))
}

/// The pieces that say what was done to the function, without those that differ from build to build.
pub(crate) fn kinds(suffix: &str) -> impl Iterator<Item = &str> {
    pieces(suffix).filter(|piece| !RENAMES.contains(piece) && !piece.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
