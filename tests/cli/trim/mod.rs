//! Finds code that never ran, and links or compiles real programs with the result.

mod exceptions;
mod linkers;
mod optsize;

use serde_json::Value;

use crate::support::{ADDRESSES, Scratch};

const FLAGS: &str = "-O2 -ffunction-sections -fdata-sections";
const MESSAGE: &str = "regrind: removed function called: ";

fn build(scratch: Option<Scratch>, compiler: &str, link: &str) -> Option<Scratch> {
    let scratch = scratch?;
    scratch.write("idle.c", include_str!("../programs/idle.c"));
    scratch.shell(&format!("{compiler} {FLAGS} -c idle.c && ar rc libidle.a idle.o"));
    scratch.shell(&format!("{compiler} -B. {link} -Wl,--gc-sections,-Map=app.map -o app"));
    scratch.record("./app", ADDRESSES);
    Some(scratch)
}

fn plain() -> Option<Scratch> {
    build(Scratch::workshop(&[]), "gcc", "idle.o")
}

/// What the command prints, and its status.
fn outcome(scratch: &Scratch, command: &str) -> String {
    scratch.shell(&format!("(set +e; {command} 2>&1; echo $?) 2>/dev/null | grep -v Abort"))
}

#[track_caller]
fn traps(scratch: &Scratch, command: &str, symbol: &str) {
    assert_eq!(outcome(scratch, command), format!("{MESSAGE}{symbol}\n134\n"));
}

fn size(scratch: &Scratch, program: &str) -> u64 {
    scratch.shell(&format!("strip {program} -o stripped && wc -c < stripped")).trim().parse().unwrap()
}

fn kept(json: &Value, name: &str) -> Option<Value> {
    let functions = json["functions"].as_array().unwrap();
    functions.iter().find(|function| function["name"] == name).map(|function| function["kept"].clone())
}

#[test]
fn the_report_lists_what_no_profile_ran() {
    let Some(scratch) = plain() else { return };
    let json = scratch.regrind("trim run.out -b app -m app.map").json();
    let reasons = [("idle", Value::Null), ("idle_local", "local".into()), ("farewell", "signal".into())];
    for (name, reason) in
        reasons.into_iter().chain([("with_sha", "processor".into()), ("variant_a", "processor".into())])
    {
        assert_eq!(kept(&json, name), Some(reason), "{name}");
    }
    assert_eq!([kept(&json, "busy"), kept(&json, "main")], [None, None]);
    assert_eq!(json["groups"][0]["name"], "idle.o");
    let sizes = json["functions"].as_array().unwrap().iter().map(|function| function["size"].as_u64().unwrap());
    assert_eq!(json["never_run_bytes"], sizes.sum::<u64>());

    scratch.shell("mv run.out first.out");
    scratch.record("./app idle", &[]);
    let union = scratch.regrind("trim first.out run.out -b app").json();
    assert_eq!([kept(&union, "idle_helper"), kept(&union, "idle_twin")], [None, Some(Value::Null)]);
}

#[test]
fn a_removed_function_says_its_name_and_aborts() {
    for link in
        ["-fuse-ld=lld idle.o", "-fuse-ld=bfd idle.o", "-fuse-ld=lld -no-pie -L. -lidle", "-fuse-ld=bfd -static idle.o"]
    {
        let Some(scratch) = build(Scratch::workshop(&[]), "gcc -fvisibility=hidden", link) else { return };
        scratch.regrind("trim run.out -b app -f strict").args(&["-o", "a folder, odd"]).succeeds();
        scratch.shell(&format!("gcc -B. {link} '@a folder, odd/link.rsp' -Wl,--fatal-warnings -o small"));
        for path in ["", "signal"] {
            assert_eq!(outcome(&scratch, &format!("./small {path}")), outcome(&scratch, &format!("./app {path}")));
        }
        traps(&scratch, "./small idle", "idle");
        traps(&scratch, "./small twin", "idle_twin");
        assert!(size(&scratch, "small") + 90_000 < size(&scratch, "app"), "{link}");
    }
}

#[test]
fn gold_is_refused_since_it_would_leave_wild_pointers() {
    let Some(scratch) = build(Scratch::workshop(&["ld.gold"]), "gcc", "-fuse-ld=gold idle.o") else { return };
    scratch.regrind("trim run.out -b app -f strict -o out").succeeds();
    let link = outcome(&scratch, "gcc -fuse-ld=gold idle.o @out/link.rsp -o small");
    assert!(link.contains("removed.ld:1") && link.ends_with("\n1\n"), "{link}");
}

