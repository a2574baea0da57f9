use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::graph::{Causes, Change, Comparison, Pair, Regression, ScopedRun, SourceDiff, Threshold};
use crate::model::Detail;
use crate::output::flame;
use crate::output::page::{Contents, Draft, NoCode};
use crate::output::views::{self, BenchmarkCauses, DiffReport, Focused};
use crate::profile::{FoundProfiles, Generation, Pattern};
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use super::report::SortBy;
use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::select::{InlineNeeds, Needs, Select};
use crate::cli::source_folders::{SourceFolders, warn_of_changes};
use crate::cli::{REJECTED, is_closed_pipe, messages, page, source};

/// Name the lines that made a program slower or faster, and fail if it grew too much
#[derive(Args)]
#[command(after_help = "Examples:
  regrind diff before.out after.out
  regrind diff target/gungraun --baseline main --fail-above '2% and 1000' --fail-above EstimatedCycles=5%
  regrind diff main-results/ branch-results/ --fail-above 2% --format markdown -o comment.md
  regrind diff before.out after.out --format svg -o diff.svg")]
pub struct Diff {
    /// The earlier profile: a file, a folder, or -; alone, a gungraun folder to compare with its own baseline
    old: PathBuf,
    /// The later one
    new: Option<PathBuf>,
    /// Take the earlier run from OLD's .base@NAME files [default with one folder: its .old files]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    /// Exit with 1 if the total or a benchmark grew by more than this: 2%, 50000, '2% and 1000' or EVENT=2%; repeatable
    #[arg(long, value_name = "LIMIT")]
    fail_above: Vec<Threshold>,
    /// Which change to sort by
    #[arg(short, long, value_enum, default_value = "self")]
    sort: SortBy,
    /// Only functions whose name matches
    #[arg(long, value_name = "PATTERN")]
    filter: Option<Pattern>,
    /// Show this function's changed callers and callees, and the change on each of its lines
    #[arg(long, value_name = "PATTERN")]
    focus: Option<Pattern>,
    /// Leave source text and the arguments of commands out of the html format
    #[arg(long)]
    no_source: bool,
    #[command(flatten)]
    sources: SourceFolders,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    select: Select,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    /// For a comment on a pull request
    Markdown,
    /// Annotations that GitHub Actions puts on the lines of the causes
    Github,
    /// The new flamegraph, red where the cost grew and blue where it shrank
    Svg,
    /// The page of `regrind view`, opening on the causes
    Html,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        let comparison = Comparison::new(self.read()?);
        let regressions = match &self.fail_above[..] {
            [] => {
                comparison.check_measured().unwrap_or_else(|error| messages::warning(&error.to_string()));
                Vec::new()
            }
            thresholds => comparison.regressions(thresholds, self.select.event_count())?,
        };
        let failures = Vec::from_iter(regressions.iter().map(|regression| views::failure(&comparison, regression)));

