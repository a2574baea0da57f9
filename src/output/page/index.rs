//! What the page reads first: what was measured, and what its switches offer.

use foldhash::HashSet;
use serde::Serialize;

use super::Contents;
use super::catalog::shortened;
use super::plan::Setting;
use crate::profile::{Profile, SliceKey};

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
        let arguments = if contents.project.is_none() { arguments(profile) } else { HashSet::default() };
        let mut benchmarks = Vec::from_iter(contents.run.slices.iter().filter_map(|it| it.key.benchmark.as_deref()));
        benchmarks.dedup();
        let benchmark_title = |name: &str| match before_arguments(name, &arguments) {
            start if start == name => text(name),
            // The page tells benchmarks apart by their titles, and these may have differed only in what is left out.
            start => format!("{} #{}", text(start), benchmarks.partition_point(|&other| other <= name)),
        };
        let whole = SliceKey::default();
        let keys = std::iter::once(&whole).chain(contents.run.slices.iter().map(|slice| &slice.key));
        let slice = |(place, key): (usize, &SliceKey)| {
            let ids = [("process", key.pid), ("thread", key.thread)];
            let thread =
                Vec::from_iter(ids.iter().filter_map(|(what, id)| Some(format!("{what} {}", (*id)?)))).join(", ");
            let benchmark = key.benchmark.as_deref().map(benchmark_title).unwrap_or_default();
            views.iter().any(|view| view.slice == place).then_some(Slice { benchmark, thread })
        };
        Self {
            title: text(before_arguments(profile.subject().unwrap_or("profile"), &arguments)),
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

/// The words behind the program in the command of any process.
fn arguments(profile: &Profile) -> HashSet<&str> {
    let commands = profile.parts().iter().filter_map(|part| part.command.as_deref());
    commands.flat_map(|command| command.split_whitespace().skip(1)).map(unquoted).collect()
}

/// A command's program, or a name up to the first of `arguments`. Some harnesses name a benchmark after its command.
fn before_arguments<'a>(name: &'a str, arguments: &HashSet<&str>) -> &'a str {
    let is_argument =
        |&blank: &usize| name[blank..].split_whitespace().next().is_some_and(|word| arguments.contains(unquoted(word)));
    let mut blanks = name.match_indices(char::is_whitespace).map(|(blank, _)| blank);
    blanks.find(is_argument).map_or(name, |blank| &name[..blank])
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}
