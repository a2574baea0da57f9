//! Stacks, exact and estimated, and the picture of them.

use crate::support::{Folded, SMALL, names, regrind, sample};

const SAMPLES: [&str; 8] = [
    "c/flat.out",
    "c/stacks.out",
    "c/instr.out",
    "cpp/flat.out",
    "rust/flat.out",
    "rust/stacks.out",
    "codspeed",
    "php/xdebug.out",
];

#[test]
fn widths_add_up_to_the_total() {
    for profile in SAMPLES.map(sample) {
        let total = regrind(&["report", &profile]).report().total;
        for flags in [&[][..], &["--reverse"], &["--max-depth", "3"]] {
            let folded = regrind(&["flame", &profile]).args(flags).folded();
            assert_eq!(folded.total(), total, "{profile} {flags:?}");
        }
    }
}

#[test]
fn a_dispatcher_never_joins_the_chains_of_its_callers() {
    let folded = regrind(&["flame", &sample("c/stacks.out")]).folded();
    assert_eq!(folded.through("index_words;for_each;add_word"), 559_896);
    assert_eq!(folded.through("solve_formulas;for_each;evaluate"), 232_600);
    assert_eq!(folded.through("index_words;for_each;evaluate"), 0);
    assert_eq!(folded.through("solve_formulas;for_each;add_word"), 0);
}

#[test]
fn only_an_estimate_says_that_it_is_one() {
    for (profile, estimate) in [("c/flat.out", true), ("c/stacks.out", false), ("php/xdebug.out", false)] {
        let svg = regrind(&["flame", &sample(profile)]).text();
        assert_eq!(svg.to_lowercase().contains("estimate"), estimate, "{profile}");
        let notices = regrind(&["flame", &sample(profile), "--format", "folded"]).succeeds().stderr;
        assert_eq!(notices.contains("estimate"), estimate, "{profile}");
    }
}

#[test]
fn an_estimate_keeps_the_self_cost_of_each_function() {
    for profile in ["c/flat.out", "cpp/flat.out", "rust/flat.out"].map(sample) {
        let report = regrind(&["report", &profile]).report();
        let folded = regrind(&["flame", &profile]).folded();
        for function in &report.functions {
            let own: i64 = report.all(&function.name).iter().map(|figures| figures.0).sum();
            let drawn = folded.ending(&function.name.replace(';', ","));
            assert_eq!(drawn, own, "{}", function.name);
        }
    }
}

#[test]
fn a_graph_that_is_all_cycle_unfolds() {
    let profile = "events: Ir\nfn=a\n1 30\ncfn=b\ncalls=4 1\n1 70\nfn=b\n1 70\ncfn=a\ncalls=2 1\n1 12\n";
    let folded = regrind(&["flame", "-"]).stdin(profile).folded();
    assert_eq!((folded.ending("a"), folded.ending("b")), (30, 70));
}

#[test]
fn reverse_puts_the_leaves_first() {
    let folded = regrind(&["flame", "-", "--reverse"]).stdin(SMALL).folded();
    assert_eq!(folded, Folded::parse("main 10\nwork;main 90"));
}

#[test]
fn hot_path_keeps_one_chain() {
    let profile = sample("c/stacks.out");
    let path = names(&regrind(&["hot-path", &profile]).json()["path"]).join(";");
    let folded = regrind(&["flame", &profile, "--hot-path"]).folded();
    assert!(folded.0.contains_key(&path));
    assert!(folded.0.keys().all(|stack| path.starts_with(stack)), "{folded:?}");
}

#[test]
fn a_root_keeps_only_what_runs_under_it() {
    let folded = regrind(&["flame", &sample("c/stacks.out"), "--root", "solve_formulas"]).folded();
    assert_eq!(folded.total(), 287_416);
    assert!(folded.0.keys().all(|stack| stack.starts_with("solve_formulas")));
}

