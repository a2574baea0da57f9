//! Pairs the names that two demanglers gave one symbol.
//!
//! Valgrind's demangler and ours spell one C++ name in six differently: `4u` is `(unsigned int)4`, an empty pack
//! leaves a comma, and qualifiers and return types change places. They do agree on the identifiers.

use foldhash::HashMap;

use super::is_word_byte;

/// Words that one demangler writes where the other has a suffix, a sign or nothing.
const UNTELLING: [&str; 16] = [
    "unsigned",
    "signed",
    "int",
    "long",
    "short",
    "char",
    "bool",
    "void",
    "const",
    "volatile",
    "true",
    "false",
    "std",
    "decltype",
    "nullptr",
    "nullptr_t",
];

/// Among more overloads than this, comparing each with each would take too long, and they pair in their order.
const MOST_COMPARED: usize = 64;

/// The places in `first` and `second` of the names that are the same function.
pub(crate) fn pair_respellings(first: &[&str], second: &[&str]) -> Vec<(usize, usize)> {
    let mut groups = HashMap::<Vec<&str>, [Vec<usize>; 2]>::default();
    for (side, names) in [first, second].into_iter().enumerate() {
        for (place, name) in names.iter().enumerate() {
            groups.entry(identifiers(name)).or_default()[side].push(place);
        }
    }
    let mut pairs = Vec::new();
    for [mut firsts, mut seconds] in groups.into_values() {
        if firsts.len().max(seconds.len()) > MOST_COMPARED {
            firsts.sort_by_key(|&place| first[place]);
            seconds.sort_by_key(|&place| second[place]);
            pairs.extend(firsts.into_iter().zip(seconds));
            continue;
        }
        let all = firsts.iter().flat_map(|&a| seconds.iter().map(move |&b| (distance(first[a], second[b]), a, b)));
        let mut candidates = Vec::from_iter(all);
        candidates.sort_unstable();
        while let Some(&(_, a, b)) = candidates.first() {
            pairs.push((a, b));
            candidates.retain(|&(_, other_a, other_b)| other_a != a && other_b != b);
        }
    }
    pairs
}

/// Words, and every other character by itself. A number loses its suffix.
fn tokens(name: &str) -> impl Iterator<Item = &str> {
    let tokens = name.as_bytes().chunk_by(|&a, &b| is_word_byte(a) && is_word_byte(b));
    tokens.filter_map(|token| str::from_utf8(token).ok()).map(|token| match token.as_bytes() {
        [b'0'..=b'9', ..] => token.trim_end_matches(|c: char| c.is_ascii_alphabetic()),
        _ => token,
    })
}

/// The distinct identifiers and numbers, sorted, and the `~` of a destructor.
fn identifiers(name: &str) -> Vec<&str> {
    let is_telling = |token: &&str| token.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '~');
    let mut words = Vec::from_iter(tokens(name).filter(is_telling).filter(|word| !UNTELLING.contains(word)));
    words.sort_unstable();
    words.dedup();
    words
}

/// How many tokens one name has that the other has not. Commas, blanks and casts of literals do not count.
fn distance(first: &str, second: &str) -> usize {
    let mut counts = HashMap::<&str, isize>::default();
    for (name, sign) in [(first, 1), (second, -1)] {
        for token in tokens(name).filter(|token| !matches!(*token, " " | "," | "(" | ")")) {
            *counts.entry(token).or_default() += sign;
        }
    }
    counts.values().map(|count| count.unsigned_abs()).sum()
}

#[test]
fn overloads_find_their_own_other_spelling() {
    let valgrind = ["V<int, 4u>::at(int) const", "V<int, 4u>::at(int)", "V<int, 8u>::at(int)", "gone()"];
    let ours = [
        "V<int, (unsigned int)8>::at(int)",
        "V<int, (unsigned int)4>::at(int, )",
        "V<int, (unsigned int)4>::at(int) const",
    ];
    let mut pairs = pair_respellings(&valgrind, &ours);
    pairs.sort_unstable();
    assert_eq!(pairs, [(0, 2), (1, 1), (2, 0)]);
}
