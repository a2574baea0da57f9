//! Runs the binary.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

use super::{Folded, Report};

/// A command line that has not run yet.
#[must_use]
pub struct Run(Command);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

pub fn regrind(args: &[&str]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_regrind"));
    command.env_remove("COLUMNS").env_remove("CLICOLOR_FORCE");
    Run(command).args(args)
}

impl Run {
    pub fn args(mut self, args: &[&str]) -> Self {
        self.0.args(args);
        self
    }

    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes.as_ref()).unwrap();
        file.rewind().unwrap();
        self.0.stdin(file);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn inside(mut self, folder: &str) -> Self {
        self.0.current_dir(folder);
        self
    }

    pub fn into_command(self) -> Command {
        self.0
    }

    #[track_caller]
    pub fn exits(mut self, status: i32) -> Output {
        let output = self.0.output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(status), "{:?}\n{stderr}", self.0);
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Output { stdout, stderr }
    }

    #[track_caller]
    pub fn succeeds(self) -> Output {
        self.exits(0)
    }

    /// Expects status 2, no output, and a message that holds all of `phrases`.
    #[track_caller]
    pub fn fails_with(self, phrases: &[&str]) {
        let output = self.exits(2);
        assert_eq!(output.stdout, "");
        output.says(phrases);
    }

    #[track_caller]
    pub fn text(self) -> String {
        self.succeeds().stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.args(&["--format", "json"]).text()).unwrap()
    }

    #[track_caller]
    pub fn report(self) -> Report {
        serde_json::from_value(self.json()).unwrap()
    }

    #[track_caller]
    pub fn folded(self) -> Folded {
        Folded::parse(&self.args(&["--format", "folded"]).text())
    }
}

impl Output {
    /// The rest of the line on standard error that starts with `lead`, such as the flags to link with.
    #[track_caller]
    pub fn advice(&self, lead: &str) -> String {
        self.stderr.lines().find_map(|line| line.trim().strip_prefix(lead)).expect(&self.stderr).into()
    }

    /// Expects all of `phrases` on standard error.
    #[track_caller]
    pub fn says(&self, phrases: &[&str]) {
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in: {}", self.stderr);
        }
    }
}
