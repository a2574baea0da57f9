//! What packing should do to resident memory.

use std::collections::BTreeSet;

use super::Heat;
use crate::binary::{Binary, Execution, Kind, Pieces};
use crate::plan::likely::WINDOW;

/// The resident part of one kind of section, in the profiled run.
#[derive(Clone, Copy, Debug)]
pub struct Residency {
    /// Which kind.
    pub kind: Kind,
    /// All its bytes.
    pub bytes: u64,
    /// The bytes of its hot sections.
    pub hot_bytes: u64,
    /// The 64 KiB windows that the run touches now.
    pub windows_before: u64,
    /// And after packing.
    pub windows_after: u64,
}

impl Residency {
    /// The bytes in a window.
    pub const WINDOW: u64 = WINDOW;

    /// `swept` is the cold bytes that wide patterns bring along.
    pub(super) fn predict(
        binary: &Binary,
        execution: &Execution,
        pieces: &Pieces,
        heat: &Heat,
        kind: Kind,
        swept: u64,
    ) -> Self {
        let of_kind =
            |address: &u64| binary.section_at(*address).is_some_and(|section| Kind::of(&section.name) == Some(kind));
        let span = |address: u64, size: u64| {
            (0..size.min(1 << 32))
                .step_by(WINDOW as usize / 2)
                .chain(size.checked_sub(1))
                .map(move |offset| address.saturating_add(offset))
        };
        let hot: Vec<_> =
            heat.pieces.iter().map(|&piece| pieces.get(piece)).filter(|piece| piece.kind == kind).collect();
        let mut touched: Vec<u64> = match (kind, &execution.addresses) {
            (Kind::Code, Some(addresses)) => addresses.instructions.iter().map(|&(address, _)| address).collect(),
            (Kind::Code, None) => binary
                .symbols()
                .iter()
                .zip(&execution.usage)
                .filter(|(_, usage)| usage.ran)
                .flat_map(|(symbol, _)| span(symbol.address, symbol.size))
                .collect(),
            _ => heat.data.touched.iter().copied().chain(hot.iter().map(|piece| piece.address)).collect(),
        };
        touched.dedup_by_key(|address| *address / 16);
        touched.retain(of_kind);
        let windows = |addresses: &mut dyn Iterator<Item = &u64>| {
            addresses.map(|address| address / WINDOW).collect::<BTreeSet<_>>().len() as u64
        };
        let mut moves = vec![false; pieces.iter().len()];
        heat.pieces.iter().for_each(|piece| moves[piece.index()] = true);
        // What stays is large tables, excluded code and pools. An object's share of a pool is not known.
        let staying = windows(
            &mut touched.iter().filter(|&&address| pieces.at(address).is_none_or(|piece| !moves[piece.index()])),
        );
        let sum = |sum: u64, size: u64| sum.saturating_add(size);
        let hot_bytes = hot.iter().map(|piece| piece.size).fold(0, sum);
        let padding = hot.len() as u64 * if kind == Kind::Code { 8 } else { 4 };
        let sections = binary.sections().iter().filter(|section| Kind::of(&section.name) == Some(kind));
        let bytes = sections.map(|section| section.size).fold(0, sum);
        // The loader writes nearly every page of a PIE's pointers.
        let loaded = (kind == Kind::Relocated && binary.is_pie()).then(|| bytes.div_ceil(WINDOW));
        let before = loaded.unwrap_or(windows(&mut touched.iter()));
        let after = [hot_bytes, padding, swept].into_iter().fold(0, sum).div_ceil(WINDOW) + staying;
        Self { kind, bytes, hot_bytes, windows_before: before, windows_after: loaded.unwrap_or(after.min(before)) }
    }
}
