//! Pairs the lines of a source file before and after a change.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::graph::Pair;
use crate::model::Cost;

/// Comparing sequences takes up to the product of their lengths. Longer ones that differ throughout count as one edit.
const MOST_COMPARED: usize = 20_000;

/// Lines that were replaced. An insertion has no old lines, and a deletion no new ones.
pub(super) type Hunk = Pair<Range<u32>>;

/// Where the old lines of one file are now.
#[derive(Clone, Debug, Default)]
pub(super) struct LineMap {
    /// The edits, in order. It is empty unless the sources' digests are known.
    pub hunks: Vec<Hunk>,
    /// From each of these old lines on, the lines have moved by so much.
    shifts: BTreeMap<u32, i64>,
}

/// The stretches that differ, by their places from 0.
fn differences<T: Ord + std::hash::Hash>(items: Pair<&[T]>) -> Vec<Pair<Range<usize>>> {
    let start = items.old.iter().zip(items.new).take_while(|(old, new)| old == new).count();
    let rest = items.map(|items| &items[start..]);
    let same_end = rest.old.iter().rev().zip(rest.new.iter().rev()).take_while(|(old, new)| old == new).count();
    let middle = rest.map(|items| &items[..items.len() - same_end]);
    let moved = |range: Range<usize>| start + range.start..start + range.end;
    if middle.old.len().min(middle.new.len()) > MOST_COMPARED {
        return vec![middle.map(|items| moved(0..items.len()))];
    }
    let operations = capture_diff_slices(Algorithm::Patience, middle.old, middle.new);
    let changed = operations.into_iter().filter(|operation| operation.tag() != DiffTag::Equal);
    changed.map(|operation| Pair { old: moved(operation.old_range()), new: moved(operation.new_range()) }).collect()
}

/// For each old line, its place among the new ones, from 0, unless it was edited or removed.
pub(crate) fn unchanged_lines(digests: Pair<&[u16]>) -> Vec<Option<usize>> {
    let (mut places, mut next) = (Vec::new(), 0);
    for changed in differences(digests).into_iter().chain([digests.map(|lines| lines.len()..lines.len())]) {
        places.extend((next..changed.new.start).map(Some));
        places.resize(changed.old.end, None);
        next = changed.new.end;
    }
    places
}

impl LineMap {
    /// Compares the hash of each line.
    pub fn of_digests(digests: Pair<&[u16]>) -> Self {
        let numbered = |places: Range<usize>| places.start as u32 + 1..places.end as u32 + 1;
        let hunks = Vec::from_iter(differences(digests).into_iter().map(|places| places.map(numbered)));
        let shifts =
            hunks.iter().map(|hunk| (hunk.old.end, i64::from(hunk.new.end) - i64::from(hunk.old.end))).collect();
        Self { hunks, shifts }
    }

    /// Without the sources, the lines of one function that cost exactly as much as before are taken to be the same.
    pub fn of_costs(lines: Pair<&BTreeMap<u32, Cost>>) -> Self {
        let numbers = lines.map(|lines| Vec::from_iter(lines.keys().copied()));
        let costs = lines.map(|lines| Vec::from_iter(lines.values().copied()));
        let mut shifts = BTreeMap::new();
        let mut pair = |old: usize, new: usize| {
            if let Some((&old, &new)) = numbers.old.get(old).zip(numbers.new.get(new)) {
                shifts.insert(old, i64::from(new) - i64::from(old));
            }
        };
        // Where nothing agrees, at least the function's first line is still its first.
        pair(0, 0);
        let (mut next, end) = (Pair { old: 0, new: 0 }, costs.as_ref().map(|costs| costs.len()..costs.len()));
        for changed in differences(costs.as_ref().map(Vec::as_slice)).into_iter().chain([end]) {
            (next.old..changed.old.start).zip(next.new..).for_each(|(old, new)| pair(old, new));
            next = changed.map(|places| places.end);
        }
        Self { hunks: Vec::new(), shifts }
    }

    /// The new number of an old line. A line that was replaced goes to what replaced it.
    pub fn moved(&self, old: u32) -> u32 {
        let after = self.hunks.partition_point(|hunk| hunk.old.end <= old);
        if let Some(hunk) = self.hunks.get(after).filter(|hunk| hunk.old.contains(&old)) {
            return (hunk.new.start + (old - hunk.old.start)).min(hunk.new.end.saturating_sub(1)).max(hunk.new.start);
        }
        let shift = self.shifts.range(..=old).next_back().map_or(0, |(_, &shift)| shift);
        (i64::from(old) + shift).try_into().unwrap_or(old)
    }

    /// Whether the new line was edited, or follows a deletion.
    pub fn is_edited(&self, new: u32) -> bool {
        let after = self.hunks.partition_point(|hunk| hunk.new.start <= new);
        after.checked_sub(1).is_some_and(|place| new < self.hunks[place].new.end.max(self.hunks[place].new.start + 1))
    }
}

#[test]
fn lines_follow_an_insertion_and_a_deletion() {
    let map = LineMap::of_digests(Pair { old: &[1, 2, 3, 4, 5], new: &[1, 8, 9, 2, 3, 5] });
    assert_eq!([1, 2, 3, 4, 5].map(|line| map.moved(line)), [1, 4, 5, 6, 6]);
    assert_eq!([1, 2, 3, 4, 5, 6].map(|line| map.is_edited(line)), [false, true, true, false, false, true]);
    let costs = Pair { old: [(10, 7), (11, 50), (12, 3)].into(), new: [(20, 7), (21, 900), (22, 50), (23, 3)].into() };
    assert_eq!([10, 11, 12].map(|line| LineMap::of_costs(costs.as_ref()).moved(line)), [20, 22, 23]);
}
