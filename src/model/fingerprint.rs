//! 128-bit hashes that stand in for names.
//!
//! A whole-stack profile is nearly all name text. Hashing it on the scanning threads leaves the
//! decoder to compare 16 bytes a name, and nobody has to keep the text. Blocks are counted from the
//! text's end, so the hash of any suffix (a caller chain) costs less than one more block.

use twox_hash::XxHash3_128;

const BLOCK: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(u64, u64);

impl Fingerprint {
    const EMPTY: Self = Self(0, 0);

    pub fn of(text: &[u8]) -> Self {
        Self::with_blocks(text, |_| ())
    }

    /// Another fingerprint for the same text.
    pub fn complement(self) -> Self {
        Self(!self.0, !self.1)
    }

    /// Also reports the state after each full block, for [`Hashed`].
    #[inline]
    pub fn with_blocks(text: &[u8], mut report: impl FnMut(Self)) -> Self {
        let blocks = text.rchunks_exact(BLOCK);
        let head = blocks.remainder();
        let mut state = Self::EMPTY;
        for block in blocks {
            state = state.prepend(block);
            report(state);
        }
        state.prepend(head)
    }

    #[inline]
    fn prepend(self, block: &[u8]) -> Self {
        const ODD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
        let state = (u128::from(self.0) << 64 | u128::from(self.1)).rotate_left(47).wrapping_mul(ODD);
        let hash = state ^ XxHash3_128::oneshot(block);
        Self((hash >> 64) as u64, hash as u64)
    }
}

/// A text with what was hashed of it.
#[derive(Clone, Copy)]
pub(crate) struct Hashed<'a> {
    pub text: &'a [u8],
    pub whole: Fingerprint,
    pub blocks: &'a [Fingerprint],
}

impl Hashed<'_> {
    /// The fingerprint of `text[start..]`.
    pub fn suffix(&self, start: usize) -> Fingerprint {
        let text = &self.text[start..];
        let state = (text.len() / BLOCK).checked_sub(1).map_or(Fingerprint::EMPTY, |last| self.blocks[last]);
        state.prepend(&text[..text.len() % BLOCK])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_suffix_hashes_like_its_own_text() {
        let text: Vec<u8> = (0..3 * BLOCK + 7).map(|i| (i * i % 251) as u8).collect();
        let mut blocks = Vec::new();
        let whole = Fingerprint::with_blocks(&text, |state| blocks.push(state));
        let hashed = Hashed { text: &text, whole, blocks: &blocks };
        for start in 0..=text.len() {
            assert_eq!(hashed.suffix(start), Fingerprint::of(&text[start..]));
            assert_eq!(hashed.suffix(start) == whole, start == 0);
        }
    }
}
