//! Ends processes: first with the signal that was caught, then with SIGTERM, and at last with SIGKILL.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process};

use crate::signals::Caught;

/// How long a process gets for SIGTERM. After as long again for SIGKILL, it is given up on.
const LAST_CHANCE: Duration = Duration::from_secs(3);

/// Sends a signal that was caught to those of the processes that do not have it yet.
pub(crate) fn pass_on(caught: Caught, processes: &[u32]) {
    let Some(signal) = Signal::from_named_raw(caught.signal) else { return };
    // Many programs take a second Ctrl-C for an order to drop their work.
    let has_it = |pid: Pid| caught.is_from_keyboard && getpgid(Some(pid)) == Ok(getpgrp());
    pids(processes).filter(|&pid| !has_it(pid)).for_each(|pid| _ = kill_process(pid, signal));
}

fn pids(processes: &[u32]) -> impl Iterator<Item = Pid> {
    processes.iter().filter_map(|&pid| Pid::from_raw(pid.try_into().ok()?))
}

/// The steps that follow if a signal is not obeyed.
pub(crate) struct Shutdown {
    next_step: Instant,
    has_sent_term: bool,
}

impl Shutdown {
    /// The processes have so long to end by themselves.
    pub fn after(patience: Duration) -> Self {
        Self { next_step: Instant::now() + patience, has_sent_term: false }
    }

    /// Holds the next step back, since a process is seen to be ending.
    pub fn postpone(&mut self) {
        self.next_step = self.next_step.max(Instant::now() + LAST_CHANCE);
    }

    /// Takes the step that is due. Returns whether there is still a process to wait for.
    pub fn press(&mut self, processes: &[u32]) -> bool {
        let now = Instant::now();
        if now >= self.next_step {
            let signal = if self.has_sent_term { Signal::KILL } else { Signal::TERM };
            pids(processes).for_each(|pid| _ = kill_process(pid, signal));
            if !std::mem::replace(&mut self.has_sent_term, true) {
                self.postpone();
            }
        }
        // A process of another user cannot be killed.
        !processes.is_empty() && now < self.next_step + LAST_CHANCE
    }
}
