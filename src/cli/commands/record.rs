use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use regrind::output::linker::shell_word;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::cli::messages;

/// Run a program under callgrind, with the right flags
///
/// Any other flag before the -- goes to valgrind. The program keeps its input, output and exit status.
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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Purpose {
    /// Functions, lines and instructions, for report, annotate and diff
    Analysis,
    /// Whole call stacks, for an exact flamegraph
    Stacks,
    /// Addresses, jumps and raw symbols, for order, pack, blocks and trim
    Layout,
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

fn callgrind() -> Command {
    let mut command = Command::new("valgrind");
    command.args(["--tool=callgrind", "--quiet"]);
    command
}

impl Purpose {
    fn flags(self) -> &'static [&'static str] {
        const WHOLE_STACKS: &[&str] = &["--separate-callers=all", "--pop-on-jump"];
        let is_codspeed = || {
            let mut probe = callgrind();
            probe.args(WHOLE_STACKS).args(["--callgrind-out-file=/dev/null", "true"]).stdin(Stdio::null());
            probe.output().is_ok_and(|output| output.status.success())
        };
        match self {
            Self::Analysis => &["--dump-instr=yes", "--collect-jumps=yes"],
            Self::Layout => &["--dump-instr=yes", "--collect-jumps=yes", "--demangle=no"],
            Self::Stacks if is_codspeed() => WHOLE_STACKS,
            Self::Stacks => &["--separate-callers=400"],
        }
    }
}

impl Record {
    pub fn run(self) -> Result<ExitCode> {
        let names_file = |flag: &OsString| flag.to_string_lossy().starts_with("--callgrind-out-file");
        ensure!(!self.valgrind_flag.iter().any(names_file), "name the profile with -o, not with --callgrind-out-file");
        if let Some(path) =
            self.output.as_ref().filter(|path| path.as_os_str() == "-" || path.exists() && !path.is_file())
        {
            bail!("{} cannot hold the profile; -o takes the name of a file", path.display());
        }
        let folder = self.output.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let folder = std::path::absolute(folder.join("."))?;
        let scratch = tempfile::Builder::new().prefix(".regrind").tempdir_in(&folder);
        let scratch = scratch.with_context(|| format!("cannot write into {}", folder.display()))?;

        let mut valgrind = callgrind();
        // One file for each process, however many dumps and threads it has.
        valgrind.arg("--combine-dumps=yes").args(self.purpose.flags()).args(&self.valgrind_flag);
        let pattern = scratch.path().to_str().context("the folder's name is not UTF-8; choose another with -o")?;
        valgrind.arg(format!("--callgrind-out-file={}/%p", pattern.replace('%', "%%"))).arg("--").args(&self.command);
        let (pid, status) = run_to_the_end(&mut valgrind)?;

        let files = self.collect(scratch.path(), pid, status.success()).inspect_err(|_| {
            messages::note(&format!("what valgrind wrote is in {}", scratch.keep().display()));
        })?;
        self.advise(&files, status);
        Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(2) as u8))
    }

    /// Moves what valgrind wrote to where it belongs, the first process's files first.
    fn collect(&self, scratch: &Path, pid: u32, succeeded: bool) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in scratch.read_dir()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let (process, dump) = name.split_at(name.find(['.', '-']).unwrap_or(name.len()));
            let is_child = process != pid.to_string();
            let mut path = self.output.clone().unwrap_or_else(|| format!("callgrind.out.{process}").into());
            let spares_old = !succeeded && path.exists();
            let child = if is_child && self.output.is_some() { format!(".pid{process}") } else { String::new() };
            path.as_mut_os_string().push([if spares_old { ".failed" } else { "" }, &child, dump].concat());
            if !succeeded && !spares_old && path.exists() {
                path.as_mut_os_string().push(".failed");
            }
            files.extend((entry.metadata()?.len() > 0).then(|| (is_child, path, entry.path())));
        }
        files.sort();
        for (_, path, written) in &files {
            std::fs::rename(written, path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(files.into_iter().map(|(_, path, _)| path).collect())
    }

    fn advise(&self, files: &[PathBuf], status: ExitStatus) {
        if files.is_empty() {
            return messages::warning(
                "valgrind wrote no profile; a program that ends in exec needs --trace-children=yes",
            );
        }
        if !status.success() {
            messages::warning(&format!("the program ended with {status}, so no earlier profile was replaced"));
        }
        let files = Vec::from_iter(files.iter().map(|file| shell_word(&file.to_string_lossy()).into_owned())).join(" ");
        let next = match self.purpose {
            Purpose::Analysis => format!("report {files}"),
            Purpose::Stacks => format!("flame {files} -o flame.svg"),
            Purpose::Layout => format!("order {files} --binary {}", shell_word(&self.program().to_string_lossy())),
        };
        messages::note(&format!("wrote {files}; next\n  regrind {next}"));
    }

    /// The file that the command's first word stands for.
    fn program(&self) -> PathBuf {
        let (name, folders) = (Path::new(&self.command[0]), std::env::var_os("PATH").unwrap_or_default());
        let found = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
        found.filter(|_| name.components().count() == 1).unwrap_or_else(|| name.into())
    }
}

/// Outlives a signal, so that the profile of a program that was stopped is kept.
fn run_to_the_end(command: &mut Command) -> Result<(u32, ExitStatus)> {
    let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTERM, SIGHUP])?;
    let mut child = match command.spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!(
                "valgrind is not installed; get it with `apt install valgrind`, `dnf install valgrind`, or from valgrind.org"
            )
        }
        spawned => spawned.context("cannot run valgrind")?,
    };
    let pid = Pid::from_child(&child);
    std::thread::spawn(move || {
        // The terminal sends the other two to the program itself.
        for signal in signals.forever().filter(|signal| [SIGTERM, SIGHUP].contains(signal)) {
            _ = kill_process(pid, if signal == SIGTERM { Signal::TERM } else { Signal::HUP });
        }
    });
    Ok((child.id(), child.wait()?))
}
