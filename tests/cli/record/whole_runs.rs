//! The first file of a recording stands for the whole run, and the gate sees all of it.

use super::processes::{build, program};
use super::{REGRIND, files, record};
use crate::support::Scratch;

const FORKS: &str = "work(); if (!fork()) { work(); work(); _exit(0); } wait(0);";

fn calls(scratch: &Scratch, arguments: &str) -> u64 {
    scratch.regrind(&format!("report {arguments}")).report().get("work").2
}

/// Records `app` as `old.out` and `new.out`, with each of the statements in its `main`.
fn two_runs(statements: [&str; 2], command: &str) -> Option<Scratch> {
    let scratch = program("")?;
    for (side, statements) in ["old", "new"].into_iter().zip(statements) {
        build(&scratch, statements);
        scratch.regrind(&format!("record -o {side}.out -- {command}")).succeeds();
    }
    Some(scratch)
}

#[test]
fn more_work_fails_the_gate_wherever_it_is_done() {
    let work = |times| format!("for (int i = 0; i < {times}; i++) work();");
    let forked = |times| format!("if (!fork()) {{ {} _exit(0); }} wait(0);", work(times));
    let spawned = |times| format!(r#"if (argc == 1) return system("./app 1"); {}"#, work(times));
    for (statements, command) in
        [([10, 50].map(forked), "./app"), ([10, 50].map(spawned), "./app"), ([10, 50].map(work), "env ./app")]
    {
        let Some(scratch) = two_runs([&statements[0], &statements[1]], command) else { return };
        scratch.regrind("diff old.out new.out --fail-above 2%").exits(1);
        scratch.regrind("diff new.out new.out --fail-above 2%").succeeds();
    }
}

#[test]
fn each_file_counts_once_however_the_run_is_named() {
    let Some(scratch) = program(FORKS) else { return };
    scratch.regrind("record -o run/p -- ./app").succeeds();
    let child = scratch.shell("echo run/p.pid*").trim().to_owned();
    let pid = child.trim_start_matches("run/p.pid");
    for names in ["run/p", "run", &format!("run/p {child}"), &format!("./{child} run/p")] {
        assert_eq!(calls(&scratch, names), 3, "{names}");
    }
    assert_eq!([calls(&scratch, &child), calls(&scratch, &format!("run/p --pid {pid}"))], [2, 2]);
    scratch.shell("cat run/* > all; gzip run/*; mv run/p.gz run/renamed");
    assert_eq!([calls(&scratch, "all"), calls(&scratch, "run/renamed")], [3, 3]);
}

#[test]
fn a_run_that_lacks_a_file_is_an_error() {
    let Some(scratch) = two_runs([FORKS, FORKS], "./app") else { return };
    // The child of another run is no substitute, whatever it is called.
    scratch
        .shell("mkdir ci children; cp new.out ci; cp old.out.pid* ci/$(echo new.out.pid*); cp new.out.pid* children");
    for arguments in
        ["report ci/new.out", "flame ci/new.out", "report children", "diff old.out ci/new.out --fail-above 2%"]
    {
        scratch.regrind(arguments).fails_with(&["part of the run is missing"]);
    }
    scratch.regrind("report -").stdin(scratch.read("new.out")).fails_with(&["new.out.pid"]);
    assert_eq!(calls(&scratch, "ci/new.out --allow-truncated"), 1);
}

#[test]
fn a_first_file_that_was_renamed_keeps_its_children() {
    let Some(scratch) = program(FORKS) else { return };
    for _ in 0..3 {
        scratch.regrind("record -o run/new -- ./app").succeeds();
        scratch.shell("mv run/new run/old");
    }
    assert_eq!(calls(&scratch, "run/old"), 3);
    scratch.shell("rm run/old; echo mine > run/new.pid1");
    scratch.regrind("record -o run/new -- ./app").succeeds();
    assert_eq!(scratch.shell("ls -A run | wc -l; cat run/new.pid1"), "3\nmine\n");
}

#[test]
fn a_child_that_was_killed_stops_the_gate() {
    let kills = "int child = fork(); if (!child) for (;;) work(); usleep(300000); kill(child, SIGKILL); wait(0);";
    let Some(scratch) = two_runs([kills, kills], "./app") else { return };
    scratch.regrind("report new.out").succeeds().says(&["./app (process", "is not measured"]);
    scratch.regrind("diff old.out new.out --fail-above 2%").fails_with(&["is not measured", "SIGTERM"]);
}

#[test]
fn work_that_leaves_the_root_is_no_improvement() {
    let bench = |body: &str| {
        format!(
            "void bench(void); bench(); }} void *worker(void *p) {{ for (int i = 0; i < 30; i++) work(); return p; }} void bench(void) {{ {body}"
        )
    };
    let (here, thread) =
        (bench("worker(0);"), bench("pthread_t t; pthread_create(&t, 0, worker, 0); pthread_join(t, 0);"));
    for new in [&thread, &bench(r#"system("true");"#)] {
        let Some(scratch) = two_runs([&here, new], "./app") else { return };
        scratch.regrind("diff old.out new.out --root bench --fail-above 2%").fails_with(&["other threads"]);
        scratch.regrind("diff old.out new.out --root bench").succeeds().says(&["other threads"]);
        scratch.regrind("diff new.out new.out --root bench --fail-above 2%").succeeds();
    }
    // The set-up is outside the root on purpose.
    let Some(scratch) = two_runs([&thread, &format!("work(); work(); {thread}")], "./app") else { return };
    scratch.regrind("diff old.out new.out --root bench --fail-above 2%").succeeds();
}

#[test]
fn a_worker_that_changes_its_user_keeps_its_profile() {
    // One worker has dumped as root before, and one closes all descriptors and starts another program.
    let workers = r#"if (argc > 1) return work(), 0;
        if (!fork()) { system("true"); if (setuid(65534)) abort(); work(); _exit(0); }
        if (!fork()) { if (setuid(65534)) abort(); closefrom(3); execl("./app", "app", "1", NULL); }
        wait(0); wait(0);
        if (setuid(65534)) abort();
        work();
        return !system("cd .regrind* 2>/dev/null");"#;
    let Some(scratch) = program(workers) else { return };
    if scratch.shell("id -u") != "0\n" {
        // CI need not run as root either.
        return eprintln!("skipped: only root can change its user");
    }
    scratch.shell("chmod 755 .");
    assert!(scratch.regrind("record -o p -- ./app").succeeds().stderr.starts_with("note: wrote"));
    assert_eq!(calls(&scratch, "p"), 3);
    assert_eq!(scratch.shell("stat -c '%u %a' p p.pid* | uniq"), "0 600\n");
}

#[test]
fn a_line_feed_in_a_folder_harms_no_profile() {
    let Some(scratch) = program("work();") else { return };
    let folder = "'a\nb: c\n\n1'";
    scratch.shell(&format!(
        "mkdir {folder}; cp app.c {folder}; cd {folder}; gcc -g app.c -o app; {REGRIND} record -o p -- ./app; mv p .."
    ));
    let report = scratch.regrind("report p").report();
    let work = report.functions.iter().find(|function| function.name == "work").unwrap();
    assert!(work.file.as_ref().unwrap().ends_with("/a␊b: c␊␊1/app.c"), "{work:?}");
    assert!(scratch.regrind("annotate p").text().contains("volatile int i"));
}

#[test]
fn a_file_that_grows_beyond_the_limit_is_removed() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    record(&scratch, "-o p", ":").succeeds();
    for command in ["flame p -o flame.svg", "record -o p -- true"] {
        let said = scratch.shell(&format!("ulimit -f 8; {REGRIND} {command} 2>&1 || echo failed"));
        assert!(said.contains("error: ") && said.ends_with("failed\n"), "{said}");
        assert_eq!(files(&scratch), "p\n");
    }
}
