//! Exact figures on the samples. Calls are counted from the sources. Costs are sums of the files'
//! own self-cost lines: for inclusive cost, over the whole stacks that hold the function.

use crate::support::{edges, names, regrind, sample};

const C_PROFILES: [&str; 3] = ["c/flat.out", "c/stacks.out", "c/instr.out"];

#[test]
fn c_costs_are_exact_under_direct_and_mutual_recursion() {
    for profile in C_PROFILES {
        let report = regrind(&["report", &sample(profile)]).report();
        assert_eq!((report.event.as_str(), report.total), ("Ir", 1_533_939));
        for (name, figures) in [
            ("main", (17, 1_428_656, 1)),
            ("for_each", (13_563, 806_059, 1 + 200)),
            ("next_random", (56_320, 56_320, 1024 * 11)),
            ("merge_sort", (29_670, 384_454, 2 * 1024 - 1)),
            ("merge", (221_892, 354_784, 1024 - 1)),
            ("parse_sum", (20_000, 229_600, 200 * 7)),
            ("parse_product", (28_800, 217_600, 200 * 12)),
            ("parse_atom", (24_800, 192_000, 200 * 16)),
            ("peek", (78_000, 78_000, 200 * 44)),
        ] {
            assert_eq!(report.get(name), figures, "{name} in {profile}");
        }
    }
}

#[test]
fn statics_of_one_name_stay_apart_and_keep_their_inlined_code() {
    for profile in C_PROFILES {
        let report = regrind(&["report", &sample(profile)]).report();
        let found = report.functions.iter().filter(|f| f.name == "checksum");
        let found: Vec<_> = found.map(|f| (f.file.as_deref().unwrap(), f.own, f.calls)).collect();
        let expected = [("/samples/c/words.c", 83_968, 1024), ("/samples/c/formulas.c", 45_400, 200)];
        assert_eq!(found, expected, "{profile}");
    }
}

#[test]
fn c_edges_count_the_calls_in_the_source() {
    for profile in C_PROFILES {
        let calls = edges(&regrind(&["edges", &sample(profile)]).json());
        for (edge, count) in [
            ("index_words -> for_each", 1),
            ("solve_formulas -> for_each", 200),
            ("for_each -> add_word", 1024),
            ("for_each -> evaluate", 200 * 3),
            ("merge_sort -> merge_sort", 2 * 1024 - 2),
            ("parse_atom -> parse_sum", 200 * 4),
        ] {
            assert_eq!(calls[edge], count, "{edge} in {profile}");
        }
    }
}

#[test]
fn the_hot_path_follows_the_heaviest_callee() {
    let json = regrind(&["hot-path", &sample("c/stacks.out"), "--root", "^main$"]).json();
    assert_eq!(names(&json["path"])[..4], ["main", "index_words", "for_each", "add_word"]);
    assert_eq!(json["path"][1]["inclusive"], 1_138_964);
    assert_eq!(json["path"][3]["inclusive"], 559_896);
}

#[test]
fn cpp_names_are_kept_whole() {
    let report = regrind(&["report", &sample("cpp/flat.out")]).report();
    assert_eq!(report.total, 827_631);
    let insert = report.get("geometry::Histogram<geometry::Area>::operator<<(geometry::Area const&)");
    assert_eq!((insert.0, insert.2), (1400, 200));
    assert_eq!(report.get("(anonymous namespace)::Square::area() const").0, 7044);
}

#[test]
fn rust_names_keep_their_apostrophes() {
    for profile in ["rust/flat.out", "rust/stacks.out"] {
        let report = regrind(&["report", &sample(profile)]).report();
        assert_eq!(report.total, 371_183);
        for (name, figures) in [
            ("quotes::digit::<'2'>", (3700, 29_200, 400)),
            ("quotes::digit::<'x'>", (400, 60_900, 100)),
            ("<for<'a> fn(&'a u8) -> &'a u8 as quotes::Visit>::visit", (1400, 31_000, 100)),
            ("<[u8; 4] as quotes::Visit>::visit", (1100, 62_000, 100)),
        ] {
            assert_eq!(report.get(name), figures, "{name} in {profile}");
        }
    }
}

#[test]
fn rust_names_keep_their_apostrophes_inside_a_chain() {
    let folded = regrind(&["flame", &sample("rust/stacks.out")]).folded();
    let pointer = "<for<'a> fn(&'a u8) -> &'a u8 as quotes::Visit>::visit;quotes::digit::<'2'>";
    assert_eq!(folded.through(&format!("quotes::main;{pointer}")), 29_200);
    let array = "<[u8, 4] as quotes::Visit>::visit;quotes::digit::<'x'>;quotes::spin";
    assert_eq!(folded.ending(array), 60_500);
}

#[test]
fn whole_stacks_change_no_figure() {
    for language in ["c", "rust"] {
        let [flat, stacks] = ["flat", "stacks"].map(|kind| sample(&format!("{language}/{kind}.out")));
        regrind(&["report", &flat]).report().assert_same(&regrind(&["report", &stacks]).report());
        assert_eq!(edges(&regrind(&["edges", &flat]).json()), edges(&regrind(&["edges", &stacks]).json()));
    }
}
