//! Whose code it is, and inlined functions as the commands show them.

use serde_json::Value;

use crate::support::{Folded, Run, Scratch, regrind, require, sample};

/// `main` sorts through libc, which calls back, and parses through a dependency.
const MIXED: &str = "\
events: Ir
ob=/usr/lib/libc.so.6
fl=???
fn=(below main)
0 1
cob=/ci/app
cfi=/ci/src/app.c
cfn=main
calls=1 1
0 99
fn=qsort
0 30
cob=/ci/app
cfi=/ci/src/app.c
cfn=compare
calls=7 1
0 20
ob=/ci/app
fl=/ci/src/app.c
fn=main
1 9
cob=/usr/lib/libc.so.6
cfi=???
cfn=qsort
calls=1 1
2 50
cfi=/ci/third_party/json.c
cfn=parse
calls=1 1
3 40
fn=compare
9 20
fl=/ci/third_party/json.c
fn=parse
1 40
";

fn on_mixed(args: &[&str]) -> Run {
    regrind(args).args(&["-"]).stdin(MIXED)
}

fn origin<'a>(report: &'a Value, name: &str) -> &'a str {
    let mut rows = report["functions"].as_array().unwrap().iter();
    rows.find(|row| row["name"].as_str().unwrap().ends_with(name)).unwrap()["origin"].as_str().unwrap()
}

#[test]
fn functions_are_judged_by_path_and_object_and_the_user_can_overrule() {
    let judged = |flags: &[&str]| {
        let json = on_mixed(&["report"]).args(flags).json();
        ["main)", "qsort", "compare", "parse"].map(|name| origin(&json, name).to_owned())
    };
    assert_eq!(judged(&[]), ["system", "system", "own", "library"]);
    assert_eq!(judged(&["--own", "third_party/*", "--not-own", "compare"]), ["system", "system", "library", "own"]);
}

#[test]
fn crates_are_judged_by_their_names_where_there_are_no_paths() {
    let block = |name: &str| format!("fn={name}\n0 1\n");
    let names =
        ["shop::total", "shop_core::tax", "serde_json::from_str", "<alloc::vec::Vec<T> as core::clone::Clone>::clone"];
    let profile = format!("events: Ir\nob=/ci/target/release/shop\nfl=???\n{}", names.map(block).concat());
    let json = regrind(&["report", "-"]).stdin(profile).json();
    assert_eq!(names.map(|name| origin(&json, name)), ["own", "own", "library", "system"]);
    assert_eq!(origin(&regrind(&["report", &sample("gungraun/results")]).json(), "tally::count_words"), "own");
}

#[test]
fn mine_charges_the_rest_to_the_line_that_called_it() {
    assert_eq!(on_mixed(&["flame", "--mine"]).folded().0.len(), 3);
    let report = on_mixed(&["report", "--mine"]).report();
    assert_eq!([report.get("main"), report.get("compare")], [(79, 99, 1), (20, 20, 7)]);
    let json = on_mixed(&["annotate", "--mine"]).json();
    let lines = json["files"][0]["lines"].as_array().unwrap().iter();
    let lines = lines.map(|line| format!("{} {} {}", line["line"], line["self"], line["called"]));
    assert_eq!(Vec::from_iter(lines), ["1 9 0", "2 30 20", "3 40 0", "9 20 0"]);
}

#[test]
fn annotate_starts_with_own_files() {
    assert_eq!(on_mixed(&["annotate"]).json()["files"][0]["file"], "/ci/src/app.c");
}

#[test]
fn the_picture_has_short_labels_and_one_frame_for_the_runtime() {
    let svg = regrind(&["flame", &sample("rust/stacks.out")]).text();
    assert!(svg.contains("<title>(runtime) (") && !svg.contains("<title>(below main)"), "{svg}");
    let clone = "events: Ir\nfn=<alloc::string::String as core::clone::Clone>::clone\n0 1\n";
    let svg = regrind(&["flame", "-"]).stdin(clone).text();
    assert!(svg.contains(">String::clone</text>") && svg.contains("100.00%; &lt;alloc::string::String as"), "{svg}");
}

#[test]
fn asking_for_inlined_functions_where_there_are_none_says_why() {
    regrind(&["report", &sample("c/flat.out"), "--inline-frames"]).succeeds().says(&["no addresses"]);
    regrind(&["report", &sample("c/instr.out"), "--inline-frames"]).succeeds().says(&["is gone"]);
}

const INLINING: &str = "\
volatile long sink;
static inline void spin(long n) {
    while (n--) sink++;
}
__attribute__((noipa)) void job(long n) {
    spin(n);
    spin(2 * n);
}
int main(void) { job(10000); }
";

