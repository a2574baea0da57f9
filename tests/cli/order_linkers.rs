//! Links with each real linker, using the flags that `order` prints, and reads the order back.

use std::collections::BTreeMap;

use crate::support::{ADDRESSES, Scratch, names, regrind, tool};

const C: &str = include_str!("programs/steps.c");
const CPP: &str = include_str!("programs/steps.cpp");
const RUST: &str = include_str!("programs/steps.rs");
/// Each format that fixes an order on ELF, with each linker that takes it.
const LINKS: [(&str, &str); 4] = [("lld", "lld"), ("gold", "gold"), ("script", "lld"), ("script", "bfd")];

/// Writes a linker's file under an awkward name, and returns the flags that follow `lead` in the advice.
fn flags(scratch: &Scratch, order: &[&str], format: &str, lead: &str) -> String {
    let file = scratch.path(if format == "script" { "it's, ordered" } else { "the order" });
    regrind(order).args(&["--format", format, "-o", &file]).succeeds().advice(lead)
}

/// The symbols of the test's own functions, in the proposed order.
fn steps(order: &[&str], key: &str) -> Vec<String> {
    let json = regrind(order).json();
    let symbols = json["functions"].as_array().unwrap().iter().map(|function| function[key].as_str().unwrap());
    let steps: Vec<_> = symbols.filter(|name| name.contains("step_") || *name == "main").map(String::from).collect();
    assert!(steps.len() >= 4, "{steps:?}");
    steps
}

/// Whether the symbols lie in this order, and ahead of the function that never ran.
fn is_laid_out(scratch: &Scratch, nm: &str, program: &str, symbols: &[String]) -> bool {
    let listing = scratch.run(nm, &["--defined-only", program]);
    let addresses: BTreeMap<_, _> = listing.lines().map(|line| (&line[19..], &line[..16])).collect();
    let unused = addresses.keys().copied().filter(|name| name.contains("never_runs"));
    symbols.iter().map(String::as_str).chain(unused).map(|name| addresses[name]).is_sorted()
}

#[track_caller]
fn every_linker_follows(scratch: &Scratch, order: &[&str], symbols: &[String], link: &str, lead: &str) {
    assert!(!is_laid_out(scratch, "nm", "app", symbols), "the plain link has this order already");
    let prefix = if lead == "cc ..." { "" } else { "-Clink-arg=" };
    for (format, linker) in LINKS {
        let flags = flags(scratch, order, format, lead);
        scratch.shell(&format!("{link} {prefix}-B. {prefix}-fuse-ld={linker} {flags} -o ordered && ./ordered"));
        assert!(is_laid_out(scratch, "nm", "ordered", symbols), "{format} with {linker}: {symbols:?}");
    }
}

fn orders_by_binary(scratch: &Scratch, link: &str, lead: &str) {
    scratch.shell(&format!("{link} -o app"));
    let order = ["order", &scratch.record("./app", ADDRESSES), "--binary", &scratch.path("app"), "-a", "ph"];
    every_linker_follows(scratch, &order, &steps(&order, "symbol"), link, lead);
}

fn compile(source: &str, name: &str) -> Option<Scratch> {
    let scratch = Scratch::workshop(&["ld.gold", "g++"])?;
    scratch.write(name, source);
    scratch.run("gcc", &["-O2", "-ffunction-sections", "-fno-ipa-cp", "-fno-ipa-sra", "-c", name]);
    Some(scratch)
}

#[test]
fn c_is_linked_in_order() {
    let Some(scratch) = compile(C, "steps.c") else { return };
    orders_by_binary(&scratch, "gcc steps.o", "cc ...");
}

#[test]
fn cpp_is_linked_in_order() {
    let Some(scratch) = compile(CPP, "steps.cpp") else { return };
    orders_by_binary(&scratch, "g++ steps.o", "cc ...");
}

#[test]
fn rust_is_linked_in_order() {
    let Some(scratch) = Scratch::workshop(&["ld.gold", "rustc"]) else { return };
    scratch.write("steps.rs", RUST);
    orders_by_binary(&scratch, "rustc -O -Cstrip=debuginfo steps.rs", "cargo rustc --release --bin app --");
}

