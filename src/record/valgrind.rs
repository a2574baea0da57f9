//! Valgrind's command line.

use std::io::ErrorKind;
use std::process::{Child, Command, Stdio};

use super::program::Program;
use super::{Error, Options, Purpose, Scratch};
use crate::profile::{EXEC_FUNCTIONS, FORK_FUNCTIONS};

/// Only CodSpeed's valgrind has these.
const WHOLE_STACKS: &[&str] = &["--separate-callers=all", "--pop-on-jump"];
/// Stock valgrind needs a limit on the callers. Hardly a stack is this deep, since direct recursion does not count.
const DEEPEST_STACK: u32 = 400;
/// With one of these, the user wants valgrind's messages at once, or elsewhere.
const LOG_FLAGS: [&str; 5] = ["--log-", "--xml", "--vgdb", "--verbose", "-v"];

pub(super) fn callgrind() -> Command {
    let mut command = Command::new("valgrind");
    command.args(["--tool=callgrind", "--quiet"]);
    command
}

/// Whether valgrind can profile a program that does nothing, with the flags given so far.
pub(super) fn works(command: &mut Command) -> bool {
    command.args(["--callgrind-out-file=/dev/null", "--combine-dumps=yes", "/bin/sh", "-c", ":"]).stdin(Stdio::null());
    command.output().is_ok_and(|output| output.status.success())
}

pub(super) fn spawn(
    options: &Options,
    scratch: &Scratch,
    prepare: impl FnOnce(&mut Command) -> std::io::Result<()>,
) -> Result<Child, Error> {
    if options.flags().any(|flag| flag.starts_with("--callgrind-out-file")) {
        return Err(Error::OutFileFlag);
    }
    let folder = scratch.path().to_str().ok_or(Error::FolderName)?.replace('%', "%%");
    let mut command = callgrind();
    command.args(options.purpose_flags());
    // A child inherits the costs that were not dumped before its fork, and an exec discards them.
    for function in FORK_FUNCTIONS.iter().chain(&EXEC_FUNCTIONS) {
        command.arg(format!("--dump-before={function}"));
    }
    if !options.all_flags().any(|flag| LOG_FLAGS.iter().any(|start| flag.starts_with(start))) {
        command.arg(format!("--log-file={folder}/{}/%p", Scratch::LOGS));
    }
    command.args(&options.valgrind_flags);
    // Valgrind empties a combined file at each exec, so dumps are combined afterwards.
    command.args(["--combine-dumps=no", &format!("--callgrind-out-file={folder}/%p")]);
    command.arg("--").arg(&options.program).args(&options.arguments);
    prepare(&mut command).map_err(Error::Run)?;
    command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::NoValgrind,
        _ => Error::Run(error),
    })
}

impl Options {
    fn purpose_flags(&self) -> Vec<String> {
        let (mut flags, mut callers) = (Vec::new(), None);
        match self.purpose {
            Purpose::Analysis => {
                flags.extend(["--dump-instr=yes", "--collect-jumps=yes"]);
                callers = (!self.sets_callers()).then(|| Program::of(self).callers());
            }
            Purpose::Layout => flags.extend(["--dump-instr=yes", "--collect-jumps=yes", "--demangle=no"]),
            Purpose::Stacks => {
                match works(callgrind().args(WHOLE_STACKS)) {
                    true => flags.extend(WHOLE_STACKS),
                    false => callers = (!self.sets_callers()).then_some(DEEPEST_STACK),
                }
                // This spells each caller as a number. The nearest callers do without, as callgrind_annotate needs.
                flags.push("--compress-mangled=yes");
                flags.extend(Program::of(self).affords_addresses_in_stacks().then_some("--dump-instr=yes"));
            }
        }
        let callers = callers.map(|callers| format!("--separate-callers={callers}"));
        flags.into_iter().map(String::from).chain(callers).collect()
    }

    pub(super) fn sets_callers(&self) -> bool {
        self.all_flags().any(|flag| flag.starts_with("--separate-callers="))
    }

    fn flags(&self) -> impl Iterator<Item = String> {
        self.valgrind_flags.iter().map(|flag| flag.to_string_lossy().into_owned())
    }

    /// The flags of VALGRIND_OPTS, and then those that override them.
    fn all_flags(&self) -> impl Iterator<Item = String> {
        let variable = std::env::var("VALGRIND_OPTS").unwrap_or_default();
        Vec::from_iter(variable.split_whitespace().map(String::from)).into_iter().chain(self.flags())
    }

    pub(super) fn combines_dumps(&self) -> bool {
        self.flags().filter(|flag| flag.starts_with("--combine-dumps=")).last().is_none_or(|flag| flag.ends_with("yes"))
    }

    pub(super) fn traces_children(&self) -> bool {
        let flag = self.all_flags().filter(|flag| flag.starts_with("--trace-children=")).last();
        flag.is_some_and(|flag| flag.ends_with("yes"))
    }
}
