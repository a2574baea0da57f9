//! Which settings of the switches a page has room for, and how much room each gets.

use serde::Serialize;

use super::Contents;
use crate::profile::Profile;

/// Mail and the artifact viewers of CI services take a file of this many bytes, and a browser opens it in a second.
const LARGEST_PAGE: usize = 10_000_000;
/// A small profile's page is small enough to keep with every CI run.
const SMALL_PAGE: usize = 500_000;
/// A profile with at most this [`size`] is a small one. Starting a C++ or Rust program takes a third of it.
const SMALL_PROFILE: usize = 30_000;
/// The sizes of all views add up to this at most, which takes two cores a few seconds.
const MOST_WORK: usize = 12_000_000;
/// Any view takes about as long as a profile of this size.
const WORK_PER_VIEW: usize = 2_000;

/// One setting of all the switches. Each field is a place in its list, and the default is what the page opens with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Setting {
    pub slice: usize,
    pub variant: usize,
    pub event: usize,
}

impl Setting {
    /// How many switches are not as the page opens.
    fn changes(self) -> usize {
        [self.slice, self.variant, self.event].iter().filter(|&&place| place > 0).count()
    }

    /// Where room is short, the views that are looked at first keep this many times more rows than the others.
    pub fn weight(self) -> usize {
        match self.changes() {
            0 => 32,
            1 if self.variant > 0 => 8,
            1 => 2,
            _ => 1,
        }
    }
}

/// The number of rows of costs, which the time to work out a view follows.
pub(super) fn size(profile: &Profile) -> usize {
    let figures = profile.measurements();
    profile.records().len() + figures.calls.rows().len() + figures.sites.rows().len() + figures.call_sites.rows().len()
}

/// The most bytes that the page may have.
pub(super) fn byte_limit(contents: &Contents) -> usize {
    let slices: usize = contents.run.slices.iter().map(|slice| size(&slice.profile)).sum();
    if size(&contents.run.total).max(slices) <= SMALL_PROFILE { SMALL_PAGE } else { LARGEST_PAGE }
}

/// The settings that there is time for, and how many there are in all.
/// Those that take the fewest changes of a switch come first.
pub(super) fn settings(contents: &Contents) -> (Vec<Setting>, usize) {
    let slices = 1 + contents.run.slices.len();
    let (variants, events) = (contents.variants.len(), contents.run.total.events().len());
    let of_slice =
        |slice| (0..variants).flat_map(move |variant| (0..events).map(move |event| Setting { slice, variant, event }));
    let mut settings = Vec::from_iter((0..slices).flat_map(of_slice));
    // A run may have hundreds of benchmarks, which must not crowd out the other switches.
    settings.sort_by_key(|setting| (setting.changes(), setting.slice > 0, setting.event, setting.variant));
    let (possible, mut work) = (settings.len(), 0);
    settings.retain(|setting| {
        let more = WORK_PER_VIEW + size(contents.profile(setting.slice));
        let fits = work + more <= MOST_WORK || setting.slice + setting.event == 0;
        work += if fits { more } else { 0 };
        fits
    });
    (settings, possible)
}
