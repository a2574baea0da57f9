//! What Rust's two manglings have in common.
//!
//! The legacy mangling spells a function as it is declared, `a::Map<K>::get::{{closure}}`, and v0
//! spells the instance, `<a::Map<u8>>::get::<u16>::{closure#0}`. What both have is the outline.

use super::brackets::{is_word_byte, outermost_lists, outside_brackets};

/// Stands for parameters, primitives, references, slices and tuples alike.
pub(crate) const ANY_TYPE: &str = "_";

/// A name without its generic arguments and closure numbers.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Outline {
    /// In a trait's method, the type that implements it.
    pub of_type: Option<String>,
    pub of_trait: Option<String>,
    /// The rest, or the whole path.
    pub path: String,
}

impl Outline {
    pub(crate) fn new(text: &str) -> Self {
        // Its instances are too many to be taken for one another.
        if let Some(dropped) = text.strip_prefix("core::ptr::drop_in_place") {
            let arguments = Some(dropped.trim_start_matches(':')).filter(|arguments| arguments.starts_with('<'));
            let dropped = arguments.map(|arguments| type_path(bracketed(arguments).0));
            return Self { of_type: dropped, of_trait: None, path: "core::ptr::drop_in_place".into() };
        }
        let (of_type, of_trait, rest) = if text.starts_with('<') {
            let (inside, rest) = bracketed(text);
            let (of_type, of_trait) = split_outside(inside, " as ");
            (of_type, of_trait, rest)
        } else if let Some(start) = text.find("::<impl ") {
            let (inside, rest) = bracketed(&text[start + "::".len()..]);
            match split_outside(inside.trim_start_matches("impl "), " for ") {
                (of_trait, Some(of_type)) => (of_type, Some(of_trait), rest),
                (of_type, None) => (of_type, None, rest),
            }
        } else {
            return Self { of_type: None, of_trait: None, path: bare(text) };
        };
        match of_trait {
            Some(of_trait) => {
                Self { of_type: Some(type_path(of_type)), of_trait: Some(bare(of_trait)), path: bare(rest) }
            }
            None => Self { of_type: None, of_trait: None, path: type_path(of_type) + &bare(rest) },
        }
    }
}

/// What stands inside and after the angle brackets that the text starts with.
fn bracketed(text: &str) -> (&str, &str) {
    let inside = outermost_lists(text).next().filter(|inside| inside.start == 1);
    inside.map_or((&text[1..], ""), |inside| (&text[inside.clone()], &text[inside.end + 1..]))
}

fn split_outside<'t>(text: &'t str, separator: &str) -> (&'t str, Option<&'t str>) {
    let found = outside_brackets(text).find_map(|range| Some(range.start + text[range].find(separator)?));
    found.map_or((text, None), |at| (&text[..at], Some(&text[at + separator.len()..])))
}

fn type_path(text: &str) -> String {
    let path = bare(text);
    let named = path.contains("::") && path.bytes().all(|byte| is_word_byte(byte) || b":{}".contains(&byte));
    if named { path } else { ANY_TYPE.into() }
}

/// A path without generic arguments, and with `{}` for each closure or shim.
fn bare(text: &str) -> String {
    let outside = String::from_iter(outside_brackets(text).map(|range| &text[range]));
    let mut path = String::new();
    for (place, segment) in outside.split("::").enumerate().filter(|(_, segment)| !segment.is_empty()) {
        // The legacy mangling joins `{{vtable.shim}}` to its function without a separator.
        let (name, special) = segment.split_once('{').map_or((segment, false), |(name, _)| (name, true));
        for piece in [name, if special { "{}" } else { "" }].into_iter().filter(|piece| !piece.is_empty()) {
            path.extend([if place > 0 { "::" } else { "" }, piece]);
        }
    }
    path
}
