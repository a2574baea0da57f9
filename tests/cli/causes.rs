//! Names the line that made a program slower or faster.

use serde_json::{Value, json};

use crate::support::{Scratch, regrind, sample};

const PROGRAM: &str = "#include <stdio.h>
#include <string.h>
char text[2000];
static unsigned mix(unsigned sum, const char *from) {
    for (int i = 0; i < 40; i++) sum = sum * 31 + from[i];
    return sum;
}
static unsigned digest(int count) {
    unsigned sum = 0;
    for (int i = 0; i < count; i++) {
        sum = mix(sum, text + i);
    }
    return sum;
}
__attribute__((noinline)) int find(char wanted) {
    int found = -1;
    for (int i = 0; i < 2000; i++) {
        if (text[i] == wanted) {
            found = i;
            break;
        }
    }
    return found;
}
int main(int argc, char **argv) {
    memset(text, 'a', sizeof text - argc);
    unsigned sum = digest(1900);
    for (int i = 0; i < 50; i++) sum += find('a' + i % argc), text[i + 9] ^= sum & 2;
    return printf(\"%u %s\", sum, argv[argc - 1] + strlen(argv[0])) < 0;
}
";

/// Builds and records a source in a folder of its own, and removes all but the profile.
fn record(scratch: &Scratch, folder: &str, source: &str, flags: &str) {
    scratch.write(&format!("{folder}/app.c"), source);
    scratch.shell(&format!("cd {folder} && gcc -g {flags} app.c -o app"));
    scratch.regrind(&format!("record -o {folder}.out -- {folder}/app")).succeeds();
    scratch.shell(&format!("rm {folder}/app"));
}

fn causes(json: &Value) -> Vec<Value> {
    let all = json["causes"].as_array().unwrap();
    all.iter().map(|cause| json!([cause["name"], cause["line"], cause["reason"]])).collect()
}

#[test]
fn the_edited_line_is_named_though_lines_have_shifted() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let shifted = format!("// One.\n// Two.\n{PROGRAM}");
    record(&scratch, "base", PROGRAM, "-O2");
    record(&scratch, "twice", &shifted.replace("mix(sum, text + i)", "mix(mix(sum, text), text + i)"), "-O2");
    record(&scratch, "unbroken", &shifted.replace("            break;\n", ""), "-O2");
    let first = |old: &str, new: &str| causes(&scratch.regrind(&format!("diff {old}.out {new}.out")).json()).remove(0);
    assert_eq!(first("base", "twice"), json!(["digest", 13, "spends more in mix"]));
    assert_eq!(first("twice", "base"), json!(["digest", 11, "spends less in mix"]));
    let twice = scratch.regrind("diff base.out twice.out").json();
    // The edit is all that changed, so its cause has all of the growth but what another folder makes.
    assert_eq!(causes(&twice).len(), 1);
    assert!(twice["rest"].as_i64().unwrap().abs() * 100 < twice["causes"][0]["change"].as_i64().unwrap(), "{twice}");
    let lost_break = first("base", "unbroken");
    assert_eq!([&lost_break[0], &lost_break[1]], [&json!("find"), &json!(22)]);

    let annotations = scratch.regrind("diff base.out twice.out -f github --fail-above 1%").exits(1).stdout;
    assert!(annotations.starts_with("::error file=twice/app.c,line=13,title=digest::+"), "{annotations}");
    let focused = scratch.regrind("diff base.out twice.out --focus digest").text();
    let edited = focused.lines().find(|line| line.contains("mix(mix(")).unwrap();
    assert!(edited.contains("13  edited") && edited.contains('+'), "{focused}");
}

#[test]
fn another_folder_or_other_inlining_is_no_cause() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    record(&scratch, "base", PROGRAM, "-O2");
    record(&scratch, "elsewhere", PROGRAM, "-O2");
    record(&scratch, "called", PROGRAM, "-O2 -fno-inline");
    for other in ["elsewhere", "called"] {
        assert_eq!(causes(&scratch.regrind(&format!("diff base.out {other}.out")).json()), [(); 0].map(|()| json!(0)));
    }
}

#[test]
fn more_calls_are_charged_to_the_line_that_makes_them() {
    let profile = |calls: u32, shift: u32| {
        let (cost, first, second) = (calls * 100, 10 + shift, 11 + shift);
        format!(
            "events: Ir\nob=/work/app\nfl=/work/a.c\nfn=main\n{first} 5\n{second} 7\ncfn=parse\ncalls={calls} 1\n\
             {second} {cost}\nfn=parse\n1 {cost}\n"
        )
    };
    let scratch = Scratch::new();
    let json = regrind(&["diff", &scratch.write("old", profile(10, 0)), &scratch.write("new", profile(30, 4))]).json();
    assert_eq!(causes(&json), [json!(["main", 15, "calls parse 20 more times"])]);
    assert_eq!([&json["causes"][0]["change"], &json["rest"]], [2000, 0]);
}

