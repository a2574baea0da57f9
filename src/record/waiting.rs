//! Waits for the processes of a run, and passes signals on to them meanwhile.

use std::io;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::launcher::Settings;
use super::scratch::Scratch;
use crate::runner::{self, Job, POLL, Shutdown};
use crate::signals::Shield;

/// How long the program gets to obey a signal. All that it does is slow under valgrind.
const PROGRAM_PATIENCE: Duration = Duration::from_secs(10);
/// How long its children get once it has ended. A shell's background jobs ignore SIGINT.
const CHILD_PATIENCE: Duration = Duration::from_secs(2);
/// Searching all processes takes a while, so it is not done at each poll.
const SEARCH_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Waiter<'a> {
    run_flag: String,
    scratch: &'a Scratch,
    shield: Option<&'a Shield>,
    was_signalled: bool,
    shutdown: Option<Shutdown>,
    bytes_written: u64,
}

impl<'a> Waiter<'a> {
    pub fn new(settings: &Settings, scratch: &'a Scratch, shield: Option<&'a Shield>) -> Self {
        Self { run_flag: settings.run_flag(), scratch, shield, was_signalled: false, shutdown: None, bytes_written: 0 }
    }

    /// Waits for the first process.
    pub fn program(&mut self, job: &Job) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = job.try_wait()? {
                return Ok(status);
            }
            self.pass_on_signals();
            let is_stopping = self.shutdown.is_some() && self.press();
            std::thread::sleep(if is_stopping { SEARCH_INTERVAL } else { POLL });
        }
    }

    /// Returns the recorded processes that still run at the deadline. After a signal, all are stopped.
    pub fn children(&mut self, deadline: Option<Instant>) -> Vec<u32> {
        self.shutdown = None;
        loop {
            runner::reap_orphans();
            self.pass_on_signals();
            if self.was_signalled {
                self.shutdown.get_or_insert_with(|| Shutdown::after(CHILD_PATIENCE));
                if !self.press() {
                    return self.recorded();
                }
            } else {
                // Without descendants nothing can be left, unless another process started the run.
                let is_over = deadline.is_some() && runner::descendants().is_empty();
                let running = if is_over { Vec::new() } else { self.recorded() };
                if running.is_empty() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return running;
                }
            }
            std::thread::sleep(SEARCH_INTERVAL);
        }
    }

    fn pass_on_signals(&mut self) {
        for caught in self.shield.map(Shield::take_caught).unwrap_or_default() {
            runner::pass_on(caught, &self.all());
            self.was_signalled = true;
            // An interactive program takes Ctrl-C for its own ends, and its user is there to stop it.
            if !caught.is_from_keyboard {
                self.shutdown.get_or_insert_with(|| Shutdown::after(PROGRAM_PATIENCE));
            }
        }
    }

    /// Goes on with the shutdown, but never while valgrind writes a dump. Returns whether a process is left.
    fn press(&mut self) -> bool {
        let (processes, bytes) = (self.all(), self.scratch.bytes_written());
        let is_dumping = std::mem::replace(&mut self.bytes_written, bytes) != bytes;
        self.shutdown.as_mut().is_some_and(|shutdown| {
            if is_dumping {
                shutdown.postpone();
            }
            shutdown.press(&processes)
        })
    }

    /// The processes of the run, under valgrind or not.
    fn all(&self) -> Vec<u32> {
        let mut pids = runner::descendants();
        let daemons =
            Vec::from_iter(runner::with_argument(&self.run_flag).into_iter().filter(|pid| !pids.contains(pid)));
        pids.extend(daemons);
        pids
    }

    /// Those under valgrind. One search can miss a process that forks or execs just then, so there are two.
    fn recorded(&self) -> Vec<u32> {
        let mut pids = runner::with_argument(&self.run_flag);
        std::thread::sleep(2 * POLL);
        pids.extend(runner::with_argument(&self.run_flag));
        pids.sort_unstable();
        pids.dedup();
        pids
    }
}