#[test]
fn local_functions_go_through_copies_of_the_objects() {
    for link in ["-fuse-ld=lld idle.o", "-fuse-ld=lld -L. -lidle"] {
        let Some(scratch) = build(Scratch::with_recent_clang(), "gcc -g", link) else { return };
        let inputs = scratch.shell("cksum idle.o libidle.a");
        scratch.regrind("trim run.out -b app -m app.map --locals -f strict -o out").succeeds();
        assert_eq!(scratch.shell(&format!("gcc -B. {link} @out/link.rsp -o small && ./small")), scratch.shell("./app"));
        traps(&scratch, "./small local", "idle_local");
        assert_eq!(scratch.shell("cksum idle.o libidle.a"), inputs);
    }
}

#[test]
fn what_is_asked_for_is_kept() {
    let Some(scratch) = plain() else { return };
    scratch.write("list", "\u{feff}# by hand\r\nidle_twin\r\n");
    let trim = scratch.regrind("trim run.out -b app -f strict -o out --keep ^idle$ --keep nothing --keep-file list");
    trim.succeeds().says(&["no function to keep matches \"nothing\""]);
    assert_eq!(scratch.shell("gcc idle.o @out/link.rsp -o small && ./small idle && ./small twin"), "4\n4\n");
    scratch.regrind("trim run.out -b app --keep-file absent").fails_with(&["absent"]);
}

#[test]
fn verification_keeps_what_traps() {
    let Some(scratch) = plain() else { return };
    let verify = |flags: &str, workload| {
        let trim = scratch.regrind(&format!("trim run.out -b app -f strict -o out --runs 2{flags}"));
        trim.args(&["--link", "gcc idle.o @out/link.rsp -o small", "--verify", workload])
    };
    verify(" --rounds 1", "./small idle").exits(1).says(&["not verified"]);
    verify("", "./small idle && ./small twin").succeeds().says(&["verified: 2 clean runs"]);
    assert_eq!(scratch.read("out/keep.txt"), "idle\nidle_helper\nidle_twin\n");
    verify("", "./small && false").exits(1).says(&["exit status: 1"]);
}

#[test]
fn only_a_whole_run_of_this_build_will_do() {
    let Some(scratch) = plain() else { return };
    let refuses = |profiles: &str, phrase| {
        scratch.regrind(&format!("trim {profiles} -b app -f strict -o out")).fails_with(&[phrase]);
    };
    scratch.shell("mv run.out whole.out");
    for flags in ["--toggle-collect=main", "--zero-before=busy", "--toggle-collect=busy --collect-atstart=yes"] {
        scratch.record("./app", &[ADDRESSES, &[flags]].concat());
        refuses("run.out", "whole run");
    }
    scratch.record("./app", &["--instr-atstart=no"]);
    refuses("whole.out run.out", "--instr-atstart=no");
    scratch.record("./app", &["--toggle-collect=main"]);
    refuses("whole.out run.out", "--toggle-collect");
    scratch.regrind("trim run.out -b app").succeeds().says(&["more may have run"]);

    scratch.record("./app", &["--dump-before=busy", "--dump-before=hash"]);
    scratch.regrind("trim run.out run.out.1 run.out.2 -b app -f strict -o out").succeeds();
    refuses("run.out run.out.1", "part 2 is missing");
    refuses("run.out.1 run.out.2", "when the program ends");

    scratch.shell("gcc -O1 idle.c -o other");
    scratch.record("./other", ADDRESSES);
    refuses("whole.out run.out", "not the build");
    scratch.record("./other", &[]);
    refuses("run.out", "another build");
}

#[test]
fn every_thread_has_to_be_there() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let main = "int main() { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }";
    scratch.write("threads.c", format!("#include <pthread.h>\nvoid *work(void *p) {{ return p; }}\n{main}"));
    scratch.shell("gcc -pthread threads.c -o app");
    scratch.record("./app", &[ADDRESSES, &["--separate-threads=yes"]].concat());
    scratch.regrind("trim run.out-01 run.out-02 -b app -f strict -o out").succeeds();
    for one in ["run.out-01", "run.out-02"] {
        scratch.regrind(&format!("trim {one} -b app -f strict -o out")).fails_with(&["whole run"]);
    }
}

