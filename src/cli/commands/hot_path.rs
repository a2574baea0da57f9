use crate::graph::Stacks;
use crate::output::views;
use anyhow::Result;
use clap::Args;

use crate::cli::destination::{Destination, RowFormat};
use crate::cli::select::{Binaries, Needs};
use crate::cli::source::Source;

/// Follow the heaviest callee from the heaviest root
#[derive(Args)]
#[command(after_help = "Example:\n  regrind hot-path callgrind.out.1234 --root main")]
pub struct HotPath {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: RowFormat,
    /// Show at most N frames [default: all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    binaries: Binaries,
}

impl HotPath {
    pub fn run(self) -> Result<()> {
        let needs = Needs { binaries: &self.binaries.binary, ..Needs::stacks() };
        let stacks = Stacks::new(self.source.read(needs, &self.destination)?.profile);
        self.destination.document(&views::hot_path(&stacks, self.limit.filter(|&limit| limit > 0)), self.format)
    }
}
