//! Finds the processes that still run under a recording's valgrind.
//!
//! They are no longer our children once their parent has ended, so they are found by their command
//! line, which names the scratch folder. A program that was started by an untraced exec does not name it.

use std::fs;
use std::path::Path;

use memchr::memmem;

use super::POLL;

pub(super) struct Watch {
    /// The end of valgrind's `--callgrind-out-file` flag.
    mark: Vec<u8>,
    /// The processes that the last search found.
    known: Vec<u32>,
}

impl Watch {
    pub fn new(scratch: &Path) -> Self {
        let name = scratch.file_name().unwrap_or_default().as_encoded_bytes();
        Self { mark: [name, b"/%p\0"].concat(), known: Vec::new() }
    }

    pub fn any_running(&mut self) -> bool {
        if !self.known.iter().any(|&pid| self.is_recorded(pid)) {
            self.known = self.running();
        }
        !self.known.is_empty()
    }

    /// One search can miss a process that forks or execs just then, so there are two.
    pub fn running(&self) -> Vec<u32> {
        let mut pids = self.search();
        std::thread::sleep(POLL);
        pids.extend(self.search());
        pids.sort_unstable();
        pids.dedup();
        pids
    }

    fn search(&self) -> Vec<u32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|&pid| self.is_recorded(pid)).collect()
    }

    fn is_recorded(&self, pid: u32) -> bool {
        fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| memmem::find(&line, &self.mark).is_some())
    }
}