#[test]
fn link_time_inlining_does_not_trap() {
    let Some(scratch) = Scratch::with_recent_clang() else { return };
    scratch.write("a.c", "int f(int); int (*volatile p)(int) = f; int main(int n, char **v) { return f(n) + !p; }");
    scratch.write("b.c", "int f(int n) { return n - 1; }");
    let link = format!("./clang -B. -fuse-ld=lld -flto=thin {FLAGS} a.c b.c");
    scratch.shell(&format!("{link} -o app"));
    scratch.record("./app", ADDRESSES);
    scratch.regrind("trim run.out -b app -f strict -o out").fails_with(&["LTO", "-g"]);
    scratch.shell(&format!("{link} -gdwarf-4 -o app"));
    scratch.record("./app", ADDRESSES);
    scratch.regrind("trim run.out -b app -f strict -o out").succeeds();
    scratch.shell(&format!("{link} @out/link.rsp -o small && ./small"));
}

#[test]
fn a_library_keeps_its_exports() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let hidden =
        |name| format!("__attribute__((visibility(\"hidden\"), noinline)) int {name}(int n) {{ return n * n; }}");
    let exports = "int used(int n) { return n > 5 ? rare(n) : 0; } int unused(int n) { return needed(n) + 1; }";
    scratch.write("lib.c", format!("{} {} {exports}", hidden("rare"), hidden("needed")));
    scratch.write(
        "main.c",
        "int used(int), unused(int); int main(int n, char **v) { return n == 2 ? unused(0) - 1 : used(n * n); }",
    );
    let link = format!("gcc {FLAGS} -fno-ipa-icf -fPIC -shared lib.c -o lib.so");
    scratch.shell(&format!("{link} && gcc main.c ./lib.so -o app"));
    scratch.record("./app", ADDRESSES);
    scratch.regrind("trim run.out -b lib.so -f strict -o out").succeeds();
    scratch.shell(&format!("{link} @out/link.rsp && ./app && ./app unused"));
    traps(&scratch, "./app a b", "rare");
}

#[test]
fn rust_still_panics_properly() {
    let Some(scratch) = Scratch::workshop(&["rustc"]) else { return };
    let paths =
        r#"Some("panic") => panic!("at {}", words.len()), Some("float") => println!("{}", words.len() as f64 / 3.0)"#;
    let main = format!("match words.get(1).map(|word| &word[..]) {{ {paths}, _ => println!(\"plain\") }}");
    scratch.write("app.rs", format!("fn main() {{ let words = std::env::args().collect::<Vec<_>>(); {main} }}"));
    scratch.shell("rustc -O -Cstrip=debuginfo app.rs");
    scratch.record("./app", ADDRESSES);
    scratch.regrind("trim run.out -b app -f strict -o out").succeeds();
    scratch.shell("rustc -O app.rs -Clink-arg=@out/link.rsp -o small");
    assert_eq!(scratch.shell("./small"), "plain\n");
    assert!(outcome(&scratch, "RUST_BACKTRACE=0 ./small panic").contains("at 2\n"));
    assert!(outcome(&scratch, "RUST_BACKTRACE=0 ./small panic").ends_with("\n101\n"));
    assert!(outcome(&scratch, "./small float").starts_with(MESSAGE));
    assert!(2 * size(&scratch, "small") < size(&scratch, "app"));
}

#[test]
fn destructors_and_hashing_stay_in_cpp() {
    let Some(scratch) = Scratch::workshop(&["g++"]) else { return };
    scratch.write(
        "app.cpp",
        r#"#include <cstdio>
        #include <memory>
        #define APART __attribute__((noipa))
        struct Guard { APART ~Guard() { puts("undone"); } };
        struct Table { APART void rehash() { puts("grown"); } APART void dump() { puts("dumped"); } };
        APART void check(int n) { if (n == 2) throw n; }
        APART void work(int n) { std::unique_ptr<Guard> guard(new Guard); check(n); guard.release(); }
        int main(int n, char **) {
            try { work(n); } catch (int) { puts("caught"); }
            if (n == 3) Table().rehash();
            if (n == 4) Table().dump();
        }"#,
    );
    let link = format!("g++ {FLAGS} app.cpp");
    scratch.shell(&format!("{link} -o app"));
    scratch.record("./app", ADDRESSES);
    let json = scratch.regrind("trim run.out -b app").json();
    assert_eq!(kept(&json, "Guard::~Guard()"), Some("unwinding".into()));
    assert_eq!(kept(&json, "Table::rehash()"), Some("hashing".into()));
    scratch.regrind("trim run.out -b app -f strict -o out").succeeds();
    let output = scratch.shell(&format!("{link} @out/link.rsp -o small; ./small a; ./small a b"));
    assert_eq!(output, "undone\ncaught\ngrown\n");
    traps(&scratch, "./small a b c", "_ZN5Table4dumpEv");
}
