//! What becomes of each program that a run starts.

use super::processes::program;
use super::{REGRIND, record};
use crate::support::{Scratch, require};

/// The file names of the executables in a profile whose code has this origin.
fn executables(scratch: &Scratch, origin: &str) -> Vec<String> {
    let report = scratch.regrind("report p").json();
    let rows = report["functions"].as_array().unwrap().iter().filter(|row| row["origin"] == origin);
    let names = rows.filter_map(|row| Some(row["object"].as_str()?.rsplit('/').next()?.to_owned()));
    std::collections::BTreeSet::from_iter(names.filter(|name| !name.contains(".so"))).into_iter().collect()
}

#[test]
fn a_shell_is_the_users_own_only_if_it_is_all_that_ran() {
    let Some(scratch) = program("work();") else { return };
    scratch.regrind("record -o p -- bash -c").args(&["env ls; ./app; true"]).succeeds();
    assert_eq!(executables(&scratch, "own"), ["app"]);
    scratch.regrind("record -o p -- bash -c true").succeeds();
    assert_eq!(executables(&scratch, "own"), ["bash"]);
}

#[test]
fn each_program_gets_the_callers_that_it_can_afford() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let chain = String::from_iter((1..15).map(|it| format!("void f{it}(void) {{ f{}(); }}\n", it - 1)));
    scratch.write("a.c", format!("void f0(void) {{}}\n{chain}int main(void) {{ f14(); }}"));
    scratch.write("large.s", ".text\n.skip 70000000\n.section .note.GNU-stack");
    scratch.shell("gcc a.c -o small; gcc a.c large.s -o large");
    let callers = |flags: &str, program: &str| {
        record(&scratch, &format!("{flags} --compress-mangled=no -o p"), &format!("exec ./{program}")).succeeds();
        scratch.read("p").lines().find(|line| line.contains(" f0'")).unwrap().matches("'f").count()
    };
    assert_eq!([callers("--for analysis", "small"), callers("--for analysis", "large")], [12, 3]);
    assert_eq!([callers("--for stacks", "small"), callers("--for stacks", "large")], [14, 3]);
}

#[test]
fn a_child_that_valgrind_cannot_run_runs_and_is_named() {
    let Some(scratch) = program(r#"return system("cd tools; ./helper a; PATH=. helper b");"#) else { return };
    scratch.shell("mkdir tools; install -m 4755 /bin/echo tools/helper");
    let output = scratch.regrind("record -o p -- ./app").succeeds();
    assert_eq!(output.stdout, "a\nb\n");
    output.says(&["tools/helper (process", "not measured"]);
    scratch.regrind("diff p p --fail-above 2%").succeeds().says(&["tools/helper"]);
    // Here it is all that could have changed, and it is not near the current folder.
    let script = format!("{} c; true", scratch.path("tools/helper"));
    let output = record(&scratch, "-o ../q", &script).inside(&scratch.path("run")).succeeds();
    assert_eq!(output.stdout, "c\n");
    scratch.regrind("diff q q --fail-above 2%").fails_with(&["tools/helper", "not measured"]);
    // One that cannot be foreseen fails the recording, since the program did not run as it should.
    record(&scratch, "-o r", "install -m 4755 /bin/true late; ./late; true")
        .exits(2)
        .says(&["--trace-children-skip=./late"]);

    scratch.shell("gcc -fsanitize=address app.c -o checked");
    record(&scratch, "-o r", "ASAN_OPTIONS=detect_leaks=0 ./checked && true").succeeds().says(&["./checked (process"]);
}

#[test]
fn a_build_counts_only_if_it_starts_no_program() {
    let Some(scratch) = program("work();").filter(|_| require("make")) else { return };
    scratch.write("Makefile", "test:\n\tar --version\n\t./app\nbuild:\n\tar --version\n");
    scratch.regrind("record -o p -- make test").succeeds().says(&["not counted", "ar, make"]);
    assert_eq!(scratch.shell("grep -h '^cmd:' p* | sort -u"), "cmd:  ./app\n");
    scratch.regrind("record -o p -- make build").succeeds();
    assert!(executables(&scratch, "own").contains(&"make".into()));
    scratch.regrind("record --count-build-tools -o p -- make test").succeeds();
    assert!(executables(&scratch, "system").contains(&"make".into()));
}

#[test]
fn under_cargo_only_the_test_is_measured() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    scratch.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]");
    let cargo = format!("env -u CARGO_TARGET_DIR {REGRIND} record");
    for (side, rounds) in [("old", 1000), ("new", 100_000)] {
        scratch.write(
            "src/lib.rs",
            format!("#[test] fn sums() {{ assert!((0..{rounds}u64).map(|it| it % 7).sum::<u64>() > 0); }}"),
        );
        scratch.shell(&format!("{cargo} -o {side}.out -- cargo test"));
    }
    scratch.regrind("diff old.out new.out --fail-above 500%").exits(1);
    let said = scratch.shell(&format!("! {cargo} -o old.out -- cargo build 2>&1"));
    assert!(said.contains("cargo started no program"), "{said}");
}
