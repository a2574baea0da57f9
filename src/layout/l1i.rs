//! A simulated first-level instruction cache.

/// The shape of that cache in most x86-64 cores: 32 KiB.
pub(super) const LINE: u64 = 64;
const SETS: usize = 64;
const WAYS: usize = 8;

const EMPTY: u64 = u64::MAX;

/// The lines in each set, the most recently used first.
pub(super) struct Cache([[u64; WAYS]; SETS]);

impl Cache {
    pub fn new() -> Self {
        Self([[EMPTY; WAYS]; SETS])
    }

    /// Fetches a line, and says whether that pushed another out. Filling an empty way is no miss
    /// here, since a short trace would overrate what happens only once in a run.
    #[inline]
    pub fn evicts(&mut self, line: u64) -> bool {
        let set = &mut self.0[line as usize % SETS];
        let way = set.iter().position(|&held| held == line);
        let evicts = way.is_none() && set[WAYS - 1] != EMPTY;
        set.copy_within(..way.unwrap_or(WAYS - 1), 1);
        set[0] = line;
        evicts
    }
}
