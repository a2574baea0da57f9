//! Costs by source line and by instruction.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, regrind, sample};

/// `main` has code from a header, and `fib` calls itself.
const PROFILE: &str = "events: Ir\nfl=/build/src/app.c\nfn=main\n2 10\nfi=/build/inline.h\n7 5\nfe=/build/src/app.c\n\
    cfn=fib\ncalls=1 9\n3 85\nfn=fib\n9 15\ncfn=fib'2\ncalls=2 9\n9 70\nfn=fib'2\n9 70\ncfn=fib'2\ncalls=6 9\n9 50\n";

fn annotate(scratch: &Scratch, flags: &[&str]) -> Run {
    regrind(&["annotate", "run.out"]).args(flags).inside(scratch.root())
}

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("app.c", String::from_iter((1..=12).map(|line| format!("text {line}\u{1b}[2J\r\n"))));
    scratch.write("run.out", PROFILE);
    scratch
}

fn lines(file: &Value) -> Value {
    file["lines"].as_array().unwrap().iter().map(|line| json!([line["line"], line["self"], line["called"]])).collect()
}

#[test]
fn each_line_has_its_own_cost_and_that_of_its_calls() {
    let json = annotate(&project(), &[]).json();
    assert_eq!(lines(&json["files"][0]), json!([[2, 10, 0], [3, 0, 85], [9, 85, 70]]));
    assert_eq!(
        json["files"][0]["lines"][2]["calls"],
        json!([{"callee": "fib", "calls": 8, "inclusive": 70, "estimated": false}])
    );
    assert_eq!((&json["files"][1]["file"], lines(&json["files"][1])), (&json!("/build/inline.h"), json!([[7, 5, 0]])));
    assert_eq!(lines(&annotate(&project(), &["--focus", "fib"]).json()["files"][0]), json!([[9, 85, 70]]));
}

#[test]
fn sources_are_found_by_search_or_by_remapping() {
    let scratch = project();
    assert!(annotate(&scratch, &[]).text().contains("/build/src/app.c (source not found): 95"));
    for flags in [["-I", "."], ["--remap", "/build/src=."]] {
        let output = annotate(&scratch, &flags).args(&["-C", "1"]).succeeds();
        let shown = |line: u32| output.stdout.contains(&format!("{line}  text {line}\\u{{1b}}[2J\n"));
        assert_eq!(Vec::from_iter((1..=12).filter(|&line| shown(line))), [1, 2, 3, 4, 8, 9, 10]);
        assert_eq!(output.stderr, "");
    }
    annotate(&scratch, &["-I", ".", "-o", "app.c"]).fails_with(&["is an input"]);
    std::fs::File::open(scratch.path("run.out")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    annotate(&scratch, &["-I", "."]).succeeds().says(&["app.c is newer than the profile"]);
}

#[test]
fn contexts_change_no_line() {
    let costs =
        |profile| lines(&regrind(&["annotate", &sample(profile), "--focus", "^merge$|^compare$"]).json()["files"][0]);
    assert_eq!(costs("c/stacks.out"), costs("c/flat.out"));
}

#[test]
fn heat_is_coloured_only_where_that_is_wanted() {
    let has_colour = |variables: &[&str]| {
        let mut command = regrind(&["annotate", &sample("c/flat.out")]).into_command();
        command
            .env_remove("NO_COLOR")
            .envs(variables.iter().map(|name| (name, "1")))
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(has_colour), [false, true, false]);
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod recorded {
    use super::*;

    fn build() -> Option<Scratch> {
        let scratch = Scratch::workshop(&[])?;
        scratch.write("branchy.c", include_str!("programs/branchy.c"));
        scratch.shell("gcc -O2 -g branchy.c -o app");
        Some(scratch)
    }

    #[test]
    fn compression_does_not_move_a_line() {
        let Some(scratch) = build() else { return };
        // Calls that are active across a dump stand on lines without a cost, where other readers lose their place.
        let listing = |flags: &[&str]| {
            scratch.record("./app", &[&["--dump-every-bb=20000", "--combine-dumps=yes"], flags].concat());
            let json = scratch.regrind("annotate run.out --object app -C 0").json();
            json["files"].as_array().unwrap().iter().find(|file| file["path"].is_string()).map(lines).unwrap()
        };
        let plain = listing(&["--compress-pos=no", "--compress-strings=no"]);
        assert!(plain.as_array().unwrap().len() > 20);
        assert_eq!(listing(&[]), plain);
        assert_eq!(listing(&["--dump-instr=yes", "--collect-jumps=yes"]), plain);
    }

    #[test]
    fn instructions_have_counts_and_branch_ratios() {
        let Some(scratch) = build() else { return };
        scratch.regrind("record -o run.out -- ./app").succeeds();
        let text = scratch.regrind("annotate run.out -b app --focus biased").text();
        assert!(
            text.contains("taken 50 of 5,000 (1.0%)") && text.contains("<rare>") && text.contains("branchy.c:14  if"),
            "{text}"
        );
        let function = &scratch.regrind("annotate run.out -b app --focus biased").json()["functions"][0];
        let costs = function["instructions"].as_array().unwrap().iter().map(|line| line["self"].as_i64().unwrap());
        assert_eq!(costs.sum::<i64>(), scratch.regrind("report run.out").report().get("biased").0);
        scratch.record("./app", &[]);
        scratch.regrind("annotate run.out -b app").fails_with(&["--dump-instr=yes"]);
    }
}

#[test]
fn several_events_stand_side_by_side() {
    let scratch = Scratch::new();
    let source = scratch.write("a.c", "one();\ntwo();\n");
    let profile = scratch.write("p", format!("events: Ir Dr\nfl={source}\nfn=f\n1 70 3\n2 30 9\n"));
    let text = regrind(&["annotate", &profile, "--event", "Ir,Dr"]).text();
    let words = Vec::from_iter(text.lines().find(|line| line.contains("two();")).unwrap().split_whitespace());
    assert!(words.contains(&"30") && words.contains(&"9"), "{text}");
}

#[test]
fn a_program_without_lines_is_told_so_though_its_libraries_have_some() {
    let profile = "creator: callgrind-3.19.0\nevents: Ir\nfl=???\nfn=main\n0 90\nfl=/gone/malloc.c\nfn=malloc\n7 10\ntotals: 100\n";
    regrind(&["annotate", "-"]).stdin(profile).succeeds().says(&["no line numbers", "debug = true"]);
}
