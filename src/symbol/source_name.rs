//! What a function is called in its source, whatever the compiler made of it.

use super::brackets::outside_brackets;
use super::outline::Outline;
use super::qualified::{CppName, is_cpp};
use super::{demangle, normalized_name, suffix};

/// The name as people should see it in a comparison: demangled, and without hashes or the marks of clones.
pub(crate) fn display_name(raw: &str) -> String {
    split_clone(&normalized_name(&demangle(raw))).0.into()
}

/// Cuts a normalised name before what marks it as a clone.
pub(crate) fn split_clone(name: &str) -> (&str, &str) {
    // Other languages have dots in their names.
    let is_clone = suffix::pieces(suffix::split(name).1).any(|piece| suffix::CLONE_KINDS.contains(&piece));
    if is_clone { suffix::split(name) } else { (name, "") }
}

/// What the [display names](display_name) of a function's overloads and instances have in common.
pub(crate) fn plain_name(name: &str) -> String {
    if !name.contains(['<', '(', '{']) || name.contains('/') || name.starts_with("(below") {
        return name.into();
    }
    if !is_cpp(name) && !name.contains("{lambda") {
        let Outline { of_type, of_trait, path } = Outline::new(name);
        return Vec::from_iter(of_type.into_iter().chain(of_trait).chain([path])).join(" ");
    }
    let parts = CppName::of(name);
    let scope = parts.plain_scope(name);
    let function = super::untemplated(&name[parts.last_segment..parts.end]);
    let segments = scope.split("::").chain([function]).map(without_tags);
    let outside_lambdas = segments.take_while(|segment| !segment.starts_with("{lambda"));
    let mut key = Vec::from_iter(outside_lambdas.filter(|segment| !segment.is_empty())).join("::");
    if name.contains("{lambda") && outside_brackets(name).any(|stretch| name[stretch].contains("{lambda")) {
        key += "::{lambda}";
    }
    key
}

/// Cuts a segment of a name before a tag such as `[abi:cxx11]`.
fn without_tags(segment: &str) -> &str {
    let mut brackets = segment.match_indices('[').map(|(at, _)| at);
    brackets.find(|&at| segment[at..].starts_with("[abi:")).map_or(segment, |at| &segment[..at])
}
