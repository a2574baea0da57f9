//! The command line: one file for each command, and what they share.

mod advice;
mod commands;
mod destination;
mod linking;
mod matching;
mod messages;
mod newest;
mod origin_flags;
mod page;
mod progress;
mod select;
mod source;
mod source_folders;
mod verify;
mod weighting;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// The exit status when a gate or a verification fails.
const REJECTED: u8 = 1;
/// The exit status after an error.
const FAILED: u8 = 2;

/// Reads callgrind profiles and turns them into answers and into better binaries.
#[derive(Parser)]
#[command(
    version,
    propagate_version = true,
    max_term_width = 100,
    after_help = "Examples:
  regrind record -- ./app input.txt
  regrind report --sort inclusive
  regrind flame -o flame.svg"
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the `regrind` command with this process's arguments. It is all that the binary's `main` does.
pub fn command_line() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(error) = crate::record::launcher::run() {
        return exit_status(Err(error));
    }
    #[cfg(target_os = "linux")]
    if let Some(outcome) = crate::rebuild::shim::run() {
        return exit_status(outcome);
    }
    let arguments = Cli::command().get_matches_from(commands::arguments());
    let cli = Cli::from_arg_matches(&arguments).unwrap_or_else(|error| error.exit());
    destination::guard_arguments(&arguments);
    let outcome = cli.command.run();
    crate::signals::obey_pending();
    exit_status(outcome)
}

fn exit_status(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    match outcome {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            messages::error(&format!("{error:#}{}", advice::flags_for(&error)));
            FAILED.into()
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("expected a percentage from 0 to 100")
}
