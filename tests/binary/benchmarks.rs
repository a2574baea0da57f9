//! Rust: profiles of cargo benchmarks, matched with the binary that ships.

use std::fs;

use regrind::binary::{Binary, Method};
use serde_json::Value;

use crate::lab::*;
use crate::support::Scratch;

const MAIN: &str = "fn main() {
    let size = std::env::args().count() as u32;
    println!(\"{}\", if size > 5 { LIBRARY::explain(size) } else { LIBRARY::count(size * 99) });
}";
/// Costs far more than what it measures.
const HARNESS: &str = "#[inline(never)]
pub fn run(routine: &dyn Fn() -> u64) {
    let mut samples: Vec<_> = (0..20_000u64).map(|n| std::hint::black_box(n * 7919 % 1000)).collect();
    samples.sort();
    std::hint::black_box((samples, routine()));
}";
const BENCH: &str = "fn main() { stopwatch::run(&|| LIBRARY::count(std::hint::black_box(99))) }";

/// Writes a package with a library, a program and a benchmark.
fn package(lab: &Scratch, name: &str) {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    let targets =
        "[workspace]\n[dev-dependencies]\nstopwatch.path = 'stopwatch'\n[[bench]]\nname = 'speed'\nharness = false\n";
    let files = [
        ("Cargo.toml", manifest(name) + targets),
        ("src/lib.rs", fs::read_to_string(program("tally.rs")).unwrap()),
        ("src/main.rs", MAIN.replace("LIBRARY", name)),
        ("benches/speed.rs", BENCH.replace("LIBRARY", name)),
        ("stopwatch/Cargo.toml", manifest("stopwatch")),
        ("stopwatch/src/lib.rs", HARNESS.into()),
    ];
    for folder in ["src", "benches", "stopwatch/src"] {
        fs::create_dir_all(lab.path(&format!("{name}/{folder}"))).unwrap();
    }
    for (path, text) in files {
        lab.write(&format!("{name}/{path}"), text);
    }
}

/// Builds one target with its own symbol hashes, and returns its path within the lab.
fn cargo(lab: &Scratch, name: &str, target: &[&str], mangling: &str) -> String {
    let folder = lab.path(&format!("{name}/{}{mangling}", target[1]));
    let flags = if mangling == "v0" { "RUSTFLAGS=-Csymbol-mangling-version=v0" } else { "RUSTFLAGS=" };
    let version = format!("CARGO_PROFILE_RELEASE_DEBUG={}", u8::from(target[0] == "--bench"));
    let manifest = format!("--manifest-path={name}/Cargo.toml");
    let build = [flags, &version, "cargo", "build", "--release", "--offline", "--message-format=json", &manifest];
    let messages = lab.run("env", &[&build, target, &["--target-dir", &folder]].concat());
    let messages = messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut built = messages.filter(|message| message["target"]["name"] == target[1]);
    let path = built.find_map(|message| message["executable"].as_str().map(str::to_owned)).unwrap();
    path.strip_prefix(&lab.path("")).unwrap().into()
}

#[test]
fn benchmarks_match_the_release_binary_in_either_mangling() {
    let Some(lab) = lab(&["cargo", "valgrind"]) else { return };
    package(&lab, "tally");
    let benchmarks = ["default", "v0"].map(|mangling| cargo(&lab, "tally", &["--bench", "speed"], mangling));
    let profiles =
        benchmarks.each_ref().map(|bench| [ADDRESSES, RAW, DEFAULTS].map(|flags| record(&lab, bench, flags)));
    for mangling in ["default", "v0"] {
        let path = cargo(&lab, "tally", &["--bin", "tally"], mangling);
        let binary = Binary::open(lab.path(&path)).unwrap();
        let [truth, named] = [ADDRESSES, DEFAULTS].map(|flags| matched(&record(&lab, &path, flags), &binary));
        assert_eq!([truth.coverage.method, named.coverage.method], [Method::Address, Method::Demangled]);
        let [mut truth, named] = [truth, named].map(|execution| ran(&execution, &binary));
        assert_eq!(Vec::from_iter(truth.difference(&named)), Vec::<&(String, _)>::new());

        let is_library = |name: &str| name.contains("tally::") && !name.contains("main");
        truth.retain(|(name, _)| is_library(name));
        assert!(truth.len() >= 6, "{truth:?}");
        for (index, profile) in profiles.iter().flatten().enumerate() {
            let execution = matched(profile, &binary);
            let mut found = ran(&execution, &binary);
            found.retain(|(name, _)| is_library(name));
            assert_eq!(found, truth, "profile {index} with the {mangling} binary");
            assert_eq!((execution.coverage.share(), &execution.addresses), (1.0, &None));
            assert!(execution.coverage.to_string().contains("harness"));
        }
    }
}

#[test]
fn another_crate_and_its_benchmark_are_refused() {
    let Some(lab) = lab(&["cargo", "valgrind"]) else { return };
    package(&lab, "tally");
    package(&lab, "census");
    let binary = Binary::open(lab.path(&cargo(&lab, "tally", &["--bin", "tally"], "default"))).unwrap();
    for target in [["--bin", "census"], ["--bench", "speed"]] {
        let other = cargo(&lab, "census", &target, "default");
        for flags in [ADDRESSES, RAW, DEFAULTS] {
            assert!(refusal(&record(&lab, &other, flags), &binary).contains(&other));
        }
    }
}
