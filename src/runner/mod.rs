//! Builds a project, starts its workloads and other programs, waits for them, and sees to it that none of them outlives a signal to this process.

mod cargo;
mod processes;
mod shutdown;
mod workload;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use cargo::Cargo;
pub(crate) use processes::{descendants, with_argument};
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, getpid, set_child_subreaper, wait};
pub(crate) use shutdown::{Shutdown, pass_on};
pub use workload::Workload;

use crate::optimize::shell::shell;
use crate::signals::{self, Caught};

/// How often a process is looked at that cannot be waited for.
pub(crate) const POLL: Duration = Duration::from_millis(5);
/// How long the children get to end by themselves after a signal, when their results are of no more use.
const PATIENCE: Duration = Duration::from_secs(1);
/// Linux's `__WNOTHREAD`, which leaves the children of other threads to those threads.
const OF_THIS_THREAD: WaitOptions = WaitOptions::from_bits_retain(0x2000_0000);

/// How a binary is built.
pub enum Build {
    /// By `cargo build`.
    Cargo(Cargo),
    /// By a command for `sh`, which makes this file.
    Command { line: String, binary: PathBuf },
}

/// Runs a build's command for `sh`, after `prepare` has had its say. Standard output is kept free for a report.
pub(crate) fn build_with(line: &str, prepare: impl FnOnce(&mut Command) -> Result<()>) -> Result<()> {
    let mut command = shell(line);
    prepare(command.stdout(io::stderr()))?;
    let status = status(&mut command).context("cannot run sh")?;
    ensure!(status.success(), "the build ended with {status}");
    Ok(())
}

/// From now on, a signal that ends this process first ends all that it has started.
fn supervise() -> io::Result<()> {
    processes::note_inherited_children();
    signals::stop_children_with(stop_all)
}

fn stop_all(caught: Caught) {
    adopt_orphans();
    pass_on(caught, &descendants());
    let mut shutdown = Shutdown::after(PATIENCE);
    while shutdown.press(&descendants()) {
        std::thread::sleep(POLL);
    }
}

/// A process whose parent ends becomes our child, and not that of `init`, so it can still be found.
fn adopt_orphans() {
    _ = set_child_subreaper(Some(getpid()));
}

/// A program that was started. A thread waits for one at a time.
pub(crate) struct Job(Pid);

impl Job {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        spawn(command).map(|child| Self(Pid::from_child(&child)))
    }

    /// How it ended, if it has.
    pub fn try_wait(&self) -> io::Result<Option<ExitStatus>> {
        self.wait_with(WaitOptions::NOHANG)
    }

    /// Also takes the status of each adopted process that has ended, since until then it seems alive to others.
    fn wait_with(&self, options: WaitOptions) -> io::Result<Option<ExitStatus>> {
        loop {
            match wait(options | OF_THIS_THREAD) {
                Ok(Some((pid, status))) if pid == self.0 => {
                    signals::obey_pending();
                    return Ok(Some(ExitStatus::from_raw(status.as_raw())));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return Ok(None),
                Err(error) => return Err(error.into()),
            }
        }
    }
}

/// Takes the status of the adopted processes that have ended, while this thread has no [`Job`].
pub(crate) fn reap_orphans() {
    while matches!(wait(WaitOptions::NOHANG | OF_THIS_THREAD), Ok(Some(_))) {}
}

/// Runs a command to its end.
pub(crate) fn status(command: &mut Command) -> io::Result<ExitStatus> {
    let job = Job::start(command)?;
    job.wait_with(WaitOptions::empty())?.ok_or_else(|| io::Error::other("the program has no status"))
}

/// Runs a command to its end, with nothing on its standard input, and returns all that it printed.
pub(crate) fn output(command: &mut Command) -> io::Result<Output> {
    output_of_pipes(command.stderr(Stdio::piped()))
}

/// The same, where the command says what becomes of its standard error.
fn output_of_pipes(command: &mut Command) -> io::Result<Output> {
    let output = spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()))?.wait_with_output();
    signals::obey_pending();
    output
}

/// Starts a program that the caller waits for in a way of its own.
pub(crate) fn spawn(command: &mut Command) -> io::Result<std::process::Child> {
    supervise()?;
    adopt_orphans();
    signals::uninterrupted(|| command.spawn())
}
