//! The interactive page: one HTML file with every figure worked out beforehand.
//!
//! Each setting of the page's switches has a *view*, which holds that setting's tables. The script in `web/` decodes
//! a view when it is first shown, and only sorts, filters and draws it.

mod catalog;
mod code;
mod frames;
mod html;
mod index;
mod instructions;
mod plan;
mod project;
mod sources;
mod table;
mod view;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use catalog::Catalog;
pub use code::{Code, CodeError, NoCode};
use html::{Block, Shell};
use index::Index;
use instructions::Listings;
use plan::Setting;
pub use project::Project;
pub use sources::EmbeddedSource;
use sources::Excerpts;
use view::{MOST_FUNCTIONS, View};

use crate::graph::ResolvedScope;
use crate::parallel;
use crate::profile::{Breakdown, Profile};

/// Source text and instructions may each take one part in this many of the page. The views get all the rest.
const PARTS: usize = 4;
/// Few views take less than this for a row, so a first try with this figure leaves no room unused.
const BYTES_PER_ROW: usize = 4;

/// What a page is made from.
pub struct Contents<'a> {
    /// The run, read with its lines.
    pub run: &'a Breakdown,
    /// There is at least one, and the page opens with the first.
    pub variants: Vec<Variant>,
    /// Where source may be taken from. `None` embeds none.
    pub project: Option<Project>,
    /// The binaries that ran.
    pub code: Result<Code<'a>, NoCode>,
}

/// One way to cut and fold the run.
pub struct Variant {
    /// Whether it shows only the user's own code.
    pub mine: bool,
    /// Whether it shows inlined functions.
    pub inlined: bool,
    /// What does that.
    pub scope: ResolvedScope,
}

/// A page that is ready to be written, and what went into it.
pub struct Page {
    /// The files that it holds source text of.
    pub sources: Vec<EmbeddedSource>,
    /// How many of the user's own source files were not found in the project.
    pub missing_sources: usize,
    /// For each binary, how many of its functions it holds the instructions of.
    pub disassembled: BTreeMap<PathBuf, usize>,
    /// How many settings of the switches it has figures for.
    pub views: usize,
    /// How many settings there are.
    pub possible_views: usize,
    shell: Shell,
    blocks: Vec<(String, Block)>,
}

impl Contents<'_> {
    /// Slice 0 is the whole run.
    fn profile(&self, slice: usize) -> &Profile {
        slice.checked_sub(1).map_or(&self.run.total, |slice| &self.run.slices[slice].profile)
    }

    fn view(&self, setting: Setting, catalog: &Catalog) -> View {
        let scope = &self.variants[setting.variant].scope;
        View::new(&scope.reshape(self.profile(setting.slice).for_event(setting.event)), scope, catalog)
            .first(MOST_FUNCTIONS)
    }
}

impl Page {
    /// Works out all views, and prunes them until the page is small enough.
    pub fn new(contents: &Contents) -> Self {
        let (shell, profile) = (Shell::new(), &contents.run.total);
        let bytes = plan::byte_limit(contents) - shell.bytes();
        let (settings, possible_views) = plan::settings(contents, bytes - 2 * bytes / PARTS);
        let catalog = Catalog::new(profile);
        let views = parallel::map(&settings, |&setting| contents.view(setting, &catalog));

        let excerpts = Excerpts::new(profile, &views, contents.project.as_ref(), bytes / PARTS);
        let shown = views.iter().flat_map(View::function_ids).collect();
        let listings = Listings::new(contents, &settings, &shown, bytes / PARTS);
        let index = Index::new(contents, &settings, possible_views, &listings.directory);
        let mut blocks = vec![("index".into(), Block::of(&index)), ("sources".into(), Block::of(&excerpts))];
        blocks.extend(numbered("code", listings.blocks));

        let encode = |limit: usize| {
            let weighted = Vec::from_iter(views.iter().zip(&settings));
            let (pruned, encoded): (Vec<_>, Vec<_>) = parallel::map(&weighted, |(view, setting)| {
                let pruned = view.first(limit * setting.weight());
                let block = Block::of(&pruned);
                (pruned, block)
            })
            .into_iter()
            .unzip();
            let paths =
                pruned.iter().flat_map(View::path_ids).chain(listings.paths.iter().copied()).chain(excerpts.paths());
            let names = catalog.names(pruned.iter().flat_map(View::function_ids), paths);
            Vec::from_iter(numbered("view", encoded).chain([("names".into(), Block::of(&names))]))
        };
        let rows =
            |limit: usize| views.iter().zip(&settings).map(|(view, it)| view.row_count(limit * it.weight())).sum();
        let room = bytes.saturating_sub(size(&blocks));
        blocks.extend(largest_that_fits(room, rows, encode));
        Self {
            sources: excerpts.embedded,
            missing_sources: excerpts.missing,
            disassembled: listings.counts,
            views: settings.len(),
            possible_views,
            shell,
            blocks,
        }
    }

    /// Writes the HTML.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.shell.write(&self.blocks, out)
    }
}

fn numbered(kind: &str, blocks: Vec<Block>) -> impl Iterator<Item = (String, Block)> {
    blocks.into_iter().enumerate().map(move |(place, block)| (format!("{kind}-{place}"), block))
}

fn size(blocks: &[(String, Block)]) -> usize {
    blocks.iter().map(|(_, block)| block.bytes()).sum()
}

/// Encodes the views with about the highest limit on functions that fits into `room`. Each try tells how many bytes
/// a row takes, and so how many `rows` the next can afford.
fn largest_that_fits(
    room: usize,
    rows: impl Fn(usize) -> usize,
    encode: impl Fn(usize) -> Vec<(String, Block)>,
) -> Vec<(String, Block)> {
    let (limits, mut affordable) = (Vec::from_iter(1..=MOST_FUNCTIONS), room / BYTES_PER_ROW);
    loop {
        let limit = limits.partition_point(|&limit| rows(limit) <= affordable);
        let blocks = encode(limit);
        if size(&blocks) <= room || limit == 0 {
            return blocks;
        }
        // The rows that stay are the costly ones, whose numbers are longer, so the next try aims a tenth lower.
        affordable = (0.9 * rows(limit) as f64 * room as f64 / size(&blocks) as f64) as usize;
    }
}
