//! A quick estimate of what moving a function to another page would gain.

use super::footprints::{Footprints, SetId, WORDS};

/// In which windows a page is in use, as bits.
#[derive(Default)]
pub(super) struct Presence(Vec<Word>);

#[derive(Clone, Copy, Default)]
struct Word {
    /// Anything on the page runs.
    any: u64,
    /// Only one set of the page runs, so that the page would not be needed without it.
    single: u64,
}

impl Presence {
    /// For a page that holds these sets.
    pub fn of(footprints: &Footprints, sets: &[SetId]) -> Self {
        let mut words = Vec::with_capacity(footprints.slices() * WORDS);
        for slice in 0..footprints.slices() {
            let (mut any, mut several) = ([0; WORDS], [0; WORDS]);
            for &set in sets {
                for ((any, several), word) in any.iter_mut().zip(&mut several).zip(footprints.slice(slice, set)) {
                    *several |= *any & word;
                    *any |= word;
                }
            }
            words.extend(any.into_iter().zip(several).map(|(any, several)| Word { any, single: any & !several }));
        }
        Self(words)
    }

    /// In how many of these windows the page is not in use.
    pub fn unused_in(&self, windows: &[u32]) -> u64 {
        self.count(windows, |word| !word.any)
    }

    /// In how many of these windows only one set needs the page.
    pub fn single_in(&self, windows: &[u32]) -> u64 {
        self.count(windows, |word| word.single)
    }

    #[inline]
    fn count(&self, windows: &[u32], bits: impl Fn(Word) -> u64) -> u64 {
        windows.iter().map(|&window| bits(self.0[window as usize / 64]) >> (window % 64) & 1).sum()
    }
}
