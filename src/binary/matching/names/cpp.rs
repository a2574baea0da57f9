//! Finds C++ symbols by valgrind's spelling of their names.
//!
//! Demangling every symbol is slow, and demanglers disagree. So the set of identifiers picks the
//! candidates, and only those are demangled, to tell overloads and instances apart.

use foldhash::HashMap;

use super::Candidate;
use super::spelling::CanonicalName;
use super::words::{Reading, Vocabulary, Word};
use crate::symbol::demangle;

/// With more pairs of names and symbols than this, a name that no spelling fits takes all that are left.
const MOST_DISTANCES: usize = 1 << 18;

/// The symbols that each name may mean. Names that are not C++ get none.
pub(super) fn find<'a>(symbols: &[Candidate<'a>], names: &[&str]) -> Vec<Vec<Candidate<'a>>> {
    let mut vocabulary = Vocabulary::new();
    let mut groups = HashMap::<Vec<Word>, Homonyms>::default();
    for (index, name) in names.iter().enumerate() {
        if name.contains('(') || name.starts_with("TLS ") {
            groups.entry(vocabulary.learn(name)).or_default().names.push(index);
        }
    }
    let mut found = vec![Vec::new(); names.len()];
    if groups.is_empty() {
        return found;
    }

    let (mut reading, mut eliding) = (Reading::default(), Vec::new());
    for &symbol in symbols {
        vocabulary.read(symbol.stem, &mut reading);
        if let Some(group) = (reading.unknown == 0).then(|| groups.get_mut(&reading.words)).flatten() {
            group.symbols.push(symbol);
        }
        if reading.elides {
            eliding.push((symbol, reading.words.clone()));
        }
    }
    let mut with_word = vec![Vec::new(); vocabulary.count()];
    for entry in &eliding {
        entry.1.iter().for_each(|&word| with_word[word as usize].push(entry));
    }

    for (words, group) in &groups {
        // The usual case by far, and not worth demangling.
        if let ([name], [symbol]) = (group.names.as_slice(), group.symbols.as_slice()) {
            found[*name].push(*symbol);
            continue;
        }
        let wider;
        let mut symbols = &group.symbols;
        if symbols.len() < group.names.len() {
            let rarest = words.iter().map(|&word| &with_word[word as usize]).min_by_key(|symbols| symbols.len());
            let holds_all = |held: &[Word]| held != words && words.iter().all(|word| held.binary_search(word).is_ok());
            let more = rarest.into_iter().flatten().filter(|(_, held)| holds_all(held)).map(|&&(symbol, _)| symbol);
            wider = symbols.iter().copied().chain(more).collect();
            symbols = &wider;
        }
        let texts: Vec<_> = group.names.iter().map(|&name| names[name]).collect();
        for (&name, symbols) in group.names.iter().zip(tell_apart(&texts, symbols)) {
            found[name] = symbols;
        }
    }
    found
}

/// Names and symbols with the same identifiers.
#[derive(Default)]
struct Homonyms<'a> {
    names: Vec<usize>,
    symbols: Vec<Candidate<'a>>,
}

/// The symbols of each name.
fn tell_apart<'a>(names: &[&str], symbols: &[Candidate<'a>]) -> Vec<Vec<Candidate<'a>>> {
    let names: Vec<_> = names.iter().map(|name| CanonicalName::new(name)).collect();
    let mut same: HashMap<_, _> = names.iter().map(|name| (name, Vec::new())).collect();
    let mut same_head: HashMap<_, _> = names.iter().map(|name| (name.head(), Vec::new())).collect();
    let (mut others, mut unreadable) = (Vec::new(), Vec::new());
    for &symbol in symbols {
        let Some(spelling) = demangle::cpp(symbol.stem).map(|text| CanonicalName::new(&text)) else {
            unreadable.push(symbol);
            continue;
        };
        match same.get_mut(&spelling).or_else(|| same_head.get_mut(spelling.head())) {
            Some(claimed) => claimed.push(symbol),
            None => others.push((symbol, spelling)),
        }
    }
    let nearest = |name: &CanonicalName| {
        let related = others.iter().filter(|(_, other)| other.special().eq(name.special()));
        let measured = names.len().saturating_mul(others.len()) <= MOST_DISTANCES;
        let distances: Vec<_> =
            related.map(|(symbol, other)| (*symbol, if measured { other.distance(name) } else { 0 })).collect();
        // A close second may be the right one, and missing a symbol is worse than marking one too many.
        let limit = 2 * distances.iter().map(|&(_, distance)| distance).min().unwrap_or(0);
        let nearest = distances.into_iter().filter(|&(_, distance)| distance <= limit);
        nearest.map(|(symbol, _)| symbol).chain(unreadable.iter().copied()).collect()
    };
    let find = |name: &CanonicalName| {
        let claimed = [&same[name], &same_head[name.head()]].into_iter().find(|claimed| !claimed.is_empty());
        claimed.cloned().unwrap_or_else(|| nearest(name))
    };
    names.iter().map(find).collect()
}
