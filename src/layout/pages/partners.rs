//! Which functions are worth trying next to each other.

use super::footprints::{Footprints, Item};

/// About as many as share a page or two with a function.
const PARTNERS: usize = 12;
/// A function's partners are judged on this many of its windows.
const PARTNER_SAMPLE: usize = 48;

/// For each item, those whose windows are most like its own.
pub(super) fn partners(footprints: &Footprints) -> Vec<Vec<u32>> {
    let mut shared = vec![0u32; footprints.items.len()];
    let of = |(id, item): (usize, &Item)| {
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

        if ranked.len() > PARTNERS {
            ranked.select_nth_unstable_by(PARTNERS, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        }
        ranked.iter().take(PARTNERS).map(|&(_, other)| other).collect()
    };
    footprints.items.iter().enumerate().map(of).collect()
}
