use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::binary::AddressMap;
use crate::layout::blocks;
use crate::optimize::blocks::clusters::{self, Clusters};
use crate::optimize::blocks::{Branches, Layout, TextGraph, bolt};
use crate::output::views;
use crate::profile::Pattern;
use crate::symbol::demangle;
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::matching::{Matched, Matching};
use crate::cli::source::Source;
use crate::cli::weighting::Weighting;
use crate::cli::{FAILED, messages};

/// Lay out basic blocks, or write the branch counts for BOLT
///
/// The profile needs --dump-instr=yes --collect-jumps=yes, as `regrind record --for layout` sets them.
#[derive(Args)]
#[command(after_help = "Examples:
  regrind blocks callgrind.out.1234 --binary app --focus parse
  regrind blocks callgrind.out.1234 --binary app --format bolt -o app.fdata
  regrind blocks callgrind.out.1234 --binary app --format clusters -o clusters.txt
  regrind blocks --cfg graph.txt")]
pub struct Blocks {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    /// How to order [default: ext-tsp, or ph with --cfg]
    #[arg(short, long, value_enum)]
    algorithm: Option<Algorithm>,
    /// Show this function block by block
    #[arg(long, visible_alias = "function", value_name = "PATTERN")]
    focus: Option<Pattern>,
    /// Lay out the text graph in FILE, or - for standard input, and not a binary
    #[arg(long, value_name = "FILE", conflicts_with_all = ["profiles", "binary", "focus"])]
    cfg: Option<PathBuf>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    matching: Matching,
    #[command(flatten)]
    weighting: Weighting,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Json,
    /// The profile for llvm-bolt -data=
    Bolt,
    /// The layout for clang -fbasic-block-sections=list=
    Clusters,
}

#[derive(Clone, Copy, ValueEnum)]
enum Algorithm {
    /// Pettis-Hansen: join chains tail to head, along the heaviest edge first
    Ph,
    /// Also value short jumps, and split chains where that pays
    ExtTsp,
}

impl Blocks {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(path) = &self.cfg {
            return self.lay_out_text(path);
        }
        ensure!(self.focus.is_none() || self.rows().is_some(), "--focus is for table and json");
        let matched = self.matching.require(&self.source, &self.weighting, &self.destination)?;
        let branches = Branches::new(matched.profile, &matched.binary, &matched.execution)?;
        match self.rows() {
            Some(format) => self.show(&matched, &branches, format),
            None if self.format == Format::Bolt => self.write_bolt(&branches),
            None => self.write_clusters(&branches),
        }?;
        Ok(ExitCode::SUCCESS)
    }

    fn rows(&self) -> Option<RowFormat> {
        match self.format {
            Format::Table => Some(RowFormat::Table),
            Format::Json => Some(RowFormat::Json),
            Format::Bolt | Format::Clusters => None,
        }
    }

    fn algorithm(&self) -> blocks::Algorithm {
        match (self.algorithm, &self.cfg) {
            (Some(Algorithm::Ph), _) | (None, Some(_)) => blocks::Algorithm::PettisHansen,
            (Some(Algorithm::ExtTsp), _) | (None, None) => blocks::Algorithm::ExtTsp,
        }
    }

    fn output_path(&self) -> &Path {
        self.destination.path().unwrap_or(Path::new("FILE"))
    }

    fn lay_out_text(&self, path: &Path) -> Result<ExitCode> {
        let format = self.rows().context("--cfg gives a table or json; this format needs a profile and --binary")?;
        self.destination.refuse_replacing([path])?;
        let text = crate::text::read(if path.as_os_str() == "-" { Path::new("/dev/stdin") } else { path });
        match text.with_context(|| format!("cannot read {}", path.display()))?.parse::<TextGraph>() {
            Ok(graph) => self.destination.document(&views::text_blocks(&graph, self.algorithm()), format)?,
            Err(mistakes) => {
                mistakes.iter().for_each(|mistake| messages::error(&format!("{}:{mistake}", path.display())));
                return Ok(FAILED.into());
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn show(&self, Matched { profile, binary, .. }: &Matched, branches: &Branches, format: RowFormat) -> Result<()> {
        let layouts = branches.lay_out(self.algorithm(), &AddressMap::of(binary)?)?;
        let Some(focus) = &self.focus else {
            let document = views::blocks(branches, &layouts, self.algorithm(), self.limit.rows(format));
            return self.destination.document(&document, format);
        };
        let aliases = layouts
            .iter()
            .flat_map(|layout| binary.aliases(layout.body.symbol()).map(move |alias| (layout, alias.name)));
        let names = Vec::from_iter(aliases.flat_map(|(layout, raw)| [(layout, raw.into()), (layout, demangle(raw))]));
        let mut found = focus.choose(names.iter().map(|(layout, name)| (*layout, &**name)));
        found.dedup_by_key(|layout| layout.body.symbol());
        let Some(layout) = found.iter().max_by_key(|layout: &&&Layout| layout.source.taken) else {
            bail!("no function that ran matches --focus {:?}; without it, they are listed", focus.as_str());
        };
        if found.len() > 1 {
            messages::note(&format!("{} functions match --focus; this one takes most branches", found.len()));
        }
        self.destination.document(&views::function_blocks(profile, branches, layout, self.algorithm()), format)
    }

    fn write_bolt(&self, branches: &Branches) -> Result<()> {
        let text = bolt::profile(branches)?;
        self.destination.write(|out| out.write_all(text.as_bytes()))?;
        bolt::warnings(branches.binary).for_each(messages::warning);
        messages::note(&format!("optimise with\n  {}", bolt::command(branches.binary, self.output_path())));
        Ok(())
    }

    fn write_clusters(&self, branches: &Branches) -> Result<()> {
        let (binary, map) = (branches.binary, AddressMap::of(branches.binary)?);
        let Clusters { text, functions, unmapped, left_out } =
            Clusters::new(binary, &map, &branches.lay_out(self.algorithm(), &map)?);
        ensure!(
            functions + left_out.len() > 0,
            "{} has no basic-block address map for the code that ran; {}, and profile that build",
            binary.path().display(),
            clusters::address_map_advice(binary)
        );
        self.destination.write(|out| out.write_all(text.as_bytes()))?;
        if let Some(first) = left_out.first() {
            messages::warning(&format!(
                "left out {} names that different functions share, such as {first:?}; \
                 -funique-internal-linkage-names in both builds tells them apart",
                left_out.len()
            ));
        }
        messages::note(&format!(
            "laid out {functions} functions; {unmapped} more ran that have no address map\n\
             build the same source again, with the same flags and\n  clang ... {}",
            clusters::flags(binary, self.output_path())
        ));
        Ok(())
    }
}
