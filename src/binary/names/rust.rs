//! Finds Rust symbols by their demangled names, within one mangling and across the two.
//!
//! The legacy mangling spells a function as it is declared, `a::Map<K>::get::{{closure}}`, and v0
//! spells the instance, `<a::Map<u8>>::get::<u16>::{closure#0}`. What both have is the outline.

use foldhash::HashMap;

use super::Candidate;
use super::words::is_word_byte;
use crate::binary::demangle;

pub(super) struct Index<'a> {
    by_spelling: HashMap<String, Vec<Candidate<'a>>>,
    by_outline: HashMap<Outline, Vec<Candidate<'a>>>,
}

impl<'a> Index<'a> {
    pub fn new(symbols: &[Candidate<'a>]) -> Self {
        let mut index = Self { by_spelling: HashMap::default(), by_outline: HashMap::default() };
        for &symbol in symbols {
            let Some(text) = demangle::rust(symbol.stem) else { continue };
            index.by_spelling.entry(spelling(&text)).or_default().push(symbol);
            index.by_outline.entry(Outline::new(&text)).or_default().push(symbol);
        }
        index
    }

    /// The symbols that a demangled name may mean.
    pub fn find(&self, name: &str) -> Vec<Candidate<'a>> {
        if self.by_spelling.is_empty() {
            return Vec::new();
        }
        if let Some(same) = self.by_spelling.get(&spelling(name)) {
            return same.clone();
        }
        // Within one mangling, another spelling is another function.
        let mangling = Mangling::of_text(name);
        let others = |outline: &Outline| -> Vec<_> {
            let symbols = self.by_outline.get(outline).into_iter().flatten().copied();
            symbols.filter(|symbol| Some(Mangling::of_symbol(symbol.stem)) != mangling).collect()
        };
        let outline = Outline::new(name);
        if outline.of_trait.is_some() && name.strip_prefix('<').is_some_and(is_parameter) {
            // A blanket implementation, which v0 spells with each type that it serves.
            let serves = |other: &&Outline| (&other.of_trait, &other.path) == (&outline.of_trait, &outline.path);
            return self.by_outline.keys().filter(serves).flat_map(others).collect();
        }
        let found = others(&outline);
        if found.is_empty() && mangling != Some(Mangling::Legacy) && outline.of_trait.is_some() {
            // A blanket implementation, which the legacy mangling spells `<T as Trait>`.
            let mut blanket = others(&Outline { of_type: Some(ANY_TYPE.into()), ..outline });
            blanket.retain(|symbol| Mangling::of_symbol(symbol.stem) == Mangling::Legacy);
            return blanket;
        }
        found
    }
}

/// Whether valgrind's `name` may stand for the symbol that demangles to `text`.
pub(super) fn may_be(name: &str, text: &str) -> bool {
    Outline::new(name).path == Outline::new(text).path
}

/// The crate or namespace that a demangled name belongs to. For a trait's method, that is the
/// type's unless `is_foreign` says that the implementation cannot be there.
pub(in crate::binary) fn owner(name: &str, is_foreign: impl Fn(&str) -> bool) -> Option<String> {
    let Outline { of_type, of_trait, path } = Outline::new(name);
    let paths = [of_type, of_trait, Some(path)].into_iter().flatten();
    let owners: Vec<_> =
        paths.filter_map(|path| Some(path.split_once("::")?.0.to_owned())).filter(|name| !name.is_empty()).collect();
    owners.iter().find(|owner| !is_foreign(owner)).or(owners.first()).cloned()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mangling {
    Legacy,
    V0,
}

impl Mangling {
    fn of_symbol(raw: &str) -> Self {
        if raw.starts_with("_R") { Self::V0 } else { Self::Legacy }
    }

    /// `None` if both would spell it so.
    fn of_text(text: &str) -> Option<Self> {
        let arguments = || text.split('<').skip(1);
        if text.contains("{{") || text.contains("::<impl ") || arguments().any(is_parameter) {
            return Some(Self::Legacy);
        }
        let inherent = text.starts_with('<') && !text.contains(" as ");
        let instance = text.contains("::<") || text.starts_with('<') && arguments().count() > 1;
        (inherent || instance || text.contains("::{")).then_some(Self::V0)
    }
}

/// Whether the text begins with a generic parameter. Any other type has a path or is a primitive.
fn is_parameter(text: &str) -> bool {
    let name = text.split([',', '>', ' ']).next().unwrap_or_default();
    name.starts_with(char::is_uppercase) && !name.contains(':')
}

/// The text less blanks, and less the type that older demanglers add to a constant, as in `3: usize`.
fn spelling(text: &str) -> String {
    let mut pieces = text.split(": ");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric()));
    [first].into_iter().chain(rest).flat_map(|piece| piece.split(' ')).collect()
}

