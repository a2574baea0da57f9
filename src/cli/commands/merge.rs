use anyhow::Result;
use clap::Args;

use crate::cli::destination::Destination;
use crate::cli::messages;
use crate::cli::select::{EventNeeds, Needs};
use crate::cli::source::Source;

/// Write one small callgrind file from many, or from a huge one
///
/// The file keeps each function's costs and calls for all events, but no caller chains, source
/// lines or addresses. It may replace one of the inputs only if that is a merged file too.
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
        self.destination.allow_running_total();
        let needs = Needs { events: EventNeeds::AllByDefault, fold_other_objects: true, ..Needs::rows() };
        let profile = self.source.read(needs, &self.destination)?.profile;
        if profile.is_estimated() {
            messages::note("the figures are estimates: some costs were shared out by proportion");
        }
        self.destination.write(|out| profile.write_callgrind(out))
    }
}
