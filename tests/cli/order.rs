//! The function order. The algorithm has its own tests; these check what it is fed.

use crate::support::{Run, Scratch, names, regrind, sample};

#[test]
fn every_function_that_ran_appears_once() {
    let profile = sample("c/stacks.out");
    let order = regrind(&["order", &profile, "--algorithm", "ph"]).json();
    let report = regrind(&["report", &profile]).report();
    let (mut ordered, mut ran) = (names(&order["functions"]), report.names());
    ordered.sort_unstable();
    ran.sort_unstable();
    assert_eq!(ordered, ran);
}

#[test]
fn functions_that_call_each_other_most_are_neighbours() {
    let json = regrind(&["order", &sample("c/flat.out"), "--algorithm", "ph"]).json();
    let order = names(&json["functions"]);
    let place = |name| order.iter().position(|&n| n == name).unwrap();
    for (a, b) in [("make_words", "next_random"), ("add_word", "compare"), ("merge", "compare")] {
        assert_eq!(place(a).abs_diff(place(b)), 1, "{a} and {b}");
    }
}

/// A profile of `/bin/app` in which these functions cost this much.
fn costing(functions: &[(&str, u64)]) -> String {
    let records: String = functions.iter().map(|(name, cost)| format!("fn={name}\n1 {cost}\n")).collect();
    format!("events: Ir\nob=/bin/app\n{records}")
}

fn linker_file(profile: String, format: &str) -> Run {
    regrind(&["order", "-", "--algorithm", "ph", "--format", format]).stdin(profile)
}

#[test]
fn a_linker_gets_only_the_executables_own_symbols() {
    let own = costing(&[("work@@V1", 9), ("(below main)", 8), ("0x0000000000001040", 7), ("main", 6)]);
    let profile = || format!("{own}ob=/lib/libc.so.6\nfn=memcpy\n1 99\n");
    assert_eq!(linker_file(profile(), "lld").text(), "work\nmain\n");
    assert_eq!(linker_file(profile(), "ld64").text(), "_work\n_main\n");
    assert_eq!(linker_file(profile(), "lld").args(&["--object", "libc.so.6"]).text(), "memcpy\n");
}

#[test]
fn demangled_names_need_the_binary() {
    for profile in ["cpp/flat.out", "rust/flat.out"] {
        regrind(&["order", &sample(profile), "--format", "lld"]).fails_with(&["--binary", "--demangle=no"]);
    }
}

#[test]
fn a_name_that_a_format_cannot_express_is_left_out() {
    for (format, name) in [("lld", "#a"), ("ld64", "a#b"), ("script", "a\"b"), ("gold", "a\\b"), ("lld", "a\u{1b}b")] {
        let output = linker_file(costing(&[(name, 9), ("main", 1)]), format).succeeds();
        output.says(&["cannot express"]);
        assert_eq!(output.stdout, linker_file(costing(&[("main", 1)]), format).text());
    }
}

#[test]
fn weights_keep_a_long_run_from_drowning_a_short_one() {
    let scratch = Scratch::new();
    let long = scratch.write("long.out", costing(&[("a", 600), ("shared", 400)]));
    let short = scratch.write("short.out", costing(&[("shared", 1), ("b", 9)]));
    let order = |flags: &[&str]| regrind(&["order", &long, &short, "-a", "ph", "-f", "lld"]).args(flags);
    assert_eq!(order(&[]).text(), "a\nshared\nb\n");
    assert_eq!(order(&["--balance"]).text(), "b\na\nshared\n");
    assert_eq!(order(&["--weights", "0.5,30"]).text(), "a\nb\nshared\n");
    assert_eq!(order(&["--weights", "1,1e300"]).text(), "b\nshared\na\n");
    assert_eq!(order(&["--balance", "--weights", "3,1"]).text(), "a\nshared\nb\n");
    order(&["--weights", "1"]).fails_with(&["one weight for each"]);
    order(&["--weights", "1,nan"]).fails_with(&["positive"]);
}

#[test]
fn balance_counts_each_benchmark_equally() {
    let part = |name, functions| format!("desc: Trigger: Client Request: {name}\n{}", costing(functions));
    let (long, short) = (part("long", &[("a", 600), ("b", 400)]), part("short", &[("c", 10)]));
    let profile = format!("part: 1\n{long}totals: 1000\n\npart: 2\n{short}totals: 10\n");
    assert_eq!(linker_file(profile.clone(), "lld").text(), "a\nb\nc\n");
    assert_eq!(linker_file(profile, "lld").args(&["--balance"]).text(), "c\na\nb\n");
}
