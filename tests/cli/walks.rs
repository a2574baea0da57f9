//! Runs the commands that the four walks in docs/ show, and the steps of their workflows.
//!
//! Costs depend on the compiler and the C library, so only names, lines and verdicts are compared.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Scratch, require, sample};

const GATE_CI: &str = include_str!("../../docs/gate-ci.md");

/// Stands in for `gh api`. It lists the comments of `comments.json`, and notes every other request.
const GH: &str = r#"#!/bin/sh
if [ "$2" = --paginate ]; then exec jq "$5" comments.json; fi
echo "$4 $5" > request
cp "${7#body=@}" posted.md
"#;

/// A shell in a folder that stands for both the checkout and `/tmp`.
struct Terminal {
    scratch: Scratch,
    folder: String,
}

impl Terminal {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("bin/gh", GH);
        scratch.shell("chmod +x bin/gh");
        symlink(env!("CARGO_BIN_EXE_regrind"), scratch.path("bin/regrind")).unwrap();
        symlink(sample(""), scratch.path("samples")).unwrap();
        Self { folder: scratch.root().into(), scratch }
    }

    /// Returns standard output and standard error as one text.
    #[track_caller]
    fn run(&mut self, script: &str, status: i32) -> String {
        let script = script.replace("/tmp/", &self.scratch.path(""));
        if let Some(folder) = script.strip_prefix("cd ") {
            self.folder = folder.into();
            return String::new();
        }
        let script = format!("exec 2>&1; PATH={}:$PATH\n{script}", self.scratch.path("bin"));
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(&self.folder).env("GITHUB_BASE_REF", "main");
        shell.env("GITHUB_REPOSITORY", "o/r").env("PULL_REQUEST", "7");
        for name in ["COLUMNS", "CLICOLOR_FORCE", "CARGO_TARGET_DIR", "GITHUB_WORKSPACE"] {
            shell.env_remove(name);
        }
        let output = shell.output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert_eq!(output.status.code(), Some(status), "{script}\n{text}");
        text
    }
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)).collect()
}

/// The end of a command, and phrases that share a line of its output.
type Fact<'a> = (&'a str, &'a [&'a str]);

/// Runs each `$` line of a page. Each fact has to hold both for the output that is shown and for the real one.
fn follow(page: &str, facts: &[Fact]) -> Terminal {
    let (mut terminal, mut unchecked) = (Terminal::new(), facts.to_vec());
    for entry in blocks(page, "console").into_iter().flat_map(|block| block.split("\n$ ").skip(1)) {
        let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
        let fails_the_gate = shown.lines().any(|line| line.starts_with("error: "));
        let real = terminal.run(command, fails_the_gate.into());
        for (_, phrases) in unchecked.extract_if(.., |(ending, _)| command.ends_with(*ending)) {
            for output in [shown, &real] {
                let has_all = |line: &str| phrases.iter().all(|phrase| line.contains(phrase));
                assert!(output.lines().any(has_all), "no line of `{command}` has {phrases:?}:\n{output}");
            }
        }
    }
    assert!(unchecked.is_empty(), "the page has no command for {unchecked:?}");
    terminal
}

#[test]
fn finding_what_is_slow() {
    if !(require("cc") && require("valgrind")) {
        return;
    }
    let facts: &[Fact] = &[
        ("--inline-frames --limit 8", &["compare", "words.c", "inlined"]),
        ("hot-path app.out", &["add_word"]),
        ("--focus compare", &["add_word", "compare", "inlined"]),
        ("--context 1", &["49", "slot = compare(word"]),
        ("--context 1", &["=> calloc (1,024x)"]),
        ("--group-by origin", &["system"]),
        ("--mine --limit 3", &["add_word", "1,024"]),
    ];
    let terminal = follow(include_str!("../../docs/find-what-is-slow.md"), facts);
    for picture in ["demo/flame.svg", "demo/app.html"] {
        assert!(!terminal.scratch.read(picture).is_empty());
    }
}

#[test]
fn finding_what_got_slower() {
    if !(require("cc") && require("valgrind")) {
        return;
    }
    let facts: &[Fact] = &[
        ("--limit 5", &["add_word", "words.c:53", "calls strdup 1,024 more times"]),
        ("--limit 5", &["+1,024", "strdup", "new"]),
        ("--focus add_word", &["53", "edited", "strdup(word)"]),
    ];
    follow(include_str!("../../docs/find-what-got-slower.md"), facts);
}

#[test]
fn gating_ci() {
    let facts: &[Fact] = &[
        ("--fail-above 2%", &["Failed: tally/counts/all/words.short", "+696.23%"]),
        ("--fail-above 2%", &["tally::count_words", "lib.rs:9"]),
        ("--format markdown", &["## Performance gate failed"]),
        ("--format github", &["::error file=samples/gungraun/tally/src/lib.rs,line=9,"]),
    ];
    follow(GATE_CI, facts);
}

