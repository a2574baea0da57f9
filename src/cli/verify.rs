//! Links a trimmed program with the user's own command, checks that the code is gone, and runs it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};
use clap::Args;
use regrind::binary::code_size;
use regrind::optimize::trim::{self, TRAP_MESSAGE};

use super::destination::replace;

/// How much of the predicted saving a link has to reach. Without a link map, the prediction rests on a guess.
const REQUIRED_PERCENT: u64 = 75;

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
    pub runs: u32,
    /// How often to link at most
    #[arg(long, value_name = "N", default_value = "50", value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
}

/// What a strict link should do to the bytes of code.
pub struct Prediction {
    /// Those of the profiled binary.
    pub before: u64,
    /// Those of the removed functions.
    pub removed: u64,
    /// Those of the stubs.
    pub added: u64,
}

/// How one link fared.
pub enum Round {
    /// The code is gone and the workload runs. These bytes of code are left.
    Clean(u64),
    /// The symbols of the removed functions that were called.
    Trapped(BTreeSet<String>),
    /// The code is still there, or the workload failed for another reason.
    Failed(String),
}

impl Verify {
    /// The link and the workload.
    pub fn commands(&self) -> Option<(&str, &str)> {
        self.link.as_deref().zip(self.workload.as_deref())
    }

    /// Links once with the files in `folder`, and runs the workload.
    pub fn round(&self, (link, workload): (&str, &str), folder: &str, prediction: &Prediction) -> Result<Round> {
        let program = match &self.trimmed {
            Some(program) => run_link(link).map(|()| Some(program.clone()))?,
            None => link_and_find_output(link, folder)?,
        };
        let Some(program) = program else {
            return Ok(Round::Failed(format!(
                "no linker read {folder}/link.rsp; the --link command has to link with that file each time. If it \
                 did, name its output with --trimmed"
            )));
        };
        let after = code_size(&program).context("cannot measure the trimmed program; name it with --trimmed")?;
        let gone = (prediction.before + prediction.added).saturating_sub(after);
        if gone < prediction.removed * REQUIRED_PERCENT / 100 {
            return Ok(Round::Failed(format!(
                "{} lost {gone} bytes of code, and not the predicted {}; compile with -ffunction-sections, pass \
                 --map, and link as the profiled binary was linked",
                program.display(),
                prediction.removed
            )));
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
        Ok(Round::Clean(after))
    }
}

fn run_link(link: &str) -> Result<()> {
    let linked = shell(link)?;
    if !linked.status.success() {
        bail!("the link {}", failure(&linked));
    }
    Ok(())
}

/// Only the linker knows what a shell command links, so for this one link the response file asks it for a
/// dependency file. `None` if no linker wrote that.
fn link_and_find_output(link: &str, folder: &str) -> Result<Option<PathBuf>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let dependencies = scratch.path().join("link.d");
    let response_path = Path::new(folder).join("link.rsp");
    let response = std::fs::read_to_string(&response_path)?;
    let option = trim::dependency_file_option(&dependencies.to_string_lossy());
    replace(&response_path, |out| write!(out, "{response}{option}"))?;
    let linked = run_link(link);
    replace(&response_path, |out| write!(out, "{response}"))?;
    linked?;

    let Ok(rule) = regrind::text::read(&dependencies) else { return Ok(None) };
    let Some((target, _)) = rule.split_once(": ") else { return Ok(None) };
    // lld escapes the name for make, and GNU ld does not.
    let target = target.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$");
    // The command may have changed to a folder that it names, as `make -C build` does.
    let words = link.split(|letter: char| letter.is_whitespace() || ";&()'\"".contains(letter));
    let candidates = std::iter::once("").chain(words).map(|word| Path::new(word).join(&target));
    let dated = candidates.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    Ok(Some(dated.max().map_or_else(|| target.clone().into(), |(_, newest)| newest)))
}

fn shell(command: &str) -> Result<Output> {
    Command::new("sh").args(["-c", command]).stdin(Stdio::null()).output().context("cannot run sh")
}

fn failure(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines = Vec::from_iter(stderr.lines());
    format!("ended with {}\n{}", output.status, lines[lines.len().saturating_sub(20)..].join("\n")).trim_end().into()
}
