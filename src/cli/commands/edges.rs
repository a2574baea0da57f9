use anyhow::Result;
use clap::Args;
use regex::Regex;
use regrind::output::views::{self, Rows};

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::source::{Needs, Source};

/// Show who calls whom, how often, and at what cost
#[derive(Args)]
#[command(after_help = "Example:\n  regrind edges callgrind.out.1234 --filter '^parse' --format csv")]
pub struct Edges {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: RowFormat,
    /// Only calls from or to a function whose name matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
}

impl Edges {
    pub fn run(self) -> Result<()> {
        let profile = self.source.read(Needs::default(), &self.destination)?;
        let wanted = self.source.select.wanted(profile, self.filter.as_ref())?;
        let rows = Rows { wanted: &|function| wanted[function.index()], limit: self.limit.rows(self.format) };
        self.destination.document(&views::edges(profile, rows), self.format)
    }
}