#[test]
fn raw_names_need_no_binary() {
    let Some(scratch) = compile(CPP, "steps.cpp") else { return };
    scratch.shell("g++ steps.o -o app");
    let order = ["order", &scratch.record("./app", &["--demangle=no"]), "--object", "app", "-a", "ph"];
    every_linker_follows(&scratch, &order, &steps(&order, "name"), "g++ steps.o", "cc ...");
}

#[test]
fn lld_sorts_by_the_call_graph() {
    let Some(scratch) = compile(C, "steps.c") else { return };
    scratch.shell("gcc steps.o -o app");
    let order = ["order", &scratch.record("./app", ADDRESSES), "--binary", &scratch.path("app")];
    let calls = regrind(&order).args(&["--format", "call-graph"]).text();
    assert!(calls.contains("step_hot step_leaf 20000\n") && calls.contains("step_loop step_static 2500\n"), "{calls}");

    scratch.shell(&format!("gcc steps.o -B. {} -o ordered", flags(&scratch, &order, "call-graph", "cc ...")));
    let hot_first = ["step_loop".into()];
    assert!(!is_laid_out(&scratch, "nm", "app", &hot_first));
    assert!(is_laid_out(&scratch, "nm", "ordered", &hot_first));
}

#[test]
fn mach_o_is_linked_in_order() {
    let (Some(clang), Some(ld64), Some(nm)) = (tool("clang"), tool("ld64.lld"), tool("llvm-nm")) else { return };
    let Some(scratch) = compile(C, "steps.c") else { return };
    scratch.shell("gcc steps.o -o app");
    let order = ["order", &scratch.record("./app", &[]), "--object", "app", "-a", "ph"];
    regrind(&order).args(&["--format", "ld64", "-o", &scratch.path("order.txt")]).succeeds().says(&["-order_file"]);
    let symbols: Vec<_> = steps(&order, "name").iter().map(|name| format!("_{name}")).collect();

    scratch.run(&clang, &["--target=arm64-apple-macos11", "-O1", "-c", "steps.c"]);
    for (flags, ordered) in [("", false), ("-order_file order.txt", true)] {
        scratch.shell(&format!("{ld64} -arch arm64 -platform_version macos 11 11 steps.o {flags} -o mach"));
        assert_eq!(is_laid_out(&scratch, &nm, "mach", &symbols), ordered);
    }
}

#[test]
fn glob_characters_match_only_themselves() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let symbols = ["s*", "s?", "s[x]", "s) ; (y", "main"].map(String::from);
    let define =
        |name: &str| format!(".section \".text.{name}\",\"ax\"\n.globl \"{name}\"\n\"{name}\": xor %eax, %eax\nret\n");
    // As globs, the first three names would also move the first two functions.
    let defined = ["sx", "s_never_runs"].into_iter().chain(symbols.iter().rev().map(String::as_str));
    scratch.write("odd.s", defined.map(define).collect::<String>());
    scratch.shell("gcc odd.s -o app");
    let records: String = symbols.iter().zip(0..).map(|(name, n)| format!("fn={name}\n1 {}\n", 9 - n)).collect();
    let profile = scratch.write("odd.out", format!("events: Ir\nob=app\n{records}"));
    let order = ["order", &profile, "--binary", &scratch.path("app"), "-a", "ph"];
    every_linker_follows(&scratch, &order, &[&symbols[..], &["sx".into()]].concat(), "gcc odd.s", "cc ...");
}

