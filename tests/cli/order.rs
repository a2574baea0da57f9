//! The function order. The algorithm has its own tests; these check what it is fed.

use crate::support::{names, regrind, sample};

#[test]
fn every_function_that_ran_appears_once() {
    let profile = sample("c/stacks.out");
    let order = regrind(&["order", &profile, "--algorithm", "ph"]).json();
    let report = regrind(&["report", &profile]).report();
    let (mut ordered, mut ran) = (names(&order["functions"]), report.names());
    ordered.sort_unstable();
    ran.sort_unstable();
    assert_eq!(ordered, ran);
}

#[test]
fn functions_that_call_each_other_most_are_neighbours() {
    let json = regrind(&["order", &sample("c/flat.out"), "--algorithm", "ph"]).json();
    let order = names(&json["functions"]);
    let place = |name| order.iter().position(|&n| n == name).unwrap();
    for (a, b) in [("make_words", "next_random"), ("add_word", "compare"), ("merge", "compare")] {
        assert_eq!(place(a).abs_diff(place(b)), 1, "{a} and {b}");
    }
}
