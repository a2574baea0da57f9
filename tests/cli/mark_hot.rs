//! Marks real archives, links them through one glob, and runs the result.

use std::fs;

use crate::support::{Run, SMALL, Scratch, regrind, require, tool};

const SCRIPT: &str = "SECTIONS { .text.hot : { *(.text.hot.*) } } INSERT BEFORE .text;
SECTIONS { .rodata.hot : { *(.rodata.hot.*) } } INSERT BEFORE .eh_frame;";
const LONG: &str = "a_member_with_a_long_name.o";
/// `work`, which the small profile names, and `rest`, which it does not.
const TWO: &str = r#"
.section .text,"ax",@progbits,unique,1; .globl work; work: lea table(%rip), %rax; ret
.section .text,"ax",@progbits,unique,2; .globl rest; rest: ret
.section .rodata,"a"; table: .long 1
"#;

/// A folder with the tools under their plain names, and the small profile.
fn workshop() -> Option<Scratch> {
    let scratch = Scratch::new();
    for name in ["clang", "ld.lld", "llvm-ar"] {
        std::os::unix::fs::symlink(tool(name)?, scratch.path(name)).unwrap();
    }
    scratch.write("small.out", SMALL);
    scratch.write("hot.ld", SCRIPT);
    // lld cannot insert after a `.rodata` that is not there.
    scratch.write("code.ld", SCRIPT.lines().next().unwrap());
    let tools = ["ar", "as", "objdump", "ld.bfd", "valgrind"];
    (cfg!(target_arch = "x86_64") && tools.into_iter().all(require)).then_some(scratch)
}

fn mark(scratch: &Scratch, arguments: &str) -> Run {
    let path = |word: &str| if word.contains('.') { scratch.path(word) } else { word.into() };
    let arguments: Vec<_> = arguments.split(' ').map(path).collect();
    regrind(&["mark-hot"]).args(&arguments.iter().map(String::as_str).collect::<Vec<_>>())
}

fn read(scratch: &Scratch, name: &str) -> Vec<u8> {
    fs::read(scratch.path(name)).unwrap()
}

/// Builds `lib.a`, whose members have one name, links `app.exe`, and records `run.out`.
fn profiled(language: &str, source: &str) -> Option<Scratch> {
    let scratch = workshop()?;
    scratch.write("source", source);
    let flags = "-O1 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -fno-unique-section-names";
    for part in 1..=3 {
        let compile = format!("./clang -c {flags} -DPART={part} -x {language} {part}/{part}.src -o {part}/{LONG}");
        scratch.shell(&format!("mkdir {part}; cp source {part}/{part}.src; {compile}"));
    }
    scratch.shell(&format!("ar qcs lib.a 1/{LONG} 2/{LONG}; ./clang 3/{LONG} lib.a -lstdc++ -o app.exe"));
    scratch.shell("valgrind --tool=callgrind --dump-instr=yes --callgrind-out-file=run.out ./app.exe");
    Some(scratch)
}

/// The sections that hold the symbols of this name.
fn homes(scratch: &Scratch, file: &str, name: &str) -> Vec<String> {
    let listing = scratch.run("objdump", &["-tC", file]);
    let lines = listing.lines().filter(|line| line.ends_with(&format!(" {name}")) && !line.contains("*UND*"));
    lines.map(|line| line[25..].split('\t').next().unwrap().into()).collect()
}

#[track_caller]
fn links_with(scratch: &Scratch, archive: &str, expected: &[(&str, &str)]) {
    for linker in ["lld", "bfd"] {
        scratch.shell(&format!("./clang -B. -fuse-ld={linker} -Wl,-T,hot.ld 3/{LONG} {archive} -lstdc++ -o hot.exe"));
        assert_eq!(scratch.shell("./hot.exe"), scratch.shell("./app.exe"));
        for &(symbol, section) in expected {
            assert_eq!(homes(scratch, "hot.exe", symbol), [section], "{symbol} with {linker}");
        }
    }
}

fn assemble(scratch: &Scratch, source: &str) {
    scratch.write("two.s", source);
    scratch.shell("./clang -c two.s");
}

