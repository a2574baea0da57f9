//! Improves a layout by moving functions next to those that run with them.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;

use super::footprints::{Footprints, SetId};
use super::presence::Presence;
use crate::layout::program::{ALIGNMENT, PAGE};
use crate::parallel::both;

/// This sets the time. On clang, twice as many moves give one percent fewer misses.
const MOVES_PER_ITEM: usize = 140;
/// A move takes time for each item in its pages. Where a page holds more than this, there are fewer moves.
const USUAL_ITEMS_PER_PAGE: usize = 16;
/// One move in this many only shifts an item, which changes its cache lines and what crosses a page break.
const SHIFT_ONE_IN: u8 = 8;
/// The reach of a short shift. A long one reaches a page.
const SHORT_SHIFT: u64 = 256;
/// How many neighbours may change places with an item.
const MOST_DISPLACED: usize = 4;
/// An estimate looks at this many of an item's windows, which are in random order.
const ESTIMATE_WINDOWS: usize = 32;
/// A move is worked out only if its estimate is within this share of the slack. Few of the others would be kept.
const PROMISING: f64 = 0.5;
/// The threads' pages are drawn anew this often, so that any two items can meet.
const ROUNDS: usize = 64;
/// How much worse a move may make the layout at first, in units of an item's sampling noise.
const FIRST_HEAT: f64 = 0.55;
/// What one more cache line costs, against one more page. Where a function starts in a line
/// decides how many it takes.
const LINE_WEIGHT: f64 = 0.15;
/// The pages that go to one thread together.
const STRIPE: usize = 48;

/// An item and its address.
type Placed = (u32, u64);

#[derive(Clone, Default)]
struct Page {
    /// The items that have a byte in it, by address.
    items: Vec<u32>,
    /// The windows that touch it, in the first slice and in the others.
    cost: [i64; 2],
    /// A hash of the sets that the cost is of. Most moves leave most pages' sets as they were.
    contents: u64,
    /// The threads' copies of a page share this, since it is large and seldom changes.
    presence: Arc<Presence>,
}

#[derive(Clone)]
struct Annealer<'a> {
    footprints: &'a Footprints,
    starts: Vec<u64>,
    pages: Vec<Page>,
    /// The pages that this thread may change.
    owned: Vec<bool>,

    bounds: Range<u64>,
    rng: Rng,
    /// The move being tried: items and their new addresses, or after `swap_in` their old ones.
    changes: Vec<Placed>,
    /// The pages that it changes, each with its part of `sets` and its new cost.
    touched: Vec<(usize, Range<usize>, [i64; 2])>,
    sets: Vec<SetId>,
    row: Vec<Placed>,
}

/// Moves the items at `starts`, none below `start`.
pub(super) fn anneal(footprints: &Footprints, partners: &[Vec<u32>], starts: Vec<u64>, start: u64) -> Vec<u64> {
    let items = &footprints.items;
    let Some(end) = starts.iter().zip(items).map(|(start, item)| start + item.room).max() else { return starts };
    let mut layout = Annealer::new(footprints, starts, start..end.next_multiple_of(PAGE));
    let movers = items.len().min(USUAL_ITEMS_PER_PAGE * layout.pages.len());
    let moves_per_thread = MOVES_PER_ITEM * movers / ROUNDS / 2;
    // Hot items matter more, but are also fewer.
    let weight = |item: u32| (items[item as usize].windows.len() as f64).sqrt();
    let turns: Vec<_> =
        (0..items.len() as u32).flat_map(|item| std::iter::repeat_n(item, weight(item) as usize)).collect();
    let mut rng = Rng::with_seed(1);

    for round in 0..ROUNDS {
        let heat = FIRST_HEAT * (1.0 - (round + 1) as f64 / ROUNDS as f64);
        // Two threads each work on their own stripes of pages, which are drawn anew each round.
        let (seed, shift) = (rng.u64(..), rng.usize(..STRIPE));
        let owners: Vec<_> = (0..layout.pages.len() / STRIPE + 2).map(|_| rng.usize(..2)).collect();
        let halves = both(|half| {
            let owned = (0..layout.pages.len()).map(|page| owners[(page + shift) / STRIPE] == half).collect();
            let mut layout = Annealer { owned, rng: Rng::with_seed(seed ^ half as u64), ..layout.clone() };
            let turns: Vec<_> = turns.iter().copied().filter(|&item| layout.owns(item)).collect();
            for _ in 0..moves_per_thread.min(turns.len() * MOVES_PER_ITEM) {
                let item = turns[layout.rng.usize(..turns.len())];
                // The product of two draws has a mean of a quarter, and is seldom large.
                let slack = 4.0 * heat * weight(item) * layout.rng.f64() * layout.rng.f64();
                let partners = &partners[item as usize];
                let skipped = layout.rng.usize(..=partners.len());
                let partner = partners[skipped..].iter().chain(partners).copied().find(|&partner| layout.owns(partner));
                if layout.propose(item, partner, slack) {
                    layout.try_move(slack as i64);
                }
            }
            layout
        });
        halves.into_iter().for_each(|half| layout.adopt(half));
    }
    layout.starts
}

