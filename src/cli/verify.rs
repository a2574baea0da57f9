//! The flags with which `trim` tries a strict link.

use std::path::PathBuf;

use crate::optimize::trim::Verification;
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Verification")]
pub struct Verify {
    /// Run this shell command on the trimmed program, keep each function that traps, and repeat until none does
    #[arg(long = "verify", value_name = "COMMAND", requires = "link")]
    workload: Option<String>,
    /// The shell command that links the program with @DIR/link.rsp
    #[arg(long, value_name = "COMMAND", requires = "workload")]
    link: Option<String>,
    /// The file that --link writes [default: the one that the linker names]
    #[arg(long, value_name = "FILE", requires = "link")]
    trimmed: Option<PathBuf>,
    /// How many runs in a row have to be clean
    #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// How often to link at most
    #[arg(long, value_name = "N", default_value = "50", value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

impl Verify {
    /// `None` without `--verify`.
    pub fn verification(&self) -> Option<Verification<'_>> {
        let (link, workload) = self.link.as_deref().zip(self.workload.as_deref())?;
        #[cfg(target_os = "linux")]
        let run = crate::runner::output;
        #[cfg(not(target_os = "linux"))]
        let run = std::process::Command::output;
        Some(Verification {
            link,
            workload,
            run,
            program: self.trimmed.as_deref(),
            runs: self.runs,
            rounds: self.rounds,
        })
    }
}
