use crate::graph::FunctionSet;
use crate::model::Detail;
use crate::output::views::{self, Grouping, Rows, Sort};
use crate::profile::Pattern;
use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::select::{Binaries, EventNeeds, Needs};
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
    #[arg(long, value_name = "PATTERN")]
    filter: Option<Pattern>,
    /// Only this function, with its callers and callees
    #[arg(long, value_name = "PATTERN")]
    focus: Option<Pattern>,
    /// Add up the self costs of each object, source file, origin or package
    #[arg(short, long, visible_alias = "by", value_enum, conflicts_with = "focus")]
    group_by: Option<GroupBy>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    binaries: Binaries,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum GroupBy {
    Object,
    File,
    /// Own code, libraries and the system
    Origin,
    /// Crates, shared libraries and vendored folders
    Package,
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
        // Inlined code counts under the file that it is written in, which only its lines tell.
        let detail = if matches!(self.group_by, Some(GroupBy::File | GroupBy::Package)) {
            Detail::Lines
        } else {
            Detail::Functions
        };
        let (focus, binaries) = (self.focus.as_slice(), &self.binaries.binary[..]);
        let needs = Needs { events: EventNeeds::Several, detail, focus, binaries, ..Needs::rows() };
        let scoped = self.source.read(needs, &self.destination)?;
        let (profile, places) = (scoped.profile, &scoped.scope);
        let (sort, limit) = (self.sort.into(), self.limit.rows(self.format));
        let report = match self.group_by {
            None => {
                let wanted = scoped.wanted(self.filter.as_ref(), self.focus.as_slice())?;
                let rows = Rows { wanted: &|function| wanted.contains(function), limit };
                views::report(profile, views::Report { rows, sort, neighbours: self.focus.is_some() })
            }
            Some(_) if matches!(sort, Sort::Inclusive | Sort::Calls) => bail!("groups are sorted by self or by name"),
            Some(group_by) => {
                let wanted = FunctionSet::new(profile, |function| {
                    let passes = self.filter.as_ref().is_none_or(|filter| filter.matches(profile.name(function.name)));
                    passes && places.includes_object(function.object)
                });
                let grouping = match group_by {
                    GroupBy::Object => Grouping::Object,
                    GroupBy::File => Grouping::File,
                    GroupBy::Origin => Grouping::Origin,
                    GroupBy::Package => Grouping::Package,
                };
                let rows = Rows { wanted: &|function| wanted.contains(function), limit };
                views::groups(profile, grouping, rows, |file| places.includes_file(file), sort)
            }
        };
        self.destination.document(&report, self.format)
    }
}
