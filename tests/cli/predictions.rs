//! Compares what `order` and `pack` predict with what the relinked program does.

use crate::support::{ADDRESSES, Scratch};

/// Prints the resident KiB of the program's own code as it ends.
const REPORT: &str = r#"#include <stdio.h>
#include <string.h>
__attribute__((destructor)) static void report(void) {
  FILE *maps = fopen("/proc/self/smaps", "r");
  char line[4400];
  for (int is_code = 0, kib; fgets(line, sizeof line, maps);)
    if (strstr(line, " r-xp ")) is_code = 1;
    else if (is_code && sscanf(line, "Rss: %d", &kib) == 1) { printf("%d\n", kib); return; }
}"#;

/// A program whose `main` keeps calling `count` small functions, each with `cold` bytes of unused code behind it.
fn scattered(count: usize, cold: usize) -> String {
    let pair = |n| {
        format!(
            "__attribute__((noipa)) void busy_{n}(void) {{ sink += {n}; }}\n\
             void cold_{n}(void) {{ __asm__(\".skip {cold}, 0x90\"); }}\n"
        )
    };
    let calls = String::from_iter((0..count).map(|n| format!("busy_{n}();")));
    let pairs = String::from_iter((0..count).map(pair));
    format!("volatile int sink;\n{pairs}int main(void) {{ for (int i = 0; i < 2000; i++) {{ {calls} }} }}\n")
}

/// Builds `app` with its map, and profiles it.
fn build(scratch: &Scratch, source: &str, flags: &str) {
    scratch.write("app.c", source);
    scratch.shell(&format!("gcc -O2 -fno-toplevel-reorder {flags} -c app.c"));
    scratch.shell(&format!("gcc -B. {flags} app.o -Wl,-Map=app.map -o app"));
    scratch.record("./app", ADDRESSES);
}

/// The mean over many load addresses. On a disk, the page cache's history would count too.
fn resident_code_kib(scratch: &Scratch, program: &str) -> f64 {
    const RUNS: usize = 200;
    let memory = tempfile::tempdir_in("/dev/shm").unwrap();
    let copy = memory.path().join("app");
    let copy = copy.to_str().unwrap();
    let runs = scratch.shell(&format!("cp {program} {copy}; for run in $(seq {RUNS}); do {copy}; done"));
    runs.lines().map(|kib| kib.parse::<f64>().unwrap()).sum::<f64>() / RUNS as f64
}

/// The KiB before and after, from `pack`'s table.
fn predicted_code_kib(stderr: &str) -> [f64; 2] {
    let row = Vec::from_iter(stderr.lines().find(|line| line.ends_with(".text")).unwrap().split_whitespace());
    [4, 5].map(|column| row[column].replace(',', "").parse().unwrap())
}

#[track_caller]
fn is_near(predicted: f64, measured: f64, context: &str) {
    assert!((predicted - measured).abs() <= 0.15 * measured, "predicted {predicted}, measured {measured}: {context}");
}

#[test]
fn resident_code_is_as_predicted() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let cases = [
        (4_000, "-ffunction-sections -fuse-ld=bfd", "-m app.map -o hot.ld"),
        (4_000, "-ffunction-sections -fuse-ld=lld", "-f lld -o out"),
        (300, "-ffunction-sections -fuse-ld=bfd", "-o hot.ld"),
        (20_000, "-ffunction-sections -fuse-ld=lld -no-pie", "-o hot.ld"),
        (4_000, "-fuse-ld=bfd", "-m app.map -o hot.ld"),
        (4_000, "-fuse-ld=lld", "-o hot.ld"),
    ];
    for (cold, flags, output) in cases {
        // Written first, the report lies in front of all cold code even without function sections.
        build(&scratch, &format!("{REPORT}\n{}", scattered(40, cold)), flags);
        let pack = scratch.regrind(&format!("pack run.out -b app {output}")).succeeds();
        scratch.shell(&format!("gcc -B. {flags} app.o {} -o packed", pack.advice("cc ...")));
        let [before, after] = predicted_code_kib(&pack.stderr);
        is_near(before, resident_code_kib(&scratch, "app"), flags);
        is_near(after, resident_code_kib(&scratch, "packed"), flags);
        assert_eq!(pack.stderr.contains("negligible"), cold == 300 || !flags.contains("sections"), "{}", pack.stderr);
    }
}

