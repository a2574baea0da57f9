//! A CodSpeed run: a folder of processes, a part for each benchmark, a harness and JIT code.

use std::fs;

use crate::support::{Folded, Run, Scratch, edges, regrind, sample};

const FIB: &str = "benches/math.c::fib[15]";
const SUM: &str = "benches/math.c::sum_to[1000]";
const FIB_TOTAL: i64 = 31_586;
const SUM_TOTAL: i64 = 30_236;
const JIT: &str = "JS:*sumTo sum.js:1:15";
/// Ten calls of 3n + 2 instructions.
const JIT_COST: i64 = 10 * (3 * 1000 + 2);
const ROOT: &str = "__codspeed_root_frame__";

fn on_run(args: &[&str]) -> Run {
    regrind(args).args(&[&sample("codspeed")])
}

#[test]
fn parts_lists_benchmarks_by_uri_and_marks_the_rest() {
    let json = on_run(&["parts"]).json();
    let parts = json["parts"].as_array().unwrap().iter();
    let parts = parts.map(|p| (p["name"].as_str().unwrap(), p["total"].as_i64().unwrap()));
    let costly: Vec<_> = parts.filter(|part| part.1 > 0).collect();
    assert_eq!(costly, [(FIB, FIB_TOTAL), (SUM, SUM_TOTAL)]);
    let table = on_run(&["parts"]).text().to_lowercase();
    assert!(table.contains("metadata") && table.contains("termination"), "{table}");
}

#[test]
fn parts_add_up_or_are_selected() {
    let total = |flags: &[&str]| on_run(&["report"]).args(flags).report().total;
    assert_eq!(total(&[]), FIB_TOTAL + SUM_TOTAL);
    assert_eq!(total(&["--part", "fib"]), FIB_TOTAL);
    // Parts are numbered through all inputs, and the shell's comes first.
    assert_eq!(total(&["--part", "4"]), SUM_TOTAL);
    assert_eq!(total(&["--part", "fib", "--part", "sum_to"]), FIB_TOTAL + SUM_TOTAL);
}

#[test]
fn a_uri_copied_from_the_list_selects_its_benchmark() {
    assert_eq!(on_run(&["report", "--part", FIB]).report().total, FIB_TOTAL);
}

#[test]
fn a_pattern_that_matches_nothing_lists_what_there_is() {
    on_run(&["report", "--part", "sort"]).fails_with(&["sort", FIB, SUM]);
    on_run(&["report", "--root", "no_such_frame"]).fails_with(&["no_such_frame"]);
}

#[test]
fn a_false_recursion_mark_loses_no_cost() {
    // Valgrind calls the harness `measure'2` from the second benchmark on.
    assert_eq!(on_run(&["report"]).report().get("measure").1, FIB_TOTAL + SUM_TOTAL);
    assert_eq!(on_run(&["report", "--part", "sum_to"]).report().get("measure").1, SUM_TOTAL);
}

#[test]
fn the_root_cuts_the_harness_off() {
    let report = on_run(&["report", "--part", "fib", "--root", ROOT]).report();
    assert_eq!(report.total, 31_580);
    assert_eq!(report.get("fib"), (31_563, 31_563, 1973));
    assert_eq!(report.all("measure"), []);
    let folded = on_run(&["flame", "--root", ROOT]).folded();
    assert!(folded.0.keys().all(|stack| stack.starts_with(ROOT)), "{folded:?}");
    assert_eq!(folded.total(), 31_580 + 30_230);
}

#[test]
fn the_perf_map_beside_the_profile_names_jit_code() {
    assert_eq!(on_run(&["report"]).report().get(JIT), (JIT_COST, JIT_COST, 10));
}

#[test]
fn a_given_perf_map_names_the_addresses_within_its_ranges() {
    let scratch = Scratch::new();
    let map = scratch.write("jit.map", "1000 10 first one\n0x2000 0x10 second\n");
    let block = |(address, cost): (u64, u64)| format!("fn={address:#018x}\n0 {cost}\n");
    let blocks = [(0x1000, 1), (0x100f, 2), (0x1010, 4), (0x2008, 8)].map(block).concat();
    let profile = format!("events: Ir\nob=???\nfl=???\n{blocks}");
    let folded = regrind(&["flame", "-", "--perf-map", &map]).stdin(profile).folded();
    assert_eq!(folded, Folded::parse("first one 3\n0x0000000000001010 4\nsecond 8"));
}

