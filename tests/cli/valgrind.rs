//! Fresh recordings, so that the valgrind and compiler at hand are read right too.

use crate::support::{Scratch, edges, regrind, require, sample};

fn build_sample() -> Option<Scratch> {
    if !(require("valgrind") && require("gcc")) {
        return None;
    }
    let scratch = Scratch::new();
    let [main, words, formulas] = ["c/main.c", "c/words.c", "c/formulas.c"].map(sample);
    scratch.run("gcc", &["-g", "-O0", &main, &words, &formulas, "-o", "app"]);
    Some(scratch)
}

/// Returns a folder with the dumps of one run of `./app`.
fn record(scratch: &Scratch, flags: &[&str]) -> String {
    let folder = scratch.path(&format!("run{}", flags.concat()));
    std::fs::create_dir(&folder).unwrap();
    let out = format!("--callgrind-out-file={folder}/callgrind.out.%p");
    scratch.run("valgrind", &[&["--tool=callgrind", &out], flags, &["./app"]].concat());
    folder
}

/// Expects each way of recording to give the figures of a plain one.
fn agree_with_the_defaults(ways: &[&[&str]]) {
    let Some(scratch) = build_sample() else {
        return;
    };
    let plain = record(&scratch, &[]);
    let report = regrind(&["report", &plain]).report();
    let calls = edges(&regrind(&["edges", &plain]).json());
    assert_eq!(report.get("merge_sort").2, 2047);
    for flags in ways {
        println!("recorded with {flags:?}");
        let other = record(&scratch, flags);
        regrind(&["report", &other]).report().assert_same(&report);
        assert_eq!(edges(&regrind(&["edges", &other]).json()), calls);
        assert_eq!(regrind(&["flame", &other]).folded().total(), report.total);
    }
}

#[test]
fn contexts_change_no_figure() {
    agree_with_the_defaults(&[
        &["--separate-callers=100"],
        &["--separate-callers=2", "--separate-recs=5"],
        &["--separate-callers=100", "--compress-mangled=yes"],
    ]);
}

#[test]
fn spelling_changes_no_figure() {
    agree_with_the_defaults(&[
        &["--compress-strings=no", "--compress-pos=no"],
        &["--dump-instr=yes", "--collect-jumps=yes", "--dump-bb=yes"],
    ]);
}

#[test]
fn periodic_dumps_add_up_to_one_dump() {
    agree_with_the_defaults(&[&["--dump-every-bb=50000"], &["--dump-every-bb=50000", "--combine-dumps=yes"]]);
}

#[test]
fn whole_stacks_give_the_inclusive_cost_that_a_flat_profile_reports() {
    let Some(scratch) = build_sample() else {
        return;
    };
    let report = regrind(&["report", &record(&scratch, &[])]).report();
    let folded = regrind(&["flame", &record(&scratch, &["--separate-callers=100"])]).folded();
    for name in ["main", "for_each", "merge_sort", "parse_sum", "parse_product", "parse_atom"] {
        let (own, inclusive, _) = report.get(name);
        assert_eq!((folded.ending(name), folded.through(name)), (own, inclusive), "{name}");
    }
    assert_eq!(folded.through("index_words;for_each;evaluate"), 0);
}

fn build(source: &str) -> Option<Scratch> {
    if !(require("valgrind") && require("gcc")) {
        return None;
    }
    let scratch = Scratch::new();
    scratch.write("app.c", source);
    scratch.run("gcc", &["-g", "-O0", "-pthread", "app.c", "-o", "app"]);
    Some(scratch)
}

#[test]
fn threads_add_up_or_are_selected() {
    let source = "#include <pthread.h>
        void step(void) {}
        void *worker(void *none) { for (int i = 0; i < 30; i++) step(); return none; }
        int main(void) { pthread_t t; pthread_create(&t, 0, worker, 0); pthread_join(t, 0); step(); }";
    let Some(scratch) = build(source) else { return };
    let run = record(&scratch, &["--separate-threads=yes"]);
    let steps = |flags: &[&str]| regrind(&["report", &run]).args(flags).report().get("step").2;
    assert_eq!(steps(&[]), 31);
    assert_eq!(steps(&["--thread", "1"]), 1);
    assert_eq!(steps(&["--thread", "2"]), 30);
}

#[test]
fn a_child_that_repeats_its_parent_is_pointed_out() {
    let source = "#include <sys/wait.h>\n#include <unistd.h>\nint main(void) { if (fork()) wait(0); }";
    let Some(scratch) = build(source) else { return };
    regrind(&["report", &record(&scratch, &[])]).succeeds().says(&["fork"]);
}
