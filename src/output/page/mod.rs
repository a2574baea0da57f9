//! The interactive page: one HTML file with every figure worked out beforehand.
//!
//! Each setting of the page's switches has a *view*, which holds that setting's tables. The script in `web/` decodes
//! a view when it is first shown, and only sorts, filters and draws it.

mod catalog;
mod code;
mod comparison;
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
pub use comparison::Baseline;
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

/// Source text may take one part in this many of the page, and one more is kept for instructions. The views get the rest.
const PARTS: usize = 4;
/// A view with fewer functions than this is of no use, so the page rather leaves other views out.
const FEWEST_FUNCTIONS: usize = 20;
/// What a view takes beyond its rows.
const BYTES_PER_VIEW: usize = 600;
/// Few views take less than this for a row, so a first try with this figure leaves no room unused.
const BYTES_PER_ROW: usize = 4;

/// What a page is made from.
pub struct Contents<'a> {
    /// The run, read with its lines.
    pub run: &'a Breakdown,
    /// There is at least one, and the page opens with the first.
    pub variants: Vec<Variant>,
    /// Where source may be taken from. `None` embeds none, and leaves out the arguments of commands too.
    pub project: Option<Project>,
    /// What to compare the run with.
    pub baseline: Option<Baseline<'a>>,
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
        let profile = scope.reshape(self.profile(setting.slice).for_event(setting.event));
        let before = self.baseline.as_ref().map(|baseline| baseline.before(self.run, setting));
        View::new(&profile, scope, catalog, before.as_ref()).first(MOST_FUNCTIONS)
    }
}

/// Every view of a page, before any is pruned. It needs no binary, so those can be read meanwhile.
pub struct Draft<'a> {
    contents: &'a Contents<'a>,
    catalog: Catalog<'a>,
    /// The most wanted come first.
    views: Vec<(Setting, View)>,
    possible_views: usize,
}

impl<'a> Draft<'a> {
    /// Works out as many views as there is time for.
    pub fn new(contents: &'a Contents) -> Self {
        let ((settings, possible_views), catalog) = (plan::settings(contents), Catalog::new(&contents.run.total));
        let views = parallel::map(&settings, |&setting| (setting, contents.view(setting, &catalog)));
        Self { contents, catalog, views, possible_views }
    }

    /// The same, while the binaries of the run `by_address` are found. With a large one, each takes about as long.
    pub fn with_code<'b>(
        contents: &'a Contents,
        by_address: Result<&'b Breakdown, NoCode>,
        given: &[PathBuf],
    ) -> Result<(Self, Result<Code<'b>, NoCode>), CodeError> {
        let find = || by_address.map_or_else(|why| Ok(Err(why)), |run| Code::find(run, given).map(Ok));
        let (draft, code) = parallel::join(|| Self::new(contents), find);
        Ok((draft, code?))
    }

    /// Adds source and instructions, and prunes the views until the page is small enough.
    pub fn finish(mut self, code: &Result<Code, NoCode>) -> Page {
        let (shell, contents) = (Shell::new(), self.contents);
        let bytes = plan::byte_limit(contents) - shell.bytes();
        self.drop_views_beyond(bytes / 2);
        let settings = Vec::from_iter(self.views.iter().map(|&(setting, _)| setting));
        let views = self.views.iter().map(|(_, view)| view);
        let excerpts = Excerpts::new(&contents.run.total, views, contents.project.as_ref(), bytes / PARTS);
        let index = Index::new(contents, &settings, self.possible_views);
        let mut blocks = vec![("index".into(), Block::of(&index)), ("sources".into(), Block::of(&excerpts))];

        let kept_for_code = if code.is_ok() { bytes / PARTS } else { BYTES_PER_VIEW };
        let (pruned, encoded) = self.prune(bytes.saturating_sub(size(&blocks) + kept_for_code), &excerpts);
        blocks.extend(encoded);
        let shown = pruned.iter().flat_map(View::function_ids).collect();
        let listings =
            Listings::new(contents, code, &settings, &shown, bytes.saturating_sub(size(&blocks)).min(bytes / 2));
        blocks.push(("code".into(), Block::of(&listings.directory)));
        blocks.extend(numbered("code", listings.blocks));
        Page {
            sources: excerpts.embedded,
            missing_sources: excerpts.missing,
            disassembled: listings.counts,
            views: settings.len(),
            possible_views: self.possible_views,
            shell,
            blocks,
        }
    }

    /// Keeps the first view, and as many more as fit into `room` with their fewest functions.
    fn drop_views_beyond(&mut self, room: usize) {
        let mut needed = 0;
        let fitting = self.views.iter().take_while(|(setting, view)| {
            needed += BYTES_PER_VIEW + BYTES_PER_ROW * view.row_count(FEWEST_FUNCTIONS * setting.weight());
            needed <= room
        });
        self.views.truncate(fitting.count().max(1));
    }

    /// Finds about the highest limit on functions with which the views fit into `room`, and encodes them.
    /// Each try tells how many bytes a row takes, and so how many rows the next can afford.
    fn prune(&self, room: usize, excerpts: &Excerpts) -> (Vec<View>, Vec<(String, Block)>) {
        let rows = |limit: usize| -> usize {
            self.views.iter().map(|(setting, view)| view.row_count(limit * setting.weight())).sum()
        };
        let (mut limits, mut affordable) = (Vec::from_iter(1..=MOST_FUNCTIONS), room / BYTES_PER_ROW);
        loop {
            let limit = limits.partition_point(|&limit| rows(limit) <= affordable);
            let pruned = parallel::map(&self.views, |(setting, view)| view.first(limit * setting.weight()));
            let paths = pruned.iter().flat_map(View::path_ids).chain(excerpts.paths());
            let (names, views) = parallel::join(
                || Block::of(&self.catalog.names(pruned.iter().flat_map(View::function_ids), paths)),
                || parallel::map(&pruned, Block::of),
            );
            let blocks = Vec::from_iter(numbered("view", views).chain([("names".into(), names)]));
            if size(&blocks) <= room || limit == 0 {
                return (pruned, blocks);
            }
            limits.truncate(limit - limit.div_ceil(10));
            // The rows that stay are the costly ones, whose numbers are longer, so the next try aims a tenth lower.
            affordable = (0.9 * rows(limit) as f64 * room as f64 / size(&blocks) as f64) as usize;
        }
    }
}

impl Page {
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
