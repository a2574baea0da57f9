//! Stands in for valgrind's launcher, so that each program of a run gets the flags that suit it.
//!
//! To follow an exec, valgrind runs the program that `VALGRIND_LAUNCHER` names, with its own flags and the new command.
//! That is regrind, which knows itself as a launcher by the first flag. Valgrind passes over flags with a prefix that is
//! not its tool's. The first program is started in the same way.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit};
use serde::{Deserialize, Serialize};

use super::launch::{Launch, LaunchId, Treatment, read_json, write_json};
use super::program::Program;
use super::valgrind::Valgrind;
use super::{Options, privileged};

/// The first flag. Its value is the run's id, by which its processes are found.
const RUN_FLAG: &str = "--regrind:run=";
/// The second flag names the inner scratch folder, and the third the launch that a process comes from.
const FOLDER_FLAG: &str = "--regrind:folder=";
const PARENT_FLAG: &str = "--regrind:launch=";
const SETTINGS_FILE: &str = "settings";
/// Valgrind raises the limit on open files by so many if it can, and keeps the program away from that many at the top.
const VALGRIND_DESCRIPTORS: u64 = 12;

/// What all launches of a run have in common.
#[derive(Serialize, Deserialize)]
pub(super) struct Settings {
    pub run: u64,
    pub options: Options,
    pub valgrind: Valgrind,
    /// Patterns for the programs that valgrind has to leave alone.
    pub privileged: Vec<String>,
    /// The soft limit on open files that the run began with.
    pub open_files: Option<u64>,
    /// The user that it began with.
    pub user: u32,
}

impl Settings {
    pub fn read(folder: &Path) -> io::Result<Self> {
        read_json(&folder.join(SETTINGS_FILE))
    }

    /// Writes the settings into the folder, and returns the command that starts the first program.
    pub fn first_command(&self, folder: &Path) -> io::Result<Command> {
        write_json(&folder.join(SETTINGS_FILE), self)?;
        let mut folder_flag = OsString::from(FOLDER_FLAG);
        folder_flag.push(folder);
        Ok(self.options.workload.command(&["/proc/self/exe".into(), self.run_flag().into(), folder_flag, "--".into()]))
    }

    /// Every process of the run that is under valgrind has this on its command line.
    pub fn run_flag(&self) -> String {
        format!("{RUN_FLAG}{:016x}", self.run)
    }
}

/// Returns `None` if this process is no launcher. Otherwise it returns only if the program cannot be started.
pub fn run() -> Option<anyhow::Error> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|first| first.as_encoded_bytes().starts_with(RUN_FLAG.as_bytes()))?;
    launch(&Vec::from_iter(words)).err()
}

fn launch(words: &[OsString]) -> anyhow::Result<Infallible> {
    let value =
        |place: usize, flag: &str| Some(OsStr::from_bytes(words.get(place)?.as_bytes().strip_prefix(flag.as_bytes())?));
    let folder = Path::new(value(0, FOLDER_FLAG).context("the launcher's flags are for `regrind record` to give")?);
    let settings = Settings::read(folder).context("the recording that this program belongs to has ended")?;
    let parent = value(1, PARENT_FLAG).and_then(|id| id.to_str()?.parse().ok());
    let parent = parent.map(|id| Launch::read(LaunchId(id), folder)).transpose()?;
    // Valgrind leaves the `--` out.
    let start = words.iter().position(|word| word == "--" || !word.as_encoded_bytes().starts_with(b"-"));
    let command = &words[start.map_or(words.len(), |start| start + usize::from(words[start] == "--"))..];
    let (name, arguments) = command.split_first().context("the launcher was given no program")?;

    // An exec looks for a bare name in the current folder, and not along PATH.
    let is_bare = parent.is_some() && !name.as_encoded_bytes().contains(&b'/');
    let name = if is_bare { Path::new(".").join(name) } else { name.into() };
    let program = Program::find(&name);
    let mut launch = Launch::new(&program, parent.as_ref(), &settings);
    if settings.options.follows_exec() {
        privileged::add_named(&mut launch.privileged, &program.path, arguments);
    }
    launch.write(folder).context("cannot write into the recording's folder")?;

    // Each valgrind raises the limit, and the inherited descriptors have to stay where it guards them.
    setrlimit(Resource::Nofile, Rlimit { current: settings.open_files, ..getrlimit(Resource::Nofile) })?;
    let mut command = match (launch.treatment, &parent) {
        (Treatment::CargoBuild | Treatment::Foreign | Treatment::Unreadable, _) => Command::new(&name),
        (_, None) => {
            // Nothing else could stop the program once `record` has been killed.
            set_parent_process_death_signal(Some(Signal::KILL))?;
            let places = inherited_places();
            let (folder, launcher) = (keep_open(folder, places[0])?, keep_open("/proc/self/exe".as_ref(), places[1])?);
            under_valgrind(&settings.valgrind.command, &settings, &launch, &program, [&folder, &launcher], &name)
        }
        (_, Some(_)) => {
            let launcher = descriptor_path(inherited_places()[1]);
            under_valgrind(&settings.valgrind.launcher, &settings, &launch, &program, [folder, &launcher], &name)
        }
    };
    let error = command.args(arguments).exec();
    Err(error).with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn under_valgrind(
    valgrind: &Path,
    settings: &Settings,
    launch: &Launch,
    program: &Program,
    [folder, launcher]: [&Path; 2],
    name: &Path,
) -> Command {
    let mut command = Command::new(valgrind);
    // Valgrind's own launcher adds a second value, but the first one counts.
    command.env("VALGRIND_LAUNCHER", launcher);
    command.args([settings.run_flag(), format!("{FOLDER_FLAG}{}", folder.display())]);
    command.arg(format!("{PARENT_FLAG}{}", launch.id.0));
    command.args(settings.flags(launch, program, folder)).arg("--").arg(name);
    command
}

/// Two descriptors that a program under valgrind can neither close nor reuse.
fn inherited_places() -> [u64; 2] {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let end = current.unwrap_or(u64::MAX).saturating_add(VALGRIND_DESCRIPTORS + 2).min(maximum.unwrap_or(u64::MAX));
    [end.saturating_sub(2), end.saturating_sub(1)]
}

/// Opens a file for all processes of the run. The path that is returned works whichever user they have become.
fn keep_open(path: &Path, place: u64) -> anyhow::Result<PathBuf> {
    let (file, limit) = (File::open(path)?, getrlimit(Resource::Nofile));
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    let moved = fcntl_dupfd_cloexec(&file, place.try_into()?)?;
    setrlimit(Resource::Nofile, limit)?;
    anyhow::ensure!(u64::try_from(moved.as_raw_fd()) == Ok(place), "descriptor {place} is in use; close it");
    fcntl_setfd(&moved, FdFlags::empty())?;
    _ = moved.into_raw_fd();
    Ok(descriptor_path(place))
}

fn descriptor_path(descriptor: u64) -> PathBuf {
    format!("/proc/self/fd/{descriptor}").into()
}