/// Stands for parameters, primitives, references, slices and tuples alike.
const ANY_TYPE: &str = "_";

/// A name without its generic arguments and closure numbers.
#[derive(PartialEq, Eq, Hash)]
struct Outline {
    /// In a trait's method, the type that implements it.
    of_type: Option<String>,
    of_trait: Option<String>,
    /// The rest, or the whole path.
    path: String,
}

impl Outline {
    fn new(text: &str) -> Self {
        // Its instances are too many to be taken for one another.
        if let Some(dropped) = text.strip_prefix("core::ptr::drop_in_place") {
            let dropped =
                dropped.trim_start_matches(':').strip_prefix('<').map(|dropped| type_path(bracketed(dropped).0));
            return Self { of_type: dropped, of_trait: None, path: "core::ptr::drop_in_place".into() };
        }
        let (of_type, of_trait, rest) = if let Some(qualified) = text.strip_prefix('<') {
            let (inside, rest) = bracketed(qualified);
            let (of_type, of_trait) = split_outside(inside, " as ");
            (of_type, of_trait, rest)
        } else if let Some((_, implementation)) = text.split_once("::<impl ") {
            let (inside, rest) = bracketed(implementation);
            match split_outside(inside, " for ") {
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

/// Each byte's offset, and how many angle brackets are open around it. A bracket is inside its own pair.
fn depths(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let bytes = text.as_bytes();
    bytes.iter().enumerate().scan(0usize, |depth, (at, &byte)| {
        *depth += usize::from(byte == b'<');
        let here = *depth;
        *depth = depth.saturating_sub(usize::from(closes(bytes, at)));
        Some((at, here))
    })
}

/// The legacy mangling writes the arrow of a function type as `.>`.
fn closes(text: &[u8], at: usize) -> bool {
    text[at] == b'>' && !matches!(text[..at], [.., b'-' | b'.'])
}

/// What comes before and after the `>` that closes a bracket opened before the text.
fn bracketed(text: &str) -> (&str, &str) {
    let end = depths(text).find(|&(at, depth)| depth == 0 && closes(text.as_bytes(), at));
    end.map_or((text, ""), |(at, _)| (&text[..at], &text[at + 1..]))
}

fn split_outside<'t>(text: &'t str, separator: &str) -> (&'t str, Option<&'t str>) {
    let found = depths(text).find(|&(at, depth)| depth == 0 && text.as_bytes()[at..].starts_with(separator.as_bytes()));
    found.map_or((text, None), |(at, _)| (&text[..at], Some(&text[at + separator.len()..])))
}

fn type_path(text: &str) -> String {
    let path = bare(text);
    let named = path.contains("::") && path.bytes().all(|byte| is_word_byte(byte) || b":{}".contains(&byte));
    if named { path } else { ANY_TYPE.into() }
}

/// A path without generic arguments, and with `{}` for each closure or shim.
fn bare(text: &str) -> String {
    let outside: Vec<_> = depths(text).filter(|&(_, depth)| depth == 0).map(|(at, _)| text.as_bytes()[at]).collect();
    let outside = String::from_utf8_lossy(&outside);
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
