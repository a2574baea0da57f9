use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use regex::Regex;
use regrind::output::views::{self, Rows, Sort};
use regrind::profile::Pattern;

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::source::{EventNeeds, Needs, Source};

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
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, ValueEnum)]
enum SortBy {
    #[value(name = "self")]
    Own,
    Inclusive,
    Calls,
    Name,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let profile = self.source.read(Needs { events: EventNeeds::Several, ..Needs::default() }, &self.destination)?;
        let mut wanted = self.source.select.wanted(profile, self.filter.as_ref())?;
        if let Some(focus) = &self.focus {
            let candidates = profile.functions().filter(|(id, _)| wanted[id.index()]);
            let found = focus.choose(candidates.map(|(id, function)| (id, profile.name(function.name))));
            ensure!(
                !found.is_empty(),
                "no function matches --focus {:?}; `regrind report` lists the functions",
                focus.as_str()
            );
            wanted.fill(false);
            found.iter().for_each(|function| wanted[function.index()] = true);
        }
        let sort = match self.sort {
            SortBy::Own => Sort::Own,
            SortBy::Inclusive => Sort::Inclusive,
            SortBy::Calls => Sort::Calls,
            SortBy::Name => Sort::Name,
        };
        let rows = Rows { wanted: &|function| wanted[function.index()], limit: self.limit.rows(self.format) };
        let report = views::report(profile, views::Report { rows, sort, neighbours: self.focus.is_some() });
        self.destination.document(&report, self.format)
    }
}