        let written = self.write(&comparison, &regressions, &failures);
        failures.iter().for_each(|failure| messages::error(failure));
        // A reader that leaves early must not turn a failed gate into a pass.
        match written {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => Ok(if failures.is_empty() { ExitCode::SUCCESS } else { REJECTED.into() }),
        }
    }

    fn find(&self) -> Result<Pair<FoundProfiles>> {
        let is_stdin = |path: &Path| path == Path::new("-");
        let new = self.new.as_ref().unwrap_or(&self.old);
        let generation = match (&self.baseline, &self.new) {
            (Some(name), _) => Generation::Saved(name.clone()),
            (None, None) => Generation::Previous,
            (None, Some(_)) => Generation::Current,
        };
        ensure!(
            generation == Generation::Current || self.old.is_dir(),
            "{} is no folder, so it has no baseline; name the two profiles, OLD and NEW",
            self.old.display()
        );
        ensure!(!is_stdin(&self.old) || !is_stdin(new), "only one of OLD and NEW can be standard input");
        let found = Pair {
            old: FoundProfiles::at(&self.old, &generation)?,
            new: FoundProfiles::at(new, &Generation::Current)?,
        };
        // One folder's other generation is the other side, and so is not left out.
        match &self.new {
            Some(_) => [(&self.old, &found.old), (new, &found.new)].into_iter().for_each(source::tell),
            None => found.new.warnings.iter().for_each(|warning| messages::warning(warning)),
        }
        Ok(found)
    }

    fn read(&self) -> Result<Pair<&'static ScopedRun>> {
        let found = self.find()?;
        self.destination
            .refuse_replacing(found.old.inputs.iter().chain(&found.new.inputs).filter_map(|input| input.path()))?;
        let mut gated = Vec::from_iter(self.fail_above.iter().filter_map(|threshold| threshold.event.clone()));
        gated.sort();
        gated.dedup();
        let needs = Needs { detail: Detail::Lines, inlined: InlineNeeds::Always, ..Needs::default() };
        let old = self.select.read_side(found.old, &gated, needs)?;
        let select = self.select.with_default_event(&old.run.total.events()[0].name);
        let new = select.read_side(found.new, &gated, needs).context("in the new run")?;
        Ok(Pair { old, new })
    }

    fn write(&self, comparison: &Comparison, regressions: &[Regression], failures: &[String]) -> Result<()> {
        let sides = comparison.sides;
        let causes = comparison.causes(&comparison.total, 0);
        let rows = match self.format {
            Format::Table | Format::Markdown | Format::Github => RowFormat::Table,
            Format::Json => RowFormat::Json,
            Format::Csv => RowFormat::Csv,
            Format::Svg => return self.draw(comparison, &causes),
            Format::Html => return self.write_page(comparison),
        };
        let is_in_scope = |change: &Change| {
            let mut sides = change.ids.zip(sides).into_iter();
            sides.any(|(id, side)| id.is_some_and(|id| side.scope.includes(side.functions().function(id))))
        };
        let matches = |change: &Change| self.filter.iter().chain(&self.focus).all(|it| it.matches(&change.name));
        let report = DiffReport {
            comparison,
            causes: &causes,
            benchmark_causes: &benchmark_causes(comparison, regressions),
            failures: Some(failures).filter(|_| !self.fail_above.is_empty()),
            focused: &self.focused(comparison)?,
            functions: &comparison.diff(),
            wanted: &|change| is_in_scope(change) && matches(change),
            sort: self.sort.into(),
            limit: self.limit.rows(rows),
        };
        self.destination.write(|out| match self.format {
            Format::Markdown => report.write_comment(out),
            Format::Github => {
                let checkout =
                    std::env::var_os("GITHUB_WORKSPACE").map_or_else(std::env::current_dir, |it| Ok(it.into()));
                report.write_annotations(&checkout?, out)
            }
            _ => report.write(self.destination.format(rows), out),
        })
    }

    fn focused(&self, comparison: &Comparison) -> Result<Vec<Focused>> {
        let Some(pattern) = &self.focus else { return Ok(Vec::new()) };
        let profiles = comparison.sides.map(|side| &side.run.total);
        let changes = SourceDiff::new(profiles, 0).focus(pattern);
        ensure!(
            !changes.is_empty(),
            "no function matches --focus {:?}; `regrind diff` lists the functions",
            pattern.as_str()
        );
        let mut focused = Vec::new();
        for change in changes.into_iter().take(self.limit.rows(RowFormat::Table).unwrap_or(usize::MAX)) {
            let file = change.file.as_deref().unwrap_or_default();
            let source = self.sources.get().find(file, profiles.new);
            self.destination.refuse_replacing(source.iter().map(|source| source.path.as_path()))?;
            warn_of_changes(&source, profiles.new);
            focused.push(Focused { change, source: source.map(|source| source.text) });
        }
        Ok(focused)
    }

    fn write_page(&self, comparison: &Comparison) -> Result<()> {
        let (variants, baseline) = self.select.compared_variants(comparison)?;
        let project = (!self.no_source).then(|| page::project(self.sources.get(), &comparison.sides.new.run.total));
        let contents =
            Contents { run: &(&comparison.sides.new.run).into(), variants, project, baseline: Some(baseline) };
        let page = Draft::new(&contents).finish(&Err(NoCode::Comparison));
        warn_of_changes(page.sources.iter().map(|embedded| &embedded.source), &comparison.sides.new.run.total);
        match self.destination.output {
            None if std::io::stdout().is_terminal() => page::open(&page),
            _ => page::write(&page, &self.destination),
        }
    }

    fn draw(&self, comparison: &Comparison, causes: &Causes) -> Result<()> {
        let profiles = comparison.sides.map(|side| side.scope.fold_others(&side.run.total));
        let comparable = SourceDiff::new(profiles.as_ref().map(|profile| &**profile), 0);
        let stacks = comparable.stacks();
        let title = format!("{}: {}", stacks.new.event_name(), views::growth(comparison.total.costs(0)));
        let (baseline, causes) = (Some(&stacks.old), Some(causes));
        let options = flame::Options { title: Some(title), baseline, causes, ..flame::Options::default() };
        self.destination.write(|out| flame::write(&stacks.new, &options, out))
    }
}

/// The causes of each benchmark that failed the gate, in the first event that it failed in.
fn benchmark_causes<'a>(comparison: &'a Comparison, regressions: &[Regression<'a>]) -> Vec<BenchmarkCauses<'a>> {
    let failed = regressions.chunk_by(|a, b| a.benchmark == b.benchmark).filter_map(|same| {
        let Regression { benchmark, event, costs } = same[0];
        let place = comparison.benchmarks.binary_search_by_key(&benchmark, |measured| measured.name).ok()?;
        let causes = comparison.causes(&comparison.benchmarks[place], event);
        let event = &comparison.sides.new.run.total.events()[event].name;
        Some(BenchmarkCauses { name: benchmark?, event, old_cost: costs.old, causes })
    });
    let mut failed = Vec::from_iter(failed);
    failed.sort_by_key(|benchmark| -benchmark.causes.causes.first().map_or(0, |cause| cause.change));
    failed
}
