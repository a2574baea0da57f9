//! `regrind optimize`, with real build tools, linkers and valgrind.

mod bolt;
mod builds;
mod cargo;
mod checks;
mod input;
mod locking;
mod steps;

use std::fmt::Write;

use serde_json::Value;

use crate::support::{Run, Scratch, regrind, require};

/// The program has this many functions of 4 KiB, and runs every sixteenth. So each 64 KiB window is in use.
const FUNCTIONS: usize = 128;
const SECTIONS: &str = "-O2 -ffunction-sections -fdata-sections";

/// C code that defines `work`, and calls the functions with this prefix from it.
fn library(prefix: &str) -> String {
    let mut text = String::new();
    for number in 0..FUNCTIONS {
        let body = format!("__asm__ volatile(\".fill 4000, 1, 0x90\"); return x * 3 + {number};");
        writeln!(text, "__attribute__((noinline)) int {prefix}{number}(int x) {{ {body} }}").unwrap();
    }
    let calls =
        (0..FUNCTIONS).map(|n| format!("if ({}) x = {prefix}{n}(x) % 99;", if n % 16 == 8 { "1" } else { "all" }));
    text + &format!("int work(int x, int all) {{ {} return x; }}\n", String::from_iter(calls))
}

/// A workshop that can go into `PATH`. Debian's valgrind is a script that does not work through a link.
fn workshop(tools: &[&str]) -> Option<Scratch> {
    Scratch::workshop(tools).inspect(|scratch| _ = scratch.shell("rm valgrind"))
}

/// A make project whose `main` runs these statements and prints what `work` returns.
fn project(statements: &str, tools: &[&str]) -> Option<Scratch> {
    let scratch = workshop(tools).filter(|_| require("make"))?;
    scratch.write("work.c", library("f"));
    let headers = "#include <stdio.h>\n#include <unistd.h>\nint work(int, int), f8(int), f9(int), f24(int);";
    scratch.write(
        "main.c",
        format!("{headers}\nint main(int n, char **v) {{ {statements} printf(\"%d\\n\", work(n, n > 5)); }}\n"),
    );
    scratch.write(
        "Makefile",
        format!("CFLAGS = {SECTIONS}\napp: main.o work.o\n\t$(CC) main.o work.o $(LDFLAGS) -o app\n\t$(AFTER)\n"),
    );
    Some(scratch)
}

/// `optimize` with the result in `dist/app`. The workshop's tools come first in `PATH`.
fn optimize(scratch: &Scratch, arguments: &[&str]) -> Run {
    let path = format!("{}:{}", scratch.root(), std::env::var("PATH").unwrap());
    regrind(&["optimize", "-o", "dist/app", "--format", "json"])
        .args(arguments)
        .inside(scratch.root())
        .env("PATH", &path)
}

fn with_make(scratch: &Scratch, variables: &str, arguments: &[&str]) -> Run {
    optimize(scratch, &["--build", &format!("make {variables}"), "--binary", "app"]).args(arguments)
}

#[track_caller]
fn report(run: Run) -> Value {
    serde_json::from_str(&run.text()).unwrap()
}

/// Waits until a workload has made this file.
#[track_caller]
fn wait_for_file(scratch: &Scratch, name: &str) {
    scratch.shell(&format!("for _ in $(seq 1200); do test -e {name} && exit; sleep 0.1; done; false"));
}

/// Expects the functions that ran side by side, and all of them placed by the report's own account.
#[track_caller]
fn assert_gathered(scratch: &Scratch, report: &Value) {
    let symbols = scratch.symbols("dist/app");
    let hot = Vec::from_iter((8..FUNCTIONS).step_by(16).map(|number| symbols[&format!("f{number}")]));
    assert!(hot.iter().max().unwrap() - hot.iter().min().unwrap() < 48 << 10, "{hot:x?}");
    assert!(report["placed_percent"].as_f64().unwrap() > 97.0, "{report}");
}

