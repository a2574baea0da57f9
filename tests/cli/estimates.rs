//! Stacks that are inferred from a call graph honour all that the file knows.

use crate::support::{Folded, Run, regrind};

/// A profile from `NAME SELF CALLEE=COST...` lines.
fn profile(functions: &[impl AsRef<str>]) -> String {
    let mut text = String::from("events: Ir\n");
    for function in functions {
        let mut words = function.as_ref().split(' ');
        text += &format!("fn={}\n1 {}\n", words.next().unwrap(), words.next().unwrap());
        for (callee, cost) in words.filter_map(|call| call.split_once('=')) {
            text += &format!("cfn={callee}\ncalls=1 1\n1 {cost}\n");
        }
    }
    text
}

/// `script` dispatches `heavy` and `light`, each of which dispatches `work`.
fn on_dispatcher(args: &[&str]) -> Run {
    let text = profile(&[
        "main 0 dispatch=100200",
        "dispatch 0 script=100200",
        "script 0 dispatch'2=100200",
        "dispatch'2 0 heavy=90100 light=10100 work=100000",
        "heavy 100 dispatch'2=90000",
        "light 100 dispatch'2=10000",
        "work 100000",
    ]);
    regrind(args).args(&["-"]).stdin(text)
}

#[track_caller]
fn assert_near(found: i64, wanted: i64) {
    assert!((found - wanted).abs() < 1000, "{found} is not within 1% of the total of {wanted}");
}

#[test]
fn a_callback_under_a_dispatcher_that_is_entered_again_keeps_its_width() {
    let folded = on_dispatcher(&["flame"]).folded();
    assert_near(folded.through("heavy"), 90_100);
    assert_near(folded.through("light"), 10_100);
    assert_eq!([folded.ending("work"), folded.ending("heavy"), folded.total()], [100_000, 100, 100_200]);
    assert!(crate::support::names(&on_dispatcher(&["hot-path"]).json()["path"]).contains(&"heavy"));
}

#[test]
fn root_and_fold_keep_the_inclusive_cost_of_such_a_callback() {
    assert_eq!(on_dispatcher(&["report", "--root", "heavy"]).report().total, 90_100);
    assert_eq!(on_dispatcher(&["report", "--root", "light"]).report().total, 10_100);
    let folded = on_dispatcher(&["report", "--fold", "dispatch"]).report();
    assert_eq!([folded.get("heavy").1, folded.get("light").1], [90_100, 10_100]);
}

#[test]
fn an_inner_call_is_made_only_under_the_outer_one() {
    let text = profile(&["main 0 a=100000 b=100000", "a 0 b=100000", "b 110000 a'2=90000", "a'2 90000"]);
    let folded = regrind(&["flame", "-"]).stdin(text).folded();
    assert_near(folded.through("a"), 100_000);
}

#[test]
fn deep_recursion_is_cut_short() {
    // The calls cost what they would if `a` and `b` called each other ten thousand times.
    let text = profile(&[
        "main 0 a=1000000",
        "a 0 b=1000000",
        "b 0 a'2=1000000",
        "a'2 0 b'2=10000000000",
        "b'2 1000000 a'2=9999000000",
    ]);
    let folded = regrind(&["flame", "-"]).stdin(text).folded();
    let deepest = folded.0.keys().map(|stack| stack.split(';').count()).max().unwrap();
    assert!((100..300).contains(&deepest), "{deepest} frames");
    assert_eq!(folded.total(), 1_000_000);
}

#[test]
fn only_the_frames_above_a_shared_function_are_guesses() {
    let text = profile(&["main 10 a=50 b=40", "a 20 shared=30", "b 10 shared=30", "shared 20 leaf=40", "leaf 40"]);
    let svg = regrind(&["flame", "-"]).stdin(&text).text();
    assert!(svg.contains("shared (30 Ir, 30.00%)") && svg.contains("leaf (20 Ir, 20.00%; estimated)"), "{svg}");
    assert!(svg.contains("40% of the cost is on certain stacks"), "{svg}");
    let json = regrind(&["hot-path", "-"]).stdin(&text).json();
    let marks = json["path"].as_array().unwrap().iter().map(|frame| frame["estimated"].as_bool().unwrap());
    assert_eq!(Vec::from_iter(marks), [false, false, false, true]);
}

#[track_caller]
fn assert_fewer_stacks(profile: &str, limit: usize) {
    let speedscope = regrind(&["flame", "-", "--format", "speedscope"]).stdin(profile).text();
    let stacks = speedscope.matches(r#""type":"O""#).count();
    assert!(stacks < limit, "{stacks} stacks");
}

#[test]
fn a_chain_that_is_entered_at_each_link_has_its_stacks_merged() {
    // Kept apart, the ways to the end of the chain would take two million stacks.
    const LINKS: usize = 2000;
    let mut functions = Vec::from_iter((1..LINKS).map(|link| format!("f{link} 0 f{}={link}", link + 1)));
    functions.push(format!("f{LINKS} {LINKS}"));
    functions.push((1..=LINKS).fold("main 0".into(), |main, link| format!("{main} f{link}=1")));
    assert_fewer_stacks(&profile(&functions), 1_100_000);
}

#[test]
fn the_number_of_stacks_is_bounded_in_all() {
    const LEVELS: usize = 300;
    let calls = |level: usize| format!(" f{level}={0} g{level}={0}", (LEVELS - level) * 500);
    let mut functions = vec![format!("main 2 f0={0} g0={0}", LEVELS * 1000)];
    for level in 0..LEVELS {
        let below = if level + 1 < LEVELS { calls(level + 1) } else { String::new() };
        functions.extend(["f", "g"].map(|side| format!("{side}{level} 1000{below}")));
    }
    let text = profile(&functions);
    assert_fewer_stacks(&text, 700_000);
    let folded = regrind(&["flame", "-", "--max-depth", "2"]).stdin(&text).folded();
    assert_eq!(folded, Folded::parse("main 2\nmain;f0 300000\nmain;g0 300000"));
}

#[test]
fn a_fold_makes_a_guess_only_of_the_callbacks_that_it_shares_out() {
    let profile = "events: Ir
fn=main\n1 1\ncfn=work\ncalls=1 1\n1 1030\ncfn=sort\ncalls=1 1\n1 20
fn=work\n1 10\ncfn=leaf\ncalls=1 1\n1 1000\ncfn=sort\ncalls=1 1\n1 20
fn=sort\n1 10\ncfn=compare\ncalls=6 1\n1 30
fn=compare\n1 30
fn=leaf\n1 1000
";
    let guesses = |flags: &[&str]| {
        let json = regrind(&["hot-path", "-"]).args(flags).stdin(profile).json();
        Vec::from_iter(json["path"].as_array().unwrap().iter().map(|frame| frame["estimated"] == true))
    };
    assert_eq!(guesses(&["--fold", "sort"]), [false, false, false]);
    assert_eq!(guesses(&["--fold", "sort", "--fold", "leaf"]), [false, false, true]);
}
