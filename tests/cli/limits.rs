//! Inputs at and beyond the stated limits.

use std::fmt::Write;

use crate::support::{COMMANDS, Scratch, gzip, printing, regrind};

#[test]
fn a_line_may_be_long_but_not_endless() {
    let name = "x".repeat(3 << 20);
    let report = regrind(&["report", "-"]).stdin(format!("events: Ir\nfn={name}\n1 5\n")).report();
    assert!(report.names() == [&name]);

    let mebibyte = gzip("x".repeat(1 << 20));
    let endless = [gzip("events: Ir\nfn="), mebibyte.repeat(4096)].concat();
    regrind(&["report", "-"]).stdin(endless).fails_with(&[":2", "line"]);
}

#[test]
fn there_may_be_256_events() {
    let profile = |events: u32| {
        let names: String = (1..=events).map(|n| format!(" E{n}")).collect();
        let costs: String = (1..=events).map(|n| format!(" {n}")).collect();
        format!("events:{names}\nfn=f\n1{costs}\n")
    };
    assert_eq!(regrind(&["report", "-", "--event", "E256"]).stdin(profile(256)).report().total, 256);
    regrind(&["report", "-"]).stdin(profile(257)).fails_with(&[":1", "256"]);
}

#[test]
fn a_large_id_is_only_a_number() {
    let profile = "events: Ir\nfl=(4000000000) a.c\nfn=(4000000000) f\n1 5\nfn=(4000000000)\n1 2\n";
    assert_eq!(regrind(&["report", "-"]).stdin(profile).report().get("f"), (7, 7, 0));
    let beyond = profile.replace("4000000000", &"9".repeat(30));
    regrind(&["report", "-"]).stdin(beyond).fails_with(&[":2"]);
}

#[test]
fn a_context_deeper_than_a_million_is_refused() {
    let chain = "'f'g".repeat(500_001);
    let profile = format!("events: Ir\nfn=f\n1 1\nfn=g\n1 1\nfn=g{chain}\n1 1\n");
    regrind(&["flame", "-"]).stdin(profile).fails_with(&[":6", "1000000"]);
}

#[test]
fn more_than_a_million_parts_are_refused() {
    let parts = gzip("part: 1\nevents: Ir\nfn=f\n1 1\ntotals: 1\n".repeat(1001)).repeat(1000);
    regrind(&["report", "-"]).stdin(parts).fails_with(&["1000000 parts", "merge"]);
}

const DEPTH: u32 = 200_000;

/// `f0` calls `f1` and so on. Only the last has a cost, which keeps the folded output to one line.
fn deep_chain(creator: &str, order: impl Iterator<Item = u32>) -> String {
    let mut profile = format!("creator: {creator}\nevents: Ir\n");
    for n in order {
        match n + 1 {
            DEPTH => writeln!(profile, "fl=a\nfn=f{n}\n1 7\n"),
            next => writeln!(profile, "fl=a\nfn=f{n}\n1 0\ncfn=f{next}\ncalls=1 1\n1 7\n"),
        }
        .unwrap();
    }
    profile + "summary: 7\n"
}

#[test]
fn a_deep_chain_of_calls_overflows_no_stack() {
    let scratch = Scratch::new();
    let profile = scratch.write("deep.out", deep_chain("a script", 0..DEPTH));
    for command in COMMANDS.iter().filter(|command| command.len() == 1 || command.len() == 2 && command[0] == "diff") {
        assert_ne!(printing(command).args(&[&profile]).text(), "");
    }
    let folded = regrind(&["flame", &profile, "--reverse", "--root", "^f1$", "--fold", "^f2$"]).folded();
    assert_eq!(folded.total(), 7);
}

#[test]
fn a_deep_xdebug_tree_overflows_no_stack() {
    let profile = deep_chain("xdebug 3.2.0 (PHP 8.2.0)", (0..DEPTH).rev());
    let folded = regrind(&["flame", "-"]).stdin(profile).folded();
    let depths: Vec<_> = folded.0.keys().map(|stack| stack.split(';').count()).collect();
    assert_eq!((depths, folded.total()), (vec![DEPTH as usize], 7));
}
