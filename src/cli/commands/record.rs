use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use clap::Args;
use regrind::optimize::linker::shell_word;
use regrind::record::{self, Daemons, Options, Purpose, Recording};

use crate::cli::{FAILED, messages};

/// Names the scratch folder for the background process that waits for daemons.
const DAEMONS_VARIABLE: &str = "REGRIND_RECORD_DAEMONS";
/// Names the profile that the daemons' profiles are named after, which is not `-o` after a failed run.
const OUTPUT_VARIABLE: &str = "REGRIND_RECORD_OUTPUT";
/// More files than this are not listed one by one.
const LISTED_FILES: usize = 8;

/// Run a program under callgrind, with the right flags
///
/// Any other flag before the -- goes to valgrind. The program keeps its input, output and exit status.
/// Each function's nearest 3 to 12 callers are kept, by the size of the program; --separate-callers=N overrules that.
#[derive(Args)]
#[command(after_help = "Examples:
  regrind record -- ./app input.txt
  regrind record --for layout -o app.out -- ./app input.txt
  regrind record --cache-sim=yes --trace-children=yes -- make test")]
pub struct Record {
    /// What the profile is for
    #[arg(long = "for", value_enum, default_value = "analysis")]
    purpose: Purpose,
    /// The profile; a failed run does not replace it [default: callgrind.out.PID]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A flag for valgrind; repeatable
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    valgrind_flag: Vec<OsString>,
    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Puts `--valgrind-flag` before each long flag of `record` that is not its own.
pub fn mark_valgrind_flags(arguments: Vec<OsString>) -> Vec<OsString> {
    let end = arguments
        .iter()
        .position(|word| word == "--")
        .filter(|_| arguments.get(1).is_some_and(|word| word == "record"));
    let is_foreign = |place: usize| {
        let word = arguments[place].to_string_lossy();
        let name = word.strip_prefix("--").and_then(|flag| flag.split('=').next());
        name.is_some_and(|name| !["for", "output", "valgrind-flag", "help", "version"].contains(&name))
            && arguments[place - 1] != "--valgrind-flag"
    };
    let marked = arguments.iter().enumerate().flat_map(|(place, word)| {
        let mark = (2..end.unwrap_or(0)).contains(&place) && is_foreign(place);
        mark.then(|| "--valgrind-flag".into()).into_iter().chain([word.clone()])
    });
    marked.collect()
}

impl Record {
    pub fn run(self) -> Result<ExitCode> {
        let mut command = self.command.into_iter();
        let options = Options {
            program: command.next().unwrap_or_default(),
            arguments: command.collect(),
            purpose: self.purpose,
            valgrind_flags: self.valgrind_flag,
            output: self.output,
        };
        if let Some(scratch) = std::env::var_os(DAEMONS_VARIABLE) {
            let output = std::env::var_os(OUTPUT_VARIABLE).map(PathBuf::from);
            record::finish(&Options { output, ..options }, scratch.as_ref())?;
            return Ok(ExitCode::SUCCESS);
        }
        if options.is_costly() {
            messages::warning(
                "whole stacks of so large a program can take minutes and gigabytes; \
                 without --for stacks, record keeps the nearest callers in a fraction of that",
            );
        }
        let recording = record::record(&options)?;
        report(&recording, &options);
        if let Some(daemons) = &recording.daemons {
            collect_in_background(daemons)?;
        }
        let status = recording.status;
        Ok(match status.code().or(status.signal().map(|signal| 128 + signal)) {
            Some(0) if recording.failure.is_some() => FAILED.into(),
            code => code.map_or(FAILED, |code| code as u8).into(),
        })
    }
}

fn report(recording: &Recording, options: &Options) {
    _ = std::io::stderr().write_all(recording.log.as_bytes());
    recording.warnings.iter().for_each(|warning| messages::warning(warning));
    if let Some(failure) = &recording.failure {
        messages::error(&format!("{failure}\nno earlier profile was replaced"));
    } else if !recording.status.success() {
        messages::warning(&format!("the program ended with {}, so no earlier profile was replaced", recording.status));
    }
    if recording.files.is_empty() {
        return;
    }
    let files = file_words(&recording.files, options);
    let next = match options.purpose {
        Purpose::Analysis => format!("report {files}"),
        Purpose::Stacks => format!("flame {files} -o flame.svg"),
        Purpose::Layout => format!("order {files} --binary {}", shell_word(&options.program_path().to_string_lossy())),
    };
    messages::note(&format!("wrote {files}; next\n  regrind {next}"));
}

/// The files as words for a shell. Many children of one profile become a pattern.
fn file_words(files: &[PathBuf], options: &Options) -> String {
    let names = Vec::from_iter(files.iter().map(|file| file.to_string_lossy()));
    let children = format!("{}.pid", names[0]);
    if options.output.is_some()
        && names.len() > LISTED_FILES
        && names[1..].iter().all(|name| name.starts_with(&children))
    {
        return format!("{} {}*", shell_word(&names[0]), shell_word(&children));
    }
    Vec::from_iter(names.iter().map(|name| shell_word(name))).join(" ")
}

/// Starts this command again to wait for the daemons, since a script may need it to return before it stops them.
fn collect_in_background(daemons: &Daemons) -> Result<()> {
    let spawn = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).env(DAEMONS_VARIABLE, &daemons.scratch);
        command.envs(daemons.output.iter().map(|output| (OUTPUT_VARIABLE, output)));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()
    };
    spawn().with_context(|| format!("cannot wait for the children, which dump into {}", daemons.scratch.display()))?;
    let pids = Vec::from_iter(daemons.pids.iter().map(u32::to_string)).join(", ");
    messages::note(&format!("still running: process {pids}; each profile is written when the last of them has ended"));
    Ok(())
}
