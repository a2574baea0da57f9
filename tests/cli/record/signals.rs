//! A signal to regrind alone reaches all that it started.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use super::REGRIND;
use super::processes::program;
use crate::support::Scratch;

/// Runs regrind until `pids` has so many lines, signals it, and checks that those processes are gone when it is.
fn interrupt(scratch: &Scratch, arguments: &[&str], processes: usize, signal: &str) -> ExitStatus {
    scratch.write("pids", "");
    // The tests may themselves run as a background job, which ignores SIGINT.
    let mut command = std::process::Command::new("env");
    command.args(["--default-signal", REGRIND]).args(arguments).current_dir(scratch.root());
    let mut regrind =
        command.env("TMPDIR", scratch.path("run")).stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while scratch.read("pids").lines().count() < processes {
        assert_eq!(regrind.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(50));
    }
    scratch.shell(&format!("kill -{signal} {}", regrind.id()));
    let status = regrind.wait().unwrap();
    for pid in scratch.read("pids").lines() {
        let state = std::fs::read_to_string(Path::new("/proc").join(pid).join("stat")).unwrap_or_default();
        assert!(state.is_empty() || state.contains(") Z "), "{state}");
    }
    status
}

const WAITS: &str =
    r#"work(); FILE *pids = fopen("pids", "a"); fprintf(pids, "%d\n", getpid()); fclose(pids); sleep(600);"#;

#[test]
fn a_recording_that_is_stopped_keeps_the_profile_of_each_process() {
    let Some(scratch) = program(WAITS) else { return };
    for (signal, number) in [("INT", 2), ("TERM", 15), ("HUP", 1)] {
        let script = "(setsid ./app &); ./app & ./app";
        let status = interrupt(&scratch, &["record", "-o", signal, "--", "sh", "-c", script], 3, signal);
        assert_eq!(status.code(), Some(128 + number));
        assert_eq!(scratch.regrind(&format!("report {signal}")).report().get("work").2, 3);
    }
}

#[test]
fn a_program_that_ignores_the_signal_is_killed() {
    let Some(scratch) = program(&format!("signal(SIGTERM, SIG_IGN); {WAITS}")) else { return };
    assert_eq!(interrupt(&scratch, &["record", "--", "./app"], 1, "TERM").code(), Some(137));
}

#[test]
fn optimize_ends_by_the_signal_in_every_step_and_leaves_nothing() {
    let under_valgrind = format!(r#"if (getenv("VALGRIND_LAUNCHER")) {{ signal(SIGINT, _exit); {WAITS} }}"#);
    let Some(scratch) = program(&under_valgrind) else { return };
    scratch.write("better", "earlier");
    let build = "gcc -O1 -ffunction-sections -fdata-sections app.c -o app";
    let waits = "(sleep 600 & echo $! >> pids); sleep 600";
    for (build, workload) in [(waits, "./app"), (build, waits), (build, "./app")] {
        let arguments = ["optimize", "--build", build, "--binary", "app", "-o", "better", "--workload", workload];
        assert_eq!(interrupt(&scratch, &arguments, 1, "INT").signal(), Some(2));
        assert_eq!(scratch.shell("cat better; ls -A run"), "earlier");
    }
}
