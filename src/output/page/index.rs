//! What the page reads first: what was measured, and what its switches offer.

use serde::Serialize;

use super::Contents;
use super::catalog::shortened;
use super::plan::Setting;
use crate::profile::SliceKey;

/// A command line or a benchmark's name is cut off after this many characters.
const LONGEST_TITLE: usize = 300;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Index<'a> {
    title: String,
    version: &'static str,
    is_from_callgrind: bool,
    events: Vec<Event>,
    /// A slice that no view shows has no entry.
    slices: Vec<Option<Slice>>,
    variants: Vec<Variant>,
    /// The setting of each view, in the order of their blocks.
    views: &'a [Setting],
    possible_views: usize,
    is_comparison: bool,
}

#[derive(Serialize)]
struct Event {
    name: String,
    formula: Option<String>,
}

/// An empty text stands for all.
#[derive(Serialize)]
struct Slice {
    benchmark: String,
    thread: String,
}

#[derive(Serialize)]
struct Variant {
    mine: bool,
    inlined: bool,
}

impl<'a> Index<'a> {
    pub fn new(contents: &Contents, views: &'a [Setting], possible_views: usize) -> Self {
        let (profile, text) = (&contents.run.total, |text: &str| shortened(text, LONGEST_TITLE));
        let events = profile.events().iter();
        let whole = SliceKey::default();
        let keys = std::iter::once(&whole).chain(contents.run.slices.iter().map(|slice| &slice.key));
        let slice = |(place, key): (usize, &SliceKey)| {
            let ids = [("process", key.pid), ("thread", key.thread)];
            let thread =
                Vec::from_iter(ids.iter().filter_map(|(what, id)| Some(format!("{what} {}", (*id)?)))).join(", ");
            let benchmark = text(key.benchmark.as_deref().unwrap_or_default());
            views.iter().any(|view| view.slice == place).then_some(Slice { benchmark, thread })
        };
        Self {
            title: text(profile.subject().unwrap_or("profile")),
            version: env!("CARGO_PKG_VERSION"),
            is_from_callgrind: profile.is_from_callgrind(),
            events: events.map(|it| Event { name: text(&it.name), formula: it.formula.as_deref().map(text) }).collect(),
            slices: keys.enumerate().map(slice).collect(),
            variants: contents.variants.iter().map(|it| Variant { mine: it.mine, inlined: it.inlined }).collect(),
            views,
            possible_views,
            is_comparison: contents.baseline.is_some(),
        }
    }
}
