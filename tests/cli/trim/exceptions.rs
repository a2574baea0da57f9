//! Exceptions and panics in a strictly trimmed program.

use super::{FLAGS, outcome, traps};
use crate::support::{ADDRESSES, Scratch};

#[test]
fn an_exception_that_no_profile_saw_is_thrown_cleaned_up_and_caught() {
    let builds = ["g++", "g++ -O0 -no-pie", "g++ -static", "./clang --driver-mode=g++ -B. -fuse-ld=lld"];
    // The last profile saw one handler run, but not the other behind the same landing pad.
    for (compiler, profiled) in builds.map(|build| (build, "./app")).into_iter().chain([("g++", "./app a b")]) {
        let Some(scratch) = Scratch::workshop(&["g++", "clang"]) else { return };
        scratch.write("app.cpp", include_str!("../programs/throwing.cpp"));
        let (compiler, flags) = compiler.split_once(' ').unwrap_or((compiler, ""));
        scratch.shell(&format!("{compiler} {FLAGS} {flags} -w -c app.cpp"));
        let link = format!("{compiler} {flags} app.o -Wl,--gc-sections");
        scratch.shell(&format!("{link} -o app"));
        scratch.record(profiled, ADDRESSES);
        scratch.regrind("trim run.out -b app -f strict -o out").succeeds();
        scratch.shell(&format!("{link} @out/link.rsp -o small"));
        assert_eq!(
            outcome(&scratch, "./small a"),
            "described\nreleased\nrolled back\nunlocked\ncaught failure\n0\n",
            "{link}"
        );
        assert_eq!(outcome(&scratch, "./small a b"), "released\nrolled back\nunlocked\ncaught 3\n0\n", "{link}");
        if profiled == "./app" {
            traps(&scratch, "./small a b c", "_Z9unrelatedv");
            traps(&scratch, "./small a b c d", "_ZN8Resource6unusedEv");
        }
    }
}

#[test]
fn a_panic_that_no_profile_saw_is_formatted_dropped_and_caught() {
    let Some(scratch) = Scratch::workshop(&["rustc"]) else { return };
    scratch.write(
        "lib.rs",
        r#"#[inline(never)] pub fn roll_back() { println!("rolled back {}", std::hint::black_box(0.5)) }
        pub struct Code(pub usize);
        impl std::fmt::Display for Code {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result { write!(out, "code {:o}", self.0) }
        }"#,
    );
    scratch.write(
        "app.rs",
        r#"struct Guard;
        impl Drop for Guard { fn drop(&mut self) { lib::roll_back() } }
        #[inline(never)] fn check(n: usize) { if n > 1 { panic!("{}", lib::Code(n + 6)) } }
        fn main() { let guard = Guard; check(std::env::args().count()); std::mem::forget(guard) }"#,
    );
    let link = "rustc -O -Cstrip=debuginfo --edition=2021 app.rs --extern lib=liblib.rlib";
    scratch.shell(&format!("rustc -O --crate-type=rlib lib.rs && {link}"));
    scratch.record("./app", ADDRESSES);
    scratch.regrind("trim run.out -b app -f strict -o out").succeeds();
    let printed = outcome(&scratch, &format!("{link} -Clink-arg=@out/link.rsp && RUST_BACKTRACE=0 ./app a"));
    assert!(printed.contains("\ncode 10\n") && printed.ends_with("rolled back 0.5\n101\n"), "{printed}");
}
