//! The source files of lines and functions, where valgrind has them wrong, and recordings that start late.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regrind::callgrind::Input;
use regrind::model::Detail;
use regrind::profile::{Profile, Selection};

use crate::support::{Scratch, regrind, require};

/// The statements of both files are on line 3.
const HEADER: &str = "extern volatile long x;\n\nstatic inline void bump(void) { x++; }\n";
const SAME_LINE: &str = r#"#include "sub/app.c"
volatile long x, y; int main(void) { for (int i = 0; i < 1000; i++) {
bump(); y++; y++; y++; y++; y++; y++;
} }
"#;

/// Counting starts while both threads are in code that was inlined from a header. `serve` is later called anew.
const LATE: &str = r"
#include <condition_variable>
#include <thread>
#include <valgrind/callgrind.h>
std::mutex mutex; std::condition_variable changed; bool waits, go; volatile long x;
__attribute__((noipa)) void serve(int depth) {
    for (int i = 0; i < 9999; i++) x = x + 1;
    { std::unique_lock lock(mutex); waits = true; changed.notify_all(); changed.wait(lock, [] { return go; }); }
    if (depth) serve(depth - 1);
    x = 0;
}
int main() {
    std::thread thread(serve, 1);
    { std::unique_lock lock(mutex); changed.wait(lock, [] { return waits; }); }
    CALLGRIND_START_INSTRUMENTATION;
    { std::lock_guard lock(mutex); go = true; }
    changed.notify_all();
    thread.join();
}
";

fn self_costs(scratch: &Scratch) -> BTreeMap<String, i64> {
    let json = scratch.regrind("annotate run.out").json();
    let files = json["files"].as_array().unwrap().iter();
    files.map(|file| (file["file"].as_str().unwrap().into(), file["self"].as_i64().unwrap())).collect()
}

/// Compares the file and the line of each instruction that ran in `./app` with llvm-symbolizer's.
#[track_caller]
fn compare_lines(scratch: &Scratch) {
    let selection = Selection { detail: Detail::Instructions, ..Selection::default() };
    let profile = Profile::read(Input::find(scratch.path("run.out")).unwrap(), &selection).unwrap();
    let sites = profile.measurements().sites.rows().map(|row| row.key).filter(|site| site.line > 0);
    let object = scratch.path("app");
    let sites =
        Vec::from_iter(sites.filter(|it| profile.identity(profile.record(it.record).function).object == object));
    scratch.write("addresses", String::from_iter(sites.iter().map(|site| format!("{:#x}\n", site.address))));
    let answers = scratch.shell("./llvm-symbolizer --output-style=JSON -e app <addresses");
    assert!(sites.len() > 10 && sites.len() == answers.lines().count());
    for (site, answer) in sites.iter().zip(answers.lines()) {
        let innermost = &serde_json::from_str::<serde_json::Value>(answer).unwrap()["Symbol"][0];
        assert_eq!(PathBuf::from(profile.name(site.file)), PathBuf::from(innermost["FileName"].as_str().unwrap()));
        assert_eq!(site.line, innermost["Line"], "{answer}");
    }
}

#[test]
fn neighbouring_lines_of_one_number_stay_in_their_files() {
    let Some(scratch) = Scratch::workshop(&["llvm-symbolizer", "clang"]) else { return };
    scratch.write("sub/app.c", HEADER);
    scratch.write("app.c", SAME_LINE);
    for compiler in ["./clang -gdwarf-4", "gcc -gdwarf-4", "gcc -g"] {
        scratch.shell(&format!("{compiler} -O2 app.c -o app"));
        scratch.regrind("record -o run.out -- ./app").succeeds();
        compare_lines(&scratch);
    }
    scratch.shell("mv app away");
    let recorded = self_costs(&scratch);
    // `x++` is a load, an addition and a store on every processor.
    assert_eq!(recorded[&scratch.path("sub/app.c")], 3000);

    scratch.shell("mv away app");
    scratch.record("./app", &["--dump-instr=yes"]);
    for file in ["app.c", "sub/app.c"].map(|name| scratch.path(name)) {
        assert_eq!(self_costs(&scratch)[&file], recorded[&file]);
    }
}

fn record_late() -> Option<Scratch> {
    let scratch = Scratch::workshop(&[]).filter(|_| require("g++"))?;
    scratch.write("app.cpp", LATE);
    scratch.shell("g++ -std=c++17 -O2 -g -pthread app.cpp -o app");
    scratch.regrind("record --instr-atstart=no -o run.out -- ./app").succeeds();
    Some(scratch)
}

#[test]
fn after_a_late_start_a_function_is_one_row_in_the_file_that_defines_it() {
    let Some(scratch) = record_late() else { return };
    let check = |flags: &str| {
        let json = scratch.regrind(&format!("report run.out -n 0{flags}")).json();
        for name in ["main", "serve(int)"] {
            let rows = Vec::from_iter(json["functions"].as_array().unwrap().iter().filter(|row| row["name"] == name));
            assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["file"])), [&scratch.path("app.cpp")]);
            // The inner call of `serve` has most of the cost, and must not count twice.
            assert!(rows[0]["inclusive"].as_i64() <= json["total"].as_i64());
        }
    };
    check("");
    scratch.shell("sed -i '/^#@/d' run.out");
    check(" --inline-frames");
}

#[test]
fn after_a_late_start_the_binary_is_known_as_the_build_that_ran() {
    let Some(scratch) = record_late() else { return };
    let disassemble = "annotate run.out --binary app --focus serve";
    scratch.regrind(disassemble).succeeds();
    scratch.shell("g++ -std=c++17 -O1 -g -pthread app.cpp -o app");
    scratch.regrind(disassemble).fails_with(&["is not the build that was profiled"]);
}

/// Valgrind saw `main` call the library's `poll` only as that returned. The workers never left it, so it is their root.
const WORKERS: &str = "events: Ir\nfl=a.c\nfn=main\n1 10\ncfn=poll\ncalls=1 1\n2 20\n\
    fn=poll\n5 1010\ncfn=wait\ncalls=9 1\n6 1010\nfn=wait\n7 1010\n";

#[test]
fn folding_does_not_charge_a_thread_to_another_caller_of_its_root() {
    let flags = ["-", "--fold", "poll", "--fold", "wait"];
    let report = regrind(&["report"]).args(&flags).stdin(WORKERS).report();
    assert_eq!([report.get("main"), report.get("poll")], [(30, 30, 0), (2000, 2000, 0)]);

    // Now `wait` stays, and both ways into `poll` lead to it.
    let folded = regrind(&["flame"]).args(&flags[..3]).stdin(WORKERS).folded();
    assert_eq!(["main", "main;wait", "poll", "poll;wait"].map(|stack| folded.through(stack)), [30, 10, 2000, 1000]);
}
