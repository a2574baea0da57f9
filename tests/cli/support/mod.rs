//! What the subjects share: running the binary, reading its output, and files to give it.

mod figures;
mod run;
mod scratch;
#[cfg(target_os = "linux")]
mod workshop;

use std::io::Write;

pub use figures::{Folded, Report, edges, names};
pub use run::{Run, regrind};
pub use scratch::{Scratch, gzip};
#[cfg(target_os = "linux")]
pub use workshop::ADDRESSES;

/// `main` costs 10 and calls `work` three times, which costs 90.
pub const SMALL: &str = "\
# callgrind format
version: 1
creator: callgrind-3.19.0
positions: line
events: Ir

ob=(1) /bin/app
fl=(1) app.c
fn=(1) main
1 10
cfn=(2) work
calls=3 5
2 90

fn=(2)
5 90

totals: 100
";

/// An earlier run for `diff`, which takes the profile that a test adds as the later one.
const BASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/c/flat.out");

/// Every command that reads profiles, and each kind of output. Each takes one more profile.
pub const COMMANDS: &[&[&str]] = &[
    &["parts"],
    &["report"],
    &["report", "--format", "json"],
    &["report", "--format", "csv"],
    &["edges"],
    &["hot-path"],
    &["order"],
    &["flame"],
    &["flame", "--format", "folded"],
    &["flame", "--format", "speedscope"],
    &["edges", "--format", "dot"],
    &["report", "--group-by", "file"],
    &["annotate"],
    &["annotate", "--format", "json"],
    &["merge"],
    &["view"],
    &["diff", BASE],
    &["diff", BASE, "--format", "json"],
    &["diff", BASE, "--format", "csv"],
    &["diff", BASE, "--format", "markdown"],
    &["diff", BASE, "--format", "github"],
    &["diff", BASE, "--format", "svg"],
    &["diff", BASE, "--format", "html"],
];

/// Runs one of the [`COMMANDS`] so that its result is on standard output. By itself, `view` prints only a path.
pub fn printing(command: &[&str]) -> Run {
    regrind(command).args(if command[0] == "view" { &["-o", "/dev/stdout"] } else { &[] })
}

/// The path of a file or folder under `samples/`.
pub fn sample(name: &str) -> String {
    format!("{}/samples/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Whether `tool` is installed. A test without its tool is skipped, except in CI, where it fails.
#[must_use]
pub fn require(tool: &str) -> bool {
    self::tool(tool).is_some()
}

/// Like [`require`], but gives the tool's path. That is the newest `name-VERSION`, or else `name`.
#[must_use]
pub fn tool(name: &str) -> Option<String> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let names = (14..40).rev().map(|version| format!("{name}-{version}")).chain([name.to_owned()]);
    let mut paths = names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name)));
    if let Some(path) = paths.find(|path| path.is_file()) {
        return Some(path.to_str().unwrap().into());
    }
    skip(name);
    None
}

/// Says that the test cannot run without `what`, or in CI fails it.
pub fn skip(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "CI needs {what}");
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // Not `eprintln!`, which the test harness hides when a test passes.
    _ = writeln!(std::io::stderr(), "skipped {test}: {what} is not installed");
}
