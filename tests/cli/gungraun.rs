//! A folder that gungraun wrote. The figures are those that gungraun printed.

use crate::support::{Run, SMALL, Scratch, names, regrind, sample};

const WORDS: &str = "tally/counts/all/words.short";
const SUM: &str = "tally/counts/all/sum.large";

fn on_tree(args: &[&str]) -> Run {
    regrind(args).args(&[&sample("gungraun/results")])
}

#[test]
fn benchmarks_are_named_by_their_path_and_hold_only_the_latest_run() {
    assert_eq!(names(&on_tree(&["parts"]).json()["parts"]), [SUM, WORDS]);
    assert_eq!(on_tree(&["report"]).report().total, 375_198 + 1266);
    assert_eq!(on_tree(&["report", "--part", "words"]).report().total, 1266);
    on_tree(&["report"]).succeeds().says(&["left out", ".old"]);
}

#[test]
fn estimated_cycles_are_gungrauns() {
    let cycles = |part| on_tree(&["report", "--event", "EstimatedCycles", "--part", part]).report().total;
    assert_eq!([cycles(WORDS), cycles(SUM)], [2494, 482_147]);
}

#[test]
fn a_tree_is_compared_with_its_own_baseline() {
    for baseline in [&[][..], &["--baseline", "main"]] {
        let gate = on_tree(&["diff", "--fail-above", "2%"]).args(baseline);
        gate.exits(1).says(&[&format!("{WORDS} grew too much: 159 -> 1,266")]);
    }
    on_tree(&["diff", "--baseline", "other"]).fails_with(&["other", "main"]);
}

#[test]
fn processes_and_threads_add_up_but_other_tools_do_not() {
    let scratch = Scratch::new();
    for name in ["callgrind.f.7.t1.p1.out", "callgrind.f.7.t2.p1.out", "callgrind.f.8.t1.p1.out", "cachegrind.f.out"] {
        scratch.write(&format!("app/all/f/{name}"), SMALL);
    }
    scratch.write("app/all/f/memcheck.f.xtree", SMALL);
    scratch.write("app/all/g/cachegrind.g.out", SMALL);
    let total = |part| regrind(&["report", scratch.root(), "--part", part]).report().total;
    assert_eq!([total("app/all/f"), total("app/all/g")], [300, 100]);
}

#[test]
fn a_benchmark_that_crashed_fails_the_gate() {
    let scratch = Scratch::new();
    for name in ["f/callgrind.f.out", "f/callgrind.f.out.old", "g/callgrind.g.out.old"] {
        scratch.write(name, SMALL);
    }
    regrind(&["diff", scratch.root(), "--fail-above", "2%"]).fails_with(&["measured nothing for g"]);
}
