//! The command line: one file for each command, and what they share.

mod commands;
mod destination;
mod linking;
mod matching;
mod messages;
mod progress;
mod source;
mod verify;
mod weighting;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// The exit status when a gate or a verification fails.
const REJECTED: u8 = 1;
/// The exit status after an error.
const FAILED: u8 = 2;

/// Reads callgrind profiles and turns them into answers and into better binaries.
#[derive(Parser)]
#[command(version, propagate_version = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

pub fn main() -> ExitCode {
    match Cli::parse().command.run() {
        Ok(status) => status,
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            messages::error(&format!("{error:#}"));
            FAILED.into()
        }
    }
}
