//! Runs the user's workloads, and compares what they do with one binary and with another.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};
use twox_hash::XxHash3_128;

use super::input::Input;
use super::scratch::Scratch;
use super::stage::{Stage, Variant};
use super::{Messages, Rejected};
use crate::optimize::shell::how_it_ended;
use crate::runner::{self, Workload};

/// Tells a script where the binary is.
const PROGRAM_VARIABLE: &str = "REGRIND_PROGRAM";
/// How often the original runs again before a difference is blamed on the new binary.
const SECOND_CHANCES: usize = 5;

/// A workload as the user gave it, before it is known where the binary is.
#[derive(Clone, Debug)]
pub enum WorkloadLine {
    /// The program's arguments. For a shared library, a command that loads it.
    Arguments(Vec<OsString>),
    /// A command for `sh`.
    Script(String),
}

/// What one run did. A stream that is known to vary by itself has no hash.
#[derive(Clone, Copy)]
pub(super) struct Behaviour {
    status: ExitStatus,
    streams: [Option<u128>; 2],
}

const STREAM_NAMES: [&str; 2] = ["standard output", "standard error"];

pub(super) struct Trial<'a> {
    pub workloads: Vec<Workload>,
    pub stage: Stage,
    /// A copy of the build's own binary.
    pub original: Variant,
    pub scratch: &'a Scratch,
    input: PathBuf,
    messages: Messages,
}

impl<'a> Trial<'a> {
    pub fn new(
        workloads: &[WorkloadLine],
        binary: &Path,
        is_library: bool,
        mut stage: Stage,
        input: Input,
        scratch: &'a Scratch,
        messages: Messages,
    ) -> Result<Self> {
        let workload = |workload: &WorkloadLine| {
            let words = match workload {
                WorkloadLine::Script(line) => return Ok(Workload::of_script(line)),
                WorkloadLine::Arguments(words) if is_library => words.clone(),
                WorkloadLine::Arguments(words) => [&[short_path(binary).into()], &words[..]].concat(),
            };
            Workload::of_words(&words).with_context(|| {
                format!("{} is a shared library; after --, give a command that loads it", binary.display())
            })
        };
        let workloads = workloads.iter().map(workload).collect::<Result<_>>()?;
        let original = stage.add(binary)?;
        stage.put(original)?;
        let mut trial = Self { workloads, stage, original, scratch, input: "/dev/null".into(), messages };
        trial.wait_for(input)?;
        Ok(trial)
    }

    /// A pipe may be slow, or a CI runner may have left it open for good. Only the workloads can tell which: each
    /// runs once on a pipe of its own, where it waits for the input only if it reads.
    fn wait_for(&mut self, input: Input) -> Result<()> {
        for workload in self.workloads.iter().take_while(|_| !input.has_ended()) {
            let label = &workload.label;
            (self.messages.note)(&format!(
                "standard input is still open, so `{label}` may wait for it; if there is none, add </dev/null"
            ));
            let status = runner::status(self.command(&[], workload)?.stdin(input.pipe()?));
            status.with_context(|| format!("cannot run `{label}`"))?;
        }
        self.input = input.finish()?;
        Ok(())
    }

    /// Gives a command that runs a workload its input, and no output.
    pub fn connect(&self, command: &mut Command) -> io::Result<()> {
        command.env(PROGRAM_VARIABLE, self.stage.path());
        command.stdin(File::open(&self.input)?).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(())
    }

    /// The command for a workload, behind the words of a tool that runs it.
    pub fn command(&self, tool: &[&str], workload: &Workload) -> Result<Command> {
        let mut command = workload.command(tool);
        self.connect(&mut command)?;
        Ok(command)
    }

    /// Runs each workload twice with the build's own binary, to learn what it does every time.
    pub fn observe_original(&mut self) -> Result<Vec<Behaviour>> {
        let mut behaviours = Vec::new();
        for workload in self.workloads.clone() {
            let label = &workload.label;
            (self.messages.note)(&format!("running `{label}` many times, to record, check and measure it"));
            let mut behaviour = self.observe(self.original, &workload)?;
            let status = behaviour.status;
            if !status.success() {
                let ending = self.last_ending(status);
                // A status may be an answer, as a linter's is. With no output beside it, something went wrong.
                let [stdout, _] = self.stream_files();
                if status.signal().is_some() || stdout.metadata()?.len() == 0 {
                    bail!(
                        "with the build's own binary, the workload {ending}\nif that is meant, use --workload '... || true'"
                    );
                }
                (self.messages.warning)(&format!("the layout will suit a run that {ending}"));
            }
            self.observe_again(&mut behaviour, &workload)?;
            behaviours.push(behaviour);
        }
        Ok(behaviours)
    }