#[test]
fn shipping_a_better_binary() {
    if !["c++", "cargo", "valgrind"].into_iter().all(require) {
        return;
    }
    let facts: &[Fact] = &[
        ("--save-profile quotes.profile", &["Checked: the layout, and the workload's exit status"]),
        ("--save-profile quotes.profile", &["resident code, KiB"]),
        ("quotes.profile --cargo -o dist/quotes", &["Checked: the layout only"]),
        ("-o dist/shapes", &["Placed: ", "of the hot code"]),
    ];
    let scratch = follow(include_str!("../../docs/ship-a-better-binary.md"), facts).scratch;
    assert_eq!(scratch.shell("quotes/dist/quotes"), scratch.shell("quotes/target/release/quotes"));
    assert_eq!(scratch.shell("dist/shapes"), scratch.shell("./shapes"));
}

/// The script of a step in one of the page's workflows.
#[track_caller]
fn step(workflow: usize, name: &str) -> String {
    let (_, step) = blocks(GATE_CI, "yaml")[workflow].split_once(&format!("- name: {name}\n")).expect(name);
    let (_, script) = step.split_once("run: |\n").expect(name);
    Vec::from_iter(script.lines().map_while(|line| line.strip_prefix("          "))).join("\n")
}

/// Runs the last two steps of a workflow, which have to fail the gate. Returns the comment and the annotations.
fn comment_and_gate(terminal: &mut Terminal, workflow: usize) -> [String; 2] {
    let by = |id: u32, login: &str, body: &str| json!({"id": id, "user": {"login": login}, "body": body});
    let mut post_among = |comments: Value| {
        terminal.scratch.write("comments.json", comments.to_string());
        terminal.run(&step(workflow, "Comment"), 0);
        ["request", "posted.md"].map(|name| terminal.scratch.read(name))
    };
    let other_bot = by(2, "github-actions[bot]", "Coverage: 90%");
    let [request, comment] = post_among(json!([other_bot]));
    assert_eq!(request, "POST repos/o/r/issues/7/comments\n");
    assert!(comment.starts_with("## Performance gate failed"), "{comment}");
    let [request, _] =
        post_among(json!([by(1, "github-actions[bot]", &comment), other_bot, by(3, "quoter", &comment)]));
    assert_eq!(request, "PATCH repos/o/r/issues/comments/1\n");
    [comment, terminal.run(&step(workflow, "Gate"), 1)]
}

#[test]
fn the_workflow_for_a_plain_program() {
    if !["cc", "git", "jq", "valgrind"].into_iter().all(require) {
        return;
    }
    let mut terminal = Terminal::new();
    let pull_request = "
        commit() { git add *.[ch]; git -c user.name=test -c user.email=test@example.invalid commit -qm $1; }
        git init -q; cp samples/c/*.[ch] .; commit base; git update-ref refs/remotes/origin/main HEAD
        sed -i 's/= word;/= strdup(word);/' words.c; commit slower; git checkout -q --detach";
    terminal.run(&format!("export GIT_CONFIG_GLOBAL=/dev/null{pull_request}"), 0);
    terminal.run(&step(0, "Record both commits"), 0);
    let [comment, annotations] = comment_and_gate(&mut terminal, 0);
    assert!(comment.contains("words.c:53"), "{comment}");
    assert!(annotations.contains("::error file=words.c,line=53,title=add_word::"), "{annotations}");
}

#[test]
fn the_workflow_for_gungraun() {
    if !require("jq") {
        return;
    }
    let mut terminal = Terminal::new();
    terminal.run("mkdir target; cp -r samples/gungraun/results target/gungraun", 0);
    for text in comment_and_gate(&mut terminal, 1) {
        assert!(text.contains("count_words") && text.contains("words.short"), "{text}");
    }
}

#[test]
fn the_workflow_for_codspeed() {
    if !require("jq") {
        return;
    }
    let mut terminal = Terminal::new();
    terminal.run("mkdir profiles; cp -r samples/codspeed profiles/old; cp -r samples/codspeed profiles/new", 0);
    assert!(terminal.run(&step(2, "Gate"), 0).contains("Performance gate passed"));
    // A second process that ran the same benchmarks doubles their cost.
    terminal.run("sed 's/^pid: .*/pid: 13340/' profiles/new/13339.out > profiles/new/13340.out", 0);
    let [comment, _] = comment_and_gate(&mut terminal, 2);
    assert!(comment.contains("benches/math.c::fib[15]"), "{comment}");
}
