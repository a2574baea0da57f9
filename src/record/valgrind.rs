//! Valgrind's command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::launch::{Launch, Treatment};
use super::launcher::Settings;
use super::program::Program;
use super::{Error, Options, Purpose, privileged};
use crate::profile::{EXEC_FUNCTIONS, FORK_FUNCTIONS};
use crate::runner;

/// Only CodSpeed's valgrind has these.
const WHOLE_STACKS: [&str; 2] = ["--separate-callers=all", "--pop-on-jump"];
/// Stock valgrind needs a limit on the callers. Hardly a stack is this deep, since direct recursion does not count.
pub(super) const DEEPEST_STACK: u32 = 400;
/// With one of these, the user wants valgrind's messages at once, or elsewhere.
const LOG_FLAGS: [&str; 5] = ["--log-", "--xml", "--vgdb", "--verbose", "-v"];
/// What the file of a process's messages ends in.
pub(super) const LOG_ENDING: &str = ".log";

/// The valgrind that is installed.
#[derive(Serialize, Deserialize)]
pub(super) struct Valgrind {
    pub command: PathBuf,
    /// What it would run itself at an exec. Debian's command is a script that sets some variables, and then runs this.
    pub launcher: PathBuf,
    has_whole_stacks: bool,
}

impl Valgrind {
    pub fn find(options: &Options) -> Result<Self, Error> {
        if options.flags().any(|flag| flag.starts_with("--callgrind-out-file")) {
            return Err(Error::OutFileFlag);
        }
        let command = crate::paths::find_program("valgrind").ok_or(Error::NoValgrind)?;
        let command = std::path::absolute(command).map_err(Error::Run)?;
        let launcher = Some(command.with_extension("bin")).filter(|path| path.is_file()).unwrap_or(command.clone());
        let has_whole_stacks = options.purpose == Purpose::Stacks && works(callgrind().args(WHOLE_STACKS));
        Ok(Self { command, launcher, has_whole_stacks })
    }
}

pub(super) fn callgrind() -> Command {
    let mut command = Command::new("valgrind");
    command.args(["--tool=callgrind", "--quiet"]);
    command
}

/// Whether valgrind can profile a program that does nothing, with the flags given so far.
pub(super) fn works(command: &mut Command) -> bool {
    command.args(["--callgrind-out-file=/dev/null", "--combine-dumps=yes", "/bin/sh", "-c", ":"]);
    runner::output(command).is_ok_and(|output| output.status.success())
}

impl Settings {
    /// The flags for one program. Its files in `folder` are named after its launch, so an exec overwrites none.
    pub fn flags(&self, launch: &Launch, program: &Program, folder: &Path) -> Vec<OsString> {
        let files = format!("{}/{}_%p", folder.display(), launch.id.0);
        let log_flag = format!("--log-file={files}{LOG_ENDING}");
        let mut flags = Vec::<OsString>::new();
        if launch.treatment == Treatment::Followed {
            flags.extend(["--command-line-only=yes", "--tool=none", "--quiet", "--vgdb=no", &log_flag].map(Into::into));
        } else {
            flags.extend(["--tool=callgrind", "--quiet"].map(Into::into));
            flags.extend(self.purpose_flags(launch, program).into_iter().map(Into::into));
            // A child inherits the costs that were not dumped before its fork, and an exec discards them.
            let functions = FORK_FUNCTIONS.iter().chain(&EXEC_FUNCTIONS);
            flags.extend(functions.map(|function| format!("--dump-before={function}").into()));
            if !self.options.all_flags().any(|flag| LOG_FLAGS.iter().any(|start| flag.starts_with(start))) {
                flags.push(log_flag.into());
            }
            flags.extend(self.options.valgrind_flags.iter().cloned());
            // The dumps are combined afterwards, when it is known that each is whole.
            flags.extend(["--combine-dumps=no".into(), format!("--callgrind-out-file={files}").into()]);
        }
        // The pipes for vgdb that this process made as another user are still there, and valgrind would fail on them.
        if rustix::process::geteuid().as_raw() != self.user {
            flags.push("--vgdb=no".into());
        }
        flags.extend(self.exec_flags(launch).into_iter().map(Into::into));
        flags
    }

    fn purpose_flags(&self, launch: &Launch, program: &Program) -> Vec<String> {
        let (mut flags, mut callers) = (Vec::new(), None);
        match self.options.purpose {
            Purpose::Layout => flags.extend(["--dump-instr=yes", "--collect-jumps=yes", "--demangle=no"]),
            Purpose::Stacks if !launch.is_too_large_for_stacks => {
                match self.valgrind.has_whole_stacks {
                    true => flags.extend(WHOLE_STACKS),
                    false => callers = Some(DEEPEST_STACK),
                }
                // This spells each caller as a number. The nearest callers do without, as callgrind_annotate needs.
                flags.push("--compress-mangled=yes");
                flags.extend(program.affords_addresses_in_stacks().then_some("--dump-instr=yes"));
            }
            Purpose::Analysis | Purpose::Stacks => {
                flags.extend(["--dump-instr=yes", "--collect-jumps=yes"]);
                callers = Some(program.callers());
            }
        }
        let flags = flags.into_iter().map(String::from).chain(callers.map(|it| format!("--separate-callers={it}")));
        // Ours would override the user's configuration. A layout needs all of them, whatever that says.
        let is_configured =
            |flag: &String| flag.split_once('=').is_some_and(|(name, _)| self.options.value_of(name).is_some());
        flags.filter(|flag| self.options.purpose == Purpose::Layout || !is_configured(flag)).collect()
    }

    /// Which of the programs that it starts are followed. Only the last list of those to skip counts.
    fn exec_flags(&self, launch: &Launch) -> Vec<String> {
        if !self.options.follows_exec() {
            return Vec::new();
        }
        let privileged = self.privileged.iter().chain(&launch.privileged).map(|path| privileged::pattern(path));
        let skipped = Vec::from_iter(self.options.value_of("--trace-children-skip").into_iter().chain(privileged));
        let skipped = (!skipped.is_empty()).then(|| format!("--trace-children-skip={}", skipped.join(",")));
        ["--trace-children=yes".into()].into_iter().chain(skipped).collect()
    }
}