#[test]
fn inlined_functions_are_frames_rows_roots_and_lines() {
    if !require("gcc") || !require("valgrind") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("a.c", INLINING);
    scratch.run("gcc", &["-O2", "-g", "a.c", "-o", "app"]);
    scratch.run("valgrind", &["--tool=callgrind", "--dump-instr=yes", "--callgrind-out-file=plain", "./app"]);
    let run = |args: &[&str]| regrind(args).inside(scratch.root());
    run(&["record", "-o", "recorded", "--", "./app"]).succeeds();
    let spin = run(&["flame", "plain"]).folded().ending("job;spin_[i]");
    assert!(spin > 100_000, "{spin}");
    scratch.run("mv", &["app", "moved"]);
    assert_eq!(run(&["flame", "plain", "--binary", "moved"]).folded().ending("job;spin_[i]"), spin);
    assert_eq!(run(&["flame", "plain"]).folded().through("spin_[i]"), 0);

    assert_eq!(run(&["flame", "recorded", "--root", "spin"]).folded(), Folded::parse(&format!("spin_[i] {spin}")));
    assert_eq!(run(&["report", "recorded"]).report().all("spin"), []);
    for flags in [&["--inline-frames"][..], &["--focus", "spin"]] {
        assert_eq!(run(&["report", "recorded"]).args(flags).report().get("spin"), (spin, spin, 0));
    }
    let diff =
        run(&["diff", &scratch.write("empty", "events: Ir\nfn=main\n1 1\n"), "recorded", "--inline-frames"]).json();
    let row = |name: &str| diff["functions"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
    assert_eq!([&row("spin")["inlined"], &row("job")["inlined"]], [true, false]);
    let json = run(&["annotate", "recorded", "--focus", "job"]).json();
    let lines = json["files"][0]["lines"].as_array().unwrap();
    let inlined = |number: u64| lines.iter().find(|line| line["line"] == number).unwrap()["inlined"].as_i64().unwrap();
    assert!(inlined(6) + inlined(7) == spin && inlined(7) > inlined(6), "{json}");
}

#[test]
fn each_line_counts_in_the_package_that_it_was_written_in() {
    let crates = "/home/me/.cargo/registry/src/index-0f";
    let profile = format!(
        "events: Ir\nob=/app/target/release/app\nfl=/app/src/main.rs\nfn=app::main\n1 1\n\
         fi={crates}/toml-0.5.11/src/de.rs\n1 20\nfi=/rustc/abc/library/core/src/ptr.rs\n1 2\n\
         fl={crates}/toml-0.8.2/src/de.rs\nfn=toml::parse\n1 300\n\
         fl=/rustc/abc/library/core/src/fmt.rs\nfn=core::fmt::write\n1 4000\nfi=/app/src/main.rs\n1 4\n\
         fl=/app/vendor/zlib/inflate.c\nfn=inflate\n1 50000\nob=/lib/libc.so.6\nfl=???\nfn=malloc\n0 600000\n"
    );
    let report = regrind(&["report", "-", "--group-by", "package"]).stdin(profile).json();
    let groups = report["groups"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(groups.map(|group| (group["name"].as_str().unwrap(), group["self"].as_i64().unwrap()))),
        [("libc.so.6", 600_000), ("zlib", 50_000), ("std", 4000), ("toml 0.8.2", 300), ("toml 0.5.11", 20), ("app", 7)]
    );
}

#[test]
fn an_extension_is_own_code_if_it_was_built_here_and_its_interpreter_is_not() {
    let packages = "/home/me/app/.venv/lib/python3.12/site-packages";
    let origin = |object: &str, file: &str, flags: &[&str]| {
        let extension = format!("ob={packages}/app/_core.so\nfl=/home/me/app/src/core.c\nfn=scan\n1 1\n");
        let profile = format!("events: Ir\nob={object}\nfl={file}\nfn=f\n1 9\n{extension}");
        let report = regrind(&["report", "-"]).args(flags).stdin(profile).json();
        assert_eq!(report["functions"][1]["origin"], "own");
        report["functions"][0]["origin"].as_str().unwrap().to_owned()
    };
    assert_eq!(origin(&format!("{packages}/numpy/_core.so"), "/project/numpy/loops.c", &[]), "library");
    assert_eq!(origin("/home/me/miniconda3/lib/libopenblas.so.0", "???", &[]), "library");
    for interpreter in
        ["/home/me/.pyenv/versions/3.12/lib/libpython3.12.so.1.0", "/opt/conda/bin/python3.12", "/usr/bin/python3.11"]
    {
        assert_eq!(origin(interpreter, "/build/Python/ceval.c", &[]), "system", "{interpreter}");
    }
    // Only the folder that a path ends up in counts.
    assert_eq!(origin("/p/app", "/p/vendor/../src/a.c", &[]), "own");
    assert_eq!(origin("/p/app", "/p/build/../src/a.c", &["--not-own", "/p/build"]), "own");
    for pattern in ["/p/lib", "lib/*.c", "../lib", "../lib/*.c", "/p/other/../lib"] {
        assert_eq!(origin("/p/app", "/p/build/../lib/a.c", &["--not-own", pattern]), "library", "{pattern}");
    }
}
