//! A folder in which programs are built with real tools, and profiled.

use std::collections::BTreeMap;

use super::{Run, Scratch, regrind, require, skip, tool};

/// What valgrind needs to record for a layout.
pub const ADDRESSES: &[&str] = &["--dump-instr=yes", "--collect-jumps=yes", "--demangle=no"];

impl Scratch {
    /// A folder with links to lld and `tools`, whatever versions their names carry. `-B.` finds lld there.
    pub fn workshop(tools: &[&str]) -> Option<Self> {
        ["gcc", "nm", "ld.bfd"].into_iter().all(require).then_some(())?;
        let scratch = Self::new();
        for name in ["ld.lld", "valgrind"].iter().chain(tools) {
            std::os::unix::fs::symlink(tool(name)?, scratch.path(name)).unwrap();
        }
        Some(scratch)
    }

    /// A workshop whose clang has address maps and can force attributes.
    pub fn with_recent_clang() -> Option<Self> {
        let scratch = Self::workshop(&["clang"])?;
        let version: u32 = scratch.shell("./clang -dumpversion").split('.').next()?.parse().unwrap();
        (version >= 19).then_some(scratch).or_else(|| {
            skip("clang 19 or later");
            None
        })
    }

    #[track_caller]
    pub fn shell(&self, command: &str) -> String {
        self.run("sh", &["-ec", command])
    }

    /// Profiles a command into `run.out`, and returns that file's path.
    #[track_caller]
    pub fn record(&self, command: &str, flags: &[&str]) -> String {
        self.shell(&format!("valgrind --tool=callgrind --callgrind-out-file=run.out {} {command}", flags.join(" ")));
        self.path("run.out")
    }

    /// Regrind, run in this folder with arguments that hold no blanks.
    pub fn regrind(&self, arguments: &str) -> Run {
        regrind(&Vec::from_iter(arguments.split(' '))).inside(self.root())
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The address of each symbol of a program.
    pub fn symbols(&self, program: &str) -> BTreeMap<String, u64> {
        let listing = self.run("nm", &["--defined-only", program]);
        listing.lines().map(|line| (line[19..].into(), u64::from_str_radix(&line[..16], 16).unwrap())).collect()
    }
}
