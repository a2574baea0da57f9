//! Runs the user's own commands.

use std::process::{Command, Output, Stdio};

/// A failed command's message shows this much of what it printed, which is where the cause usually stands.
const LAST_LINES: usize = 20;

/// A command line for `sh`, with nothing on its standard input.
pub(crate) fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]).stdin(Stdio::null());
    command
}

/// The end of a sentence about a command that failed, and its last messages.
pub(crate) fn how_it_ended(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines = Vec::from_iter(stderr.lines());
    let last_lines = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
    format!("ended with {}\n{last_lines}", output.status).trim_end().into()
}
