//! Seeded random numbers, so that every run measures the same input.

/// The SplitMix64 generator.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// A number below `limit`, all equally likely.
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut z = self.0;
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (z ^ (z >> 31)) % limit
    }

    /// A number below `limit`, with n about as likely as 1/n.
    pub fn skewed(&mut self, limit: u64) -> u64 {
        let exponent = self.below(1 << 32) as f64 / (1u64 << 32) as f64;
        (limit as f64).powf(exponent) as u64 - 1
    }
}
