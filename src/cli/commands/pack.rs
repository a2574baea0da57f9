use std::path::PathBuf;
use std::process::ExitCode;

use crate::binary::{InputSections, LinkMap};
use crate::optimize::linker;
use crate::optimize::pack;
use crate::output::{Format, views};
use crate::profile::Pattern;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::order::Algorithm;
use crate::cli::destination::Destination;
use crate::cli::matching::{Matched, Matching};
use crate::cli::source::Source;
use crate::cli::weighting::Weighting;
use crate::cli::{linking, messages};

/// Gather hot code and hot read-only data, to cut resident memory
#[derive(Args)]
#[command(after_help = "Examples:
  regrind pack callgrind.out.1234 --binary app --map app.map -o hot.ld
  regrind pack callgrind.out.1234 --binary app --map app.map --format lld -o packed/
  regrind pack callgrind.out.5678 --binary new-app --check hot.ld")]
pub struct Pack {
    /// The output format
    #[arg(short, long, value_enum, default_value = "script")]
    format: PackFormat,
    /// The map of the binary's link (-Wl,-Map=FILE), which has the exact section names
    #[arg(short, long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Leave matching symbols cold, such as 'Builtins_*'; repeatable
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<Pattern>,
    /// Put hot code into a section .text.hot, in which valgrind finds no source lines
    #[arg(long, conflicts_with = "single_text")]
    split_text: bool,
    /// Keep a single .text, which is the default
    #[arg(long, hide = true)]
    single_text: bool,
    /// How to order the hot functions
    #[arg(short, long, value_enum, default_value = "c3")]
    algorithm: Algorithm,
    #[command(flatten)]
    check: linking::Check,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    matching: Matching,
    #[command(flatten)]
    weighting: Weighting,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum PackFormat {
    /// A linker script, for lld and GNU ld
    Script,
    /// DIR/link.rsp and its files, which lld links faster
    Lld,
}

impl Pack {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(!self.split_text || self.format == PackFormat::Script, "--split-text is for --format script");
        self.destination.refuse_replacing(self.map.as_deref())?;
        let Matched { binary, execution, .. } =
            &self.matching.require(&self.source, &self.weighting, &self.destination)?;
        let map = self.map.as_ref().map(LinkMap::open).transpose()?;
        let inputs = InputSections::new(binary, map.as_ref())?;
        if let Some(status) = self.check.run(binary, execution, &inputs, &self.destination)? {
            return Ok(status);
        }
        if self.format == PackFormat::Lld {
            linking::require_linkable(linker::Format::Lld, binary)?;
        }
        linking::warn_of_shared_sections(binary, execution, &inputs);
        let options = pack::Options {
            algorithm: self.algorithm.into(),
            exclude: &self.exclude,
            by_symbol: self.format == PackFormat::Lld,
        };
        let packing = pack::pack(binary, execution, &inputs, &options)?;
        views::residency(&packing.residency).write(Format::Table { width: None }, &mut std::io::stderr())?;
        packing.warnings.iter().for_each(|warning| messages::warning(warning));
        let old = self.destination.path().filter(|path| path.is_file() || path.is_dir());
        if let Some(Ok((path, fit))) = old.map(|old| linking::fit(old, binary, execution, &inputs)) {
            messages::note(&format!("replacing {}: {fit}", path.display()));
        }
        match self.format {
            PackFormat::Script => linking::write_text(
                &pack::script(binary, &packing, !self.split_text),
                linker::Format::Script,
                linking::WITH_SECTIONS,
                Some(binary),
                &self.destination,
            ),
            PackFormat::Lld => linking::write_folder(&self.destination, linking::WITH_SECTIONS, binary, |folder| {
                pack::lld_files(binary, &packing, folder)
            }),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
