//! One plain file from many.

use std::fs;

use crate::support::{Scratch, edges, regrind, require, sample};

fn merge(scratch: &Scratch, name: &str, args: &[&str]) -> String {
    let merged = scratch.path(name);
    regrind(&["merge", "-o", &merged]).args(args).succeeds();
    merged
}

#[test]
fn a_merged_file_gives_the_same_figures() {
    let scratch = Scratch::new();
    let samples = ["c/flat.out", "c/stacks.out", "c/instr.out", "rust/stacks.out", "codspeed", "php/xdebug.out"];
    for profile in samples.map(sample) {
        println!("merging {profile}");
        let merged = merge(&scratch, "merged.out", &[&profile]);
        assert_eq!(regrind(&["report", &merged]).succeeds().stderr, "");
        regrind(&["report", &merged]).report().assert_same(&regrind(&["report", &profile]).report());
        assert_eq!(edges(&regrind(&["edges", &merged]).json()), edges(&regrind(&["edges", &profile]).json()));
    }
}

#[test]
fn chains_go_and_recursion_marks_stay() {
    let text = regrind(&["merge", &sample("c/stacks.out")]).text();
    assert!(text.contains(") merge_sort'2\n") && !text.contains("'main"));
    assert_eq!(text.matches("next_random").count(), 1, "names are compressed");
}

#[test]
fn every_event_is_kept() {
    let scratch = Scratch::new();
    let merged = merge(&scratch, "merged.out", &[&sample("codspeed")]);
    assert_eq!(regrind(&["report", &merged, "--event", "Dw"]).report().total, 7899 + 77);
}

#[test]
fn a_selection_is_merged() {
    let scratch = Scratch::new();
    let selection =
        [&sample("codspeed"), "--part", "sum_to", "--root", "__codspeed_root_frame__", "--fold", "Builtins_"];
    let merged = merge(&scratch, "merged.out", &selection);
    let mut selected = regrind(&["report"]).args(&selection).report();
    // A profile counts a call under its caller, and the root's caller is cut off.
    let root = selected.functions.iter_mut().find(|it| it.name.contains("__codspeed_root_frame__")).unwrap();
    assert!(std::mem::take(&mut root.calls) > 0);
    regrind(&["report", &merged]).report().assert_same(&selected);
}

#[test]
fn grouping_does_not_matter() {
    let scratch = Scratch::new();
    let [a, b, c] = ["c/stacks.out", "rust/flat.out", "c/instr.out"].map(sample);
    let at_once = merge(&scratch, "abc", &[&a, &b, &c]);
    let left = merge(&scratch, "ab-c", &[&merge(&scratch, "ab", &[&a, &b]), &c]);
    let right = merge(&scratch, "a-bc", &[&a, &merge(&scratch, "bc", &[&b, &c])]);
    let report = regrind(&["report", &a, &b, &c]).report();
    for merged in [&at_once, &left, &right] {
        regrind(&["report", merged]).report().assert_same(&report);
        assert!(fs::read(merged).unwrap() == fs::read(&at_once).unwrap(), "{merged}");
    }
}

#[test]
fn an_input_can_be_the_output() {
    let scratch = Scratch::new();
    let profile = sample("c/flat.out");
    let sum = merge(&scratch, "sum.out", &[&profile]);
    merge(&scratch, "sum.out", &[&sum, &profile]);
    assert_eq!(regrind(&["report", &sum]).report().total, 2 * 1_533_939);
}

#[test]
fn callgrind_annotate_opens_it() {
    if !require("callgrind_annotate") {
        return;
    }
    let scratch = Scratch::new();
    let merged = merge(&scratch, "merged.out", &[&sample("c/stacks.out")]);
    let table = scratch.run("callgrind_annotate", &["--auto=no", &merged]);
    for (cost, name) in [("1,533,939", "PROGRAM TOTALS"), ("253,710", "words.c:compare")] {
        assert!(table.lines().any(|row| row.contains(cost) && row.contains(name)), "{table}");
    }
}

#[test]
fn events_of_any_bytes_survive() {
    let merged = regrind(&["merge", "-"]).stdin(b"events: \xff\xff \xff\x0b\xc2\x85 \xfe\nfn=f\n1 1 2 3\n").text();
    assert_eq!(regrind(&["report", "-"]).stdin(merged).report().get("f"), (1, 1, 0));
}
