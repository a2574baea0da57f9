use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use crate::optimize::linker::shell_word;
use crate::record::{self, Daemons, Options, Purpose, Recording};
use crate::signals::Shield;
use anyhow::{Context, Result};
use clap::Args;

use crate::cli::origin_flags::OriginFlags;
use crate::cli::{FAILED, messages};
use crate::runner::Workload;

/// Names the scratch folder for the background process that waits for daemons.
const DAEMONS_VARIABLE: &str = "REGRIND_RECORD_DAEMONS";
/// Names the first file of their run, which is not `-o` after a failed run.
const OUTPUT_VARIABLE: &str = "REGRIND_RECORD_OUTPUT";

/// Run a program under callgrind, with the right flags
///
/// Any other flag before the -- goes to valgrind. The program keeps its input, output and exit status.
/// All processes and programs of the run are recorded; --trace-children=no does not follow an exec.
/// Each function's nearest 3 to 12 callers are kept, by the size of its program; --separate-callers=N overrules that.
#[derive(Args)]
#[command(after_help = "Examples:
  regrind record -- ./app input.txt
  regrind record --for layout -o app.out -- ./app input.txt
  regrind record --cache-sim=yes -o tests.out -- cargo test")]
pub struct Record {
    /// What the profile is for
    #[arg(long = "for", value_enum, default_value = "analysis")]
    purpose: Purpose,
    /// The profile, which stands for the FILE.pid* of its children too; a failed run does not replace it [default: callgrind.out.PID]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Count cargo, make and compilers even where they only build and start another program
    #[arg(long)]
    count_build_tools: bool,
    #[command(flatten)]
    origins: OriginFlags,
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
        name.is_some_and(|name| {
            !["for", "output", "count-build-tools", "own", "not-own", "valgrind-flag", "help", "version"]
                .contains(&name)
        }) && arguments[place - 1] != "--valgrind-flag"
    };
    let marked = arguments.iter().enumerate().flat_map(|(place, word)| {
        let mark = (2..end.unwrap_or(0)).contains(&place) && is_foreign(place);
        mark.then(|| "--valgrind-flag".into()).into_iter().chain([word.clone()])
    });
    marked.collect()
}

impl Record {
    pub fn run(self) -> Result<ExitCode> {
        let options = Options {
            workload: Workload::of_words(&self.command).unwrap_or_default(),
            origin_rules: self.origins.rules(),
            purpose: self.purpose,
            valgrind_flags: self.valgrind_flag,
            counts_build_tools: self.count_build_tools,
            output: self.output,
        };
        let shield = Shield::raise()?;
        if let Some((scratch, first_file)) = std::env::var_os(DAEMONS_VARIABLE).zip(std::env::var_os(OUTPUT_VARIABLE)) {
            record::finish(&options, scratch.as_ref(), first_file.as_ref(), &shield)?;
            return Ok(ExitCode::SUCCESS);
        }
        options.advice().iter().for_each(|advice| messages::warning(advice));
        let recording = record::record(&options, Some(&shield), |_| Ok(()))?;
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
    let Some((first, others)) = recording.files.split_first() else { return };
    if !recording.left_out.is_empty() {
        let names = recording.left_out.join(", ");
        messages::note(&format!("not counted, since they only build or start the program: {names}"));
    }
    let file = shell_word(&first.to_string_lossy()).into_owned();
    let next = match options.purpose {
        Purpose::Analysis => format!("report {file}"),
        Purpose::Stacks => format!("flame {file} -o flame.svg"),
        Purpose::Layout => format!("order {file} --binary {}", shell_word(&options.program_path().to_string_lossy())),
    };
    let others = match others {
        [] => String::new(),
        [only] => format!(" and {}, which belongs with it", shell_word(&only.to_string_lossy())),
        [second, ..] => format!(
            " and {} files that belong with it, such as {}",
            others.len(),
            shell_word(&second.to_string_lossy())
        ),
    };
    messages::note(&format!("wrote {file}{others}; next\n  regrind {next}"));
}

/// Starts this command again to wait for the daemons, since a script may need it to return before it stops them.
fn collect_in_background(daemons: &Daemons) -> Result<()> {
    let spawn = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).env(DAEMONS_VARIABLE, &daemons.scratch);
        command.env(OUTPUT_VARIABLE, &daemons.first_file);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()
    };
    spawn().with_context(|| format!("cannot wait for the children, which dump into {}", daemons.scratch.display()))?;
    let pids = Vec::from_iter(daemons.pids.iter().map(u32::to_string)).join(", ");
    messages::note(&format!("still running: process {pids}; the run is whole when the last of them has ended"));
    Ok(())
}
