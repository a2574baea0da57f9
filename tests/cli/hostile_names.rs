//! A name is text in every output, whatever it holds.

use crate::support::{COMMANDS, Run, printing, regrind};

const NAMES: [&str; 9] = [
    "<script>alert(1)</script>",
    "]]></text><b onload=\"x\">&amp;",
    "say \"a,b\" \\",
    "semi;colon 12",
    "\u{1b}[2Jclear\u{7}\u{9b}1m",
    "back\rspace\u{8}",
    "# not a comment",
    "kernel_[k]",
    "=SUM(A1)",
];

/// Runs on a profile that has the names as functions, files, objects and a benchmark's URI.
fn on_names(args: &[&str]) -> Run {
    let all = NAMES.concat();
    let mut profile = format!("cmd: {all}\ndesc: Trigger: Client Request: {all}\nevents: Ir\n");
    for name in NAMES {
        profile += &format!("ob={name}\nfl={name}\nfn={name}\n1 10\n");
        profile += "cob=app\ncfi=app.c\ncfn=leaf\ncalls=1 1\n1 1\n";
    }
    profile += &format!("ob=app\nfl=app.c\nfn=leaf\n1 {}\n", NAMES.len());
    printing(args).args(&["-"]).stdin(profile)
}

#[test]
fn json_gives_each_name_back() {
    let report = on_names(&["report"]).report();
    for name in NAMES {
        assert_eq!(report.get(name), (10, 11, 0));
    }
}

#[test]
fn csv_keeps_each_name_in_one_field() {
    let text = on_names(&["report", "--format", "csv"]).text();
    let rows: Vec<_> = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), NAMES.len() + 1);
    assert!(rows.iter().flatten().any(|field| field == NAMES[2]));
}

#[test]
fn no_control_character_reaches_a_table_or_a_picture() {
    for command in COMMANDS.iter().filter(|c| c[0] == "diff" && !c.contains(&"json") || c.len() == 1 && c[0] != "merge")
    {
        let output = on_names(command).succeeds();
        let text = output.stdout + &output.stderr;
        assert_eq!(text.chars().find(|&c| c.is_control() && c != '\n' && c != '\t'), None, "{command:?}");
    }
}

#[test]
fn no_control_character_reaches_a_message() {
    let listing = on_names(&["report", "--part", "absent"]).exits(2).stderr;
    let quoting = regrind(&["report", "-"]).stdin("events: Ir\nfn=f\n1 \u{1b}[2J\u{9b}\r\u{8}\n").exits(2).stderr;
    for message in [listing, quoting] {
        assert!(!message.contains(|c: char| c.is_control() && c != '\n'), "{message:?}");
    }
}

#[test]
fn markup_is_escaped_in_the_picture() {
    let svg = on_names(&["flame", "--title", "<script>alert(2)</script>"]).text();
    assert!(!svg.contains("<script>alert") && !svg.contains("<b onload"));
    for name in ["&lt;script&gt;alert(1)", "&amp;amp", "not a comment", "kernel_[k]"] {
        assert!(svg.contains(name), "{name}");
    }
}

#[test]
fn an_event_name_is_escaped_in_the_picture() {
    let svg = regrind(&["flame", "-"]).stdin("events: ]]><script>alert(3)\nfn=f\n1 1\n").text();
    assert!(!svg.contains("<script>alert"));
}

#[test]
fn folded_stacks_keep_one_frame_for_each_name() {
    let folded = on_names(&["flame"]).folded();
    assert_eq!((folded.0.len(), folded.total()), (2 * NAMES.len(), 11 * NAMES.len() as i64));
    assert_eq!(folded.0["semi,colon 12;leaf"], 1);
}

#[test]
fn a_merged_file_gives_each_name_back() {
    let merged = on_names(&["merge"]).text();
    regrind(&["report", "-"]).stdin(merged).report().assert_same(&on_names(&["report"]).report());
}
