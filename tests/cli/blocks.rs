//! Rebuilds the control flow of real programs, and hands the result to BOLT and to clang.

use serde_json::Value;

use crate::support::{ADDRESSES, Scratch};

const ROUNDS: u64 = 5000;

fn build(compiler: &str, tools: &[&str], recording: &[&str]) -> Option<Scratch> {
    let scratch =
        if compiler.starts_with("./clang") { Scratch::with_recent_clang() } else { Scratch::workshop(tools) }?;
    scratch.write("branchy.c", include_str!("programs/branchy.c"));
    scratch.shell(&format!("{compiler} -O2 -g -gdwarf-4 branchy.c -o app"));
    scratch.record("./app", recording);
    Some(scratch)
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn list<'a>(json: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    json[key].as_array().unwrap().iter()
}

/// What enters a block leaves it, except where the function starts and ends.
#[track_caller]
fn conserves_flow(scratch: &Scratch, function: &str, calls: u64) -> Value {
    let json = scratch.regrind(&format!("blocks run.out -b app --focus {function}")).json();
    let mut ended = 0;
    for block in list(&json, "blocks") {
        let sum = |end| -> u64 {
            list(&json, "edges").filter(|edge| edge[end] == block["name"]).map(|edge| number(&edge["count"])).sum()
        };
        let count = number(&block["count"]);
        assert_eq!(sum("to") + if block["name"] == "b0" { calls } else { 0 }, count, "{function}: {block}");
        match block["exit"].as_str().unwrap() {
            "end" | "tail call" => ended += count - sum("from"),
            _ => assert_eq!(sum("from"), count, "{function}: {block}"),
        }
    }
    assert_eq!(ended, calls, "{function}");
    json
}

#[test]
fn flow_is_conserved() {
    let contexts = [ADDRESSES, &["--separate-callers=3", "--dump-every-bb=30000", "--combine-dumps=yes"]].concat();
    for (compiler, recording) in [
        ("gcc", ADDRESSES),
        ("gcc -fno-pie -no-pie", &contexts),
        ("./clang", &ADDRESSES[..2]),
        ("./clang -fbasic-block-address-map", ADDRESSES),
    ] {
        let Some(scratch) = build(compiler, &[], recording) else { return };
        conserves_flow(&scratch, "main", 1);
        let [biased, choose, split, libraries] =
            ["biased", "choose", "split", "libraries"].map(|function| conserves_flow(&scratch, function, ROUNDS));
        assert!(list(&biased, "blocks").any(|block| block["count"] == 0 && block["source"] == ""));
        assert!(
            list(&biased, "blocks")
                .any(|block| block["count"] == ROUNDS / 20 && block["source"].to_string().contains("branchy.c:16"))
        );
        let cases = Vec::from_iter(list(&choose, "edges").filter(|edge| edge["indirect"] == true).map(|e| &e["count"]));
        assert_eq!([0, ROUNDS / 5].map(|count| cases.iter().filter(|&&case| case == count).count()), [2, 5]);
        assert!(list(&split, "blocks").any(|block| block["count"] == ROUNDS / 1000));
        assert!(list(&libraries, "blocks").any(|block| block["exit"] == "tail call"));
    }
}

#[test]
fn the_program_is_the_sum_of_its_functions() {
    let Some(scratch) = build("gcc", &[], ADDRESSES) else { return };
    for algorithm in ["ph", "ext-tsp"] {
        let json = scratch.regrind(&format!("blocks run.out -b app -a {algorithm}")).json();
        for key in ["taken_branches", "source_taken_branches", "fall_throughs", "executed_bytes", "span"] {
            assert_eq!(
                number(&json[key]),
                list(&json, "functions").map(|function| number(&function[key])).sum::<u64>()
            );
        }
        assert!(number(&json["taken_branches"]) < number(&json["source_taken_branches"]));
        assert!(list(&json, "functions").all(|function| function["name"] != "split.cold"));
    }
    assert!(scratch.regrind("blocks run.out -b app").text().contains("\next-tsp "));
}

#[test]
fn a_profile_that_cannot_serve_is_refused() {
    let Some(scratch) = build("gcc", &[], &["--dump-instr=yes"]) else { return };
    scratch.regrind("blocks run.out -b app").fails_with(&["no jumps", "--collect-jumps=yes"]);
    scratch.shell("mv run.out jumpless.out");
    scratch.record("./app", &["--collect-jumps=yes"]);
    scratch.regrind("blocks run.out -b app").fails_with(&["--dump-instr=yes"]);
    scratch.record("./app", &[ADDRESSES, &["--cache-sim=yes"]].concat());
    scratch.regrind("blocks run.out jumpless.out -b app").fails_with(&["only some"]);
    scratch.regrind("blocks run.out -b app -e Dr").fails_with(&["--event Ir"]);
    scratch.regrind("blocks run.out").fails_with(&["--binary"]);
    scratch.regrind("blocks run.out -b app --focus nothing").fails_with(&["nothing"]);
    scratch.regrind("blocks run.out -b app -f clusters").fails_with(&["-fbasic-block-address-map"]);
    scratch.shell("gcc -O2 -B. -fuse-ld=lld branchy.c -Wl,--emit-relocs -o app");
    scratch.regrind("blocks run.out -b app -f bolt").fails_with(&["not the build that was profiled"]);
}

