//! Compares the estimated stacks of real programs with the whole stacks of a second run.
//!
//! The limits lie a few points below what is measured, since another build of a program has other stacks. To see the
//! figures, run `cargo test --test cli accuracy -- --nocapture`.

use std::collections::HashMap;

use crate::support::{Folded, Report, Scratch, regrind, require, sample};

/// What an estimate has to reach, in percent of the total cost.
struct Limits {
    /// The least cost on exactly the right stack.
    right: f64,
    /// The largest error in a function's width.
    width_error: f64,
}

fn stacks(profile: &str) -> Folded {
    regrind(&["flame", profile, "--no-inline-frames"]).folded()
}

fn percent_right(estimate: &Folded, truth: &Folded) -> f64 {
    let right: i64 = estimate.0.iter().filter_map(|(stack, cost)| Some(cost.min(truth.0.get(stack)?))).sum();
    100.0 * right as f64 / estimate.total().max(truth.total()) as f64
}

/// The largest error in width among the functions that have a hundredth of the cost and a name of their own.
fn width_error(estimate: &Folded, report: &Report) -> f64 {
    let wide = report.functions.iter().filter(|it| it.inclusive >= report.total / 100);
    let unique = wide.filter(|it| report.all(&it.name).len() == 1);
    // Folded stacks keep the semicolon for themselves.
    let named = unique.filter(|it| !it.name.contains(';'));
    let mut errors = HashMap::<_, _>::from_iter(named.map(|it| (it.name.as_str(), (it.inclusive, usize::MAX))));
    for (place, (stack, cost)) in estimate.0.iter().enumerate() {
        for frame in stack.split(';') {
            // A recursive function counts once in a stack.
            if let Some((error, last_place)) = errors.get_mut(frame).filter(|(_, last_place)| *last_place != place) {
                (*error, *last_place) = (*error - cost, place);
            }
        }
    }
    100.0 * errors.values().map(|(error, _)| error.abs()).max().unwrap() as f64 / report.total as f64
}

#[track_caller]
fn assert_accurate(name: &str, profile: &str, truth: &Folded, limits: Limits) {
    let (estimate, report) = (stacks(profile), regrind(&["report", profile, "--no-inline-frames"]).report());
    let (right, error) = (percent_right(&estimate, truth), width_error(&estimate, &report));
    let figures = format!("{name}: {right:.1}% on the right stack, widths within {error:.2}%");
    println!("{figures}");
    assert_eq!(estimate.total(), report.total);
    assert!(right >= limits.right && error <= limits.width_error, "{figures}");
}

/// Records a command with whole stacks, plainly, and without callers. `right` has the limits for the last two.
#[track_caller]
fn assert_program(scratch: &Scratch, command: &[&str], right: [f64; 2]) {
    if !require("valgrind") || !require(command[0]) {
        return;
    }
    let record = |flag: &str| {
        let run = scratch.regrind(&format!("record {flag} -o run.out --")).args(command);
        run.env("PYTHONHASHSEED", "0").env("PERL_HASH_SEED", "0").succeeds();
        scratch.path("run.out")
    };
    let truth = stacks(&record("--for=stacks"));
    for (flag, right) in [("--for=analysis", right[0]), ("--separate-callers=0", right[1])] {
        assert_accurate(&format!("{} {flag}", command[0]), &record(flag), &truth, Limits { right, width_error: 2.0 });
    }
}

#[test]
fn the_samples() {
    for (name, right) in [("c", 77.0), ("rust", 98.0)] {
        let truth = stacks(&sample(&format!("{name}/stacks.out")));
        assert_accurate(name, &sample(&format!("{name}/flat.out")), &truth, Limits { right, width_error: 0.5 });
    }
}

#[test]
fn git_showing_a_history() {
    if !require("git") {
        return;
    }
    let scratch = Scratch::new();
    scratch.shell(
        "git init -q; for step in $(seq 2 16); do seq 1 3000 | sed \"0~${step}s/$/ changed/\" > numbers; git add .
         git -c user.name=a -c user.email=a@example.org commit -qm $step; done",
    );
    assert_program(&scratch, &["git", "log", "-p"], [95.0, 80.0]);
}

#[test]
fn python_sorting_with_a_callback() {
    if !require("python3") {
        return;
    }
    let scratch = Scratch::new();
    // The command may be a script that picks a version.
    let python = scratch.run("python3", &["-c", "import sys; print(sys.executable, end='')"]);
    // It imports nothing, since the whole stacks of an import take valgrind a minute.
    let script = "repr(sorted([{'id': n * 7919 % 1001} for n in range(5000)], key=lambda row: row['id']))";
    assert_program(&scratch, &[&python, "-S", "-c", script], [75.0, 35.0]);
}

#[test]
fn bash_calling_functions() {
    let script = "add() { sum=$((sum + $1)); }; twice() { add $1; add ${#1}; }; for n in {1..200}; do twice $n; done";
    assert_program(&Scratch::new(), &["bash", "-c", script], [95.0, 10.0]);
}

#[test]
fn php_sorting_with_a_callback() {
    let script = "$rows = array_map(fn($n) => ['id' => $n * 7919 % 1001], range(1, 1000));
        usort($rows, fn($a, $b) => $a['id'] <=> $b['id']); json_decode(json_encode($rows));";
    assert_program(&Scratch::new(), &["php", "-n", "-r", script], [83.0, 70.0]);
}

/// Perl enters its dispatcher again for each module that it loads, and only the recursion marks tell those calls apart.
#[test]
fn perl_loading_modules() {
    let script = "use Text::Wrap; wrap('', '', join ' ', 1..2000)";
    assert_program(&Scratch::new(), &["perl", "-e", script], [78.0, 55.0]);
}