#[test]
fn c_code_and_its_tables_are_gathered() {
    let Some(scratch) = profiled("c", include_str!("programs/marked.c")) else { return };
    let before = read(&scratch, "lib.a");
    let output = mark(&scratch, "run.out --archive lib.a --exclude hot_bl* -o hot.a").succeeds();
    output.says(&["marked 3 sections", "bytes, as .text.hot.*", "bytes, as .rodata.hot.*"]);
    assert_eq!(read(&scratch, "lib.a"), before);
    let expected = [
        ("hot_code", ".text.hot"),
        ("hot_table", ".rodata.hot"),
        ("hot_pointee", ".rodata.hot"),
        ("hot_blob", ".text"),
        ("cold_code", ".text"),
        ("cold_table", ".rodata"),
        ("placed", "custom"),
    ];
    links_with(&scratch, "hot.a", &expected);
    let sections = scratch.run("readelf", &["-SW", "hot.a"]);
    for name in [" .rela.text.hot.hot_code ", " .rodata.hot.hot_code ", " .rodata.str1.1 "] {
        assert!(sections.contains(name), "no {name} in {sections}");
    }

    assert_eq!(homes(&scratch, "hot.a", "twin"), [".text.hot.twin"; 2]);
    mark(&scratch, "lib.a run.out --binary app.exe -o exact.a").succeeds();
    assert_eq!(homes(&scratch, "exact.a", "twin"), [".text.hot.twin", ".text"]);
}

#[test]
fn cpp_groups_stay_valid_and_are_found_by_demangled_names() {
    let Some(scratch) = profiled("c++", include_str!("programs/marked.cpp")) else { return };
    mark(&scratch, "run.out --input lib.a --exclude ^hot_first[(]int -o hot.a").succeeds();
    let expected = [
        ("int hot_shared<int>(int)", ".text.hot"),
        ("hot_shared<int>(int)::hot_steps", ".rodata.hot"),
        ("hot_second(int)", ".text.hot"),
        ("hot_first(int)", ".text"),
        ("cold_second(int)", ".text"),
    ];
    links_with(&scratch, "hot.a", &expected);
}

#[test]
fn every_kind_of_index_still_finds_its_members() {
    let Some(scratch) = workshop() else { return };
    assemble(&scratch, TWO);
    scratch.write("odd.txt", "odd");
    scratch.shell(&format!("echo '.globl last; last: ret' | as -o {LONG}"));
    for (format, threshold) in [("gnu", 1 << 30), ("gnu", 0), ("bsd", 1 << 30), ("darwin", 0)] {
        let archive = format!("./llvm-ar --format={format} qcs lib.a two.o odd.txt {LONG}");
        scratch.shell(&format!("rm -f lib.a; SYM64_THRESHOLD={threshold} {archive}"));
        mark(&scratch, "small.out lib.a -o hot.a").succeeds().says(&["odd.txt is not an ELF object"]);
        assert_eq!(scratch.shell("./llvm-ar t hot.a"), format!("two.o\nodd.txt\n{LONG}\n"));
        // lld reads every member and no index, so the index is checked by itself.
        let data = read(&scratch, "hot.a");
        let file = object::read::archive::ArchiveFile::parse(&*data).unwrap();
        let members = file.symbols().unwrap().unwrap().map(|symbol| file.member(symbol.unwrap().offset()).unwrap());
        assert_eq!(Vec::from_iter(members.map(|member| member.name())), [b"two.o", b"two.o", LONG.as_bytes()]);
        scratch.shell("./ld.lld -T code.ld -e work -u last hot.a -o hot.exe");
        assert_eq!(homes(&scratch, "hot.exe", "work"), [".text.hot"]);
    }
}

#[test]
fn marking_again_changes_only_what_went_hot_or_cold() {
    let Some(scratch) = workshop() else { return };
    assemble(&scratch, TWO);
    mark(&scratch, "small.out two.o -o once.o").succeeds().says(&["marked 1 section, 8 bytes"]);
    mark(&scratch, "small.out once.o -o twice.o").succeeds();
    assert_eq!(read(&scratch, "once.o"), read(&scratch, "twice.o"));

    scratch.write("other.out", SMALL.replace("work", "rest"));
    mark(&scratch, "other.out once.o -o other.o").succeeds().says(&["unmarked 2"]);
    let homes = ["work", "table", "rest"].map(|name| homes(&scratch, "other.o", name).concat());
    assert_eq!(homes, [".text", ".rodata", ".text.hot.rest"]);
}

