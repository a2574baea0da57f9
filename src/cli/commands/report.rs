use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use regex::Regex;
use regrind::output::views::{self, Grouping, Rows, Sort};
use regrind::profile::Pattern;

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::select::{EventNeeds, Needs};
use crate::cli::source::Source;

/// Show which functions cost most
#[derive(Args)]
#[command(after_help = "Examples:
  regrind report callgrind.out.1234 --sort inclusive
  regrind report callgrind.out.1234 --focus malloc
  regrind report callgrind.out.1234 --event Ir,D1mr")]
pub struct Report {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: RowFormat,
    /// What to sort by
    #[arg(short, long, value_enum, default_value = "self")]
    sort: SortBy,
    /// Only functions whose name matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Only this function, with its callers and callees
    #[arg(long, value_name = "PATTERN")]
    focus: Option<Pattern>,
    /// Add up the self costs of each object or source file
    #[arg(short, long, visible_alias = "by", value_enum, conflicts_with = "focus")]
    group_by: Option<GroupBy>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, ValueEnum)]
enum GroupBy {
    Object,
    File,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SortBy {
    #[value(name = "self")]
    Own,
    Inclusive,
    Calls,
    Name,
}

impl From<SortBy> for Sort {
    fn from(sort: SortBy) -> Self {
        match sort {
            SortBy::Own => Self::Own,
            SortBy::Inclusive => Self::Inclusive,
            SortBy::Calls => Self::Calls,
            SortBy::Name => Self::Name,
        }
    }
}

impl Report {
    pub fn run(self) -> Result<()> {
        let profile = self.source.read(Needs { events: EventNeeds::Several, ..Needs::default() }, &self.destination)?;
        let wanted = self.source.select.focused(profile, self.filter.as_ref(), self.focus.as_slice())?;
        let sort = self.sort.into();
        let rows = Rows { wanted: &|function| wanted[function.index()], limit: self.limit.rows(self.format) };
        let report = match self.group_by {
            None => views::report(profile, views::Report { rows, sort, neighbours: self.focus.is_some() }),
            Some(_) if matches!(sort, Sort::Inclusive | Sort::Calls) => bail!("groups are sorted by self or by name"),
            Some(GroupBy::Object) => views::groups(profile, Grouping::Object, rows, sort),
            Some(GroupBy::File) => views::groups(profile, Grouping::File, rows, sort),
        };
        self.destination.document(&report, self.format)
    }
}