/// The taken branches of the functions in branchy.c, in the present order and in the proposed one.
fn taken(scratch: &Scratch) -> [u64; 2] {
    let json = scratch.regrind("blocks run.out -b app").json();
    ["source_taken_branches", "taken_branches"].map(|key| number(&json[key]))
}

#[test]
fn clang_builds_the_predicted_layout() {
    let compiler = "./clang -fbasic-block-address-map";
    let Some(scratch) = build(compiler, &[], ADDRESSES) else { return };
    let ([before, predicted], expected) = (taken(&scratch), scratch.shell("./app"));
    scratch.regrind("blocks run.out -b app -f clusters -o list.txt").succeeds().says(&["sections=list=list.txt"]);
    scratch.shell("./clang -O2 -fbasic-block-sections=list=list.txt branchy.c -o app");
    assert_eq!(scratch.shell("./app"), expected);
    assert!(scratch.symbols("app").contains_key("biased.cold"));
    scratch.record("./app", ADDRESSES);
    let [after, _] = taken(&scratch);
    assert!(after < before * 9 / 10 && after.abs_diff(predicted) <= predicted / 10, "{before} {predicted} {after}");
}

#[test]
fn bolt_takes_the_profile_of_every_function() {
    let twin = "static int __attribute__((noinline, used)) biased(int i) { return i; }";
    // BOLT numbers data too, which lld puts below the code, and thread-locals unless they are zeroed.
    let data = "static const int __attribute__((used)) biased[4] = {1};";
    let thread_local = "static __thread int __attribute__((used)) biased = 2, before = 1, after = 3;";
    let zeroed = "static __thread int __attribute__((used)) biased;";
    let compiler = format!(
        "echo '{twin}' > twin.c && echo '{data}' > data.c && echo '{thread_local}' > thread.c && \
         echo '{zeroed}' > zeroed.c && gcc -B. -fuse-ld=lld -Wl,--emit-relocs twin.c data.c thread.c zeroed.c"
    );
    let Some(scratch) = build(&compiler, &["llvm-bolt"], ADDRESSES) else { return };
    let advice = scratch.regrind("blocks run.out -b app -f bolt -o app.fdata").succeeds().stderr;
    assert!(scratch.read("app.fdata").contains("1 biased/4 0 0 5000\n"));
    let log = scratch.shell(&format!("./{} 2>&1", advice.lines().last().unwrap().trim()));
    assert!(!log.contains("stale"), "{log}");
    let listing = scratch.shell("./llvm-bolt app -o listed -data=app.fdata -print-cfg -print-only=biased/4");
    assert!(listing.contains("Exec Count  : 5000"), "{listing}");
    let branches = log.lines().filter(|line| line.contains(": taken branches"));
    let counts = Vec::from_iter(branches.map(|line| line.split_whitespace().next().unwrap().parse::<u64>().unwrap()));
    assert!(counts[0] > 2 * ROUNDS && counts[1] < counts[0], "{log}");
    assert_eq!(scratch.shell("./app.bolt"), scratch.shell("./app"));
}

#[test]
fn under_lto_the_printed_flags_move_the_code() {
    let Some(scratch) = Scratch::with_recent_clang() else { return };
    scratch.write("branchy.c", include_str!("programs/branchy.c"));
    for lto in ["thin", "full"] {
        let link = format!("./clang -O2 -flto={lto} -B. -fuse-ld=lld branchy.c -o app");
        scratch.shell(&format!("{link} -fbasic-block-address-map"));
        scratch.record("./app", ADDRESSES);
        scratch.regrind("blocks run.out -b app -f clusters").fails_with(&["-Wl,--lto-basic-block-address-map"]);

        scratch.shell(&format!("{link} -Wl,--lto-basic-block-address-map"));
        scratch.record("./app", ADDRESSES);
        let [before, predicted] = taken(&scratch);
        let flags = scratch.regrind("blocks run.out -b app -f clusters -o list.txt").succeeds().advice("clang ...");
        scratch.shell(&format!("{link} {flags}"));
        assert!(scratch.symbols("app").contains_key("biased.cold"), "{lto}");
        scratch.record("./app", ADDRESSES);
        let [after, _] = taken(&scratch);
        assert!(after < before && after.abs_diff(predicted) <= predicted / 10, "{before} {predicted} {after}");
    }
}