#[test]
fn one_command_lays_out_and_measures_and_leaves_the_build_alone() {
    let Some(scratch) = project("", &[]) else { return };
    scratch.shell("make && cp app expected && ls -A > files");
    let report = report(with_make(&scratch, "", &[]));
    assert_gathered(&scratch, &report);
    assert_eq!(scratch.shell("dist/app 1 2 3 4 5"), scratch.shell("./app 1 2 3 4 5"));
    scratch.shell("cmp app expected && make -q && ls -A | grep -vx dist | cmp - files");

    let figure = |side: &str, key: &str| report[side][key].as_f64().expect(key);
    assert!(figure("after", "resident_code_kib") < 0.4 * figure("before", "resident_code_kib"), "{report}");
    assert!(figure("after", "itlb_misses") < figure("before", "itlb_misses"), "{report}");
    assert!(figure("after", "l1i_misses") > 0.0 && figure("after", "seconds") > 0.0, "{report}");
}

#[test]
fn a_saved_profile_serves_a_later_version_until_it_is_stale() {
    let Some(scratch) = project("", &[]) else { return };
    with_make(&scratch, "", &["--no-measure", "--save-profile", "app.profile"]).succeeds();
    // From here on, running valgrind would fail.
    scratch.shell("ln -s /bin/false valgrind");
    scratch.write("work.c", format!("int added(void) {{ return 1; }}\n{}", library("f")));
    let report = report(with_make(&scratch, "", &["app.profile", "--min-fit", "97"]));
    assert_gathered(&scratch, &report);
    assert!(report["before"].is_null() && report["after"].is_null());

    scratch.shell("cp dist/app earlier && sed -i 's/f8(/g8(/; s/f24(/g24(/' work.c");
    with_make(&scratch, "", &["app.profile", "--min-fit", "97"]).exits(1).says(&["stale", "97%"]);
    scratch.write("work.c", library("g"));
    with_make(&scratch, "", &["app.profile"]).exits(1).says(&["stale"]);
    scratch.shell("cmp dist/app earlier");
}

#[test]
fn a_saved_profile_serves_an_aarch64_build() {
    let Some(scratch) = project("", &[]).filter(|_| require("aarch64-linux-gnu-gcc")) else { return };
    with_make(&scratch, "", &["--no-measure", "--save-profile", "app.profile"]).succeeds();
    scratch.shell("rm *.o");
    let cross = "CC=aarch64-linux-gnu-gcc";
    assert_gathered(&scratch, &report(with_make(&scratch, cross, &["app.profile"])));
    with_make(&scratch, cross, &["app.profile", "--"]).fails_with(&["another processor"]);
}

#[test]
fn scripts_and_given_profiles_add_up() {
    let Some(scratch) = project("if (n == 2) f9(1); if (getchar() == 'x') { int f70(int); f70(1); }", &[]) else {
        return;
    };
    scratch.shell("make");
    scratch.record("./app 1 < /dev/null", &[]);
    let scripts = ["run.out", "--no-measure", "--workload", "./app", "--workload", "echo x | $REGRIND_PROGRAM"];
    with_make(&scratch, "", &scripts).succeeds();
    let symbols = scratch.symbols("dist/app");
    assert!(symbols["f9"].max(symbols["f70"]) < symbols["f0"]);

    // Standard input reaches every run.
    with_make(&scratch, "", &["--no-measure"]).stdin("x").succeeds();
    let symbols = scratch.symbols("dist/app");
    assert!(symbols["f70"] < symbols["f0"] && symbols["f0"] < symbols["f9"]);
}

#[test]
fn an_old_order_fails_below_a_threshold() {
    let Some(scratch) = project("", &[]) else { return };
    scratch.shell("make");
    scratch.record("./app", &[]);
    scratch.regrind("order run.out -b app -f lld -o order.txt").succeeds();
    scratch.write("half.txt", "f8\nf24\nf40\nf56\n");
    for command in ["order", "pack"] {
        scratch.regrind(&format!("{command} run.out -b app --check order.txt --min-fit 97")).succeeds();
        scratch.regrind(&format!("{command} run.out -b app --check half.txt --min-fit 97")).exits(1).says(&["stale"]);
    }
}
