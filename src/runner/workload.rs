//! The command lines that run the user's program.

use std::ffi::OsString;
use std::process::Command;

/// A program with its arguments.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// How messages name it.
    pub label: String,
}

impl Workload {
    /// `None` without any word.
    pub fn of_words(words: &[OsString]) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let label = shell_words::join(words.iter().map(|word| word.to_string_lossy()));
        Some(Self { program: program.clone(), arguments: arguments.into(), label })
    }

    /// A command line for `sh`.
    pub fn of_script(line: &str) -> Self {
        Self { program: "sh".into(), arguments: vec!["-c".into(), line.into()], label: line.into() }
    }

    /// The command that runs it, behind the words of a `tool` if there are any.
    pub fn command(&self, tool: &[impl Into<OsString> + Clone]) -> Command {
        let mut words = tool.iter().cloned().map(Into::into).chain([self.program.clone()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).args(&self.arguments);
        command
    }
}
