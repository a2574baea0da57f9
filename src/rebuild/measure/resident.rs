//! Reads how much of the binary's code is in memory as each process ends.
//!
//! A process's mappings are gone once it has ended, so it is stopped on its way out with ptrace. Unlike a preloaded
//! library, that works for static programs too, and for those that end in `_exit`.

use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::sys::ptrace::{self, Event, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::rebuild::trial::Trial;

/// A PIE is loaded at a random page, which shifts it against the kernel's 64 KiB windows. So the figure is a mean.
const RUNS: std::ops::RangeInclusive<u64> = 3..=48;
/// Past the fewest runs, measuring stops after this long.
const PATIENCE: Duration = Duration::from_secs(1);
/// A shell that stops itself, to be attached to, and then becomes the workload.
const WAIT_FOR_TRACER: [&str; 4] = ["sh", "-c", "kill -STOP $$; exec \"$@\"", "sh"];

/// The resident KiB of the binary's code, in the process that has most.
pub(super) fn code_kib(trial: &Trial) -> Result<u64> {
    let inode = trial.stage.path().metadata()?.ino();
    let started = Instant::now();
    let (mut sum, mut runs) = (0, 0);
    while runs < *RUNS.start() || runs < *RUNS.end() && started.elapsed() < PATIENCE {
        let mut most = None;
        for workload in &trial.workloads {
            most = most.max(run_traced(trial.command(&WAIT_FOR_TRACER, workload)?, inode)?);
        }
        sum += most.context("no process had the binary mapped when it ended")?;
        runs += 1;
    }
    Ok((sum + runs / 2) / runs)
}

fn run_traced(mut command: Command, inode: u64) -> Result<Option<u64>> {
    let mut child = crate::runner::spawn(&mut command)?;
    let root = Pid::from_raw(child.id().try_into()?);
    waitpid(root, Some(WaitPidFlag::WUNTRACED))?;
    // The kernel lets go of all that a thread traces when that thread ends.
    let traced = std::thread::spawn(move || trace(root, inode)).join();
    let traced = traced.unwrap_or_else(|_| Err(anyhow!("the tracer failed")));
    if traced.is_err() {
        _ = child.kill();
        _ = child.wait();
    }
    traced
}

/// Follows a process and its children until it has ended.
fn trace(root: Pid, inode: u64) -> Result<Option<u64>> {
    let children = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
    ptrace::seize(root, children | Options::PTRACE_O_TRACEEXIT).context("this system does not allow ptrace")?;
    kill(root, Signal::SIGCONT)?;
    let mut most = None;
    loop {
        let status = waitpid(None, Some(WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD));
        // A process may be killed while it is stopped, so going on can fail.
        match status.context("the workload uses real-time signals, which cannot be passed on")? {
            WaitStatus::Exited(pid, _) | WaitStatus::Signaled(pid, ..) if pid == root => return Ok(most),
            WaitStatus::PtraceEvent(pid, _, event) => {
                if event == Event::PTRACE_EVENT_EXIT as i32 {
                    let mappings = std::fs::read(format!("/proc/{pid}/smaps")).unwrap_or_default();
                    most = most.max(resident_code(&String::from_utf8_lossy(&mappings), inode));
                }
                _ = ptrace::cont(pid, None);
            }
            WaitStatus::Stopped(pid, signal) => _ = ptrace::cont(pid, signal),
            _ => {}
        }
    }
}

/// The `Rss` of the executable mappings of one file, in the text of `smaps`. `None` if it has none.
fn resident_code(mappings: &str, inode: u64) -> Option<u64> {
    let mut kib = None;
    let mut is_code = false;
    for line in mappings.lines() {
        match Vec::from_iter(line.split_ascii_whitespace())[..] {
            ["Rss:", size, _] if is_code => *kib.get_or_insert(0) += size.parse::<u64>().ok()?,
            [range, permissions, _offset, _device, file, ..] if !range.ends_with(':') => {
                is_code = permissions.contains('x') && file.parse() == Ok(inode);
            }
            _ => {}
        }
    }
    kib
}
