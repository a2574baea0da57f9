//! Finds the read-only data that a run probably read. A profile has no data addresses, so they
//! come from the operands of the instructions that ran, and from the tables that those point to.

use std::collections::BTreeSet;

use crate::binary::{
    Binary, Execution, InputSection, InputSectionId, InputSections, Reference, ReferenceKind, SectionKind, SymbolId,
};
use crate::optimize::order::speculation::WINDOW;

/// A table larger than this has windows of its own wherever it lies.
const LARGEST_MOVED: u64 = 2 * WINDOW;
/// A pointer is followed while the odds that it is read, times a window, outweigh its target's size so many times.
const LEAST_WORTH: f32 = 8.0;

#[derive(Default)]
pub(super) struct HotData {
    /// In the order of the code that first leads to each.
    pub inputs: Vec<InputSectionId>,
    /// For each object with a hot reference into a pool, one of its input sections.
    pub pool_users: BTreeSet<InputSectionId>,
    /// Hot functions that refer to data which no section holds, as happens without a map.
    pub with_unnamed_data: Vec<InputSectionId>,
    /// The addresses that are referred to.
    pub touched: Vec<u64>,
}

struct Search<'a> {
    inputs: &'a InputSections<'a>,
    pointers: Vec<Reference>,
    /// The best odds with which each section has been reached.
    odds: Vec<f32>,
    found: HotData,
}

impl HotData {
    /// `order` has the symbols that ran.
    pub fn new(binary: &Binary, execution: &Execution, inputs: &InputSections, order: &[SymbolId]) -> Self {
        let mut search = Search {
            inputs,
            pointers: binary.pointers(),
            odds: vec![0.0; inputs.iter().len()],
            found: Self::default(),
        };
        for &symbol in order {
            let (start, mut unnamed) = (binary.symbol(symbol).address, false);
            let mut ran = execution.addresses.as_ref().map(|addresses| {
                addresses.instructions_in(binary.symbol(symbol).range()).iter().map(|ran| ran.address).peekable()
            });
            let from = inputs.at(start);
            binary.references(symbol, |reference| {
                let has_run = ran.as_mut().is_none_or(|ran| {
                    while ran.next_if(|&address| address < reference.from).is_some() {}
                    ran.peek() == Some(&reference.from)
                });
                let kind = || {
                    binary
                        .section_at(reference.to)
                        .map(|section| (SectionKind::of(&section.name), section.name == ".got"))
                };
                match (has_run && reference.kind != ReferenceKind::Branch).then(kind).flatten() {
                    Some((_, true)) => search.through_got(from, reference.to),
                    Some((Some(SectionKind::ReadOnly), _)) if inputs.at(reference.to).is_none() => {
                        search.found.touched.push(reference.to);
                        unnamed = true;
                    }
                    Some((Some(_), _)) => search.reach(from, reference.to),
                    _ => {}
                }
            });
            search.found.with_unnamed_data.extend(from.filter(|_| unnamed));
        }
        // The loader writes these, so they are resident whether or not they are read. In a PIE that is all of them.
        for slot in binary.relocated_slots().filter(|_| !binary.is_pie()) {
            if let Some(input) = inputs
                .at(slot)
                .filter(|&input| inputs.get(input).kind == SectionKind::Relocated && search.odds[input.index()] == 0.0)
            {
                search.odds[input.index()] = 1.0;
                search.found.inputs.extend((inputs.get(input).size <= LARGEST_MOVED).then_some(input));
            }
        }
        search.found
    }
}

impl Search<'_> {
    fn pointers_in(&self, address: u64, size: u64) -> std::ops::Range<usize> {
        let [first, end] = [address, address.saturating_add(size)]
            .map(|edge| self.pointers.partition_point(|pointer| pointer.from < edge));
        first..end
    }

    fn through_got(&mut self, from: Option<InputSectionId>, slot: u64) {
        self.pointers_in(slot, 1).for_each(|pointer| self.reach(from, self.pointers[pointer].to));
    }

    /// Takes the section at `address`, which the section `from` refers to, and what it points to as far as that pays.
    fn reach(&mut self, from: Option<InputSectionId>, address: u64) {
        let mut pending = vec![(from, address, 1.0f32)];
        while let Some((from, address, odds)) = pending.pop() {
            let Some(id) = self.inputs.at(address) else { continue };
            let &InputSection { address: start, size, kind, pooled, .. } = self.inputs.get(id);
            if kind == SectionKind::Code || odds < 1.0 && !pooled && odds * (WINDOW as f32) < LEAST_WORTH * size as f32
            {
                continue;
            }
            self.found.touched.extend((odds == 1.0).then_some(address));
            if pooled {
                self.found.pool_users.extend(from);
                continue;
            }
            let before = self.odds[id.index()];
            if odds <= 2.0 * before {
                continue;
            }
            self.odds[id.index()] = odds;
            self.found
                .inputs
                .extend((before == 0.0 && kind != SectionKind::Writable && size <= LARGEST_MOVED).then_some(id));
            // The more a table holds, the smaller the share of it that one run reads.
            let pointers = &self.pointers[self.pointers_in(start, size)];
            let odds = odds / 2.0 / (pointers.len() as f32).sqrt();
            pending.extend(
                pointers
                    .iter()
                    .rev()
                    .filter(|_| odds * WINDOW as f32 >= LEAST_WORTH)
                    .map(|pointer| (Some(id), pointer.to, odds)),
            );
        }
    }
}