fn pages_of(start: u64, room: u64) -> Range<usize> {
    (start / PAGE) as usize..((start + room - 1) / PAGE) as usize + 1
}

fn bytes_of(pages: Range<usize>) -> Range<u64> {
    pages.start as u64 * PAGE..pages.end as u64 * PAGE
}

impl<'a> Annealer<'a> {
    fn room(&self, item: u32) -> u64 {
        self.footprints.items[item as usize].room
    }

    fn span(&self, item: u32) -> Range<u64> {
        self.starts[item as usize]..self.starts[item as usize] + self.room(item)
    }

    fn new(footprints: &'a Footprints, starts: Vec<u64>, bounds: Range<u64>) -> Self {
        let empty = Page { presence: Arc::new(Presence::of(footprints, &[])), ..Page::default() };
        let mut pages = vec![empty; (bounds.end / PAGE) as usize];
        for ((id, item), &start) in (0..).zip(&footprints.items).zip(&starts) {
            pages_of(start, item.room).for_each(|page| pages[page].items.push(id));
        }
        let touched = (0..pages.len()).map(|page| (page, 0..0, [0; 2])).collect();
        let (owned, changes, sets, row) = Default::default();
        let mut this =
            Self { footprints, starts, pages, owned, bounds, rng: Rng::with_seed(0), changes, touched, sets, row };
        this.gather_sets();
        this.count(0);
        this.count(1);
        this.commit();
        this
    }

    fn owns(&self, item: u32) -> bool {
        pages_of(self.starts[item as usize], self.room(item)).all(|page| self.owned[page])
    }

    /// Takes over the pages that another thread worked on.
    fn adopt(&mut self, other: Self) {
        for (index, page) in other.pages.into_iter().enumerate().filter(|&(index, _)| other.owned[index]) {
            page.items.iter().for_each(|&item| self.starts[item as usize] = other.starts[item as usize]);
            self.pages[index] = page;
        }
    }

    /// Fills `changes` with a move of `item`. False if it does not fit, or seems to cost more than `slack`.
    fn propose(&mut self, item: u32, partner: Option<u32>, slack: f64) -> bool {
        self.changes.clear();
        let own = self.span(item);
        let Some(partner) = partner.filter(|_| self.rng.u8(..SHIFT_ONE_IN) > 0) else {
            let reach = if self.rng.bool() { SHORT_SHIFT } else { PAGE };
            let start = (own.start + self.rng.u64(..2 * reach / ALIGNMENT) * ALIGNMENT).saturating_sub(reach);
            let upwards = self.rng.bool();
            return self.insert(&[item], start, upwards, &[item]).is_some();
        };
        // Any item on one of the partner's pages may make room.
        let span = self.span(partner);
        let page = (if self.rng.bool() { span.start } else { span.end - 1 } / PAGE) as usize;
        let neighbours = &self.pages[page].items;
        let first = self.rng.usize(..neighbours.len());
        let (mut leaving, mut count, mut freed) = ([item; 1 + MOST_DISPLACED], 1, 0);
        // They free between none and all of the room that the item needs, in quarters. Gaps give the rest.
        let wanted = self.room(item).min(PAGE) * self.rng.u64(..5) / 4;
        for &other in neighbours[first..].iter().take(MOST_DISPLACED).take_while(|&&other| other != item) {
            if freed >= wanted || !self.owns(other) {
                break;
            }
            (leaving[count], count, freed) = (other, count + 1, freed + self.room(other));
        }
        let (leaving, hole) = (&leaving[..count], self.span(neighbours[first]).start);
        let home = (own.start / PAGE) as usize;
        let displaced = leaving[1..].iter().map(|&other| self.estimate(other, home));
        if page == home || self.estimate(item, page) + displaced.sum::<f64>() > PROMISING * slack {
            return false;
        }
        let (upwards, back_upwards) = (self.rng.bool(), self.rng.bool());
        let there = if upwards { hole } else { (hole + freed).saturating_sub(self.room(item)) };
        let Some(used) = self.insert(&[item], there, upwards, leaving) else { return false };
        let back = if back_upwards { own.start } else { own.end.saturating_sub(freed) };
        count == 1
            || self
                .insert(&leaving[1..], back, back_upwards, leaving)
                .is_some_and(|other| other.end <= used.start || used.end <= other.start)
    }

