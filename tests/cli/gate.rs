//! The gate: what it checks one by one, and when it refuses to judge.

use crate::support::{Run, Scratch, gzip, regrind};

fn flat(cost: u64) -> String {
    format!("cmd: ./app\nevents: Ir\nfl=a.c\nfn=main\n1 {cost}\nsummary: {cost}\n")
}

/// A part in which `harness`, in one object, calls `work`, in another.
fn benchmark(name: &str, harness: u64, work: u64) -> String {
    format!(
        "desc: Trigger: Client Request: {name}\nevents: Ir\nob=runner\nfn=harness\n1 {harness}\ncob=lib\ncfn=work\n\
         calls=1 1\n1 {work}\nob=lib\nfn=work\n1 {work}\ntotals: {}\n",
        harness + work
    )
}

fn process(pid: u64, spawned: u64, cost: u64) -> String {
    format!(
        "pid: {pid}\ndesc: Spawned pid: {spawned}\ndesc: Trigger: Program termination\nevents: Ir\nfn=child\n0 {cost}\n\
         totals: {cost}\n"
    )
}

fn gate(scratch: &Scratch) -> Run {
    regrind(&["diff", "old", "new", "--fail-above", "2%"]).inside(scratch.root())
}

#[test]
fn files_of_one_name_are_checked_pair_by_pair() {
    let scratch = Scratch::new();
    for (side, small) in [("old", 1000), ("new", 3000)] {
        scratch.write(&format!("{side}/deep/er/small.out"), flat(small));
        scratch.write(&format!("{side}/large.out"), flat(1_000_000));
    }
    gate(&scratch).exits(1).says(&["deep/er/small.out grew too much: 1,000 -> 3,000"]);
}

#[test]
fn a_name_that_is_only_a_pid_pairs_nothing() {
    let scratch = Scratch::new();
    for (name, cost) in [("old/7.out", 10), ("old/8.out", 900), ("new/7.out", 900), ("new/8.out", 10)] {
        scratch.write(name, flat(cost));
    }
    gate(&scratch).succeeds();
}

#[test]
fn a_benchmark_owns_the_processes_that_it_spawned_to_any_depth() {
    let scratch = Scratch::new();
    for (side, cost) in [("old", 500), ("new", 1000)] {
        let parts = [benchmark("compile", 5, 5), benchmark("other", 0, 1_000_000)];
        let parent = format!("pid: 34\npart: 1\ndesc: Spawned pid: 35\n{}part: 2\n{}", parts[0], parts[1]);
        scratch.write(&format!("{side}/34.out"), parent);
        scratch.write(&format!("{side}/35.out"), process(35, 2, 20));
        // Process ids wrap around, so a grandchild may be read first.
        scratch.write(&format!("{side}/2.out"), process(2, 3, cost));
        scratch.write(&format!("{side}/33.out"), process(33, 34, 7));
    }
    assert_eq!(regrind(&["report", &scratch.path("new"), "--part", "compile"]).report().total, 1030);
    gate(&scratch).exits(1).says(&["compile grew too much: 530 -> 1,030"]);
}

#[test]
fn each_benchmark_is_checked_under_the_same_scope_as_the_total() {
    let run = |harness, work| benchmark("a", harness, work) + &benchmark("b", 10, 9000);
    let scratch = Scratch::new();
    scratch.write("old", run(10_000, 100));
    for scope in [["--root", "work"], ["--object", "lib"]] {
        scratch.write("new", run(10_000, 150));
        gate(&scratch).args(&scope).exits(1).says(&["a grew too much: 100 -> 150"]);
        scratch.write("new", run(11_000, 100));
        gate(&scratch).args(&scope).succeeds();
    }
    scratch.write("new", run(10_000, 900));
    gate(&scratch).args(&["--object", "runner"]).succeeds();
    gate(&scratch).args(&["--object", "runner", "--fold", "work"]).exits(1);
}

#[test]
fn what_measured_nothing_is_an_error_and_no_improvement() {
    let scratch = Scratch::new();
    scratch.write("old", benchmark("a", 1, 1) + &benchmark("b", 1, 1));
    scratch.write("new", "creator: callgrind-3.19.0\nevents: Ir\ntotals: 0\n");
    gate(&scratch).fails_with(&["measured nothing"]);
    scratch.write("new", benchmark("a", 1, 1) + &benchmark("b", 0, 0));
    gate(&scratch).fails_with(&["measured nothing for b"]);
    scratch.write("new", benchmark("a", 1, 1) + &benchmark("b", 1, 1).replace("work", "renamed"));
    gate(&scratch).args(&["--root", "work"]).fails_with(&["measured nothing for b"]);
    scratch.write("new", benchmark("c", 1, 1));
    gate(&scratch).fails_with(&["none of the old run's benchmarks"]);
}

#[test]
fn a_profile_that_cannot_be_read_is_never_passed_over() {
    let scratch = Scratch::new();
    for name in ["old/a.out", "old/b.out", "new/a.out"] {
        scratch.write(name, flat(100));
    }
    let damaged = [&b""[..], b"cmd: ./app\n", b"# callgrind format\nver", b"\0\0\0\0", &gzip(flat(100))[..12]];
    for bytes in damaged {
        scratch.write("new/b.out", bytes);
        gate(&scratch).fails_with(&["b.out"]);
    }
}

#[test]
fn limits_take_an_event_and_a_floor() {
    let scratch = Scratch::new();
    scratch.write("old", "events: Ir Dr\nfn=main\n1 10000 100\n");
    scratch.write("new", "events: Ir Dr\nfn=main\n1 10300 150\n");
    let with = |flags: &[&str]| regrind(&["diff", "old", "new"]).args(flags).inside(scratch.root());
    with(&["--fail-above", "2% and 1,000"]).succeeds();
    with(&["--fail-above", "2% and 299"]).exits(1);
    with(&["--fail-above", "5%", "--fail-above", "Dr=50%"]).succeeds();
    with(&["--fail-above", "5%", "--fail-above", "Dr=49%"]).exits(1).says(&["100 -> 150 (+50, +50.00%) Dr"]);
    with(&["--event", "Ir,Dr", "--fail-above", "5%"]).exits(1).says(&["Dr"]);
    with(&["--fail-above", "Dw=5%"]).fails_with(&["Dw"]);
    with(&["--fail-above", "1,5"]).fails_with(&["expected a limit"]);
}
