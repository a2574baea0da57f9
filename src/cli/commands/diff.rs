use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use regrind::graph::{self, Change, Comparison, Pair, ScopedRun, Stacks, Threshold};
use regrind::output::{flame, views};
use regrind::profile::{FoundProfiles, Generation, Pattern};

use super::report::SortBy;
use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::select::{Needs, Select};
use crate::cli::{REJECTED, is_closed_pipe, messages, source};

/// Show what changed between two profiles, and fail if it grew too much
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
    /// The new flamegraph, red where the self cost grew and blue where it shrank
    Svg,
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

        let written = self.write(&comparison, &failures);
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
        let old = self.select.read_run(found.old, &gated, Needs::rows())?;
        let select = self.select.with_default_event(&old.run.total.events()[0].name);
        let new = select.read_run(found.new, &gated, Needs::rows()).context("in the new run")?;
        Ok(Pair { old, new })
    }

    fn write(&self, comparison: &Comparison, failures: &[String]) -> Result<()> {
        let format = match self.format {
            Format::Table | Format::Markdown => RowFormat::Table,
            Format::Json => RowFormat::Json,
            Format::Csv => RowFormat::Csv,
            Format::Svg => return self.draw(comparison),
        };
        let sides = comparison.sides;
        let diff = graph::Diff::new(&sides.old.run.total, &sides.new.run.total);
        let is_in_scope = |change: &Change| {
            let mut sides = change.ids.zip(sides).into_iter();
            sides.any(|(id, side)| id.is_some_and(|id| side.scope.includes(side.run.total.function(id))))
        };
        let wanted =
            |change: &Change| is_in_scope(change) && self.filter.as_ref().is_none_or(|it| it.matches(&change.name));
        let mut document = views::diff(comparison, &diff, wanted, self.sort.into(), self.limit.rows(format));
        if !self.fail_above.is_empty() {
            document.add_verdict(failures);
        }
        match self.format {
            Format::Markdown => self.destination.write(|out| document.write(regrind::output::Format::Markdown, out)),
            _ => self.destination.document(&document, format),
        }
    }

    fn draw(&self, comparison: &Comparison) -> Result<()> {
        let profiles = comparison.sides.map(|side| side.scope.fold_others(side.run.total.clone()));
        let stacks = profiles.as_ref().map(Stacks::new);
        let title = format!("{}: {}", profiles.new.events()[0].name, views::growth(comparison.total.costs(0)));
        let options = flame::Options { title: Some(title), baseline: Some(&stacks.old), ..flame::Options::default() };
        self.destination.write(|out| flame::write(&stacks.new, &options, out))
    }
}