    /// About how the cost would change if only `item` went to another page.
    fn estimate(&self, item: u32, page: usize) -> f64 {
        let windows = &self.footprints.items[item as usize].windows;
        let sample = &windows[..windows.len().min(ESTIMATE_WINDOWS)];
        let added = self.pages[page].presence.unused_in(sample);
        let own_pages = pages_of(self.starts[item as usize], self.room(item)).take(2);
        let saved: u64 = own_pages.map(|own| self.pages[own].presence.single_in(sample)).sum();
        (added as f64 - saved as f64) * windows.len() as f64 / sample.len() as f64
    }

    /// Puts `run` at about `start`, and pushes the items that are in the way, bar those `leaving`.
    /// Returns the bytes in which anything may have moved.
    fn insert(&mut self, run: &[u32], start: u64, upwards: bool, leaving: &[u32]) -> Option<Range<u64>> {
        let room: u64 = run.iter().map(|&item| self.room(item)).sum();
        let start = start.min(self.bounds.end.checked_sub(room)?).max(self.bounds.start);
        let near = pages_of(start, room);
        // Gaps in the same pages are the first choice, since then nothing else changes its page.
        let wide = near.start.saturating_sub(1)..(near.end + 1).min(self.pages.len());
        self.insert_within(near, run, start, upwards, leaving)
            .or_else(|| self.insert_within(wide, run, start, upwards, leaving))
    }

    fn insert_within(
        &mut self,
        pages: Range<usize>,
        run: &[u32],
        start: u64,
        upwards: bool,
        leaving: &[u32],
    ) -> Option<Range<u64>> {
        if self.owned[pages.clone()].contains(&false) {
            return None;
        }
        let mut free = bytes_of(pages.clone());
        free.start = free.start.max(self.bounds.start);
        let (whole, mut row, mut needed) = (free.clone(), std::mem::take(&mut self.row), 0);
        row.clear();
        for &item in self.pages[pages].iter().flat_map(|page| &page.items).filter(|item| !leaving.contains(item)) {
            match self.span(item) {
                span if span.start < whole.start => free.start = span.end,
                span if span.end > whole.end => free.end = span.start,
                _ if row.last().is_some_and(|last| last.0 == item) => {}
                span => row.push((item, span.start)),
            }
        }
        let middle = start + run.iter().map(|&item| self.room(item)).sum::<u64>() / 2;
        let place =
            row.partition_point(
                |&(item, at)| if upwards { at < start } else { at + self.room(item) / 2 < middle || at < start },
            );
        let mut at = start;
        row.splice(
            place..place,
            run.iter().map(|&item| {
                at += self.room(item);
                (item, at - self.room(item))
            }),
        );
        row.iter().for_each(|&(item, _)| needed += self.room(item));
        let fits = free.start + needed <= free.end;
        for up in [upwards, !upwards, upwards].into_iter().filter(|_| fits) {
            let mut edge = if up { free.start } else { free.end };
            for index in 0..row.len() {
                let last = row.len() - 1;
                let (item, at) = &mut row[if up { index } else { last - index }];
                *at = if up { (*at).max(edge) } else { (*at).min(edge.saturating_sub(self.room(*item))) };
                edge = if up { *at + self.room(*item) } else { *at };
            }
        }
        let moved = row.iter().filter(|&&(item, at)| fits && (at != self.starts[item as usize] || run.contains(&item)));
        self.changes.extend(moved);
        self.row = row;
        fits.then_some(whole)
    }

