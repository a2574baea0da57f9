//! The `--binary` flags, which every command that lays out a binary shares.

use std::path::PathBuf;

use crate::binary::{Binary, Error, Execution, MatchOptions};
use crate::model::Detail;
use crate::profile::Profile;
use anyhow::{Context, Result, anyhow};
use clap::Args;

use super::destination::Destination;
use super::select::{Needs, Scoped};
use super::source::Source;
use super::weighting::Weighting;
use super::{messages, percentage};

const NEEDS_BINARY: &str = "this command needs the program; pass it with --binary";

#[derive(Args)]
#[command(next_help_heading = "Binary")]
pub struct Matching {
    /// The ELF executable or shared library, with its symbols
    #[arg(short, long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Refuse a binary in which less of the profiled executable's own cost is found [default: 50]
    #[arg(long, value_name = "PERCENT", requires = "binary", value_parser = percentage)]
    min_match: Option<f64>,
}

/// A profile, a binary, and the one in terms of the other.
pub struct Matched {
    pub profile: &'static Profile,
    pub scoped: Scoped,
    pub binary: Binary,
    pub execution: Execution,
}

impl Matching {
    /// For a command that cannot do without `--binary`.
    pub fn require(&self, source: &Source, weighting: &Weighting, destination: &Destination) -> Result<Matched> {
        self.read(source, weighting, destination)?.context(NEEDS_BINARY)
    }

    /// For a command that has to see every run of the program, under any name.
    pub fn require_all(&self, source: &Source, destination: &Destination) -> Result<Matched> {
        let binary = Binary::open(self.binary.as_ref().context(NEEDS_BINARY)?)?;
        self.match_to(binary, true, source, &Weighting::default(), destination)
    }

    /// Reads the binary and the profiles, and says how well they match. `None` without `--binary`.
    pub fn read(&self, source: &Source, weighting: &Weighting, destination: &Destination) -> Result<Option<Matched>> {
        let read = |path| self.match_to(Binary::open(path)?, false, source, weighting, destination);
        self.binary.as_ref().map(read).transpose()
    }

    fn match_to(
        &self,
        binary: Binary,
        all_executables: bool,
        source: &Source,
        weighting: &Weighting,
        destination: &Destination,
    ) -> Result<Matched> {
        destination.refuse_replacing([binary.path()])?;
        let scoped = read_for_binary(source, weighting, destination)?;
        let profile = scoped.profile;
        let options = MatchOptions {
            min_match: self.min_match.map_or(MatchOptions::default().min_match, |percent| percent / 100.0),
            objects: scoped.objects(),
            all_executables,
        };
        let execution = Execution::of(profile, &binary, &options).map_err(|error| match error {
            Error::Mismatch { .. } => {
                anyhow!("{error}\n--object chooses what to compare, and --min-match lowers the limit")
            }
            other => other.into(),
        })?;
        messages::note(&execution.coverage.to_string());
        Ok(Matched { profile, scoped, binary, execution })
    }
}

/// Reads the profiles with the detail that matching them to a binary can use.
pub fn read_for_binary(source: &Source, weighting: &Weighting, destination: &Destination) -> Result<Scoped> {
    weighting.read(source, Needs { detail: Detail::Instructions, ..Needs::default() }, destination)
}