#[test]
fn the_picture_has_the_title_and_the_event_as_its_unit() {
    let svg = regrind(&["flame", "-", "--title", "Nightly run"]).stdin(SMALL).text();
    assert!(svg.contains("Nightly run") && svg.contains("work (90 Ir, 90.00%)"), "{svg}");
}

#[test]
fn narrow_frames_are_left_out_of_the_picture() {
    let svg = regrind(&["flame", &sample("c/stacks.out"), "--min-width", "25"]).text();
    assert!(svg.contains("add_word") && !svg.contains("make_words"));
}

/// The tooltip, colour, start and width of each frame but that of the whole run.
fn frames(svg: &str) -> Vec<[String; 4]> {
    let frame = r#"<title>([^<]*)</title><rect [^>]*fill="([^"]*)" fg:x="(\d+)" fg:w="(\d+)""#;
    let frame = regex::Regex::new(frame).unwrap();
    let all = frame.captures_iter(svg).map(|found| found.extract::<4>().1.map(String::from));
    all.filter(|[tooltip, ..]| !tooltip.starts_with("all (")).collect()
}

#[test]
fn frames_with_one_label_keep_their_own_figures_and_colours() {
    let profile = "events: Ir\nfn=a::List::push(int)\n1 60\nfn=b::List::push(int)\n1 30\nfn=c::List::push\n1 10\n";
    let frames = frames(&regrind(&["flame", "-"]).stdin(profile).text());
    assert_eq!(
        Vec::from_iter(frames.iter().map(|[tooltip, _, _, width]| [tooltip, width])),
        [
            ["List::push · a::List::push(int) (60 Ir, 60.00%)", "60"],
            ["List::push · b::List::push(int) (30 Ir, 30.00%)", "30"],
            ["List::push (10 Ir, 10.00%; c::List::push)", "10"],
        ]
    );
    assert_ne!(frames[0][1], frames[1][1]);
}

#[test]
fn no_name_is_taken_for_the_syntax_of_folded_stacks() {
    let names =
        ["# note", "-", "--", "pass 12", "a;b", "a,b", "k_[k]", "k", "\"", "\u{a0}x", "x", "x\u{e0102}", "\u{e0100}"];
    let functions = names.iter().zip(1..).map(|(name, cost)| format!("fn={name}\n1 {}\n", 100 + cost));
    let profile = format!("events: Ir\n{}", String::from_iter(functions));
    let frames = frames(&regrind(&["flame", "-"]).stdin(profile).text());
    assert_eq!(frames.len(), names.len());
    for (name, cost) in names.iter().zip(101..) {
        let [tooltip, ..] = frames.iter().find(|[.., width]| *width == cost.to_string()).expect(name);
        assert!(
            tooltip.contains(&name.replace('"', "&quot;")) && tooltip.contains(&format!("({cost} Ir")),
            "{tooltip}"
        );
    }
}

#[test]
fn the_same_profile_gives_the_same_picture() {
    let draw = || regrind(&["flame", &sample("cpp/flat.out")]).text();
    assert_eq!(draw(), draw());
}

#[test]
fn a_very_deep_picture_leaves_out_only_frames_of_less_than_a_pixel() {
    let call = |callee: String, cost: u32| format!("cfn={callee}\ncalls=1 1\n1 {cost}\n");
    let mut profile = String::from("events: Ir\n");
    profile.extend((0..900).map(|level| format!("fn=f{level}\n{}", call(format!("f{}", level + 1), 4000))));
    profile += &format!("fn=f900\n{}", call("wide".into(), 2000));
    profile.extend((0..2000).map(|leaf| call(format!("thin{leaf}"), 1)));
    profile.extend((0..2000).map(|leaf| format!("fn=thin{leaf}\n1 1\n")));
    let svg = regrind(&["flame", "-"]).stdin(profile + "fn=wide\n1 2000\n").text();
    assert!(svg.contains("<title>wide (2,000 Ir") && !svg.contains("<title>thin"));
}