#[test]
fn a_cargo_benchmark_orders_the_release_binary() {
    let Some(scratch) = Scratch::workshop(&["ld.gold", "cargo"]) else { return };
    let targets = "[lib]\npath = 'lib.rs'\n[[bin]]\nname = 'app'\npath = 'app.rs'\n\
                   [[bench]]\nname = 'speed'\npath = 'speed.rs'\nharness = false\n[workspace]\n";
    scratch.write("Cargo.toml", format!("[package]\nname = 'shop'\nedition = '2021'\n{targets}"));
    scratch.write("lib.rs", RUST);
    scratch.write("app.rs", "fn main() { shop::main() }");
    // The harness costs more than what it measures, and is not in the binary.
    let harness = "#[inline(never)] fn warm_up() { for n in 0..2_000_000 { std::hint::black_box(n); } }";
    scratch.write("speed.rs", format!("{harness} fn main() {{ warm_up(); shop::step_loop(100_000); }}"));
    let cargo = |arguments: &str| scratch.shell(&format!("CARGO_TARGET_DIR=target cargo {arguments}"));
    // Other hashes than the release build's, as under CodSpeed.
    let built = cargo("bench --bench speed --no-run --config profile.bench.debug=true --message-format json");
    let mut messages = built.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let benchmark = messages.find(|message| message["target"]["name"] == "speed").unwrap();
    let profile = scratch.record(benchmark["executable"].as_str().unwrap(), &["--compress-strings=no"]);

    cargo("build --release");
    let app = scratch.path("target/release/app");
    let order = ["order", &profile, "--binary", &app];
    let symbols = steps(&order, "symbol");
    assert!(!is_laid_out(&scratch, "nm", &app, &symbols));
    let flags = flags(&scratch, &order, "lld", "cargo rustc --release --bin app --");
    cargo(&format!("rustc --release --bin app -- -Clink-arg=-B. {flags}"));
    assert!(is_laid_out(&scratch, "nm", &app, &symbols), "{symbols:?}");
}

#[test]
fn another_program_is_refused_and_the_binary_is_spared() {
    let Some(scratch) = compile(C, "steps.c") else { return };
    scratch.write("other.c", "int main(void) { return 0; }");
    scratch.shell("gcc steps.o -o app && gcc other.c -o other");
    let (profile, app, other) = (scratch.record("./app", ADDRESSES), scratch.path("app"), scratch.path("other"));
    let order = |binary: &str| regrind(&["order", &profile, "--format", "lld", "--binary", binary]);
    order(&other).fails_with(&["--min-match"]);
    assert!(order(&other).args(&["--min-match", "0"]).text().lines().any(|line| line == "main"));
    order(&app).args(&["-o", &app]).fails_with(&["would replace it"]);
    order(&app).args(&["-o", &profile]).fails_with(&["would replace it"]);
    order(&profile).fails_with(&["run.out"]);
}

#[test]
fn a_cold_part_stays_behind() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    let source = "#include <stdlib.h>\nint never_runs(void) { return 7; }\n\
                  int main(int argc, char **argv) { if (argc > 5) abort(); return 0; }";
    scratch.write("split.c", source);
    let link = "gcc -O2 -ffunction-sections -freorder-blocks-and-partition split.c";
    scratch.shell(&format!("{link} -o app"));
    let profile = scratch.write("split.out", "events: Ir\nob=app\nfn=main\n1 9\nfn=never_runs\n1 1\n");
    let order = ["order", &profile, "--binary", &scratch.path("app"), "-a", "ph"];
    for (format, linker) in LINKS {
        scratch
            .shell(&format!("{link} -B. -fuse-ld={linker} {} -o ordered", flags(&scratch, &order, format, "cc ...")));
        assert!(is_laid_out(&scratch, "nm", "ordered", &["main".into()]), "{format} with {linker}");
        assert!(!is_laid_out(&scratch, "nm", "ordered", &["main.cold".into()]), "{format} with {linker}");
    }
}

#[test]
fn the_answer_has_sizes_and_a_prediction_and_weights_keep_addresses() {
    let Some(scratch) = compile(CPP, "steps.cpp") else { return };
    scratch.shell("g++ steps.o -o app");
    let order = ["order", &scratch.record("./app", &ADDRESSES[..2]), "--binary", &scratch.path("app")];
    let table = regrind(&order).succeeds();
    table.says(&["by address"]);
    assert!(["Predicted gain", "Hot code", "present", "chosen"].iter().all(|text| table.stdout.contains(text)));

    for (more, calls) in [(&[][..], 1), (&[order[1], "--weights", "1,2"], 3)] {
        let json = regrind(&order).args(more).json();
        let functions = json["functions"].as_array().unwrap();
        let found = functions.iter().find(|function| function["name"] == "step_loop(int)").unwrap();
        assert_eq!((&found["symbol"], &found["calls"]), (&"_Z9step_loopi".into(), &calls.into()));
        assert_eq!(json["matched_by"], "address");
        assert!(found["size"].as_u64() > Some(0) && json["hot_bytes"].as_u64() > Some(0));
        assert!(!names(&json["functions"]).contains(&"never_runs()"));
    }
}

