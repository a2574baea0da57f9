//! Compares profiles of different builds, and gates on the result.

use serde_json::{Value, json};

use crate::support::{Run, SMALL, Scratch, regrind};

fn diff(scratch: &Scratch, old: &str, new: &str) -> Run {
    regrind(&["diff", &scratch.write("old", old), &scratch.write("new", new)])
}

fn functions(json: &Value) -> Value {
    let rows = json["functions"].as_array().unwrap().iter();
    rows.map(|row| {
        json!([row["name"], row["status"], row["self_change"], row["inclusive_change"], row["calls_change"]])
    })
    .collect()
}

#[test]
fn functions_come_by_the_size_of_their_change() {
    let scratch = Scratch::new();
    let new = "events: Dr Ir\nfn=main\n1 0 10\ncfn=work\ncalls=5 1\n1 0 60\nfn=work\n1 0 60\nfn=extra\n1 0 40\n";
    let json = diff(&scratch, &SMALL.replace("totals: 100", "fn=gone\n1 2\ntotals: 102"), new).json();
    assert_eq!([&json["old_total"], &json["new_total"], &json["change"]], [102, 110, 8]);
    let expected = json!([
        ["extra", "new", 40, 40, 0],
        ["work", null, -30, -30, 2],
        ["gone", "vanished", -2, -2, 0],
        ["main", null, 0, -30, 0]
    ]);
    assert_eq!(functions(&json), expected);
}

#[test]
fn another_build_of_the_same_code_has_not_changed() {
    let build = |folder: &str, digit: &str| {
        let hash = digit.repeat(16);
        format!(
            "events: Ir\nob={folder}/deps/app-{hash}\nfl={folder}/a.c\nfn=helper\n1 1\nfn=f.llvm.{digit}\n1 2\nfn=a::g::h{hash}\n1 3\n\
             fn=_ZN1a1h17h{hash}E\n1 4\nfl={folder}/b.c\nfn=helper\n1 {digit}\n"
        )
    };
    let json = diff(&Scratch::new(), &build("/old", "5"), &build("/new", "7")).json();
    assert_eq!(
        (functions(&json), &json["functions"][0]["file"]),
        (json!([["helper", null, 2, 2, 0]]), &json!("/new/b.c"))
    );
}

#[test]
fn the_gate_looks_at_the_total_and_at_each_benchmark() {
    let scratch = Scratch::new();
    let run = |costs: [u32; 2]| {
        let part = |(name, cost)| {
            format!("desc: Trigger: Client Request: b.rs::{name}\nevents: Ir\nfn=f\n1 {cost}\ntotals: {cost}\n")
        };
        String::from_iter([("small", costs[0]), ("large", costs[1])].map(part))
    };
    let gate = |new, limit| diff(&scratch, &run([100, 9900]), &run(new)).args(&["--fail-above", limit]);
    gate([102, 10_098], "2%").succeeds();
    gate([100, 10_101], "2%").exits(1).says(&["the total grew", "b.rs::large"]);
    gate([103, 5000], "2%").exits(1).says(&["b.rs::small grew too much: 100 -> 103"]);
    gate([100, 9950], "50").succeeds();
    gate([100, 9951], "50").exits(1);
    gate([100, 9900], "0%").succeeds();
    gate([100, 9900], "two").fails_with(&["2%"]);
    let json: Value = serde_json::from_str(&gate([103, 5000], "2.5%").args(&["-f", "json"]).exits(1).stdout).unwrap();
    assert_eq!([&json["passed"], &json["benchmarks"][0]["change_percent"]], [&json!(false), &json!(3.0)]);
}

#[test]
fn markdown_keeps_a_name_in_its_cell() {
    let new = SMALL.replace("work", "a|b ``<img> @you \\|");
    let text = diff(&Scratch::new(), SMALL, &new).args(&["-f", "markdown"]).text();
    assert!(
        text.contains("| ``` a\\|b ``<img> @you \\ \\| ``` | `new` | `app` | 0 | 90 | +90 | +90 | +3 |\n"),
        "{text}"
    );
}

#[test]
fn the_flamegraph_shows_what_grew_and_what_shrank() {
    let new = SMALL.replace("1 10\n", "1 40\n").replace(" 90\n", " 60\n");
    let svg = diff(&Scratch::new(), SMALL, &new).args(&["-f", "svg"]).text();
    assert!(svg.contains("main (100 Ir, 100.00%; +30.00%; the cause of +30)"), "{svg}");
    assert!(svg.contains("work (60 Ir, 60.00%; -30.00%; the cause of -30)"), "{svg}");
}

#[test]
fn the_flamegraph_shows_what_vanished() {
    let svg = diff(&Scratch::new(), SMALL, &SMALL.replace("work", "other")).args(&["-f", "svg"]).text();
    assert!(svg.contains("<title>work (") && svg.contains("vanished"), "{svg}");
    assert!(svg.contains("<title>all (100 Ir, 100%)"), "{svg}");
}

#[test]
fn a_comment_stays_within_githubs_limit() {
    let profile = |cost: usize| {
        let functions = (0..3000).map(|id| format!("fn={}{id}\n1 {}\n", "long_name_".repeat(30), cost + id));
        format!("events: Ir\n{}", String::from_iter(functions))
    };
    let scratch = Scratch::new();
    let run = diff(&scratch, &profile(1), &profile(900)).args(&["-f", "markdown", "-n", "0"]);
    let text = run.args(&["--fail-above", "1%"]).exits(1).stdout;
    assert!(text.starts_with("## Performance gate failed") && text.contains("</details>") && text.len() < 65_536);
}

#[test]
fn causes_in_two_files_of_one_name_show_their_folders() {
    let profile = |cost: u32| format!("events: Ir\nfl=/p/a/mod.rs\nfn=f\n3 {cost}\nfl=/p/b/mod.rs\nfn=g\n3 {cost}\n");
    let json = diff(&Scratch::new(), &profile(1000), &profile(9000)).json();
    let mut places = Vec::from_iter(json["causes"].as_array().unwrap().iter().map(|it| it["place"].as_str().unwrap()));
    places.sort_unstable();
    assert_eq!(places, ["a/mod.rs:3", "b/mod.rs:3"]);
}
