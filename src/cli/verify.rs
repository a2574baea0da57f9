//! Links a trimmed program and runs it, with the user's own commands.

use std::collections::BTreeSet;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};
use clap::Args;
use regrind::output::linker::TRAP_MESSAGE;

#[derive(Args)]
#[command(next_help_heading = "Verification")]
pub struct Verify {
    /// Run this shell command on the trimmed program, keep each function that traps, and repeat until none does
    #[arg(long = "verify", value_name = "COMMAND", requires = "link")]
    workload: Option<String>,
    /// The shell command that links the program with @DIR/link.rsp
    #[arg(long, value_name = "COMMAND", requires = "workload")]
    link: Option<String>,
    /// How many runs in a row have to be clean
    #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u32).range(1..))]
    pub runs: u32,
    /// How often to link at most
    #[arg(long, value_name = "N", default_value = "50", value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
}

/// How one link fared.
pub enum Round {
    Clean,
    /// The symbols of the removed functions that were called.
    Trapped(BTreeSet<String>),
    /// The workload failed for another reason.
    Failed(String),
}

impl Verify {
    /// The link and the workload.
    pub fn commands(&self) -> Option<(&str, &str)> {
        self.link.as_deref().zip(self.workload.as_deref())
    }

    pub fn round(&self, link: &str, workload: &str) -> Result<Round> {
        let linked = shell(link)?;
        if !linked.status.success() {
            bail!("the link {}", failure(&linked));
        }
        for _ in 0..self.runs {
            let run = shell(workload)?;
            let printed = [&run.stderr, &run.stdout].map(|bytes| String::from_utf8_lossy(bytes));
            let traps = printed.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once(TRAP_MESSAGE));
            let trapped = BTreeSet::from_iter(traps.map(|(_, symbol)| symbol.to_owned()));
            if !trapped.is_empty() {
                return Ok(Round::Trapped(trapped));
            }
            if !run.status.success() {
                return Ok(Round::Failed(format!("no removed function was named, but the workload {}", failure(&run))));
            }
        }
        Ok(Round::Clean)
    }
}

fn shell(command: &str) -> Result<Output> {
    Command::new("sh").args(["-c", command]).stdin(Stdio::null()).output().context("cannot run sh")
}

fn failure(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines = Vec::from_iter(stderr.lines());
    format!("ended with {}\n{}", output.status, lines[lines.len().saturating_sub(20)..].join("\n")).trim_end().into()
}
