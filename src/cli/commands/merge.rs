use anyhow::Result;
use clap::Args;

use crate::cli::destination::Destination;
use crate::cli::messages;
use crate::cli::select::{EventNeeds, Needs};
use crate::cli::source::Source;

/// Write one small callgrind file from many, or from a huge one
///
/// The file keeps each function's costs and calls for all events, but no caller chains, source
/// lines or addresses.
#[derive(Args)]
#[command(after_help = "Example:\n  regrind merge callgrind.out.* -o merged.out")]
pub struct Merge {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
}

impl Merge {
    pub fn run(self) -> Result<()> {
        // A running total may replace itself, so the inputs are not spared.
        let profile = self
            .source
            .select
            .read(self.source.inputs()?, Needs { events: EventNeeds::AllByDefault, ..Needs::STACKS })?;
        if profile.is_estimated() {
            messages::note("the figures are estimates: some costs were shared out by proportion");
        }
        self.destination.write(|out| profile.write_callgrind(out))
    }
}
