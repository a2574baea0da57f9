//! `record`, on the real valgrind.

mod advice;
mod failures;
mod inlining;
mod names;
mod processes;
mod programs;
mod signals;
mod source_files;
mod whole_runs;

use crate::support::{Run, Scratch, regrind};

fn record(scratch: &Scratch, flags: &str, script: &str) -> Run {
    scratch.regrind(&format!("record {flags} -- sh -c")).args(&[script])
}

const REGRIND: &str = env!("CARGO_BIN_EXE_regrind");

fn files(scratch: &Scratch) -> String {
    scratch.shell("ls -A | grep -vxE 'valgrind|ld.lld' | xargs")
}

#[test]
fn the_program_keeps_its_input_output_and_status() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let output =
        record(&scratch, "-o 100%p.out", "read word; echo $word; echo oops >&2; exit 7").stdin("hello\n").exits(7);
    assert_eq!(output.stdout, "hello\n");
    assert!(output.stderr.starts_with("oops\n"));
    output.says(&["regrind report '100%p.out'"]);
    assert_eq!(files(&scratch), "100%p.out\n");
}

#[test]
fn a_failed_run_spares_a_good_profile() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    record(&scratch, "-o run.out", "true").succeeds();
    let good = scratch.read("run.out");
    record(&scratch, "-o run.out", "kill -TERM $$").exits(143).says(&["run.out.failed"]);
    scratch.regrind("record -o run.out -- ./absent").exits(127);
    record(&scratch, "-o run.out --no-such-flag", "true").exits(1);
    assert_eq!((files(&scratch), scratch.read("run.out")), ("run.out run.out.failed\n".into(), good));
}

#[test]
fn each_purpose_gets_its_flags_and_valgrind_its_own() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    record(&scratch, "--for stacks --branch-sim=yes -o run.out", "true").succeeds().says(&["regrind flame"]);
    assert_eq!(scratch.regrind("hot-path run.out -e Bc").json()["estimated"], false);
    record(&scratch, "-o run.out --for layout", "true").succeeds().says(&["--binary /"]);
    assert!(scratch.read("run.out").contains("\njcnd="));
    record(&scratch, "-o run.out", "/bin/true; true").succeeds().says(&["run.out and run.out.pid"]);
}

#[test]
fn the_newest_profile_is_the_default() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    scratch.regrind("report").fails_with(&["regrind record"]);
    record(&scratch, "--for analysis", ": first").succeeds();
    record(&scratch, "--combine-dumps=no --dump-before=exit", ": second").succeeds();
    scratch.write("callgrind.out.9.svg", "<svg/>");
    scratch.regrind("report").succeeds().says(&["reading callgrind.out.", "newest"]);
    let parts = scratch.regrind("parts").json();
    assert!(parts["parts"].as_array().unwrap().iter().all(|part| part["command"].to_string().contains("second")));
}

#[test]
fn without_valgrind_it_says_how_to_get_it() {
    let scratch = Scratch::new();
    let output =
        regrind(&["record", "--", "true"]).inside(scratch.root()).into_command().env("PATH", "").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt install valgrind"));
}

#[test]
fn a_valgrind_with_whole_stacks_is_asked_for_them() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    // Takes any flag, as CodSpeed's build takes these two, and writes its flags as the profile's command.
    let mock = r#"#!/bin/sh
        for flag; do case $flag in --callgrind-out-file=*%p) file=${flag#*=};; esac; done
        [ -z "$file" ] || printf 'cmd: %s\nevents: Ir\nfn=main\n1 1\ntotals: 1\n' "$*" > "${file%??}$$""#;
    scratch.write("mock", mock);
    scratch.shell("mkdir bin; install mock bin/valgrind");
    let mut command = scratch.regrind("record --for stacks -o run.out -- true").into_command();
    assert!(command.env("PATH", scratch.path("bin")).output().unwrap().status.success());
    assert!(scratch.read("run.out").contains(" --separate-callers=all --pop-on-jump "));
}