#[test]
fn deeper_recursion_is_told_as_more_calls() {
    let profile = |calls: u32| {
        let (all, inner) = (10 + 10 * calls, 10 * calls);
        format!(
            "events: Ir\nob=/work/app\nfl=/work/a.c\nfn=main\ncfn=walk\ncalls=1 5\n1 {all}\n\
             fn=walk\n5 10\ncfn=walk'2\ncalls={calls} 5\n6 {inner}\nfn=walk'2\n5 {inner}\n"
        )
    };
    let scratch = Scratch::new();
    let json = regrind(&["diff", &scratch.write("old", profile(9)), &scratch.write("new", profile(30))]).json();
    assert_eq!(causes(&json), [json!(["walk", 5, "calls walk 21 more times"])]);
    assert_eq!([&json["causes"][0]["change"], &json["rest"]], [210, 0]);
}

/// The name, the change and the reason of each cause, and the rest.
fn explained(old: &str, new: &str) -> Value {
    let scratch = Scratch::new();
    let [old, new] = [("old", old), ("new", new)]
        .map(|(name, body)| scratch.write(name, format!("events: Ir\nob=/work/app\nfl=/work/a.c\n{body}")));
    let json = regrind(&["diff", &old, &new]).json();
    let causes = json["causes"].as_array().unwrap().iter().map(|it| json!([it["name"], it["change"], it["reason"]]));
    json!([Vec::from_iter(causes), json["rest"]])
}

#[test]
fn dearer_calls_of_a_library_are_told_with_their_factor() {
    let profile = |cost: u32| {
        format!(
            "fn=main\n1 5\ncob=/lib/libc.so.6\ncfn=qsort\ncalls=4 1\n2 {cost}\nob=/lib/libc.so.6\nfn=qsort\n1 {cost}\n"
        )
    };
    assert_eq!(
        explained(&profile(400), &profile(1200)),
        json!([[["main", 800, "each call of qsort is 3.0 x dearer"]], 0])
    );
    assert_eq!(
        explained(&profile(400), &profile(300)),
        json!([[["main", -100, "each call of qsort is 25% cheaper"]], 0])
    );
}

#[test]
fn own_code_is_told_with_whether_the_calls_are_the_same() {
    let profile = |own: u32, work: u32| format!("fn=main\n1 {own}\ncfn=work\ncalls=4 5\n2 {work}\nfn=work\n5 {work}\n");
    let causes = json!([["work", 400, "same calls, each 2.0 x dearer"], ["main", 20, "its own code is 20% dearer"]]);
    assert_eq!(explained(&profile(100, 400), &profile(120, 800)), json!([causes, 0]));
    // A change below a fiftieth of the largest is not named.
    assert_eq!(explained(&profile(100, 400), &profile(107, 800)), json!([[causes[0]], 7]));
}

#[test]
fn a_function_that_nothing_calls_is_new_or_gone_as_a_whole() {
    let causes = json!([["fresh", 70, "is new work"], ["stale", -30, "no longer runs"]]);
    assert_eq!(explained("fn=stale\n1 30\n", "fn=fresh\n1 70\n"), json!([causes, 0]));
}

#[test]
fn the_users_rules_decide_which_file_a_function_is_written_in() {
    let scratch = Scratch::new();
    let profile = |cost: u32| {
        format!(
            "events: Ir\nob=/work/app\nfl=/usr/include/c++/12/vector\nfn=work\n3 1\nfi=/work/vendor/a.c\n8 {cost}\n"
        )
    };
    let [old, new] = [10, 90].map(|cost| scratch.write(&cost.to_string(), profile(cost)));
    let place = |rules: &[&str]| regrind(&["diff", &old, &new]).args(rules).json()["causes"][0]["place"].clone();
    assert_eq!(place(&[]), "vector:3");
    assert_eq!(place(&["--own", "vendor/*"]), "a.c:8");
}

#[test]
fn an_edited_callee_answers_for_what_its_result_costs_its_caller() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let source = "volatile int sink;\n\n\n__attribute__((noipa)) int rounds(void) {\n    return 1000;\n}\n\n\n\
        int main(void) {\n    for (int i = rounds(); i > 0; i--) sink = i;\n}\n";
    record(&scratch, "base", source, "-O2");
    record(&scratch, "more", &source.replace("1000", "90000"), "-O2");
    let expected = json!(["rounds", 5, "was edited, and its caller main costs more"]);
    assert_eq!(causes(&scratch.regrind("diff base.out more.out").json()), [expected]);
}

#[test]
fn each_failing_benchmark_has_its_own_causes() {
    let text = regrind(&["diff", &sample("gungraun"), "--fail-above", "2%", "-f", "json"]).exits(1).stdout;
    let json: Value = serde_json::from_str(&text).unwrap();
    for benchmark in json["benchmarks"].as_array().unwrap() {
        let has_failed = benchmark["change_percent"].as_f64().unwrap() > 2.0;
        assert_eq!(benchmark["causes"].as_array().is_some_and(|causes| !causes.is_empty()), has_failed, "{benchmark}");
    }
}
