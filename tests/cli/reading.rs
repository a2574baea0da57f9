//! Files that are right, but that a reader easily gets wrong.

use crate::support::{Folded, Run, Scratch, edges, regrind, require};

fn on(profile: &str, args: &[&str]) -> Run {
    regrind(args).args(&["-"]).stdin(profile)
}

#[test]
fn a_callee_without_a_block_gets_the_cost_of_its_calls() {
    let profile = "events: Ticks\nfl=app.py\nfn=main\n1 10\ncfl=lib.py\ncfn=encode\ncalls=1 1\n2 90\n";
    let report = on(profile, &["report"]).report();
    assert_eq!((report.total, report.get("main"), report.get("encode")), (100, (10, 100, 0), (90, 90, 1)));
    assert_eq!(on(profile, &["report"]).json()["functions"][0]["estimated"], true);
    assert_eq!(on(profile, &["flame"]).folded(), Folded::parse("main 10\nmain;encode 90"));
}

#[test]
fn an_unknown_call_count_adds_no_calls() {
    let profile = "events: Samples\nfn=top\n3 1\ncfn=work\ncalls=-1 -1\n4 9\nfn=work\n8 9\n";
    assert_eq!(on(profile, &["report"]).report().get("top").1, 10);
    assert_eq!(edges(&on(profile, &["edges"]).json())["top -> work"], 0);
}

#[test]
fn a_command_may_be_long_or_hold_line_feeds() {
    let script = "python3 -c x = 1\nif x:\n  print(x)\nelse:\n\n1 2\nfn=f\nversion: 7";
    for command in [&format!("./app {}", "x".repeat(300_000)), script] {
        let scratch = Scratch::new();
        scratch.write("a.out", format!("cmd: {command}\nevents: Ir\nfl=a.c\nfn=main\n1 5\nsummary: 5\n"));
        let json = regrind(&["parts", scratch.root()]).json();
        assert_eq!((&json["total"], &json["parts"][0]["command"]), (&5.into(), &command.into()));
    }
    on("cmd: ./app\nfn=main\n1 5\n", &["report"]).fails_with(&[":2:", "events:"]);
}

#[test]
fn junk_behind_the_needed_cost_is_refused() {
    for costs in ["5 x", "5 6 7x", "5 6 7 8", "5 123456789 1234567890123 4", "5 6 ?"] {
        on(&format!("events: A B C\nfn=f\n1 {costs}\n1 1 1 1\n1 1 1 1\n"), &["report"]).fails_with(&[":3:"]);
    }
    let report = on("events: A B C\nfn=f\n1 5 -6  0x7 \n1 5 . 1\r\n1 5 123456789 1\n1 5 6\n", &["report"]).report();
    assert_eq!(report.total, 20);
}