#[test]
fn extended_section_numbers_and_signatures_survive() {
    let Some(scratch) = workshop() else { return };
    let filler: String = (0..66_000).map(|n| format!(".section .text.f{n},\"ax\"; ret\n")).collect();
    let group = ".section .text.main,\"axG\",@progbits,.text.main,comdat; .globl main; main: ret\n";
    scratch.write("many.s", filler + group + ".section .text.work,\"ax\"; .globl work; work: ret\n");
    scratch.shell("as many.s -o many.o");
    mark(&scratch, "small.out many.o -o hot.o").succeeds().says(&["left 1 of the hot sections"]);
    scratch.shell("./ld.lld -T code.ld -e work hot.o -o hot.exe");
    assert_eq!(homes(&scratch, "hot.exe", "work"), [".text.hot"]);
    assert!(scratch.run("readelf", &["-gW", "hot.o"]).contains("[.text.main] contains"));
}

#[test]
fn what_cannot_be_marked_is_refused() {
    let Some(scratch) = workshop() else { return };
    assemble(&scratch, TWO);
    scratch.shell("ar qcT thin.a two.o; ./ld.lld -e work two.o -o app.exe; head -c 100 two.o > cut.o");
    scratch.shell("echo 'int f;' | ./clang -flto -xc -c - -o lto.o; ar qcS lto.a lto.o");
    for (arguments, phrase) in [
        ("small.out thin.a -o hot.a", "thin archive"),
        ("small.out lto.o -o hot.a", "bitcode"),
        ("small.out lto.a -o hot.a", "bitcode"),
        ("small.out cut.o -o hot.a", "damaged"),
        ("small.out app.exe -o hot.a", "--binary"),
        ("small.out two.o thin.a -o hot.a", "one archive"),
        ("small.out -o hot.a", "--archive"),
        ("two.o -o hot.a", "no PROFILE"),
        ("small.out two.o", "--output"),
        ("small.out two.o -o ./two.o", "is an input"),
    ] {
        mark(&scratch, arguments).fails_with(&[phrase]);
    }
    assert!(!fs::exists(scratch.path("hot.a")).unwrap());
}

#[test]
fn a_damaged_byte_gives_an_error_or_a_copy() {
    let Some(scratch) = workshop() else { return };
    assemble(&scratch, TWO);
    scratch.shell("ar qcs lib.a two.o");
    let whole = read(&scratch, "lib.a");
    for (at, byte) in (0..whole.len()).zip([0, 1, b'9', 0xff, 0x80].into_iter().cycle()) {
        let mut data = whole.clone();
        data[at] = byte;
        scratch.write("bad.a", &data);
        let output = mark(&scratch, "small.out --archive bad.a -o hot.a").into_command().output().unwrap();
        match output.status.code() {
            Some(0) => assert!(read(&scratch, "hot.a").len() >= data.len()),
            code => assert!(code == Some(2) && String::from_utf8_lossy(&output.stderr).contains("bad.a"), "{output:?}"),
        }
    }
}

#[test]
fn the_manuals_script_gathers_hot_code_and_keeps_source_lines() {
    let Some(scratch) = Scratch::workshop(&["clang"]) else { return };
    let manual = include_str!("../../docs/mark-hot.md");
    let script = manual.lines().filter(|line| line.trim_start().starts_with("SECTIONS"));
    scratch.write("hot.ld", Vec::from_iter(script).join("\n"));
    scratch.write("small.out", SMALL);
    scratch.write("app.c", "int idle(void) { return 1; }\nint work(void) { return 0; }\n");
    scratch.write("main.c", "int work(void);\nint main(void) { return work(); }\n");
    scratch.shell("./clang -g -c -ffunction-sections -fno-unique-section-names app.c");
    scratch.regrind("mark-hot small.out --archive app.o -o hot.o").succeeds();
    for linker in ["lld", "bfd"] {
        scratch.shell(&format!("./clang -B. -fuse-ld={linker} -Wl,-T,hot.ld main.c hot.o -o app"));
        let symbols = scratch.symbols("app");
        assert!(symbols["work"] < symbols["idle"].min(symbols["main"]), "{linker}");
    }
    scratch.shell("gcc -g -ffunction-sections -c app.c");
    scratch.regrind("mark-hot small.out --archive app.o -o hot.o").succeeds();
    scratch.shell("gcc -Wl,-T,hot.ld main.c hot.o -o app");
    scratch.record("./app", &[]);
    assert!(scratch.read("run.out").contains("app.c"));
}
