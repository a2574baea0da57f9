//! Decodes the AArch64 instructions that branch or make an address.

use super::operands::{Flow, Reference, ReferenceKind};

pub(super) fn flow(word: u32, address: u64) -> Flow {
    let relative = |lowest: u32, bits: u32| {
        let words = (word << (32 - lowest - bits)).cast_signed() >> (32 - bits);
        Flow::To(address.wrapping_add_signed(i64::from(words) * 4))
    };
    match word >> 24 {
        0x14..=0x17 | 0x94..=0x97 => relative(0, 26),        // b, bl
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => relative(5, 19), // b.cond, cbz, cbnz
        0x36 | 0x37 | 0xb6 | 0xb7 => relative(5, 14),        // tbz, tbnz
        0xd4 | 0xd6 | 0xd7 => Flow::Anywhere,                // svc, br, blr, ret
        _ => Flow::Next,
    }
}

/// An address takes two instructions: `adrp` for its page, then an `add` or a load for the rest.
pub(super) fn references(code: &[u8], address: u64, mut report: impl FnMut(Reference)) {
    let mut pages = [None::<u64>; 32];
    for (index, &word) in code.as_chunks().0.iter().enumerate() {
        let (word, from) = (u32::from_le_bytes(word), address.wrapping_add(4 * index as u64));
        let (target, base, immediate) =
            (word as usize & 31, pages[(word >> 5) as usize & 31], u64::from(word >> 10 & 0xfff));
        let distance = i64::from((word << 8).cast_signed() >> 13) << 2 | i64::from(word >> 29 & 3);
        let found = match (flow(word, from), base) {
            (Flow::To(to), _) => Some((to, ReferenceKind::Branch)),
            _ if word & 0x9f00_0000 == 0x9000_0000 => {
                pages[target] = Some((from & !0xfff).wrapping_add_signed(distance << 12));
                None
            }
            _ if word & 0x9f00_0000 == 0x1000_0000 => {
                Some((from.wrapping_add_signed(distance), ReferenceKind::Address))
            }
            (_, Some(page)) if word & 0xffc0_0000 == 0x9100_0000 => Some((page | immediate, ReferenceKind::Address)),
            (_, Some(page)) if word & 0x3b00_0000 == 0x3900_0000 => {
                let scale = if word & 0x0480_0000 == 0x0480_0000 { 4 } else { word >> 30 };
                Some((page.wrapping_add(immediate << scale), ReferenceKind::Access))
            }
            _ => None,
        };
        if let Some((to, kind)) = found {
            if kind != ReferenceKind::Branch && target == (word >> 5) as usize & 31 {
                pages[target] = None;
            }
            report(Reference { from, to, kind });
        }
    }
}