/// Misses in 1000 of the program's own instructions, in a cache that cachegrind simulates.
fn simulated(scratch: &Scratch, program: &str, cache: &str) -> f64 {
    scratch.record(&format!("./{program}"), &["--cache-sim=yes", &format!("--I1={cache}"), "--toggle-collect=main"]);
    let profile = scratch.read("run.out");
    let totals = profile.lines().find_map(|line| line.strip_prefix("totals:")).unwrap();
    let totals = Vec::from_iter(totals.split_whitespace().map(|cost| cost.parse::<f64>().unwrap()));
    // Trailing zeros are left out.
    1000.0 * totals.get(3).unwrap_or(&0.0) / totals[0]
}

#[test]
fn misses_are_as_predicted() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    // The stride is 4096 bytes, so the functions take a page each and compete for one set of the cache.
    build(&scratch, &scattered(100, 4_070), "-ffunction-sections");
    let json = scratch.regrind("order run.out -b app").json();
    let flags = scratch.regrind("order run.out -b app -f script -o order.ld").succeeds().advice("cc ...");
    scratch.shell(&format!("gcc app.o {flags} -o ordered"));
    for (key, cache) in [("misses", "262144,64,4096"), ("l1i_misses", "32768,8,64")] {
        is_near(json[format!("present_{key}")].as_f64().unwrap(), simulated(&scratch, "app", cache), key);
        assert_eq!(json[format!("proposed_{key}")], 0.0);
        assert!(simulated(&scratch, "ordered", cache) < 0.2, "{key}");
    }
}

#[test]
fn a_build_without_function_sections_is_noticed_and_promised_nothing() {
    let Some(scratch) = Scratch::workshop(&["ld.gold"]) else { return };
    for (flags, map) in
        [("-fuse-ld=lld", ""), ("-fuse-ld=gold", ""), ("-fuse-ld=bfd", ""), ("-O1 -g", ""), ("-O1", " -m app.map")]
    {
        for (sections, is_shared) in [("", true), ("-ffunction-sections", false)] {
            build(&scratch, &scattered(100, 4_049), &format!("{flags} {sections}"));
            let order = scratch.regrind(&format!("order run.out -b app{map}")).succeeds();
            assert_eq!(order.stderr.contains("without -ffunction-sections"), is_shared, "{flags}: {}", order.stderr);
            assert_eq!(order.stdout.contains("100% fewer iTLB"), !is_shared, "{flags}: {}", order.stdout);
        }
    }
}

#[test]
fn a_benchmark_gets_start_up_code_packed_too() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let source = "#define KEEP __attribute__((noipa))\nvolatile int sink;\n\
                  KEEP void read_byte(void) { sink = 1; }\n\
                  KEEP void unused(void) { __asm__(\".skip 70000, 0x90\"); }\n\
                  KEEP void read_input(void) { read_byte(); sink++; }\n\
                  KEEP void work(void) { for (int i = 0; i < 9999; i++) sink++; }\n\
                  int main(void) { read_input(); work(); }";
    build(&scratch, source, "-ffunction-sections");
    assert!(!scratch.regrind("pack run.out -b app").succeeds().stderr.contains("start-up"));
    scratch.record("./app", &["--toggle-collect=work"]);
    scratch.regrind("pack run.out -b app -m app.map -o hot.ld").succeeds().says(&["lacks the program's start-up"]);
    scratch.shell("gcc app.o -Wl,-T,hot.ld -o packed");
    let symbols = scratch.symbols("packed");
    assert!(["main", "read_input", "read_byte", "work"].iter().all(|&name| symbols[name] < symbols["unused"]));
}
