//! Xdebug's one block for each call, in order of return.

use std::fs;

use crate::support::{Folded, regrind, sample};

fn recorded() -> String {
    fs::read_to_string(sample("php/xdebug.out")).unwrap()
}

#[test]
fn inclusive_cost_is_exact_under_recursion() {
    let report = regrind(&["report", &sample("php/xdebug.out")]).report();
    assert_eq!((report.event.as_str(), report.total), ("Time_(10ns)", 10_840));
    assert_eq!(report.get("fib"), (4837, 4837, 67));
    assert_eq!(report.get("{main}"), (3268, 10_840, 0));
    assert_eq!(report.get("dispatch"), (1338, 1338 + 4837 + 666 + 342, 2));
}

#[test]
fn the_true_call_tree_is_rebuilt() {
    let folded = regrind(&["flame", &sample("php/xdebug.out")]).folded();
    assert_eq!(folded.ending("{main};Page->title;dispatch"), 580);
    assert_eq!(folded.through("{main};Page->title;dispatch;escape"), 666 + 342);
    assert_eq!(folded.through("{main};Page->body;dispatch;fib"), 4837);
}

#[test]
fn an_event_name_may_hold_parentheses() {
    let run = regrind(&["report", &sample("php/xdebug.out"), "--event", "Memory_(bytes)"]);
    assert_eq!(run.report().get("php::htmlspecialchars").0, 160);
}

#[test]
fn appended_runs_add_up() {
    let run = format!("\n==== NEW PROFILING FILE {}\n{}", "=".repeat(46), recorded());
    let report = regrind(&["report", "-"]).stdin(run.repeat(2)).report();
    assert_eq!(report.get("fib"), (2 * 4837, 2 * 4837, 2 * 67));
}

#[test]
fn an_aborted_run_is_read_with_a_warning() {
    let whole = recorded();
    let aborted = &whole[..whole.find("fl=(2)\nfn=(7) {main}").unwrap()];
    let output = regrind(&["flame", "-", "--format", "folded"]).stdin(aborted).succeeds();
    output.says(&["warning"]);
    assert_eq!(Folded::parse(&output.stdout).total(), 10_840 - 3268);
}

#[test]
fn freed_memory_is_a_negative_cost() {
    let profile = "version: 1\ncreator: xdebug 2.9.8 (PHP 7.4.3)\ncmd: t.php\npart: 1\npositions: line\n\n\
        events: Time Memory\n\nfl=(1) t.php\nfn=(1) release\n2 5 -300\n\n\
        fl=(1)\nfn=(2) {main}\n1 7 1000\ncfl=(1)\ncfn=(1)\ncalls=1 0 0\n4 5 -300\n\nsummary: 12 4096\n";
    let report = regrind(&["report", "-", "--event", "Memory"]).stdin(profile).report();
    assert_eq!((report.total, report.get("release").0), (700, -300));
}

#[test]
fn the_calls_of_lines_cost_what_their_edges_do() {
    let profile = sample("php/xdebug.out");
    let (edges, listing) = (regrind(&["edges", &profile]).json(), regrind(&["annotate", &profile]).json());
    let items = |json: &serde_json::Value, key: &str| json[key].as_array().unwrap().clone();
    let lines = items(&listing, "files").into_iter().flat_map(|file| items(&file, "lines"));
    let calls = Vec::from_iter(lines.flat_map(|line| items(&line, "calls")));
    for callee in ["dispatch", "Page->title"] {
        let sum = |calls: &[serde_json::Value]| -> i64 {
            calls.iter().filter(|call| call["callee"] == callee).map(|call| call["inclusive"].as_i64().unwrap()).sum()
        };
        assert!(sum(&calls) > 0);
        assert_eq!(sum(&calls), sum(&items(&edges, "edges")));
    }
}
