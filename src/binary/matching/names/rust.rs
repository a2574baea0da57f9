//! Finds Rust symbols by their demangled names, within one mangling and across the two.

use foldhash::HashMap;

use super::Candidate;
use crate::symbol::demangle;
use crate::symbol::outline::{ANY_TYPE, Outline};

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
