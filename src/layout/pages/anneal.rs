//! Improves a layout by moving functions next to those that run with them.

use std::ops::Range;

use fastrand::Rng;

use super::footprints::{Footprints, SetId};
use super::knob;
use crate::layout::program::{ALIGNMENT, PAGE};

const PARTNERS: usize = 12;
/// A function's partners are judged on this many of its windows.
const PARTNER_SAMPLE: usize = 48;

/// An item and its address.
type Placed = (u32, u64);

#[derive(Clone, Default)]
struct Page {
    /// The items that have a byte in it, by address.
    items: Vec<u32>,
    /// The windows that touch it, in the first slice and in the others.
    cost: [i64; 2],
}

struct Annealer<'a> {
    footprints: &'a Footprints,
    starts: &'a mut [u64],
    pages: Vec<Page>,
    bounds: Range<u64>,
    rng: Rng,
    /// The move being tried: items and their new addresses, or after `swap_in` their old ones.
    changes: Vec<Placed>,
    /// The pages that it changes, each with its part of `sets` and its new cost.
    touched: Vec<(usize, Range<usize>, [i64; 2])>,
    sets: Vec<SetId>,
    row: Vec<Placed>,
}

pub(super) fn anneal(footprints: &Footprints, starts: &mut [u64], start: u64) {
    let items = &footprints.items;
    let Some(end) = starts.iter().zip(items).map(|(start, item)| start + item.room).max() else { return };
    let bounds = start..end.next_multiple_of(PAGE);
    let pages = vec![Page::default(); (bounds.end / PAGE) as usize];
    let mut annealer = Annealer {
        footprints,
        starts,
        pages,
        bounds,
        rng: Rng::with_seed(0xa22ea1),
        changes: Vec::new(),
        touched: Vec::new(),
        sets: Vec::new(),
        row: Vec::new(),
    };
    annealer.changes = (0..).zip(annealer.starts.iter().copied()).collect();
    annealer.index_pages();
    let partners = partners(footprints);
    // Hot items matter more, but are also fewer.
    let turns: Vec<u32> = (0..)
        .zip(items)
        .flat_map(|(id, item)| std::iter::repeat_n(id, (item.windows.len() as f64).powf(knob("POW", 0.5)) as usize))
        .collect();
    let moves = knob("MOVES", 400.0) as usize * items.len();
    let temp = knob("TEMP", 0.5);
    let mut acc = 0;
    let mut tried = 0;
    eprintln!(
        "cost {} pages {}",
        annealer.pages.iter().map(|p| p.cost[0] + p.cost[1]).sum::<i64>(),
        annealer.pages.len()
    );
    for step in 0..moves {
        let item = turns[annealer.rng.usize(..turns.len())];
        let heat = temp * (1.0 - step as f64 / moves as f64) * (items[item as usize].windows.len() as f64).sqrt();
        let slack = heat * annealer.rng.f64() * annealer.rng.f64() * 4.0;
        let partner = annealer.rng.choice(&partners[item as usize]).copied();
        if annealer.propose(item, partner) {
            tried += 1;
            acc += usize::from(annealer.try_move(slack as i64));
        }
    }
    eprintln!(
        "cost {} tried {tried} accepted {acc}",
        annealer.pages.iter().map(|p| p.cost[0] + p.cost[1]).sum::<i64>()
    );
}

/// For each item, those whose windows are most like its own.
fn partners(footprints: &Footprints) -> Vec<Vec<u32>> {
    let mut shared = vec![0u32; footprints.items.len()];
    let of = |(id, item): (usize, &super::footprints::Item)| {
        let (sample, mut met) = (&item.windows[..item.windows.len().min(PARTNER_SAMPLE)], Vec::new());
        for &other in sample.iter().flat_map(|&window| &footprints.members[window as usize]) {
            met.extend((shared[other as usize] == 0).then_some(other));
            shared[other as usize] += 1;
        }
        let likeness = |other: u32| {
            let both = std::mem::take(&mut shared[other as usize]) as f32 / sample.len() as f32;
            (both * both / footprints.items[other as usize].windows.len().max(item.windows.len() / 2) as f32, other)
        };
        let mut ranked: Vec<_> = met.into_iter().map(likeness).filter(|&(_, other)| other as usize != id).collect();
        let count = knob("PARTNERS", PARTNERS as f64) as usize;
        if ranked.len() > count {
            ranked.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        }
        ranked.iter().take(count).map(|&(_, other)| other).collect()
    };
    footprints.items.iter().enumerate().map(of).collect()
}

