//! What packing should do to resident memory.
//!
//! On a page fault the kernel maps the aligned 64 KiB around the address, as far as the segment
//! reaches. So the addresses that a run touches are put through that rule twice: where they lie
//! now, and where the linker will put them.

use std::ops::Range;

use super::selectors::is_transient;
use super::{Heat, Options};
use crate::binary::{Binary, Execution, InputSectionId, InputSections, Section, SectionKind};
use crate::layout::PAGE;
use crate::optimize::order::speculation::WINDOW;

const WINDOW_PAGES: u64 = WINDOW / PAGE;

/// The resident part of one kind of section, in the profiled run.
#[derive(Clone, Copy, Debug)]
pub struct Residency {
    /// Which kind.
    pub kind: SectionKind,
    /// All its bytes.
    pub bytes: u64,
    /// The bytes of the hot sections that the linker will move.
    pub hot_bytes: u64,
    /// The 64 KiB windows that the run touches now.
    pub windows_before: u64,
    /// And after packing.
    pub windows_after: u64,
    /// The resident bytes of its segment now, on average over the addresses that it may be loaded at.
    pub resident_before: u64,
    /// And after packing.
    pub resident_after: u64,
}

/// What a prediction is made from.
pub(super) struct Predictor<'a> {
    pub binary: &'a Binary,
    pub execution: &'a Execution,
    pub inputs: &'a InputSections<'a>,
    pub heat: &'a Heat,
    pub options: &'a Options<'a>,
}

/// A section that the linker moves.
struct Move {
    from: Range<u64>,
    /// Its offset among the moved sections.
    offset: u64,
    /// The bytes of this one and of the moved ones at lower addresses.
    vacated: u64,
}

