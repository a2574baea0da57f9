//! The source text around the lines that have a cost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::catalog::shortened;
use super::project::{Project, is_source};
use super::view::View;
use crate::model::{Cost, NameId};
use crate::output::annotate::{Source, with_context};
use crate::profile::{FunctionId, Origins, Profile};
use crate::symbol::Origin;

/// As many lines around each one with a cost as `annotate` shows.
const CONTEXT: usize = 3;
/// A longer line is minified code or data.
const LONGEST_LINE: usize = 400;
/// Source text shrinks to a third at least, even in base64.
const COMPRESSION: usize = 3;

/// A file that some of the page's text is from.
#[derive(Clone, Debug)]
pub struct EmbeddedSource {
    /// The file.
    pub source: Source,
    /// How many of its lines the page holds.
    pub lines: usize,
}

/// What the page holds of one of the user's own files.
#[derive(Serialize)]
#[serde(tag = "state", rename_all = "camelCase")]
enum Excerpt {
    /// Each stretch is the number of its first line, and its lines.
    Embedded {
        stale: bool,
        stretches: Vec<(usize, Vec<String>)>,
    },
    Missing,
    NoRoom,
    Withheld,
}

/// The user's own files, by the number of their path.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub(super) struct Excerpts {
    files: BTreeMap<usize, Excerpt>,
    #[serde(skip)]
    pub embedded: Vec<EmbeddedSource>,
    #[serde(skip)]
    pub missing: usize,
}

impl Excerpts {
    /// Takes the most costly files first, until about `bytes` of the page are used.
    pub fn new<'a>(
        profile: &Profile,
        views: impl Iterator<Item = &'a View>,
        project: Option<&Project>,
        bytes: usize,
    ) -> Self {
        let (mut excerpts, mut room) = (Self::default(), bytes * COMPRESSION);
        for (file, numbers) in own_lines(profile, views) {
            let recorded = profile.name(file);
            let excerpt = match project.map(|project| project.find(recorded, profile)) {
                None => Excerpt::Withheld,
                Some(None) => {
                    excerpts.missing += usize::from(is_source(recorded.as_ref()));
                    Excerpt::Missing
                }
                Some(Some(source)) => {
                    let stretches = stretches(&source.text, numbers);
                    let lines = || stretches.iter().flat_map(|(_, lines)| lines);
                    match room.checked_sub(lines().map(|line| line.len() + 1).sum()) {
                        None => Excerpt::NoRoom,
                        Some(rest) => {
                            room = rest;
                            let stale = source.has_changed;
                            excerpts.embedded.push(EmbeddedSource { lines: lines().count(), source });
                            Excerpt::Embedded { stale, stretches }
                        }
                    }
                }
            };
            excerpts.files.insert(file.index(), excerpt);
        }
        excerpts
    }

    /// The numbers of the files' paths.
    pub fn paths(&self) -> impl Iterator<Item = Cost> {
        self.files.keys().map(|&path| path as Cost)
    }
}

/// The lines that the views have a figure for, in each of the user's own files. The most costly file comes first.
fn own_lines<'a>(profile: &Profile, views: impl Iterator<Item = &'a View>) -> Vec<(NameId, BTreeSet<usize>)> {
    let (origins, mut seen) = (Origins::new(profile), HashSet::default());
    let mut files = HashMap::<NameId, (Cost, BTreeSet<usize>)>::default();
    for lines in views.map(|view| &view.lines) {
        let places = lines.column("function").zip(lines.column("path")).zip(lines.column("line"));
        for (((function, file), line), cost) in places.zip(lines.column("cost")) {
            if line == 0 || function < 0 || !seen.insert((function as u32, file as u32, line as u32)) {
                continue;
            }
            let (function, file) = (profile.function(FunctionId::new(function as usize)), NameId::new(file as usize));
            if file != NameId::UNKNOWN && (files.contains_key(&file) || origins.of_file(file, function) == Origin::Own)
            {
                let (sum, numbers) = files.entry(file).or_default();
                *sum += cost;
                numbers.insert(line as usize);
            }
        }
    }
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|&(file, (cost, _))| (Reverse(cost), file));
    files.into_iter().map(|(file, (_, numbers))| (file, numbers)).collect()
}

fn stretches(text: &str, costly: BTreeSet<usize>) -> Vec<(usize, Vec<String>)> {
    let lines = Vec::from_iter(text.lines());
    let numbers = with_context(costly.into_iter(), CONTEXT, lines.len());
    let numbers = Vec::from_iter(numbers.into_iter().filter(|number| (1..=lines.len()).contains(number)));
    let line = |&number: &usize| shortened(&lines[number - 1].replace('\t', "    "), LONGEST_LINE);
    numbers.chunk_by(|a, b| a + 1 == *b).map(|stretch| (stretch[0], stretch.iter().map(line).collect())).collect()
}
