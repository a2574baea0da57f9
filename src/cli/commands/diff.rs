use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use regex::Regex;
use regrind::callgrind::Input;
use regrind::graph::{self, Allowance, Change};
use regrind::output::{flame, views};

use super::report::SortBy;
use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::select::{Needs, Select};
use crate::cli::{REJECTED, is_closed_pipe, messages};

/// Show what changed between two profiles, and fail if it grew too much
#[derive(Args)]
#[command(after_help = "Examples:
  regrind diff before.out after.out
  regrind diff main-results/ branch-results/ --fail-above 2% --format markdown -o comment.md
  regrind diff before.out after.out --format svg -o diff.svg")]
pub struct Diff {
    /// The earlier profile: a file, a folder, or -
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    /// Exit with 1 if the total or a benchmark grew by more than this, such as 2% or 50000
    #[arg(long, value_name = "LIMIT")]
    fail_above: Option<Allowance>,
    /// Which change to sort by
    #[arg(short, long, value_enum, default_value = "self")]
    sort: SortBy,
    /// Only functions whose name matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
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
        ensure!(
            self.old.as_os_str() != "-" || self.new.as_os_str() != "-",
            "only one of OLD and NEW can be standard input"
        );
        let (old, new) = (Input::find(&self.old)?, Input::find(&self.new)?);
        self.destination.spare(old.iter().chain(&new).filter_map(Input::path))?;
        let needs = if self.format == Format::Svg { Needs::STACKS } else { Needs::default() };
        let old = self.select.read(old, needs)?;
        let new = self.select.with_default_event(&old.events()[0].name).read(new, needs)?;
        let diff = graph::Diff::new(old, new);
        let regressions = self.fail_above.map(|allowance| diff.regressions(allowance)).unwrap_or_default();
        let failures = regressions
            .iter()
            .map(|&(name, costs)| format!("{} grew too much: {}", name.unwrap_or("the total"), views::growth(costs)));
        let failures = Vec::from_iter(failures);

        let written = self.write(&diff, &failures);
        failures.iter().for_each(|failure| messages::error(failure));
        // A reader that leaves early must not turn a failed gate into a pass.
        match written {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => Ok(if failures.is_empty() { ExitCode::SUCCESS } else { REJECTED.into() }),
        }
    }

    fn write(&self, diff: &graph::Diff, failures: &[String]) -> Result<()> {
        let format = match self.format {
            Format::Table | Format::Markdown => RowFormat::Table,
            Format::Json => RowFormat::Json,
            Format::Csv => RowFormat::Csv,
            Format::Svg => {
                let [old, new] = diff.stacks();
                let title = format!("{}: {}", diff.profiles[1].events()[0].name, views::growth(diff.totals()));
                let options = flame::Options { title: Some(title), baseline: Some(&old), ..flame::Options::default() };
                return self.destination.write(|out| flame::write(&new, &options, out));
            }
        };
        let mut objects = Vec::new();
        for profile in diff.profiles {
            objects.extend(self.select.objects(profile)?.into_iter().flatten().map(|object| profile.name(object)));
        }
        let wanted = |change: &Change| {
            (objects.is_empty() || objects.contains(&change.place[0]))
                && self.filter.as_ref().is_none_or(|filter| filter.is_match(&change.name))
        };
        let mut document = views::diff(diff, wanted, self.sort.into(), self.limit.rows(format));
        if self.fail_above.is_some() {
            document.add_verdict(failures);
        }
        match self.format {
            Format::Markdown => self.destination.write(|out| document.write(regrind::output::Format::Markdown, out)),
            _ => self.destination.document(&document, format),
        }
    }
}
