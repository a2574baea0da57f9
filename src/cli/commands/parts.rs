use crate::output::views;
use anyhow::Result;
use clap::Args;

use crate::cli::destination::{Destination, RowFormat};
use crate::cli::select::Needs;
use crate::cli::source::Source;

/// List the parts, threads, processes, benchmarks and events
#[derive(Args)]
#[command(after_help = "Example:\n  regrind parts codspeed-results/")]
pub struct Parts {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: RowFormat,
    /// Show at most N parts [default: all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
}

impl Parts {
    pub fn run(self) -> Result<()> {
        let profile = self.source.read(Needs::rows(), &self.destination)?.profile;
        self.destination.document(&views::parts(profile, self.limit.filter(|&limit| limit > 0)), self.format)
    }
}
