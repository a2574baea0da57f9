use std::path::PathBuf;
use std::process::ExitCode;

use crate::binary::{InputSections, LinkMap};
use crate::graph::CallGraph;
use crate::optimize::linker;
use crate::optimize::order::{self, FunctionOrder};
use crate::output::views;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::matching::{Matched, Matching};
use crate::cli::select::Needs;
use crate::cli::source::Source;
use crate::cli::weighting::Weighting;
use crate::cli::{linking, messages};

/// Propose an order of the functions, and write it for a linker
#[derive(Args)]
#[command(after_help = "Example:\n  regrind order callgrind.out.1234 --binary app --format lld -o order.txt")]
pub struct Order {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    /// How to order
    #[arg(short, long, value_enum, default_value = "auto")]
    algorithm: Algorithm,
    /// The map of the binary's link (-Wl,-Map=FILE), which tells exactly what a linker can move
    #[arg(short, long, value_name = "FILE", requires = "binary")]
    map: Option<PathBuf>,
    #[command(flatten)]
    check: linking::Check,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    matching: Matching,
    #[command(flatten)]
    weighting: Weighting,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    /// Symbols, for lld
    Lld,
    /// Sections, for gold
    Gold,
    /// A linker script, for GNU ld and lld
    Script,
    /// Symbols, for Mach-O linkers
    Ld64,
    /// Call counts, from which lld makes its own order
    CallGraph,
}

enum Output {
    Rows(RowFormat),
    Linker(linker::Format),
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Algorithm {
    /// The best of those that the data allows
    Auto,
    /// Pettis-Hansen: join the chains that call each other most
    Ph,
    /// Put each function behind its most frequent caller
    C3,
    /// By first call
    Startup,
    /// Put code that runs at the same time on the same pages
    Pages,
}

impl Order {
    pub fn run(self) -> Result<ExitCode> {
        let is_rows = matches!(self.output(), Output::Rows(_));
        ensure!(is_rows || self.limit.limit.unwrap_or(0) == 0, "--limit is for table, json and csv");
        self.destination.refuse_replacing(self.map.as_deref())?;
        match self.matching.read(&self.source, &self.weighting, &self.destination)? {
            Some(matched) => self.order_symbols(&matched),
            None => self.order_functions().map(|()| ExitCode::SUCCESS),
        }
    }

    fn order_symbols(&self, Matched { profile, binary, execution, .. }: &Matched) -> Result<ExitCode> {
        let map = self.map.as_ref().map(LinkMap::open).transpose()?;
        let inputs = InputSections::new(binary, map.as_ref())?;
        if let Some(status) = self.check.run(binary, execution, &inputs, &self.destination)? {
            return Ok(status);
        }
        linking::warn_of_shared_sections(binary, execution, &inputs);
        if !execution.shows_start_up(binary) {
            messages::note(
                "the profile lacks the program's start-up and I/O, as a benchmark's does; the prediction leaves them out",
            );
        }
        let order = || order::order_sections(binary, execution, &inputs, self.algorithm.into());
        match self.output() {
            Output::Rows(format) => {
                let (limit, whole) = (self.limit.rows(format), format == RowFormat::Json);
                self.destination
                    .document(&views::symbol_order(profile, binary, execution, &order()?, limit, whole), format)
            }
            Output::Linker(format) => {
                linking::require_linkable(format, binary)?;
                let symbols = if format == linker::Format::CallGraph { Vec::new() } else { order()?.symbols };
                let order = order::file::Order::of_sections(binary, execution, &inputs, &symbols);
                linking::write(&order, format, Some(binary), &self.destination)
            }
        }?;
        Ok(ExitCode::SUCCESS)
    }

    fn order_functions(&self) -> Result<()> {
        let scoped = self.weighting.read(&self.source, Needs::default(), &self.destination)?;
        let profile = scoped.profile;
        match self.output() {
            Output::Rows(format) => {
                let wanted = scoped.wanted(None, &[])?;
                let wanted = Vec::from_iter(profile.functions().map(|(id, _)| wanted.contains(id)));
                let FunctionOrder { algorithm, functions: order } =
                    order::order_functions(profile, &wanted, self.algorithm.into())?;
                let document =
                    views::order(profile, &CallGraph::new(profile), algorithm, &order, self.limit.rows(format));
                self.destination.document(&document, format)
            }
            Output::Linker(format) => {
                let objects = scoped.objects();
                let wanted = order::file::linkable(profile, objects.as_ref())?;
                let order = order::order_functions(profile, &wanted, self.algorithm.into())?.functions;
                linking::write(&order::file::Order::of_functions(profile, &order), format, None, &self.destination)
            }
        }
    }

    fn output(&self) -> Output {
        match self.format {
            Format::Table => Output::Rows(RowFormat::Table),
            Format::Json => Output::Rows(RowFormat::Json),
            Format::Csv => Output::Rows(RowFormat::Csv),
            Format::Lld => Output::Linker(linker::Format::Lld),
            Format::Gold => Output::Linker(linker::Format::Gold),
            Format::Script => Output::Linker(linker::Format::Script),
            Format::Ld64 => Output::Linker(linker::Format::Ld64),
            Format::CallGraph => Output::Linker(linker::Format::CallGraph),
        }
    }
}

impl From<Algorithm> for order::Algorithm {
    fn from(algorithm: Algorithm) -> Self {
        match algorithm {
            Algorithm::Auto => order::Algorithm::Auto,
            Algorithm::Ph => order::Algorithm::PettisHansen,
            Algorithm::C3 => order::Algorithm::C3,
            Algorithm::Startup => order::Algorithm::Startup,
            Algorithm::Pages => order::Algorithm::Pages,
        }
    }
}