    /// Keeps the move if it costs at most `slack` more.
    fn try_move(&mut self, slack: i64) {
        let more_lines = |&(item, start): &Placed| {
            let (old, item) = (self.starts[item as usize], &self.footprints.items[item as usize]);
            item.lines(start) - item.lines(old)
        };
        let slack = slack - (LINE_WEIGHT * self.changes.iter().map(more_lines).sum::<i64>() as f64) as i64;
        self.touched.clear();
        for &(item, start) in &self.changes {
            let (old, new) = (pages_of(self.starts[item as usize], self.room(item)), pages_of(start, self.room(item)));
            if old != new || old.len() > 1 {
                self.touched.extend(old.chain(new).map(|page| (page, 0..0, [0; 2])));
            }
        }
        self.touched.sort_unstable_by_key(|touched| touched.0);
        self.touched.dedup_by_key(|touched| touched.0);
        self.swap_in();
        self.gather_sets();
        // Most moves are bad enough for the first slice to tell, with two windows allowed for chance.
        let slices = self.footprints.slices() as i64;
        let first = self.count(0);
        let keep = (first - 2) * slices <= slack + slack.abs() && first + self.count(1) <= slack;
        if keep { self.commit() } else { self.swap_in() }
    }

    fn swap_in(&mut self) {
        self.changes.iter_mut().for_each(|(item, start)| std::mem::swap(start, &mut self.starts[*item as usize]));
    }

    /// The items in a page after the move.
    fn items_in(&self, page: usize) -> impl Iterator<Item = u32> {
        let (known, bytes) = (&self.pages[page].items, bytes_of(page..page + 1));
        let moved = self.changes.iter().map(|&(item, _)| item).filter(|item| !known.contains(item));
        known
            .iter()
            .copied()
            .chain(moved)
            .filter(move |&item| self.span(item).start < bytes.end && bytes.start < self.span(item).end)
    }

    fn gather_sets(&mut self) {
        let mut sets = std::mem::take(&mut self.sets);
        sets.clear();
        for index in 0..self.touched.len() {
            let (page, first) = (self.touched[index].0, sets.len());
            for item in self.items_in(page) {
                self.footprints.items[item as usize].sets_within(
                    self.starts[item as usize],
                    &bytes_of(page..page + 1),
                    &mut sets,
                );
            }
            self.touched[index].1 = first..sets.len();
        }
        self.sets = sets;
    }

    /// The change of cost in the first slice (stage 0) or in the others (stage 1).
    fn count(&mut self, stage: usize) -> i64 {
        let slices = if stage == 0 { 0..1 } else { 1..self.footprints.slices() };
        let change = |(page, sets, cost): &mut (usize, Range<usize>, [i64; 2])| {
            let (page, sets) = (&self.pages[*page], &self.sets[sets.clone()]);
            cost[stage] = if page.contents == SetId::hash(sets) {
                page.cost[stage]
            } else {
                self.footprints.count(slices.clone(), sets)
            };
            cost[stage] - page.cost[stage]
        };
        self.touched.iter_mut().map(change).sum()
    }

    fn commit(&mut self) {
        for index in 0..self.touched.len() {
            let (page, sets, cost) = self.touched[index].clone();
            let (sets, old) = (&self.sets[sets], &self.pages[page]);
            let contents = SetId::hash(sets);
            let presence = if contents == old.contents {
                old.presence.clone()
            } else {
                Arc::new(Presence::of(self.footprints, sets))
            };
            self.pages[page] = Page { items: self.items_in(page).collect(), cost, contents, presence };
        }
        let moved = self.changes.iter().map(|&(item, _)| (self.starts[item as usize] / PAGE) as usize);
        for page in moved.chain(self.touched.iter().map(|touched| touched.0)) {
            self.pages[page].items.sort_unstable_by_key(|&item| self.starts[item as usize]);
        }
    }
}
