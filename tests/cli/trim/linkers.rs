//! What each linker really removes.

use super::{build, outcome, plain, traps};
use crate::support::{ADDRESSES, Scratch, skip};

/// A workshop whose `ld` has `--remap-inputs`: the one in `$RECENT_GNU_LD`, or else the system's.
fn with_recent_gnu_ld() -> Option<Scratch> {
    let scratch = Scratch::with_recent_clang()?;
    scratch.shell("ln -s \"${RECENT_GNU_LD:-$(command -v ld.bfd)}\" ld");
    scratch.shell("./ld --help").contains("--remap-inputs").then_some(scratch).or_else(|| {
        skip("GNU ld 2.41 or later, named by RECENT_GNU_LD,");
        None
    })
}

#[test]
fn gnu_ld_removes_local_functions_wherever_the_response_file_stands() {
    for inputs in ["idle.o", "libidle.a", "-L. -lidle"] {
        let Some(scratch) = build(with_recent_gnu_ld(), "gcc", inputs) else { return };
        scratch.regrind("trim run.out -b app -m app.map --locals -f strict").args(&["-o", "a 100%, odd"]).succeeds();
        let response = "'@a 100%, odd/link.rsp'";
        for link in [format!("{inputs} {response}"), format!("{response} {inputs}")] {
            assert_eq!(scratch.shell(&format!("gcc -B. {link} -o small && ./small")), scratch.shell("./app"));
            traps(&scratch, "./small local", "idle_local");
        }
    }
}

#[test]
fn a_link_that_passes_over_the_copies_fails() {
    let Some(scratch) = build(with_recent_gnu_ld(), "./clang", "idle.o") else { return };
    scratch
        .regrind("trim run.out -b app -m app.map --locals -f strict -o out")
        .succeeds()
        .says(&["before the objects"]);
    scratch.shell("./clang -B. @out/link.rsp idle.o -o small && cp idle.o renamed.o");
    traps(&scratch, "./small local", "idle_local");
    for link in ["idle.o @out/link.rsp", "-fuse-ld=lld renamed.o @out/link.rsp"] {
        let printed = outcome(&scratch, &format!("./clang -B. {link} -o small"));
        assert!(printed.contains("did not read the trimmed copy") && printed.ends_with("\n1\n"), "{printed}");
    }
}

#[test]
fn a_folder_that_no_linker_can_remap_to_is_refused() {
    let Some(scratch) = plain() else { return };
    scratch.regrind("trim run.out -b app -m app.map --locals -f strict -o a=b").fails_with(&["a=b", "choose an -o"]);
    scratch.regrind("trim run.out -b app -m app.map -f strict -o a=b").succeeds();
    scratch.shell("gcc -B. -fuse-ld=lld idle.o @a=b/link.rsp -o small");
    traps(&scratch, "./small idle", "idle");

    scratch.shell("rm idle.o");
    let trim = scratch.regrind("trim run.out -b app -m app.map --locals -f strict -o out");
    trim.succeeds().says(&["local functions stay", "idle.o"]);
}

#[test]
fn mold_is_refused_for_the_profiled_link_and_for_the_trimmed_one() {
    let Some(scratch) = build(Scratch::workshop(&["ld.mold"]), "gcc", "-fuse-ld=mold idle.o") else { return };
    scratch.regrind("trim run.out -b app -f strict -o out").fails_with(&["linked with mold", "lld or GNU ld"]);
    scratch.regrind("trim run.out -b app").succeeds().says(&["would refuse"]);

    // The guard is there even if no name is redirected.
    scratch.shell("gcc idle.o -o app");
    scratch.record("./app", ADDRESSES);
    scratch.regrind("trim run.out -b app -f strict -o out --keep .").succeeds();
    let printed = outcome(&scratch, "gcc -B. -fuse-ld=mold idle.o @out/link.rsp -o small");
    assert!(printed.contains("removed.ld") && printed.ends_with("\n1\n"), "{printed}");
}

#[test]
fn verification_checks_that_the_code_is_gone() {
    let Some(scratch) = plain() else { return };
    let verify = |link| {
        scratch.regrind("trim run.out -b app -f strict -o out --runs 1 --verify ./small").args(&["--link", link])
    };
    verify("gcc idle.o -o small").exits(1).says(&["not verified: no linker read"]);
    verify("gcc idle.o @out/link.rsp -Wl,--no-gc-sections -o small").exits(1).says(&["small lost 0 bytes"]);
    verify("gcc idle.o -o small").args(&["--trimmed", "small"]).exits(1).says(&["not the predicted"]);
    verify("gcc -B. -fuse-ld=lld -s idle.o @out/link.rsp -o small").succeeds().says(&["the code went from"]);
    verify("mkdir sub; cd sub; gcc ../idle.o @../out/link.rsp -o 'a b'; cp 'a b' ../small").succeeds();
    assert!(!scratch.read("out/link.rsp").contains("dependency"));
}

#[test]
fn without_function_sections_only_whole_objects_are_predicted_to_go() {
    for (linker, map) in [("bfd", " -m app.map"), ("bfd", ""), ("lld", " -m app.map"), ("lld", "")] {
        let Some(scratch) = Scratch::workshop(&[]) else { return };
        let functions = |prefix: &str| {
            let function = |n| format!("int {prefix}{n}(void) {{ {} return sink; }}\n", "sink += 3;".repeat(n));
            format!("extern volatile int sink;\n{}", String::from_iter((1..=20).map(function)))
        };
        scratch.write("mixed.c", functions("mixed"));
        scratch.write("idle.c", functions("idle"));
        let calls = String::from_iter((1..=20).map(|n| format!("mixed{n}(); idle{n}();")));
        scratch.write("main.c", format!("int sink; int main(int n) {{ mixed1(); if (n > 1) {{ {calls} }} }}"));
        let link = format!("gcc -B. -fuse-ld={linker} main.o mixed.o idle.o -Wl,--gc-sections");
        scratch.shell(&format!("gcc -w -O2 -c main.c mixed.c idle.c && {link} -Wl,-Map=app.map -o app"));
        scratch.record("./app", ADDRESSES);
        let json = scratch.regrind(&format!("trim run.out -b app{map}")).json();
        scratch
            .regrind(&format!("trim run.out -b app{map} -f strict -o out"))
            .succeeds()
            .says(&["-ffunction-sections"]);
        scratch.shell(&format!("{link} @out/link.rsp -o small"));

        let bytes = |pattern: &str| {
            let sizes = scratch.shell(&format!("nm -S -td app | grep ' T {pattern}' | cut -d' ' -f2"));
            sizes.lines().map(|size| size.parse::<u64>().unwrap()).sum::<u64>()
        };
        let code =
            |program: &str| regrind::binary::LinkedFile::open(scratch.path(program).as_ref()).unwrap().code_bytes;
        assert!(code("app") - code("small") < bytes("idle") + bytes("mixed") / 2);
        let predicted = json["strict_saving"].as_u64().unwrap();
        // Padding does not always show where one object ends, and the guess then promises less.
        assert!(predicted == bytes("idle") || map.is_empty() && predicted == 0, "{linker}{map}: {json}");
    }
}
