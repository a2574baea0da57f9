//! Events by name, and events derived from others.

use crate::support::{Scratch, regrind, sample};

const TWO_EVENTS: &str = "\
event: Weighted = Ir + 10 * Miss : instructions and a penalty
events: Ir Miss
fn=main
1 30
cfn=work
calls=1 1
1 70 3
fn=work
1 70 3
";

fn main_costs(event: &str) -> (i64, i64, u64) {
    regrind(&["report", "-", "--event", event]).stdin(TWO_EVENTS).report().get("main")
}

#[test]
fn the_first_event_is_the_default() {
    let report = regrind(&["report", "-"]).stdin(TWO_EVENTS).report();
    assert_eq!((report.event.as_str(), report.total), ("Ir", 100));
}

#[test]
fn a_dropped_trailing_cost_is_zero() {
    assert_eq!(main_costs("Miss"), (0, 3, 0));
}

#[test]
fn formulas_come_from_the_file_or_the_command_line() {
    assert_eq!(main_costs("Weighted"), (30, 130, 0));
    assert_eq!(main_costs("Ir + 10*Miss"), (30, 130, 0));
    assert_eq!(main_costs("2 Ir + Miss"), (60, 203, 0));
}

#[test]
fn an_unknown_event_lists_the_known_ones() {
    for (event, unknown) in [("Dr", "Dr"), ("Ir + 2*Dw", "Dw"), ("Cycles", "Cycles")] {
        regrind(&["report", "-", "--event", event]).stdin(TWO_EVENTS).fails_with(&[unknown, "Miss"]);
    }
}

#[test]
fn a_formula_that_refers_to_itself_is_an_error() {
    let profile = "event: A = B + Ir\nevent: B = A\nevents: Ir\nfn=f\n1 1\n";
    regrind(&["report", "-", "--event", "A"]).stdin(profile).fails_with(&["A"]);
}

#[test]
fn cycles_are_estimated_from_cache_events() {
    // KCachegrind's estimate, Ir + 10 L1 misses + 100 LL misses, on the part's `totals:` line.
    let run = regrind(&["report", &sample("codspeed"), "--part", "fib", "--event", "Cycles"]);
    assert_eq!(run.report().total, 31_586 + 10 * (5 + 1 + 14) + 100 * (5 + 1 + 14));
}

#[test]
fn events_are_matched_by_name_across_files() {
    let scratch = Scratch::new();
    let a = scratch.write("a.out", "events: Ir Dr\nfn=f\n1 100 1\n");
    let b = scratch.write("b.out", "events: Dr Ir\nfn=f\n1 2 200\n");
    assert_eq!(regrind(&["report", &a, &b]).report().total, 300);
    assert_eq!(regrind(&["report", &a, &b, "--event", "Dr"]).report().total, 3);
    let c = scratch.write("c.out", "events: Ir\nfn=f\n1 5\n");
    regrind(&["report", &a, &c, "--event", "Dr"]).fails_with(&["c.out", "Dr"]);
}

#[test]
fn several_events_stand_side_by_side() {
    let table = regrind(&["report", "-", "--event", "Miss,Weighted", "-f", "csv"]).stdin(TWO_EVENTS).text();
    let header = "name,object,file,self,inclusive,calls,estimated,self Weighted,inclusive Weighted,origin,inlined";
    let rows = [header, "work,???,???,3,3,1,false,100,100,own,false", "main,???,???,0,3,0,false,30,130,own,false"];
    assert_eq!(Vec::from_iter(table.lines()), rows);
}
