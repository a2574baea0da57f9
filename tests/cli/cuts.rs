//! Cold parts, and what a cut at a root leaves of lines and calls.

use crate::support::{Scratch, regrind, require};

#[test]
fn what_follows_a_catch_handler_is_its_functions() {
    let Some(scratch) = Scratch::workshop(&[]).filter(|_| require("g++")) else { return };
    let source = "#define F __attribute__((noipa)) void
        F check(int n) { if (n) throw n; }
        F work(long n) { for (volatile long i = 0; i < n; i++); }
        inline void guarded(int n) { try { check(n); } catch (int) { } }
        F rounds() { for (int i = 0; i < 3; i++) { guarded(1); work(100000); } }
        int main(int c, char **) { guarded(c); rounds(); for (volatile long i = 0; i < 300000; i++); }";
    scratch.write("a.cpp", source);
    scratch.shell("g++ -O2 -g a.cpp -o app; nm app | grep -q main.cold");
    for flags in ["--for analysis", "--for stacks", "--separate-callers=0", "--separate-callers=1"] {
        scratch.regrind(&format!("record {flags} -o run.out -- ./app")).succeeds();
        let (report, stacks) = (scratch.regrind("report run.out").report(), scratch.regrind("flame run.out").folded());
        assert!(
            stacks.0.keys().all(|stack| !stack.contains("main.cold") && !stack.contains("rounds() [clone")),
            "{flags}"
        );
        assert_eq!(stacks.ending("main;rounds();work(long)"), report.get("work(long)").0, "{flags}");
        assert!(stacks.ending("main") > 1_000_000 && report.get("rounds()").2 == 1, "{flags}");
    }
    scratch.record("./app", &[]);
    let (report, stacks) = (scratch.regrind("report run.out").report(), scratch.regrind("flame run.out").folded());
    assert_eq!(stacks.ending("main;rounds();work(long)"), report.get("work(long)").0);
    assert_eq!(report.get("main.cold").0, report.get("main.cold").1);
}

const TWO_CALLERS: &str = "events: Ir\nfl=a.c\nfn=main\n1 1\ncfn=a'main\ncalls=7 1\n1 11\ncfn=b'main\ncalls=1 1\n1 91\n\
    fn=a'main\n2 1\ncfn=leaf'a'main\ncalls=1 1\n2 10\nfn=b'main\n3 1\ncfn=leaf'b'main\ncalls=1 1\n3 90\n\
    fn=leaf'a'main\n8 10\nfn=leaf'b'main\n9 90\n";

#[test]
fn under_a_root_lines_are_exact_with_contexts_and_marked_without() {
    let lines = |profile: &str| {
        let listing = regrind(&["annotate", "-", "--root", "a"]).stdin(profile).json();
        let lines =
            listing["files"][0]["lines"].as_array().unwrap().iter().filter(|line| line["line"].as_i64() > Some(7));
        Vec::from_iter(lines.map(|line| (line["self"].as_i64().unwrap(), line["estimated"] == true)))
    };
    assert_eq!(lines(TWO_CALLERS), [(10, false)]);
    assert_eq!(lines(&TWO_CALLERS.replace("'a", "").replace("'b", "").replace("'main", "")), [(1, true), (9, true)]);
}

#[test]
fn a_root_keeps_its_calls() {
    for flags in [&[][..], &["--fold", "leaf"]] {
        assert_eq!(regrind(&["report", "-", "--root", "a"]).args(flags).stdin(TWO_CALLERS).report().get("a").2, 7);
    }
}