#[test]
fn each_process_has_its_own_perf_map() {
    let scratch = Scratch::new();
    for (pid, name) in [(7, "seven"), (8, "eight")] {
        let profile = format!("pid: {pid}\nevents: Ir\nob=???\nfl=???\nfn=0x0000000000001000\n0 {pid}\n");
        scratch.write(&format!("{pid}.out"), profile);
        scratch.write(&format!("perf-{pid}.map"), format!("1000 10 {name}\n"));
    }
    assert_eq!(regrind(&["flame", scratch.root()]).folded(), Folded::parse("seven 7\neight 8"));
}

#[test]
fn a_folded_frame_gives_its_cost_and_its_callees_to_its_caller() {
    let report = on_run(&["report", "--fold", "Builtins_"]).report();
    assert_eq!(report.total, FIB_TOTAL + SUM_TOTAL);
    assert_eq!(report.all("Builtins_CallFunction"), []);
    assert_eq!(report.get("bench_sum"), (91 + 110, 30_221, 1));
    let calls = edges(&on_run(&["edges", "--fold", "Builtins_"]).json());
    assert_eq!(calls[&format!("bench_sum -> {JIT}")], 10);
    let folded = on_run(&["flame", "--fold", "Builtins_*"]).folded();
    assert_eq!(folded.ending(&format!("bench_sum;{JIT}")), JIT_COST);
}

#[test]
fn each_benchmark_gets_its_own_picture() {
    let scratch = Scratch::new();
    on_run(&["flame", "--per-benchmark", "-o", &scratch.path("svg")]).succeeds();
    let files = fs::read_dir(scratch.path("svg")).unwrap();
    let pictures = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let shown = |svg: String| [FIB, "bench_fib", SUM, "bench_sum"].map(|name| svg.contains(name));
    let mut shown: Vec<_> = pictures.map(shown).collect();
    shown.sort_unstable();
    assert_eq!(shown, [[false, false, true, true], [true, true, false, false]]);
}

#[test]
fn no_uri_escapes_the_folder_or_overwrites_another_picture() {
    let part = |uri| format!("desc: Trigger: Client Request: {uri}\nevents: Ir\nfn=f\n0 1\ntotals: 1\n");
    let uris = ["../up", "a/b", "a:b", &"long".repeat(100)];
    let numbered = uris.iter().zip(1..).map(|(uri, n)| format!("part: {n}\n{}", part(uri)));
    let scratch = Scratch::new();
    let run = regrind(&["flame", "-", "--per-benchmark", "-o", &scratch.path("svg")]);
    run.stdin(numbered.collect::<String>()).succeeds();
    assert_eq!(fs::read_dir(scratch.root()).unwrap().count(), 1);
    assert_eq!(fs::read_dir(scratch.path("svg")).unwrap().count(), uris.len());
}

const INLINED: &str = "\
events: Ir
fn=sum
0 10
cfni=fold
0 60
cfni=???
0 6
cfn=weigh
calls=3 0
0 24
cfni=last
0 1

fn=weigh
0 24
";

#[test]
fn inline_frames_are_not_calls() {
    let report = regrind(&["report", "-"]).stdin(INLINED).report();
    assert_eq!(report.names(), ["sum", "weigh"]);
    assert_eq!(report.get("sum"), (77, 101, 0));
}

#[test]
fn inline_frames_are_drawn_and_marked() {
    let folded = regrind(&["flame", "-"]).stdin(INLINED).folded();
    assert_eq!(folded, Folded::parse("sum 16\nsum;fold_[i] 60\nsum;last_[i] 1\nsum;weigh 24"));
    let folded = regrind(&["flame", "-", "--no-inline-frames"]).stdin(INLINED).folded();
    assert_eq!(folded, Folded::parse("sum 77\nsum;weigh 24"));
}
