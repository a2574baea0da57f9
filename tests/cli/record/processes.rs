//! Programs that fork and exec.

use super::{files, record};
use crate::support::{Report, Scratch};

/// Builds `app`, whose `main` has these statements. `work` is there to be counted.
pub fn program(statements: &str) -> Option<Scratch> {
    let scratch = Scratch::workshop(&[])?;
    scratch.shell("mkdir run");
    build(&scratch, statements);
    Some(scratch)
}

/// Builds `app` again, with other statements.
pub fn build(scratch: &Scratch, statements: &str) {
    let includes = ["pthread.h", "signal.h", "stdio.h", "stdlib.h", "sys/wait.h", "unistd.h"]
        .map(|name| format!("#include <{name}>\n"))
        .concat();
    let work = "void work(void) { for (volatile int i = 0; i < 1000; i++); }";
    scratch.write("app.c", format!("{includes}{work}\nint main(int argc, char **argv) {{ {statements} }}"));
    scratch.shell("gcc -g -pthread app.c -o app");
}

fn report(scratch: &Scratch, flags: &str) -> Report {
    scratch.regrind(&format!("record {flags} -o run/p -- ./app")).succeeds();
    scratch.regrind("report run/p").report()
}

fn calls_of_work(scratch: &Scratch, flags: &str) -> u64 {
    report(scratch, flags).get("work").2
}

#[test]
fn what_ran_before_each_exec_is_kept() {
    let again = r#"work(); if (argc < 3) execl("./app", "app", "1", argc == 2 ? "2" : NULL, NULL);"#;
    let Some(scratch) = program(again) else { return };
    assert_eq!(calls_of_work(&scratch, "--for analysis"), 3);
    assert_eq!(scratch.shell("ls -A run"), "p\n");
    scratch.regrind("record --trace-children=no -o run/p -- ./app").succeeds().says(&["exec", "not measured"]);
    assert_eq!(scratch.regrind("report run").report().get("work").2, 1);
    scratch.shell("rm run/p");
    assert_eq!(calls_of_work(&scratch, "--combine-dumps=no"), 3);
    assert_eq!(scratch.shell("ls -A run | xargs"), "p p.1 p.2\n");
    assert_eq!(calls_of_work(&scratch, "--combine-dumps=no --separate-threads=yes"), 3);
    assert_eq!(scratch.shell("ls -A run | xargs"), "p p.1-01 p.2-01\n");
}

#[test]
fn what_ran_before_a_fork_counts_once() {
    let forks = r#"work(); if (!fork()) { work(); execl("/bin/true", "true", NULL); } wait(0); system("true");"#;
    let Some(scratch) = program(forks) else { return };
    assert_eq!(calls_of_work(&scratch, "--for layout"), 2);
    assert_eq!(scratch.regrind("report run").succeeds().stderr, "");
    // The children of the first recording are replaced along with it.
    assert_eq!(calls_of_work(&scratch, "--for layout"), 2);
    let trim = scratch.regrind("trim run --binary app").succeeds();
    assert!(!trim.stderr.contains("more may have run"), "{}", trim.stderr);
}

#[test]
fn the_fork_warning_stops_once_its_advice_is_followed() {
    let Some(scratch) = program("for (int i = 0; i < 2; i++) { work(); if (!fork()) break; wait(0); }") else { return };
    scratch.shell("valgrind --tool=callgrind --callgrind-out-file=run/%p ./app");
    scratch.regrind("report run").succeeds().says(&["--dump-before=fork"]);
    scratch.shell("rm run/*; valgrind --tool=callgrind --dump-before=fork --callgrind-out-file=run/%p ./app");
    assert_eq!(scratch.regrind("report run").succeeds().stderr, "");
    assert_eq!(scratch.regrind("report run").report().get("work").2, 2);
}

#[test]
fn a_child_that_outlives_its_parent_is_waited_for() {
    let Some(scratch) = program("if (!fork()) { usleep(300000); work(); }") else { return };
    assert_eq!(calls_of_work(&scratch, "--for analysis"), 1);
}

#[test]
fn a_daemon_gets_its_profile_when_it_ends() {
    let daemon = r#"if (!fork()) { daemon(1, 0); for (int i = 0; i < 6000 && access("stop", F_OK); i++) usleep(10000); work(); }"#;
    let Some(scratch) = program(daemon) else { return };
    scratch.regrind("record -o run/p -- ./app").succeeds().says(&["still running"]);
    scratch.regrind("report run/p").fails_with(&["part of the run is missing", "still running"]);
    scratch.shell("touch stop; timeout 60 sh -c 'while ls -A run | grep -q regrind; do sleep 0.1; done'");
    assert_eq!(scratch.regrind("report run/p").report().get("work").2, 1);
}

#[test]
fn the_children_of_a_failed_run_stay_apart_from_the_good_profile() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    record(&scratch, "-o p", ":").succeeds();
    for _ in 0..2 {
        record(&scratch, "-o p", "/bin/true; exit 3").exits(3).says(&["no earlier profile was replaced"]);
    }
    let names = "p p.failed p.failed.pid p.failed2 p.failed2.pid";
    assert_eq!(scratch.shell("LC_ALL=C ls -d p* | sed 's/pid.*/pid/' | xargs").trim(), names);
}

#[test]
fn a_benchmark_that_forks_keeps_its_cost_and_that_of_its_children() {
    let Some(scratch) = program("") else { return };
    let source = r#"#include <stdlib.h>
        #include <valgrind/callgrind.h>
        void work(void) {}
        int main(int argc, char **argv) {
            work();
            if (argc > 1) return 0;
            system("./app child; true");
            work();
            CALLGRIND_DUMP_STATS_AT("bench");
            CALLGRIND_DUMP_STATS_AT("idle");
            system("./app later");
        }"#;
    scratch.write("app.c", source);
    scratch.shell("gcc app.c -o app");
    report(&scratch, "--for analysis");
    assert_eq!(scratch.regrind("report run --part bench").report().get("work").2, 3);
}

#[test]
fn the_default_profile_is_the_whole_run() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    record(&scratch, "--for analysis", "/bin/true; :").succeeds();
    assert_eq!(files(&scratch).split(' ').count(), 2);
    assert_eq!(scratch.regrind("report").report().total, scratch.regrind("report .").report().total);
}
