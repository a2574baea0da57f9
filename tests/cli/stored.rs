//! Profiles that an earlier release stored give the figures that it gave. `stored/*/README.md` says how they were made.

use std::fs::File;

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::support::{Folded, Scratch, regrind};

fn stored(name: &str) -> String {
    format!("{}/tests/cli/stored/{name}.gz", env!("CARGO_MANIFEST_DIR"))
}

fn text_of(name: &str) -> String {
    std::io::read_to_string(GzDecoder::new(File::open(stored(name)).unwrap())).unwrap()
}

/// Every key of the stored report has to keep its value. Keys that came later are not compared.
#[track_caller]
fn assert_reports_as_stored(arguments: &[&str], figures: &str) {
    let output = regrind(&["report", "--format", "json"]).args(arguments).succeeds();
    assert_eq!(output.stderr, "");
    let [now, then] = [output.stdout, text_of(figures)].map(|text| serde_json::from_str::<Value>(&text).unwrap());
    for key in ["event", "total", "estimated"] {
        assert_eq!(now[key], then[key], "{key}");
    }
    let [now, then] = [&now, &then].map(|report| report["functions"].as_array().unwrap());
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(then) {
        for (key, value) in then.as_object().unwrap() {
            assert_eq!(&now[key], value, "{key} of {}", then["name"]);
        }
    }
}

#[test]
fn a_plain_recording_keeps_its_figures() {
    assert_reports_as_stored(&[&stored("272aa76/plain.out")], "272aa76/plain.json");
}

#[test]
fn whole_stacks_keep_their_figures_and_their_stacks() {
    assert_reports_as_stored(&[&stored("272aa76/stacks.out")], "272aa76/stacks.json");
    assert_eq!(
        regrind(&["flame", &stored("272aa76/stacks.out")]).folded(),
        Folded::parse(&text_of("272aa76/stacks.folded"))
    );
}

#[test]
fn a_merge_of_recursive_runs_keeps_its_figures() {
    assert!(text_of("272aa76/merged.out").contains("parse_sum'1\n"));
    assert_reports_as_stored(&[&stored("272aa76/merged.out")], "272aa76/merged.json");
}

#[test]
fn a_running_total_can_be_continued() {
    let scratch = Scratch::new();
    let total = scratch.write("total.out", text_of("272aa76/merged.out"));
    regrind(&["merge", &total, &stored("272aa76/plain.out"), "-o", &total]).succeeds();
    assert_reports_as_stored(&[&total], "272aa76/total.json");
}

#[test]
fn a_recording_with_notes_keeps_its_inlined_functions_and_its_child() {
    assert_reports_as_stored(&[&stored("5243a41/run.out"), "--inline-frames"], "5243a41/run.json");
}
