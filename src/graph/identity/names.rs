//! Decides which of the names that share a [plain name](crate::symbol::plain_name) stand for the same function.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::{Compiled, Span, widen};
use crate::graph::Pair;
use crate::symbol::{Signature, pair_nearest};

/// Among more names than this, comparing each with each would take too long.
const MOST_COMPARED: usize = 2000;

/// What a name stands for. The numbers only tell it from the names that it was compared with.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    /// It is the same for all spellings of one signature.
    pub signature: usize,
    /// It is the same for the signatures that a function has had, and for those that the profiles cannot tell apart.
    pub function: usize,
    /// Whether the name stands for several signatures. Any of those would be a guess, so this is the name to show.
    pub is_ambiguous: bool,
}

/// What is known of the functions that have one name.
#[derive(Default)]
struct Spelling {
    was_raw: bool,
    is_present: Pair<bool>,
    spans: Pair<Span>,
}

/// The meaning of each one's name.
pub(super) fn compare(family: &[Compiled]) -> Vec<Meaning> {
    let mut spellings = BTreeMap::<&str, Spelling>::new();
    for it in family {
        let spelling = spellings.entry(&it.name).or_default();
        spelling.was_raw |= it.was_raw;
        *spelling.is_present.side_mut(it.is_new) = true;
        widen(spelling.spans.side_mut(it.is_new), &it.span);
    }
    let (names, spellings): (Vec<_>, Vec<_>) = spellings.into_iter().unzip();
    // Only the other profile, or the debug information of inlined code, can spell a function in a second way.
    let is_unchanged = spellings.iter().all(|it| it.is_present.old && it.is_present.new);
    let meanings = if names.len() == 1 || is_unchanged && !family.iter().any(|it| it.is_inlined) {
        Vec::from_iter((0..names.len()).map(|name| Meaning { signature: name, function: name, is_ambiguous: false }))
    } else {
        meanings(&names, &spellings)
    };
    family.iter().map(|it| meanings[names.partition_point(|&name| name < &*it.name)]).collect()
}

fn meanings(names: &[&str], spellings: &[Spelling]) -> Vec<Meaning> {
    let (all, signatures) = (0..names.len(), Vec::from_iter(names.iter().map(|name| Signature::new(name))));
    let texts = Vec::from_iter(signatures.iter().map(|signature| &*signature.text));
    let (mut same, mut first) = (UnionFind::new(names.len()), BTreeMap::new());
    all.clone().for_each(|name| _ = same.union(*first.entry(texts[name]).or_insert(name), name));
    let mut ambiguous = Vec::new();
    for vague in all.clone().filter(|_| names.len() <= MOST_COMPARED) {
        let fitting = Vec::from_iter(all.clone().filter(|&other| {
            signatures[vague].may_stand_for(&signatures[other])
                && !are_distinct(&spellings[vague], &spellings[other], signatures[other].has_parameters)
        }));
        match fitting.iter().all(|&other| same.equiv(other, fitting[0])) {
            true => fitting.into_iter().for_each(|other| _ = same.union(vague, other)),
            false => ambiguous.extend(fitting.into_iter().map(|other| (vague, other))),
        }
    }
    // Two demanglers may disagree on more than style.
    for (old, new) in pair_nearest(&texts, one_sided(spellings, &same)) {
        if spellings[old].was_raw != spellings[new].was_raw && signatures[old].may_be_respelling_of(&signatures[new]) {
            same.union(old, new);
        }
    }
    let mut akin = same.clone();
    ambiguous.iter().for_each(|&(vague, other)| _ = akin.union(vague, other));
    // A closure that is added or removed changes the numbers of those after it.
    let is_numbered = |name: &usize| names[*name].contains('#');
    if let Some(closure) = one_sided(spellings, &akin).into_iter().flatten().find(is_numbered) {
        all.clone().filter(is_numbered).for_each(|other| _ = akin.union(closure, other));
    }
    // What is gone and what is new then differ by an edit to the signature.
    pair_nearest(&texts, one_sided(spellings, &akin)).into_iter().for_each(|(old, new)| _ = akin.union(old, new));
    let meaning = |name| Meaning { signature: same.find(name), function: akin.find(name), is_ambiguous: false };
    let mut meanings = Vec::from_iter(all.map(meaning));
    ambiguous.into_iter().for_each(|(vague, _)| meanings[vague].is_ambiguous = true);
    meanings
}

/// For each profile, one name of each set that the other profile lacks.
fn one_sided(spellings: &[Spelling], sets: &UnionFind<usize>) -> [Vec<usize>; 2] {
    let mut is_present = vec![Pair::<bool>::default(); spellings.len()];
    for (name, spelling) in spellings.iter().enumerate() {
        let known = &mut is_present[sets.find(name)];
        *known = known.zip(spelling.is_present).map(|(before, here)| before || here);
    }
    let only = |new: bool| (0..spellings.len()).filter(|&name| is_present[name] == Pair { old: !new, new }).collect();
    [false, true].map(only)
}

/// Whether one profile shows two names to be of different functions. In C++ they are then on different lines. A build
/// in Rust spells each function in one way.
fn are_distinct(a: &Spelling, b: &Spelling, is_cpp: bool) -> bool {
    if !is_cpp {
        return a.is_present.zip(b.is_present).into_iter().any(|(a, b)| a && b);
    }
    let mut spans = a.spans.as_ref().zip(b.spans.as_ref()).into_iter().filter_map(|(a, b)| a.as_ref().zip(b.as_ref()));
    spans.any(|(a, b)| a.end() < b.start() || b.end() < a.start())
}
