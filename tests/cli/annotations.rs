//! Which files GitHub's annotations land on, and how many there are.

use crate::support::{Run, Scratch, regrind};

fn annotations(scratch: &Scratch) -> Run {
    regrind(&["diff", "old", "new", "-f", "github"])
        .inside(scratch.root())
        .env("GITHUB_WORKSPACE", &scratch.path("repo"))
}

/// The file of the first annotation.
fn annotated_file(scratch: &Scratch) -> Option<String> {
    let text = annotations(scratch).text();
    Some(text.strip_prefix("::warning file=")?.split(',').next()?.into())
}

/// Writes two profiles without digests, in which `helper` grew.
fn write_runs(scratch: &Scratch, main: &str, helper: &str) {
    for (side, cost) in [("old", 100), ("new", 900)] {
        scratch.write(side, format!("events: Ir\nfl={main}\nfn=main\n1 50\nfl={helper}\nfn=helper\n1 {cost}\n"));
    }
}

#[test]
fn without_digests_the_other_files_tell_where_the_build_was() {
    let scratch = Scratch::new();
    for name in ["repo/src/main.c", "repo/src/util.c", "repo/util.c", "repo/helper.c", "copy/helper.c"] {
        scratch.write(name, if name.ends_with("helper.c") { "int helper;" } else { "int other;" });
    }
    scratch.write("generated/helper.c", "long helper;");
    let [here, copy, generated] = ["repo/src/main.c", "copy/helper.c", "generated/helper.c"].map(|it| scratch.path(it));
    for (main, helper, expected) in [
        (&*here, &*scratch.path("repo/build/../util.c"), Some("util.c")),
        (&here, "/elsewhere/util.c", None),
        (&here, "/elsewhere/src/util.c", None),
        (&here, "/elsewhere/helper.c", None),
        ("/build/src/main.c", "/build/util.c", Some("util.c")),
        ("/build/src/main.c", "/build/src/util.c", Some("src/util.c")),
        ("/build/src/main.c", "/build/vendored/helper.c", None),
        ("/build/src/main.c", "/elsewhere/util.c", None),
        ("./src/main.c", "./util.c", Some("util.c")),
        ("../src/main.c", "../src/util.c", Some("src/util.c")),
        ("src/main.c", "zlib/util.c", None),
        ("???", "/build/util.c", None),
        ("???", "/build/helper.c", Some("helper.c")),
        ("???", "/build/src/util.c", Some("src/util.c")),
        ("???", &copy, Some("helper.c")),
        ("???", &generated, None),
    ] {
        write_runs(&scratch, main, helper);
        assert_eq!(annotated_file(&scratch).as_deref(), expected, "{main} and {helper}");
    }
    assert!(annotations(&scratch).text().contains("(at helper.c:1)"));
}

#[test]
fn a_recordings_digests_decide() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    for (side, rounds) in [("old", 1000), ("new", 90_000)] {
        let source = format!("volatile int sum;\nint main(void) {{ for (int i = 0; i < {rounds}; i++) sum++; }}\n");
        scratch.write("build/src/app.c", source);
        scratch.shell("gcc -O1 -g build/src/app.c -o app");
        scratch.regrind(&format!("record -o {side} -- ./app")).succeeds();
    }
    scratch.write("repo/src/app.c", "int main(void) {}\n");
    scratch.shell("mv build/src/app.c moved.c");
    assert_eq!(annotated_file(&scratch), None);
    scratch.shell("mv moved.c repo/app.c");
    assert_eq!(annotated_file(&scratch).as_deref(), Some("app.c"));
}

#[test]
fn the_verdict_is_among_the_ten_that_github_keeps() {
    let scratch = Scratch::new();
    for (side, cost) in [("old", 100), ("new", 900)] {
        let part = |id| {
            format!("desc: Trigger: Client Request: b{id}\nevents: Ir\nfl=a.c\nfn=f{id}\n1 {cost}\ntotals: {cost}\n")
        };
        scratch.write(side, String::from_iter((0..15).map(part)));
    }
    let failed = annotations(&scratch).args(&["--fail-above", "1%"]).exits(1).stdout;
    assert_eq!(failed.lines().filter(|line| line.starts_with("::error ")).count(), 10, "{failed}");
    assert!(failed.lines().last().unwrap().starts_with("::error title=regrind::Performance gate failed"));
    scratch.run("sh", &["-c", "mv old was; mv new old; mv was new"]);
    let improved = annotations(&scratch).text();
    assert_eq!(improved.lines().filter(|line| line.starts_with("::notice ")).count(), 10, "{improved}");
    assert!(improved.lines().last().unwrap().starts_with("::notice title=regrind::"));
}
