//! Choosing, sorting and printing rows.

use std::process::Stdio;

use crate::support::{COMMANDS, SMALL, Scratch, printing, regrind, sample};

#[test]
fn rows_are_filtered_sorted_and_limited() {
    let profile = sample("c/flat.out");
    let parsers = |args: &[&str]| {
        let run = regrind(&["report", &profile, "--filter", "^parse_(sum|atom|product)$"]);
        let report = run.args(args).report();
        assert_eq!(report.total, 1_533_939);
        report.names().join(" ").replace("parse_", "")
    };
    assert_eq!(parsers(&["--sort", "self"]), "product atom sum");
    assert_eq!(parsers(&["--sort", "inclusive"]), "sum product atom");
    assert_eq!(parsers(&["--sort", "calls"]), "atom product sum");
    assert_eq!(parsers(&["--sort", "name"]), "atom product sum");
    assert_eq!(parsers(&["--sort", "inclusive", "--limit", "1"]), "sum");
}

#[test]
fn focus_shows_callers_and_callees() {
    let table = regrind(&["report", &sample("c/flat.out"), "--focus", "for_each"]).text();
    for name in ["index_words", "solve_formulas", "add_word", "evaluate"] {
        assert!(table.contains(name), "{table}");
    }
    assert!(!table.contains("merge_sort"), "{table}");
}

#[test]
fn tables_show_percentages() {
    let table = regrind(&["report", "-"]).stdin(SMALL).text();
    let row = table.lines().find(|line| line.contains("work")).unwrap();
    assert!(row.contains("90.0") && row.contains('%'), "{table}");
}

#[test]
fn csv_has_every_function() {
    let profile = sample("cpp/flat.out");
    let text = regrind(&["report", &profile, "--format", "csv"]).text();
    let mut csv = csv::Reader::from_reader(text.as_bytes());
    let name = csv.headers().unwrap().iter().position(|h| h == "name").unwrap();
    let names: Vec<_> = csv.records().map(|row| row.unwrap()[name].to_owned()).collect();
    assert_eq!(names, regrind(&["report", &profile]).report().names());
}

#[test]
fn an_object_is_selected_by_pattern() {
    let report = regrind(&["report", &sample("c/flat.out"), "--object", "jobs"]).report();
    assert_eq!(report.get("compare").0, 253_710);
    assert_eq!(report.all("calloc"), []);
}

#[test]
fn the_thread_count_changes_no_byte() {
    let profile = sample("rust/stacks.out");
    for command in COMMANDS {
        let on = |threads| printing(command).args(&[&profile, "--threads", threads]).text();
        assert!(on("1") == on("4"), "{command:?}");
    }
}

#[test]
fn an_output_file_gets_what_stdout_would() {
    let scratch = Scratch::new();
    let profile = scratch.write("small.out", SMALL);
    for command in COMMANDS {
        let output = scratch.write("output", "old");
        assert_eq!(regrind(command).args(&[&profile, "-o", &output]).text(), "");
        assert_eq!(std::fs::read_to_string(output).unwrap(), printing(command).args(&[&profile]).text());
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    for command in COMMANDS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = printing(command).args(&[&sample("c/stacks.out")]).into_command();
        let output = run.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            stderr.lines().all(|line| line.starts_with("note: ") && line.contains("source")),
            "{command:?}: {stderr}"
        );
        assert!(output.status.success(), "{command:?}");
    }
}

#[test]
fn a_table_demangles_and_json_does_not() {
    let report = || regrind(&["report", "-", "--focus", "a::work"]).stdin("events: Ir\nfn=_ZN1a4workEi\n1 5\n");
    assert!(report().text().contains("a::work(int)"));
    assert_eq!(report().report().get("_ZN1a4workEi"), (5, 5, 0));
}

#[test]
fn rows_stay_in_their_columns_and_look_different() {
    let name = |kind: &str| format!("void sort<list<{}, {kind}> >(int)", "a_very_long_namespace::Type, ".repeat(9));
    let rows = [("client", name("Left")), ("server", name("Right")), ("client", "main".into())];
    let rows = rows
        .iter()
        .zip([3, 2, 1])
        .map(|((folder, name), cost)| format!("fl=/p/{folder}/util.c\nfn={name}\n1 {cost}\n"));
    let profile = format!("events: Ir\n{}", String::from_iter(rows));
    for columns in ["0", "100"] {
        let table = regrind(&["report", "-"]).env("COLUMNS", columns).stdin(&profile).text();
        let rows = Vec::from_iter(table.lines().skip(3));
        assert!(
            rows[0].contains("[Left]") && rows[1].contains("[Right]") && rows[1].ends_with("server/util.c"),
            "{table}"
        );
        assert!(rows.iter().all(|row| row.chars().count() == rows[0].chars().count()), "{table}");
    }
}
