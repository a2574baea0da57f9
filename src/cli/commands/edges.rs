use crate::graph::CallGraph;
use crate::output::dot;
use crate::output::views::{self, Rows};
use crate::profile::{FunctionId, Pattern};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::percentage;
use crate::cli::select::{Binaries, Needs};
use crate::cli::source::Source;

/// Show who calls whom, how often, and at what cost
#[derive(Args)]
#[command(after_help = "Examples:
  regrind edges callgrind.out.1234 --filter '^parse' --format csv
  regrind edges callgrind.out.1234 --format dot --threshold 2 | dot -Tsvg -o calls.svg")]
pub struct Edges {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    /// In dot, leave out functions below this inclusive cost
    #[arg(long, value_name = "PERCENT", default_value = "0.5", value_parser = percentage)]
    threshold: f64,
    /// In dot, leave out calls below this inclusive cost [default: a fifth of --threshold]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    edge_threshold: Option<f64>,
    /// Only calls from or to a function whose name matches
    #[arg(long, value_name = "PATTERN")]
    filter: Option<Pattern>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    binaries: Binaries,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    /// A picture of the call graph, for Graphviz
    Dot,
}

impl Edges {
    pub fn run(self) -> Result<()> {
        let scoped = self.source.read(Needs { binaries: &self.binaries.binary, ..Needs::rows() }, &self.destination)?;
        let (profile, wanted) = (scoped.profile, scoped.wanted(self.filter.as_ref(), &[])?);
        let wanted = |function: FunctionId| wanted.contains(function);
        let format = match self.format {
            Format::Table => RowFormat::Table,
            Format::Json => RowFormat::Json,
            Format::Csv => RowFormat::Csv,
            Format::Dot => {
                ensure!(self.limit.limit.unwrap_or(0) == 0, "dot is pruned by --threshold, not by --limit");
                let least = dot::Thresholds {
                    function: self.threshold,
                    edge: self.edge_threshold.unwrap_or(self.threshold / 5.0),
                };
                return self.destination.write(|out| dot::write(profile, &CallGraph::new(profile), wanted, least, out));
            }
        };
        self.destination
            .document(&views::edges(profile, Rows { wanted: &wanted, limit: self.limit.rows(format) }), format)
    }
}
