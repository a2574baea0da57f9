//! Programs that switch stacks, whose returns callgrind takes for calls.

use crate::support::{Scratch, edges, regrind, require};

const PROGRAM: &str = r#"
#include <stdlib.h>
#include <ucontext.h>
#define REAL __attribute__((noipa))
static ucontext_t scheduler, coroutines[2];
static int current;
volatile long sink;
REAL void yield(void) { swapcontext(&coroutines[current], &scheduler); }
REAL void resume(int next) { current = next; swapcontext(&scheduler, &coroutines[next]); sink++; }
REAL void heavy(void) { for (int i = 0; i < 4000; i++) sink++; }
REAL void light(void) { for (int i = 0; i < 1000; i++) sink++; }
REAL void step(void) { heavy(); yield(); sink++; }
static inline __attribute__((always_inline)) void produce(void) { step(); sink++; }
REAL void producer(void) { for (int i = 0; i < 50; i++) produce(); }
REAL void consumer(void) { for (int i = 0; i < 50; i++) { light(); yield(); } sink++; }
int main(void) {
    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 };
        coroutines[i].uc_link = &scheduler;
        makecontext(&coroutines[i], i ? consumer : producer, 0);
    }
    for (int i = 0; i < 102; i++) resume(i % 2);
}
"#;

#[test]
fn each_coroutine_is_a_stack_of_its_own_and_an_estimate() {
    if !(require("valgrind") && require("gcc")) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("a.c", PROGRAM);
    // With -O2, `yield` ends in a tail call, so the switch returns past it.
    for (level, callers) in [("-O0", "0"), ("-O2", "0"), ("-O2", "12")] {
        scratch.run("gcc", &["-g", level, "a.c", "-o", "app"]);
        let (profile, callers) = (scratch.path("run.out"), format!("--separate-callers={callers}"));
        let flags = ["--tool=callgrind", "--dump-instr=yes", &callers, "--callgrind-out-file=run.out", "./app"];
        scratch.run("valgrind", &flags);

        let report = regrind(&["report", &profile]).report();
        let inclusive = |name| report.get(name).1;
        assert!(inclusive("yield") < report.total / 100, "{level} {callers}");
        assert!(inclusive("producer") > inclusive("step") && inclusive("step") > inclusive("heavy"));
        assert_eq!(["yield", "step", "producer"].map(|name| report.get(name).2), [100, 50, 0]);
        let stacks = regrind(&["flame", &profile]).folded();
        assert_eq!(stacks.0["producer;produce_[i];step;heavy"], inclusive("heavy"));
        assert_eq!(stacks.0["consumer;light"], inclusive("light"));

        let merged = scratch.write("merged.out", regrind(&["merge", &profile]).text());
        for profile in [&profile, &merged] {
            let json = regrind(&["report", profile]).json();
            let row = |name| json["functions"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
            assert_eq!(["main", "producer", "heavy"].map(|name| row(name)["estimated"] == true), [true, true, false]);
            let path = regrind(&["hot-path", profile]).json();
            assert!(path["path"].as_array().unwrap().iter().all(|frame| frame["estimated"] == true), "{path}");
        }
    }
}

#[test]
fn a_goroutine_loses_its_returns_and_keeps_its_recursion() {
    let profile = "events: Ir
fn=runtime.mcall\n1 5\ncfn=runtime.schedule\ncalls=9 1\n1 1030
fn=runtime.schedule\n1 10\ncfn=gogo\ncalls=9 1\n1 1020
fn=gogo\n1 10\ncfn=runtime.gopark\ncalls=8 1\n1 1010
fn=runtime.gopark\n1 10\ncfn=runtime.mcall\ncalls=9 1\n1 1035\ncfn=main.even\ncalls=8 1\n1 1000
fn=main.even\n1 600\ncfn=runtime.gopark\ncalls=9 1\n1 10\ncfn=main.odd\ncalls=500 1\n1 700
fn=main.odd\n1 400\ncfn=main.even\ncalls=499 1\n1 300
fn=main.work\n1 1\ncfn=main.even\ncalls=1 1\n1 20
";
    let calls = edges(&regrind(&["edges", "-"]).stdin(profile).json());
    assert_eq!(Vec::from_iter(calls.into_values().filter(|&calls| calls > 1)), [500, 9, 499, 9, 9]);
    let report = regrind(&["report", "-"]).stdin(profile).report();
    assert_eq!(["main.work", "runtime.gopark"].map(|name| report.get(name).1), [1016, 15]);
}
