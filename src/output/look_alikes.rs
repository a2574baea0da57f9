//! Keeps the rows of a table apart whose names or paths would look the same once they are short.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use unicode_width::UnicodeWidthStr;

use crate::symbol::{base_name, shorten};

/// For each path, its last name, with as many folders in front as it takes to tell it from the others.
pub(super) fn distinct_endings<'a>(paths: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, &'a str> {
    let mut backwards = Vec::from_iter(paths.map(|path| (Vec::from_iter(path.rsplit(['/', '\\'])), path)));
    backwards.sort_unstable();
    backwards.dedup();
    let endings = backwards.iter().enumerate().map(|(place, (names, path))| {
        // In this order, the path with the longest common ending is a neighbour.
        let neighbours = [place.wrapping_sub(1), place + 1].into_iter().filter_map(|place| backwards.get(place));
        let common = neighbours.map(|(other, _)| names.iter().zip(other).take_while(|(a, b)| a == b).count()).max();
        let length: usize = names.iter().take(common.unwrap_or(0) + 1).map(|name| name.len() + 1).sum();
        (*path, path.get(path.len() + 1 - length..).unwrap_or(base_name(path)))
    });
    endings.collect()
}

/// Each name within `width`. Where different names become alike, each gets a word in which it differs.
pub(super) fn shorten_apart(names: &[String], width: usize) -> Vec<Cow<'_, str>> {
    let mut short = Vec::from_iter(names.iter().map(|name| shorten(name, width)));
    let mut alike = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (short, name) in short.iter().zip(names).filter(|(short, _)| matches!(short, Cow::Owned(_))) {
        alike.entry(short).or_default().insert(name);
    }
    let hints = BTreeMap::from_iter(alike.values().filter(|group| group.len() > 1).flat_map(hints));
    let hinted = Vec::from_iter(names.iter().map(|name| hints.get(&**name).cloned()));
    for ((short, name), hint) in short.iter_mut().zip(names).zip(hinted) {
        let Some(hint) = hint.map(|hint| format!(" [{}]", shorten(&hint, width / 3))) else { continue };
        *short = format!("{}{hint}", shorten(name, width.saturating_sub(hint.width()))).into();
    }
    short
}

/// The word of each name that the fewest others have. If that leaves two alike, all get a number too.
fn hints<'a>(names: &BTreeSet<&'a str>) -> Vec<(&'a str, String)> {
    let words = |name: &'a str| name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut owners = BTreeMap::<&str, usize>::new();
    for word in names.iter().flat_map(|name| BTreeSet::from_iter(words(name))) {
        *owners.entry(word).or_default() += 1;
    }
    let rarest = |name: &&'a str| words(name).filter(|word| owners[word] < names.len()).min_by_key(|word| owners[word]);
    let rarest = Vec::from_iter(names.iter().map(|name| rarest(name).unwrap_or_default()));
    let is_enough = !rarest.contains(&"") && BTreeSet::from_iter(&rarest).len() == names.len();
    let hint = |(word, number): (&&str, usize)| {
        if is_enough { (*word).into() } else { format!("{word} #{number}").trim().into() }
    };
    names.iter().copied().zip(rarest.iter().zip(1..).map(hint)).collect()
}
