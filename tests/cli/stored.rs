//! Profiles that an earlier release stored give the figures that it gave. `stored/*/README.md` says how they were made.

use std::fs::File;

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::support::{Folded, Scratch, regrind};

fn stored(name: &str) -> String {
    format!("{}/tests/cli/stored/272aa76/{name}.gz", env!("CARGO_MANIFEST_DIR"))
}

fn text_of(name: &str) -> String {
    std::io::read_to_string(GzDecoder::new(File::open(stored(name)).unwrap())).unwrap()
}

/// Every key of the stored report has to keep its value. Keys that came later are not compared.
#[track_caller]
fn assert_reports_as_stored(profile: &str, figures: &str) {
    let output = regrind(&["report", profile, "--format", "json"]).succeeds();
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
    assert_reports_as_stored(&stored("plain.out"), "plain.json");
}

#[test]
fn whole_stacks_keep_their_figures_and_their_stacks() {
    assert_reports_as_stored(&stored("stacks.out"), "stacks.json");
    assert_eq!(regrind(&["flame", &stored("stacks.out")]).folded(), Folded::parse(&text_of("stacks.folded")));
}

#[test]
fn a_merge_of_recursive_runs_keeps_its_figures() {
    assert!(text_of("merged.out").contains("parse_sum'1\n"));
    assert_reports_as_stored(&stored("merged.out"), "merged.json");
}

#[test]
fn a_running_total_can_be_continued() {
    let scratch = Scratch::new();
    let total = scratch.write("total.out", text_of("merged.out"));
    regrind(&["merge", &total, &stored("plain.out"), "-o", &total]).succeeds();
    assert_reports_as_stored(&total, "total.json");
}