    /// Checks that each workload does the same with a new binary. Returns what could be compared.
    pub fn verify(&mut self, binary: &Path, behaviours: Vec<Behaviour>) -> Result<Vec<&'static str>> {
        let variant = self.stage.add(binary)?;
        let mut is_compared = [true; 2];
        for (workload, mut expected) in self.workloads.clone().iter().zip(behaviours) {
            let (label, seen) = (&workload.label, self.observe(variant, workload)?);
            if seen.status != expected.status {
                let (ending, before) = (self.last_ending(seen.status), expected.status);
                bail!(Rejected(format!("`{label}` had {before} before, but with the new binary it {ending}")));
            }
            // A time or a random choice can be the same in two runs, and differ in the third.
            for _ in 0..SECOND_CHANCES {
                if expected.first_difference(&seen).is_some() {
                    self.observe_again(&mut expected, workload)?;
                }
            }
            if let Some(stream) = expected.first_difference(&seen) {
                bail!(Rejected(format!("with the new binary, `{label}` writes something else to {stream}")));
            }
            for stream in (0..2).filter(|&stream| expected.streams[stream].is_none()) {
                let name = STREAM_NAMES[stream];
                (self.messages.warning)(&format!("the {name} of `{label}` varies by itself, so it was not compared"));
                is_compared[stream] = false;
            }
        }
        let streams = STREAM_NAMES.into_iter().zip(is_compared).filter_map(|(name, is)| is.then_some(name));
        Ok(["exit status"].into_iter().chain(streams).collect())
    }

    /// Runs the original once more, and forgets each stream that differs this time.
    fn observe_again(&mut self, known: &mut Behaviour, workload: &Workload) -> Result<()> {
        let again = self.observe(self.original, workload)?;
        ensure!(
            again.status == known.status,
            "`{}` cannot be repeated: it had {} at first, and then {}",
            workload.label,
            known.status,
            self.last_ending(again.status)
        );
        for (known, again) in known.streams.iter_mut().zip(again.streams) {
            if *known != again {
                *known = None;
            }
        }
        Ok(())
    }

    fn observe(&mut self, variant: Variant, workload: &Workload) -> Result<Behaviour> {
        self.stage.put(variant)?;
        let [stdout, stderr] = self.stream_files();
        let mut command = self.command(&[], workload)?;
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let status = runner::status(&mut command).with_context(|| format!("cannot run `{}`", workload.label))?;
        self.stage.check_untouched()?;
        Ok(Behaviour { status, streams: [Some(hash_of(&stdout)?), Some(hash_of(&stderr)?)] })
    }

    fn stream_files(&self) -> [PathBuf; 2] {
        ["stdout", "stderr"].map(|name| self.scratch.path().join(name))
    }

    /// How the latest run ended, with its last messages.
    fn last_ending(&self, status: ExitStatus) -> String {
        let [_, stderr] = self.stream_files();
        how_it_ended(&Output { status, stdout: Vec::new(), stderr: fs::read(stderr).unwrap_or_default() })
    }
}

impl Behaviour {
    /// The name of a stream that is known to be constant, and that `other` has differently.
    fn first_difference(&self, other: &Self) -> Option<&'static str> {
        let differs = |&stream: &usize| self.streams[stream].is_some() && self.streams[stream] != other.streams[stream];
        (0..2).find(differs).map(|stream| STREAM_NAMES[stream])
    }
}

/// The path as the user would type it.
fn short_path(path: &Path) -> PathBuf {
    let inside = std::env::current_dir().ok().and_then(|here| Some(Path::new(".").join(path.strip_prefix(here).ok()?)));
    inside.unwrap_or_else(|| path.into())
}

/// A workload may write more than fits in memory.
fn hash_of(path: &Path) -> io::Result<u128> {
    use io::BufRead;
    let mut reader = io::BufReader::new(File::open(path)?);
    let mut hasher = XxHash3_128::new();
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hasher.write(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(hasher.finish_128())
}