fn pages_of(start: u64, room: u64) -> Range<usize> {
    (start / PAGE) as usize..((start + room - 1) / PAGE) as usize + 1
}

fn bytes_of(pages: Range<usize>) -> Range<u64> {
    pages.start as u64 * PAGE..pages.end as u64 * PAGE
}

impl Annealer<'_> {
    fn room(&self, item: u32) -> u64 {
        self.footprints.items[item as usize].room
    }

    fn span(&self, item: u32) -> Range<u64> {
        self.starts[item as usize]..self.starts[item as usize] + self.room(item)
    }

    fn index_pages(&mut self) {
        self.touched = (0..self.pages.len()).map(|page| (page, 0..0, [0; 2])).collect();
        for (item, start) in std::mem::take(&mut self.changes) {
            pages_of(start, self.room(item)).for_each(|page| self.pages[page].items.push(item));
        }
        self.gather_sets();
        self.count(0);
        self.count(1);
        self.commit();
    }

    /// Fills `changes` with a move of `item`. False if it does not fit.
    fn propose(&mut self, item: u32, partner: Option<u32>) -> bool {
        self.changes.clear();
        let own = self.span(item);
        let Some(partner) = partner.filter(|_| self.rng.u8(..8) > 1) else {
            let reach = if self.rng.bool() { 256 } else { PAGE };
            let start = (own.start + self.rng.u64(..2 * reach / ALIGNMENT) * ALIGNMENT).saturating_sub(reach);
            let upwards = self.rng.bool();
            return self.insert(&[item], start, upwards, &[item]).is_some();
        };
        // Any item on one of the partner's pages may make room.
        let span = self.span(partner);
        let page = (if self.rng.bool() { span.start } else { span.end - 1 } / PAGE) as usize;
        let neighbours = &self.pages[page].items;
        let first = self.rng.usize(..neighbours.len());
        let (mut leaving, mut count, mut freed) = ([item; 5], 1, 0);
        let wanted = self.room(item).min(PAGE) * self.rng.u64(..5) / 4;
        for &other in neighbours[first..].iter().take(4).take_while(|&&other| other != item) {
            if freed >= wanted {
                break;
            }
            (leaving[count], count, freed) = (other, count + 1, freed + self.room(other));
        }
        let (leaving, hole) = (&leaving[..count], self.span(neighbours[first]).start);
        let (upwards, back_upwards) = (self.rng.bool(), self.rng.bool());
        let there = if upwards { hole } else { (hole + freed).saturating_sub(self.room(item)) };
        let Some(used) = self.insert(&[item], there, upwards, leaving) else { return false };
        let back = if back_upwards { own.start } else { own.end.saturating_sub(freed) };
        count == 1
            || self
                .insert(&leaving[1..], back, back_upwards, leaving)
                .is_some_and(|other| other.end <= used.start || used.end <= other.start)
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
        row.splice(place..place, run.iter().map(|&item| (item, (at, at += self.room(item)).0)));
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
    fn try_move(&mut self, slack: i64) -> bool {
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
        // Most moves are bad enough for the first slice to tell.
        let slices = self.footprints.slices() as i64;
        let first = self.count(0);
        let keep = (first - 2) * slices <= 2 * slack && first + self.count(1) <= slack;
        if keep {
            self.commit()
        } else {
            self.swap_in()
        }
        keep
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
            cost[stage] = self.footprints.count(slices.clone(), &self.sets[sets.clone()]);
            cost[stage] - self.pages[*page].cost[stage]
        };
        self.touched.iter_mut().map(change).sum()
    }

    fn commit(&mut self) {
        for index in 0..self.touched.len() {
            let (page, _, cost) = self.touched[index];
            self.pages[page] = Page { items: self.items_in(page).collect(), cost };
        }
        let moved = self.changes.iter().map(|&(item, _)| (self.starts[item as usize] / PAGE) as usize);
        for page in moved.chain(self.touched.iter().map(|touched| touched.0)) {
            self.pages[page].items.sort_unstable_by_key(|&item| self.starts[item as usize]);
        }
    }
}