#[test]
fn php_fibers_count_no_time_twice() {
    if !require("php") {
        return;
    }
    let scratch = Scratch::new();
    let program = "<?php function spin($n) { for ($i = 0; $i < $n; $i++); }
        function pause() { spin(50000); Fiber::suspend(); }
        function first() { pause(); pause(); }
        function second() { pause(); spin(50000); }
        $a = new Fiber('first'); $b = new Fiber('second');
        $a->start(); $b->start(); spin(500000); $a->resume(); $b->resume(); $a->resume();";
    scratch.write("f.php", program);
    let settings = ["mode=profile", "use_compression=0", "output_dir=.", "profiler_output_name=p"];
    let settings = settings.map(|setting| format!("-dxdebug.{setting}"));
    scratch.run("php", &[&settings[0], &settings[1], &settings[2], &settings[3], "f.php"]);
    let Ok(text) = std::fs::read_to_string(scratch.path("p")) else { return crate::support::skip("Xdebug") };
    let elapsed: i64 = text.split("summary: ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let output = on(&text, &["flame", "--format", "folded"]).succeeds();
    let folded = Folded::parse(&output.stdout);
    assert!(folded.total() <= elapsed && output.stderr.is_empty(), "{folded:?} in {elapsed}: {}", output.stderr);
    assert!(folded.through("first;pause;spin") > 0 && folded.through("second;pause;spin") > 0, "{folded:?}");
}

#[test]
fn only_callgrind_profiles_get_advice_about_its_flags() {
    let body = "events: T\nfn=a\n0 1\ncfn=c\ncalls=1 0\n0 2\nfn=b\n0 1\ncfn=c\ncalls=1 0\n0 2\n\
                fn=c\n0 2\ncfn=d\ncalls=2 0\n0 2\nfn=d\n0 2\ntotals: 6\n";
    for (creator, is_advised) in [("callgrind-3.19.0", true), ("yappi", false)] {
        for command in [&["flame", "--format", "folded"][..], &["annotate"]] {
            let notes = on(&format!("creator: {creator}\n{body}"), command).succeeds().stderr;
            assert_eq!(notes.contains("--"), is_advised, "{notes}");
        }
    }
}

#[test]
fn inlined_code_counts_under_its_own_file() {
    let profile = "events: Ir\nfl=src/a.c\nfn=main\n1 10\nfi=b.h\n2 90\nfl=lib/a.c\nfn=other\n1 1\n";
    let groups = &on(profile, &["report", "--group-by", "file"]).json()["groups"];
    let costs = groups.as_array().unwrap().iter().map(|group| format!("{} {}", group["name"], group["self"]));
    assert_eq!(Vec::from_iter(costs), [r#""b.h" 90"#, r#""src/a.c" 10"#, r#""lib/a.c" 1"#]);
    assert_eq!(on(profile, &["report", "--file", "lib/*"]).report().names(), ["other"]);
    assert_eq!(on(profile, &["annotate", "--file", "b.h"]).json()["files"].as_array().unwrap().len(), 1);
}

#[test]
fn a_raw_symbol_is_its_demangled_function_everywhere() {
    let raw = "events: Ir\nfn=main\n1 1\ncfn=_ZN3zoo4feedEi\ncalls=1 1\n1 5\nfn=_ZN3zoo4feedEi\n1 5\n";
    assert_eq!(on(raw, &["report", "--filter", "zoo::feed"]).report().functions.len(), 1);
    assert_eq!(on(raw, &["flame", "--root", "zoo::feed"]).folded(), Folded::parse("zoo::feed(int) 5"));
    assert_eq!(on(raw, &["flame", "--fold", "zoo::*"]).folded(), Folded::parse("main 6"));
    assert!(on(raw, &["flame", "--format", "speedscope"]).text().contains("zoo::feed(int)"));
    let scratch = Scratch::new();
    let plain = scratch.write("plain", raw.replace("_ZN3zoo4feedEi", "zoo::feed(int)"));
    assert_eq!(on(raw, &["diff", &plain]).json()["functions"], serde_json::json!([]));
    assert_eq!(on(raw, &["flame", &plain]).folded(), Folded::parse("main 2\nmain;zoo::feed(int) 10"));
}

#[test]
fn namesakes_in_two_folders_stay_apart_across_checkouts() {
    let run = |root: &str, client: u32, server: u32| {
        format!(
            "events: Ir\nfl={root}/client/util.c\nfn=init\n1 {client}\nfl={root}/server/util.c\nfn=init\n1 {server}\n"
        )
    };
    let scratch = Scratch::new();
    let json = on(&run("/ci/b/new", 50, 10), &["diff", &scratch.write("old", run("/old", 10, 50))]).json();
    let rows =
        json["functions"].as_array().unwrap().iter().map(|row| format!("{} {}", row["file"], row["self_change"]));
    assert_eq!(Vec::from_iter(rows), [r#""/ci/b/new/client/util.c" 40"#, r#""/ci/b/new/server/util.c" -40"#]);
}

#[test]
fn a_reference_to_a_caller_means_its_latest_definition() {
    let profile = "events: Ir\nfn=(1) main\nfn=(2) work\nfn=(3) (2)'(1)\n1 5\nfn=(1) other\nfn=(4) (2)'(1)\n1 7\n";
    let report = regrind(&["report", "-", "--root", "other"]).stdin(profile).report();
    assert_eq!(report.total, 7);
}

#[test]
fn a_dump_is_selected_by_the_name_that_it_was_given() {
    for (lead, whole) in [("dump ", "dump gets"), ("--dump-after=", "--dump-after=gets")] {
        let part = |name, cost| format!("desc: Trigger: {lead}{name}\nevents: Ir\nfn=main\n1 {cost}\ntotals: {cost}\n");
        let profile = part("gets", 100) + &part("mgets", 7);
        let total =
            |pattern: &str| regrind(&["report", "-", &format!("--part={pattern}")]).stdin(&profile).report().total;
        assert_eq!(["gets", whole, "mgets", "get"].map(total), [100, 100, 7, 107]);
    }
}
