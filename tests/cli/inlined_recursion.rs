//! Functions that call themselves from inlined code.

use crate::support::{Scratch, regrind, require};

const PROGRAM: &str = "
volatile long x;
long walk(int);
static inline __attribute__((always_inline)) long both(int d) { return walk(d - 1) * 3 + walk(d - 1); }
__attribute__((noipa)) long walk(int d) {
    if (d > 10) return walk(10) ^ x;
    if (d) return both(d) ^ x;
    for (int i = 0; i < 200; i++) x++;
    return x;
}
int main(int count, char **arguments) { return walk(9 + count) == 1; }
";

#[test]
fn an_inlined_function_holds_the_recursion_that_goes_through_it() {
    if !(require("valgrind") && require("gcc")) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("a.c", PROGRAM);
    scratch.run("gcc", &["-g", "-O1", "a.c", "-o", "app"]);
    // With an argument, the first call of `walk` to itself is a direct one, and the rest is an estimate.
    for (command, least_percent) in [(&["./app"][..], 99), (&["./app", "x"], 85)] {
        regrind(&["record", "-o", "run.out", "--"]).args(command).inside(scratch.root()).succeeds();
        let profile = scratch.path("run.out");
        let report = regrind(&["report", &profile, "--inline-frames"]).report();
        let (both, walk) = (report.get("both").1, report.get("walk").1);
        assert!(both < walk && both * 100 > walk * least_percent, "{both} of {walk}");
        let stacks = regrind(&["flame", &profile]).folded();
        assert_eq!(stacks.through("walk;both_[i]"), both);
        assert!(stacks.0.keys().all(|stack| stack.matches("walk").count() <= 2));
    }
}
