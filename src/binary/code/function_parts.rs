//! Puts functions back together with the parts that a compiler split off.

use std::collections::BTreeMap;

use crate::binary::{Binary, SymbolId};

/// The symbols of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionParts {
    /// The one that is called, then those such as `f.cold`.
    pub parts: Vec<SymbolId>,
}

impl FunctionParts {
    /// Every function of a binary, by rising address.
    pub fn all(binary: &Binary) -> Vec<Self> {
        let (mut bodies, mut split) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for symbol in binary.symbol_ids() {
            match whole_of(binary, symbol) {
                Some(whole) => split.entry(whole).or_default().push(symbol),
                None => bodies.push(Self { parts: vec![symbol] }),
            }
        }
        bodies.iter_mut().for_each(|body| body.parts.extend(split.remove(&body.symbol()).unwrap_or_default()));
        // A part of a part stands for itself.
        bodies.extend(split.into_values().flatten().map(|symbol| Self { parts: vec![symbol] }));
        bodies.sort_by_key(Self::symbol);
        bodies
    }

    /// The symbol that is called.
    pub fn symbol(&self) -> SymbolId {
        self.parts[0]
    }
}

fn whole_of(binary: &Binary, part: SymbolId) -> Option<SymbolId> {
    let (name, file) = binary.aliases(part).find_map(|alias| Some((whole_name(alias.name)?, alias.file)))?;
    let wholes = Vec::from_iter(binary.symbols_named(name).filter(|&whole| whole != part));
    if let [only] = wholes[..] {
        return Some(only);
    }
    let jumps_there = |&whole: &SymbolId| {
        let mut found = false;
        binary.references(whole, |reference| found |= binary.symbol(part).contains(reference.to));
        found
    };
    let in_file = |&whole: &SymbolId| binary.aliases(whole).any(|alias| alias.file == file);
    wholes.iter().copied().find(jumps_there).or_else(|| wholes.iter().copied().find(in_file))
}

/// `f` for gcc's `f.cold` and `f.cold.1`, and for clang's `f.eh` and `f.__part.1`.
fn whole_name(name: &str) -> Option<&str> {
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('.').unwrap_or(name);
    [".cold", ".eh", ".__part"].iter().find_map(|suffix| unnumbered.strip_suffix(suffix))
}
