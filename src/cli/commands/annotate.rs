use crate::binary::{Architecture, FunctionParts};
use crate::graph::FileCosts;
use crate::model::{Cost, Detail};
use crate::optimize;
use crate::output::annotate::{Annotation, Disassembly, Listing, Sources};
use crate::profile::Pattern;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::matching::{Matched, Matching};
use crate::cli::messages;
use crate::cli::select::{EventNeeds, InlineNeeds, Needs};
use crate::cli::source::Source;
use crate::cli::source_folders::{SourceFolders, warn_of_changes};
use crate::cli::weighting::Weighting;

/// Show the cost of each source line, or with --binary of each instruction
#[derive(Args)]
#[command(
    after_help = "Examples:
  regrind annotate callgrind.out.1234
  regrind annotate callgrind.out.1234 --focus parse --remap /build=$PWD
  regrind annotate callgrind.out.1234 --focus parse --binary app",
    mut_arg("limit", |arg| arg.help("Show at most N files, or functions; 0 shows all [default: 30 in a table, else all]"))
)]
pub struct Annotate {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    /// Only these functions; repeatable
    #[arg(long, visible_alias = "function", value_name = "PATTERN")]
    focus: Vec<Pattern>,
    /// Show N lines around each that has a cost
    #[arg(short = 'C', long, value_name = "N", default_value = "3")]
    context: usize,
    #[command(flatten)]
    sources: SourceFolders,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    matching: Matching,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Annotate {
    pub fn run(self) -> Result<()> {
        let sources = self.sources.get();
        match self.matching.read(&self.source, &Weighting::default(), &self.destination)? {
            Some(matched) => self.instructions(&matched, &sources),
            None => self.lines(&sources),
        }
    }

    fn rows(&self) -> Option<usize> {
        self.limit.rows(if self.format == Format::Table { RowFormat::Table } else { RowFormat::Json })
    }

    fn lines(&self, sources: &Sources) -> Result<()> {
        let needs = Needs {
            detail: Detail::Lines,
            events: EventNeeds::Several,
            inlined: InlineNeeds::ByDefault,
            ..Needs::default()
        };
        let scoped = self.source.read(needs, &self.destination)?;
        let (profile, places) = (scoped.profile, &scoped.scope);
        if profile.is_estimated() {
            messages::note("the figures are estimates: some costs were shared out by proportion");
        }
        let wanted = scoped.focused(|function| places.includes_object(function.object), &self.focus)?;
        let costs @ (files, _) = &FileCosts::of(profile, &wanted, |file| places.includes_file(file), self.rows());
        let found = Vec::from_iter(files.iter().map(|file| sources.find(file.name, profile)));
        self.destination.refuse_replacing(found.iter().flatten().map(|source| source.path.as_path()))?;
        warn_of_changes(found.iter().flatten(), profile);
        // The C library often has lines though the program has none, so the greater part of the cost decides.
        let without_lines: Cost = files.iter().filter_map(|file| Some(file.lines.get(&0)?.own)).sum();
        let is_mostly_without = 2 * without_lines > files.iter().map(|file| file.own).sum();
        let has_no_lines = files.iter().all(|file| file.lines.range(1..).next().is_none());
        if has_no_lines || is_mostly_without && found.iter().all(Option::is_none) {
            let advice = "; compile it with -g, or `debug = true` in cargo, and record without --dump-line=no";
            let advice = if profile.is_from_callgrind() { advice } else { "" };
            messages::note(&format!("this code has no line numbers{advice}"));
        } else if found.iter().all(Option::is_none) {
            messages::note("no source file was found; -I DIR and --remap OLD=NEW say where to look");
        }
        self.write(&Listing::new(profile, costs, &found, self.context))
    }

    fn instructions(&self, Matched { profile, scoped, binary, execution }: &Matched, sources: &Sources) -> Result<()> {
        ensure!(
            !self.source.select.reshapes(),
            "an instruction keeps its own cost, so --binary takes no --root, --fold or --mine"
        );
        ensure!(binary.architecture() == Architecture::X86_64, optimize::Error::NeedsX86("disassembly"));
        let addresses = optimize::addresses(profile, binary, execution)?;
        let (wanted, mut chosen) = (scoped.wanted(None, &self.focus)?, vec![false; binary.symbols().len()]);
        let symbols =
            profile.functions().filter(|&(id, _)| wanted.contains(id)).flat_map(|(id, _)| execution.functions.of(id));
        symbols.for_each(|symbol| chosen[symbol.index()] = true);
        let mut bodies = FunctionParts::all(binary);
        bodies.retain(|body| body.parts.iter().any(|part| chosen[part.index()]));
        ensure!(!bodies.is_empty(), "no function that matches --focus is in {}", binary.path().display());
        let mut disassembly =
            Disassembly::new((profile, binary, execution, addresses), bodies, self.rows(), self.context);
        let found = disassembly.add_sources(sources, profile);
        warn_of_changes(&found, profile);
        self.destination.refuse_replacing(found.iter().map(|source| source.path.as_path()))?;
        self.write(&disassembly)
    }

    fn write(&self, annotation: &impl Annotation) -> Result<()> {
        match self.format {
            Format::Table => self.destination.write_coloured(|out| annotation.write_text(out)),
            Format::Json => self.destination.write(|out| annotation.write_json(out)),
        }
    }
}