#[test]
fn a_script_links_without_the_c_runtime() {
    let Some(scratch) = compile(C, "steps.c") else { return };
    scratch.shell("gcc steps.o -o app");
    let order = ["order", &scratch.record("./app", ADDRESSES), "--binary", &scratch.path("app"), "-a", "ph"];
    let flags = flags(&scratch, &order, "script", "cc ...");
    for linker in ["lld", "bfd"] {
        scratch.shell(&format!("gcc steps.o -B. -fuse-ld={linker} -nostdlib -static -Wl,-e,main {flags} -o bare"));
        assert!(is_laid_out(&scratch, "nm", "bare", &steps(&order, "symbol")), "{linker}");
    }
}

#[test]
fn gcc_lto_gets_flags_that_work_and_is_refused_for_lld() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    scratch.write("steps.c", C);
    scratch.shell("gcc -O2 -flto -ffunction-sections -c steps.c && gcc -ffunction-sections steps.o -o app");
    let order = ["order", &scratch.record("./app", ADDRESSES), "--binary", &scratch.path("app"), "-a", "startup"];
    for command in ["order -f lld", "order -f call-graph", "pack -f lld"] {
        scratch.regrind(&format!("{command} run.out -b app -o out")).fails_with(&["gcc's LTO", "--format script"]);
    }
    let symbols = steps(&order, "symbol");
    assert!(!is_laid_out(&scratch, "nm", "app", &symbols));
    scratch.shell(&format!("gcc steps.o {} -o ordered", flags(&scratch, &order, "script", "cc ...")));
    assert!(is_laid_out(&scratch, "nm", "ordered", &symbols), "{symbols:?}");
}

#[test]
fn a_binary_from_gold_or_mold_gets_a_linker_that_takes_scripts() {
    let Some(scratch) = Scratch::workshop(&["ld.gold", "ld.mold"]) else { return };
    scratch.write("steps.c", C);
    for linker in ["gold", "mold"] {
        let link = format!("gcc -O2 -ffunction-sections steps.c -B. -fuse-ld={linker}");
        scratch.shell(&format!("{link} -o app"));
        let order = ["order", &scratch.record("./app", ADDRESSES), "--binary", &scratch.path("app"), "-a", "ph"];
        scratch.shell(&format!("{link} {} -o ordered", flags(&scratch, &order, "script", "cc ...")));
        assert!(is_laid_out(&scratch, "nm", "ordered", &steps(&order, "symbol")), "{linker}");
    }
}

#[test]
fn a_map_tells_the_names_of_sections() {
    let Some(scratch) = compile(C, "steps.c") else { return };
    // OCaml names the section of a function so.
    scratch.shell(
        r"gcc -O2 -ffunction-sections -fno-ipa-cp -fno-ipa-sra -S steps.c && sed -i 's/\.text\./.text.caml./' steps.s",
    );
    scratch.shell("gcc -c steps.s && gcc steps.o -Wl,-Map=map -o app");
    let (profile, app, map) = (scratch.record("./app", ADDRESSES), scratch.path("app"), scratch.path("map"));
    let order = ["order", &profile, "--binary", &app, "--map", &map, "-a", "ph"];
    let symbols = steps(&order, "symbol");
    every_linker_follows(&scratch, &order, &symbols, "gcc steps.o", "cc ...");

    scratch.regrind("pack run.out --binary app --map map -a ph -f script -o hot.ld").succeeds();
    scratch.shell("gcc steps.o -Wl,-T,hot.ld -o packed");
    assert!(is_laid_out(&scratch, "nm", "packed", &symbols));
}
