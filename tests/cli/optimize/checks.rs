//! What keeps a broken result from being shipped.

use super::*;

/// Holds as built, and not once the functions that ran are gathered.
const DEPENDS_ON_LAYOUT: &str =
    "(unsigned long)f9 - (unsigned long)f8 < 5000 && (unsigned long)f24 > (unsigned long)f9";

#[test]
fn other_output_or_another_status_is_rejected() {
    for (statement, complaint) in [("puts(\"near\");", "standard output"), ("{} else return 3;", "exit status: 3")] {
        let Some(scratch) = project(&format!("if ({DEPENDS_ON_LAYOUT}) {statement}"), &[]) else { return };
        scratch.write("dist/app", "earlier");
        with_make(&scratch, "", &[]).exits(1).says(&[complaint, "dist/app was not written"]);
        assert_eq!(scratch.read("dist/app"), "earlier");
        scratch.shell("./app");
    }
}

#[test]
fn output_that_varies_by_itself_is_recognised() {
    let Some(scratch) = project("printf(\"%d\\n\", getpid());", &[]) else { return };
    let output = with_make(&scratch, "", &["--no-measure"]).succeeds();
    output.says(&["many times", "standard output of `./app` varies by itself"]);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(report["compared"], serde_json::json!(["exit status", "standard error"]));
}

#[test]
fn a_linker_that_ignores_the_layout_is_found_out() {
    let Some(scratch) = project("", &[]) else { return };
    let without_script = "for word; do shift; case $word in --script=*) ;; *) set -- \"$@\" \"$word\";; esac; done";
    scratch.write("ld", format!("#!/bin/sh\n{without_script}\nexec ld.bfd \"$@\"\n"));
    scratch.shell("chmod +x ld");
    with_make(&scratch, "", &[]).exits(1).says(&["did not follow the planned order"]);
}

#[test]
fn a_workload_has_to_run_the_binary_and_be_repeatable() {
    let Some(scratch) = project("", &[]) else { return };
    scratch.shell("make && cp app copy");
    for (workload, complaint) in [
        ("./copy", "no workload ran"),
        ("./missing", "exit status: 127"),
        ("./app && mkdir once", "cannot be repeated"),
        ("rm app && make", "the workload replaced"),
    ] {
        with_make(&scratch, "", &["--workload", workload]).fails_with(&[complaint]);
        scratch.shell("cmp app copy");
    }
}

#[test]
fn a_signal_leaves_the_builds_binary_in_place() {
    let Some(scratch) = project("", &[]) else { return };
    scratch.shell("make && cp app expected && mkdir tmp && ls -A > files");
    // The script stops regrind once the new layout has taken the binary's place.
    let workload = "./app; if ! cmp -s app expected && [ -z \"$LD_PRELOAD\" ]; then kill $PPID; sleep 1; fi";
    let run = with_make(&scratch, "", &["--workload", workload]).env("TMPDIR", &scratch.path("tmp"));
    assert_eq!(run.into_command().output().unwrap().status.code(), None);
    scratch.shell("cmp app expected && ls -A | cmp - files && rmdir tmp");
}

#[test]
fn callgrinds_flags_in_the_environment_do_not_stop_the_simulation() {
    let Some(scratch) = project("", &[]) else { return };
    let output = with_make(&scratch, "", &[]).env("VALGRIND_OPTS", "--dump-line=yes --separate-recs=3").succeeds();
    assert!(!output.stderr.contains("cannot measure iTLB"), "{}", output.stderr);
}