impl Predictor<'_> {
    /// `swept` is the cold bytes that wide patterns bring along.
    pub fn predict(&self, kind: SectionKind, swept: u64) -> Residency {
        let binary = self.binary;
        let sections = Vec::from_iter(binary.sections().iter().filter(|it| SectionKind::of(&it.name) == Some(kind)));
        let bytes = sections.iter().map(|section| section.size).fold(0, u64::saturating_add);
        let segments = || sections.iter().filter_map(|section| binary.segment_at(section.address));
        let segment = segments().reduce(|first, last| first.start..last.end).unwrap_or_default();
        let (moves, hot_room) = self.moves(kind, swept);

        let mut touched = self.touched(kind);
        touched.retain(|&address| sections.iter().any(|section| section.contains(address)));
        let runtime = binary.sections().iter().filter(|it| segment.contains(&it.address) && is_used_by_runtime(it));
        let runtime = Vec::from_iter(runtime.map(|section| section.address..section.address + section.size));
        let before = Vec::from_iter(touched.iter().copied().chain(runtime.iter().cloned().flat_map(pages_of)));

        // The script puts the PLT and its like in front of the code, and hot data where the data began.
        let old_start = sections.first().map_or(0, |section| section.address);
        let (new_start, runtime) = match kind {
            SectionKind::Code => {
                let is_stub = |range: &&Range<u64>| range.start >= old_start;
                let start = runtime.iter().filter(is_stub).map(length).fold(old_start, u64::saturating_add);
                let moved = |range: &Range<u64>| if is_stub(&range) { old_start..start } else { range.clone() };
                (start, runtime.iter().map(moved).collect())
            }
            _ => (old_start, runtime),
        };
        let relocate = |&address: &u64| {
            let below = moves[..moves.partition_point(|it| it.from.start <= address)].last();
            new_start.saturating_add(match below {
                Some(moved) if moved.from.contains(&address) => moved.offset.saturating_add(address - moved.from.start),
                _ => hot_room.saturating_add((address - old_start).saturating_sub(below.map_or(0, |it| it.vacated))),
            })
        };
        let after = Vec::from_iter(touched.iter().map(relocate).chain(runtime.into_iter().flat_map(pages_of)));

        // The loader writes nearly every page of a PIE's pointers, wherever they lie.
        let is_all_written = kind == SectionKind::Relocated && binary.is_pie();
        let [(windows_before, resident_before), (windows_after, resident_after)] = [before, after].map(|addresses| {
            if is_all_written {
                (bytes.div_ceil(WINDOW), bytes.div_ceil(PAGE).saturating_mul(PAGE))
            } else {
                self.resident(addresses, &segment)
            }
        });
        let hot_bytes = moves.last().map_or(0, |last| last.vacated);
        Residency { kind, bytes, hot_bytes, windows_before, windows_after, resident_before, resident_after }
    }

    /// Addresses that the run touches, at least one on each page. They may be of other kinds too.
    fn touched(&self, kind: SectionKind) -> Vec<u64> {
        let Self { binary, execution, inputs, heat, .. } = *self;
        if kind != SectionKind::Code {
            let starts = heat.inputs.iter().map(|&input| inputs.get(input).address);
            return heat.data.touched.iter().copied().chain(starts).collect();
        }
        let mut whole_symbols = heat.unprofiled.clone();
        let mut touched = Vec::new();
        match &execution.addresses {
            Some(addresses) => touched.extend(addresses.instructions.iter().map(|ran| ran.address)),
            None => whole_symbols.extend(binary.symbol_ids().filter(|id| execution.usage[id.index()].ran)),
        }
        touched.dedup_by_key(|address| *address / 16);
        touched.extend(whole_symbols.iter().flat_map(|&symbol| pages_of(binary.symbol(symbol).range())));
        touched
    }

    /// The sections that move, by their present address, and the room that they will take.
    fn moves(&self, kind: SectionKind, swept: u64) -> (Vec<Move>, u64) {
        let hot = self.heat.inputs.iter().filter(|&&input| self.inputs.get(input).kind == kind);
        let mut seen = foldhash::HashSet::default();
        let moved = hot.filter_map(|&input| self.moved_with(input)).filter(|range| seen.insert(range.start));
        let moved = Vec::from_iter(moved);
        let mean_padding = if kind == SectionKind::Code { 8 } else { 4 };
        let spacing = (swept / moved.len().max(1) as u64).saturating_add(mean_padding);
        let (mut moves, mut room) = (Vec::new(), 0u64);
        for from in moved {
            let offset = room;
            room = room.saturating_add(length(&from)).saturating_add(spacing);
            moves.push(Move { from, offset, vacated: 0 });
        }
        moves.sort_unstable_by_key(|moved| moved.from.start);
        let mut vacated = 0u64;
        for moved in &mut moves {
            vacated = vacated.saturating_add(length(&moved.from));
            moved.vacated = vacated;
        }
        (moves, room)
    }

    /// What the linker moves when it is asked for a section. `None` if the output cannot name its section.
    fn moved_with(&self, id: InputSectionId) -> Option<Range<u64>> {
        let input = self.inputs.get(id);
        let Some(shared) = self.inputs.shared_section(input.address) else {
            return Some(input.address..input.address + input.size);
        };
        // A script can tell one object's `.text` from another's only by a file name that lasts.
        (self.options.by_symbol || input.object.is_some_and(|object| !is_transient(object))).then_some(shared)
    }

    /// The windows and the bytes that touching these addresses makes resident, on average.
    fn resident(&self, addresses: Vec<u64>, segment: &Range<u64>) -> (u64, u64) {
        let mapped = segment.start / PAGE..segment.end.div_ceil(PAGE);
        let last_page = mapped.end.saturating_sub(1);
        let mut pages = Vec::from_iter(addresses.into_iter().map(|address| last_page.min(address / PAGE)));
        pages.sort_unstable();
        pages.dedup();
        // A PIE is loaded at a random page, which shifts it against the windows.
        let instruction = if self.binary.is_pie() { self.binary.load_alignment() / PAGE } else { WINDOW_PAGES };
        let shifts = Vec::from_iter((0..WINDOW_PAGES).step_by(instruction.clamp(1, WINDOW_PAGES) as usize));
        let (mut windows, mut resident_pages) = (0, 0);
        for &shift in &shifts {
            let (mut mapped_up_to, end) = (0, mapped.end + shift);
            for page in pages.iter().map(|page| page + shift) {
                if (mapped_up_to..end).contains(&page) {
                    // The first window of a segment starts with it, and still has its full length.
                    let start = (page - page % WINDOW_PAGES).max(mapped.start + shift);
                    let window_end = (start + WINDOW_PAGES).min(end);
                    windows += 1;
                    resident_pages += window_end.saturating_sub(start.max(mapped_up_to));
                    mapped_up_to = window_end;
                }
            }
        }
        let mean = |sum: u64| (sum as f64 / shifts.len() as f64).round() as u64;
        (mean(windows), mean(resident_pages.saturating_mul(PAGE)))
    }
}

/// Whether the loader or the C runtime uses a section in every run.
fn is_used_by_runtime(section: &Section) -> bool {
    [".init", ".fini", ".interp", ".dynsym", ".dynstr", ".gnu.hash", ".rela.dyn", ".rela.plt"].contains(&&*section.name)
        || section.name.starts_with(".plt")
}

fn length(range: &Range<u64>) -> u64 {
    range.end - range.start
}

/// An address on each page of a range. A damaged size must not take forever, so there is a limit.
fn pages_of(range: Range<u64>) -> impl Iterator<Item = u64> {
    range.clone().step_by(PAGE as usize).take(1 << 20).chain(range.last())
}
