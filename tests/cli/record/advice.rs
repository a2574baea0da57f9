//! What `record` says about a program, and whose flags count.

use super::processes::program;
use super::{REGRIND, record};
use crate::support::{Scratch, require};

#[test]
fn a_program_without_names_or_lines_is_told_so_before_it_runs() {
    let Some(scratch) = program(r#"fputs("running\n", stderr);"#).filter(|_| require("rustc")) else { return };
    scratch.write("main.rs", r#"fn main() { eprintln!("running") }"#);
    for (build, lack) in [
        ("gcc -g app.c -o app", None),
        ("rustc -g main.rs -o app", None),
        ("rustc -O main.rs -o app", Some("no debug information")),
        ("gcc -g -s app.c -o app", Some("no symbols")),
        ("gcc app.c -o app", Some("no debug information")),
    ] {
        scratch.shell(build);
        let said = scratch.regrind("record -o p -- ./app").succeeds().stderr;
        let before = said.split_once("running\n").unwrap().0;
        assert!(lack.map_or(before.is_empty(), |lack| before.contains(lack)), "{build}: {said}");
    }
    record(&scratch, "-o p", "./app; true").succeeds().says(&["./app has no debug information", "-g"]);
}

#[test]
fn valgrinds_noise_about_dwarf_5_is_one_line_at_most() {
    let Some(scratch) = Scratch::with_recent_clang() else { return };
    scratch.write("a.c", "int main(void) { return 0; }");
    scratch.shell("./clang -O1 -gdwarf-5 a.c -o app");
    let said = scratch.regrind("record -o p -- ./app").succeeds().stderr;
    assert!(said.to_lowercase().matches("dwarf 5").count() <= 1 && !said.contains("###"), "{said}");
}

#[test]
fn flags_count_wherever_valgrind_finds_them() {
    let Some(scratch) = program("work();") else { return };
    let has_callers = |setup: &str, flags: &str| {
        scratch.shell(&format!(
            "rm -f .valgrindrc run/.valgrindrc; {setup} HOME=$PWD/run {REGRIND} record {flags} -o p -- ./app"
        ));
        scratch.read("p").contains(" work'main")
    };
    assert!(has_callers("", "--memcheck:separate-callers=0"));
    assert!(!has_callers("", "--callgrind:separate-callers=0"));
    assert!(!has_callers("echo --separate-callers=0 > run/.valgrindrc;", ""));
    assert!(!has_callers("echo --callgrind:separate-callers=0 > .valgrindrc; chmod 644 .valgrindrc;", ""));
    assert!(has_callers("echo --separate-callers=0 > run/.valgrindrc; VALGRIND_OPTS=--separate-callers=1", ""));
    assert!(has_callers("VALGRIND_OPTS=--separate-callers=0", "--command-line-only=yes"));
}

#[test]
fn callgrind_annotate_reads_a_run_that_forks_once_it_is_merged() {
    let Some(scratch) = program("work(); if (!fork()) work(); wait(0);").filter(|_| require("callgrind_annotate"))
    else {
        return;
    };
    scratch.regrind("record -o p -- ./app").succeeds();
    scratch.regrind("merge p -o merged").succeeds();
    let (listing, report) =
        (scratch.shell("callgrind_annotate --auto=no merged 2>&1"), scratch.regrind("report p").report());
    let figure = |name: &str| {
        listing.lines().find(|line| line.contains(name)).unwrap().split_whitespace().next().unwrap().replace(',', "")
    };
    assert_eq!(
        [figure("PROGRAM TOTALS"), figure(":work")],
        [report.total, report.get("work").0].map(|it| it.to_string())
    );
}

#[test]
fn costs_follow_their_lines_when_a_source_has_changed() {
    let Some(scratch) = program("\nwork();\nwork(); work();\nreturn 0;") else { return };
    scratch.regrind("record -o p -- ./app").succeeds();
    let texts = || {
        let listing = scratch.regrind("annotate p --focus main -C 0").json();
        let calling = listing["files"][0]["lines"].as_array().unwrap().iter().filter(|line| line["called"] != 0);
        Vec::from_iter(calling.map(|line| line["text"].as_str().unwrap().to_owned()))
    };
    scratch.shell("touch -d tomorrow app.c");
    let output = scratch.regrind("annotate p --focus main").succeeds();
    assert!(output.stderr.is_empty() && output.stdout.contains("(0.0%) in its own code; "), "{}", output.stdout);
    scratch.shell(
        "sed -i '1i// One.\\n// Two.' app.c; sed -i 's/^work(); work();/abort();/' app.c; touch -d 2001-01-01 app.c",
    );
    assert_eq!(texts(), ["work();", ""]);
    scratch.regrind("view p -o page.html").succeeds().says(&["app.c has changed since the recording"]);
}

#[test]
fn own_code_counts_where_it_was_inlined_into_the_standard_library() {
    let Some(scratch) = Scratch::workshop(&[]).filter(|_| require("rustc")) else { return };
    let body = "assert!((0..std::hint::black_box(20000u64)).map(|it| it.to_string().len()).sum::<usize>() > 0)";
    scratch.write("lib.rs", format!("#[test] fn sums() {{ {body} }}"));
    scratch.shell("rustc --test -O -g lib.rs -o app");
    scratch.regrind("record -o p -- ./app").succeeds();
    let report = scratch.regrind("report p --mine").json();
    let own = report["functions"].as_array().unwrap().iter().filter(|row| row["origin"] == "own");
    assert!(own.map(|row| row["self"].as_i64().unwrap()).sum::<i64>() * 2 > report["total"].as_i64().unwrap());
}
