//! A first layout: fills one page after the other with what runs when the page is mapped anyway.

use super::footprints::{Footprints, SetId, Slice, WORDS};

use crate::layout::program::PAGE;

/// Of the items that look best as a whole, this many are tried in the room that is left.
const TRIED: usize = 12;
/// What a window that is new to the page takes from the gain of one that is shared.
const NEW_WINDOW: f64 = 0.4;
/// Bytes added to each size, so that tiny items do not all go to the first pages.
const OVERHEAD: f64 = 250.0;
/// More room than this is filled even with unrelated items.
const LARGEST_GAP: u64 = 256;

/// The page being filled.
struct OpenPage {
    sets: Vec<SetId>,
    windows: Vec<Slice>,
    /// For each item, how many of its windows touch the page.
    shared: Vec<u32>,
}

/// Each item's address.
pub(super) fn seed(footprints: &Footprints, start: u64) -> Vec<u64> {
    let items = &footprints.items;
    let mut starts = vec![0; items.len()];
    let mut left: Vec<usize> = (0..items.len()).collect();
    let mut page =
        OpenPage { sets: Vec::new(), windows: vec![[0; WORDS]; footprints.slices()], shared: vec![0; items.len()] };
    let mut at = start;
    while !left.is_empty() {
        let end = (at / PAGE + 1) * PAGE;
        // The hottest item starts a page, or follows what reaches into it if there is room.
        let hottest = (end - at >= PAGE / 2 || items[left[0]].room <= end - at).then_some(0);
        let next = page.best(footprints, &left, at).or(hottest);
        let next = next
            .or_else(|| left.iter().position(|&item| items[item].room <= end - at).filter(|_| end - at > LARGEST_GAP));
        let Some(next) = next else {
            page.clear();
            at = end;
            continue;
        };
        let item = left.remove(next);
        starts[item] = at;
        at += items[item].room;
        if at >= end {
            page.clear();
        }
        let first = at / PAGE * PAGE;
        items[item].sets_within(starts[item], &(first..first + PAGE), &mut page.sets);
        page.update(footprints);
    }
    starts
}

impl OpenPage {
    fn clear(&mut self) {
        self.sets.clear();
        self.windows.fill([0; WORDS]);
        self.shared.fill(0);
    }

    fn update(&mut self, footprints: &Footprints) {
        for (slice, known) in self.windows.iter_mut().enumerate() {
            let union = footprints.union(slice, &self.sets);
            for (word, (&now, before)) in union.iter().zip(std::mem::replace(known, union)).enumerate() {
                let mut fresh = now & !before;
                while fresh != 0 {
                    let window = (slice * WORDS + word) * 64 + fresh.trailing_zeros() as usize;
                    footprints.members[window].iter().for_each(|&item| self.shared[item as usize] += 1);
                    fresh &= fresh - 1;
                }
            }
        }
    }

    /// The place in `left` of the item that gains most for each byte, if any gains.
    fn best(&self, footprints: &Footprints, left: &[usize], at: u64) -> Option<usize> {
        let end = (at / PAGE + 1) * PAGE;

        let worth = |shared: f64, all: f64, room: u64| {
            (shared - NEW_WINDOW * (all - shared)) / (room.min(end - at) as f64 + OVERHEAD)
        };
        let estimate = |(place, &item): (usize, &usize)| {
            let (shared, item) = (self.shared[item], &footprints.items[item]);
            let worth = worth(shared.into(), item.windows.len() as f64, item.room);
            (worth > 0.0).then_some((if item.room > end - at { worth / 2.0 } else { worth }, place))
        };
        let mut likely: Vec<_> = left.iter().enumerate().filter_map(estimate).collect();
        let by_worth = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if likely.len() > TRIED {
            likely.select_nth_unstable_by(TRIED, by_worth);
            likely.truncate(TRIED);
        }
        let count = |sets: &[SetId]| footprints.count(0..footprints.slices(), sets) as f64;
        for (estimate, place) in &mut likely {
            let item = &footprints.items[left[*place]];
            if item.room > end - at {
                // What runs on both sides of the page break costs twice.
                let (mut here, mut beyond) = (Vec::new(), Vec::new());
                item.sets_within(at, &(at..end), &mut here);
                item.sets_within(at, &(end..end + PAGE), &mut beyond);
                let twice = count(&here) + count(&beyond) - count(&[&here[..], &beyond].concat());
                let shared = count(&here) + count(&self.sets) - count(&[&here[..], &self.sets].concat());
                *estimate = worth(shared - twice, count(&here) - twice, item.room);
            }
        }
        likely.into_iter().filter(|&(worth, _)| worth > 0.0).min_by(by_worth).map(|(_, place)| place)
    }
}
