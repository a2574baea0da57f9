//! What `-o` replaces, and what it leaves alone.

mod folders;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::support::{COMMANDS, SMALL, Scratch, regrind};

const REGRIND: &str = env!("CARGO_BIN_EXE_regrind");

fn with_profile() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("p", SMALL);
    scratch
}

#[test]
fn no_command_replaces_an_input() {
    let scratch = with_profile();
    scratch.write("q", format!("pid: 7\n{SMALL}"));
    scratch.shell("echo '10 10 jit' | tee names > perf-7.map; ln -s p link");
    for command in COMMANDS {
        for rest in ["p -o p", "p -o link", "p --perf-map names -o names", "q -o perf-7.map", ". -o perf-7.map"] {
            let run = regrind(command).args(&Vec::from_iter(rest.split(' ')));
            run.inside(scratch.root()).fails_with(&["is an input"]);
        }
        let command = command.join("' '");
        assert!(scratch.shell(&format!("! {REGRIND} '{command}' - -o p < p 2>&1")).contains("standard input"));
    }
    scratch.regrind("pack p --binary /bin/true --map names -o names").fails_with(&["is an input"]);
    assert_eq!((scratch.read("p"), scratch.shell("cat names perf-7.map")), (SMALL.into(), "10 10 jit\n".repeat(2)));
}

#[test]
fn a_merged_file_can_be_a_running_total() {
    let scratch = with_profile();
    scratch.regrind("merge p -o total").succeeds();
    scratch.regrind("merge total p -o total").succeeds();
    assert_eq!(scratch.regrind("report total").report().total, 200);
}

#[test]
fn output_goes_through_symbolic_links() {
    let scratch = with_profile();
    scratch.shell("mkdir a; ln -s a/second first; ln -s file a/second; ln -s loop loop");
    for command in ["report", "edges"] {
        scratch.regrind(&format!("{command} p -o first")).succeeds();
        assert_eq!(scratch.read("a/file"), scratch.regrind(&format!("{command} p")).text());
    }
    assert_eq!(scratch.shell("readlink first a/second"), "a/second\nfile\n");
    scratch.regrind("report p -o loop").fails_with(&["loop"]);
}

#[test]
fn a_redirected_descriptor_is_appended_to() {
    let scratch = with_profile();
    let report = scratch.regrind("report p").text();
    scratch.shell(&format!("{{ echo before; {REGRIND} report p -o /dev/stdout; echo after; }} > log"));
    scratch.shell(&format!("{REGRIND} report p -o /dev/fd/3 3>> log"));
    assert_eq!(scratch.read("log"), format!("before\n{report}after\n{report}"));
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let scratch = Scratch::new();
    // A chain of calls has gigabytes of folded stacks, so the signal arrives while they are written.
    let depth = 30_000;
    let chain = (0..depth).map(|n| format!("fn=f{n}\n1 1\ncfn=f{}\ncalls=1 1\n1 {}\n", n + 1, depth - n));
    scratch.write("p", format!("events: Ir\n{}fn=f{depth}\n1 1\n", String::from_iter(chain)));
    let count = || fs::read_dir(scratch.root()).unwrap().count();
    let mut child = scratch.regrind("flame p --format folded -o out").into_command().spawn().unwrap();
    while count() == 1 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().signal(), count()), (Some(15), 1));
}
