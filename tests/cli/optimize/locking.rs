//! Runs that meet, and runs that are killed.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;

#[test]
fn a_second_run_waits_for_the_first() {
    let Some(scratch) = project("", &[]) else { return };
    scratch.shell("make && cp app expected");
    let workload = "./app; touch running; for _ in $(seq 600); do test -e go && break; sleep 0.1; done";
    let start = || {
        let mut command = with_make(&scratch, "", &["--no-measure", "--workload", workload]).into_command();
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut first = start();
    wait_for_file(&scratch, "running");
    let mut second = start();
    let mut messages = BufReader::new(second.stderr.take().unwrap()).lines();
    let message = messages.next().unwrap().unwrap();
    scratch.write("go", "");
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert!(message.contains("waiting for another"), "{message}");
    scratch.shell("cmp app expected && ! ls -A | grep regrind");
}

#[test]
fn a_killed_run_is_undone_by_the_next_run_or_build() {
    // The program kills regrind once the new layout has taken the binary's place.
    let is_laid_out = "(unsigned long)f24 < (unsigned long)f9";
    let kill = format!("int kill(int, int); if ({is_laid_out} && !unlink(\"once\")) kill(getppid(), 9);");
    let Some(scratch) = project(&kill, &[]) else { return };
    scratch.shell("make && cp app expected && mkdir tmp");
    let killed = |arguments: &[&str]| {
        scratch.write("once", "");
        let run = with_make(&scratch, "", arguments).env("TMPDIR", &scratch.path("tmp"));
        assert_eq!(run.into_command().output().unwrap().status.code(), None);
        scratch.shell("! cmp app expected");
    };
    killed(&[]);
    scratch.shell("make && cmp app expected");

    killed(&["--workload", "exec ./app"]);
    with_make(&scratch, "missing-target", &[]).fails_with(&["the build ended with"]);
    scratch.shell("cmp app expected && ! ls -A | grep regrind");
}
