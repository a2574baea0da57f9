//! Reading binaries.

use regrind::binary::{Architecture, Binary, Binding, Execution, LinkMap, MatchOptions};
use regrind::symbol::demangle;

use crate::lab::{ADDRESSES, build, jobs, lab, matched, only, program, record, usage};

#[test]
fn symbols_agree_with_nm() {
    let Some(lab) = lab(&["gcc", "nm"]) else { return };
    for (flags, pie, library) in
        [(["-pie", "-fPIE"], true, false), (["-no-pie", "-fno-PIE"], false, false), (["-shared", "-fPIC"], true, true)]
    {
        let name = format!("app{}", flags[0]);
        let binary = jobs(&lab, &name, &flags);
        assert_eq!((binary.architecture(), binary.is_pie(), binary.is_library()), (Architecture::X86_64, pie, library));
        let listing = lab.run("nm", &["-S", "--defined-only", &name]);
        let mut seen = 0;
        for line in listing.lines() {
            let [address, size, "t" | "T", name] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            let [address, size] = [address, size].map(|digits| u64::from_str_radix(digits, 16).unwrap());
            let id = binary.symbol_at(address + size - 1).unwrap();
            assert_eq!((binary.symbol(id).address, binary.symbol(id).size), (address, size));
            assert!(binary.symbols_named(name).any(|named| named == id));
            assert_eq!(binary.bytes(address, size).map(<[u8]>::len), Some(size as usize));
            seen += 1;
        }
        assert!(seen > 10);
        assert!(binary.symbols().windows(2).all(|pair| pair[0].address + pair[0].size <= pair[1].address));
        assert_eq!((binary.symbol_at(u64::MAX), binary.bytes(binary.symbols()[0].address, u64::MAX)), (None, None));
    }
}

#[test]
fn aliases_are_one_symbol_and_statics_are_two() {
    let Some(lab) = lab(&["gcc"]) else { return };
    let binary = jobs(&lab, "app", &[]);
    let real = only(&binary, "nickname");
    assert_eq!(binary.name(real), "real");
    let mut aliases: Vec<_> = binary.aliases(real).map(|alias| (alias.binding, alias.name)).collect();
    aliases.sort();
    assert_eq!(aliases, [(Binding::Global, "real"), (Binding::Weak, "nickname")]);
    let files: Vec<_> =
        binary.symbols_named("helper").flat_map(|id| binary.aliases(id)).map(|alias| alias.file).collect();
    assert_eq!(files, [Some("jobs.c"), Some("other.c")]);
    let sizeless = binary.symbol(only(&binary, "frame_dummy"));
    assert!(!sizeless.sized && sizeless.size > 0);
}

#[test]
fn other_files_are_refused_for_what_they_are() {
    let Some(lab) = lab(&["gcc", "objcopy"]) else { return };
    let binary = jobs(&lab, "app", &[]);
    lab.run("objcopy", &["--strip-all", "app", "stripped"]);
    lab.run("objcopy", &["--only-keep-debug", "app", "debug"]);
    lab.run("gcc", &["-c", &program("other.c")]);
    lab.run("gcc", &["-m32", "-c", &program("other.c"), "-o", "narrow.o"]);
    lab.write("empty", "");
    lab.write("cut", &binary.data()[..500]);
    let causes = [
        ("stripped", "before stripping"),
        ("debug", "no code"),
        ("other.o", "relocatable"),
        ("narrow.o", "x86-64 and AArch64"),
        ("empty", "not an ELF"),
        ("cut", "damaged"),
        (".", "not a regular file"),
        ("absent", "No such file"),
    ];
    for (name, cause) in causes {
        let error = Binary::open(lab.path(name)).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(name), "{error}");
    }
}

#[test]
fn damage_anywhere_gives_an_error_or_a_consistent_result() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let original = jobs(&lab, "app", &[]);
    let (intact, profile) = (original.data().to_vec(), record(&lab, "app", ADDRESSES));
    let main_cost = usage(&matched(&profile, &original), &original, "main").cost;
    let mut opened = 0;
    // The tables of symbols and sections are at the end.
    for at in (0..64).chain((intact.len() - 4000..intact.len() - 8).step_by(7)) {
        let mut bytes = intact.clone();
        bytes[at..at + 8].fill(0xff);
        let Ok(binary) = Binary::open(lab.write("app", bytes)) else { continue };
        for id in binary.symbol_ids() {
            let symbol = binary.symbol(id);
            assert_eq!(binary.symbol_at(symbol.address), Some(id), "damage at {at}");
            assert!(binary.symbols_named(binary.name(id)).any(|named| named == id), "damage at {at}");
        }
        let execution = Execution::of(&profile, &binary, &MatchOptions::default()).ok();
        // Whatever else is damaged, an address match that finds `main` finds all of its cost.
        if let Some(execution) = execution.filter(|execution| execution.addresses.is_some())
            && let Some(main) = binary.symbols_named("main").next()
        {
            assert_eq!(execution.usage[main.index()].cost, main_cost, "damage at {at}");
        }
        opened += 1;
    }
    assert!(opened > 100);
}

#[test]
fn names_are_demangled_for_display() {
    assert_eq!(demangle("_ZN3zoo4feedEi"), "zoo::feed(int)");
    assert_eq!(demangle("_ZN5tally5count17h0123456789abcdefE"), "tally::count");
    assert_eq!(demangle("_RNvCs1234_5tally5count"), "tally::count");
    for plain in ["main", "_Z", "_R", "_ZN99é", ""] {
        assert_eq!(demangle(plain), plain);
    }
}

#[test]
fn a_file_may_be_truncated_once_it_is_open() {
    let Some(lab) = lab(&["gcc"]) else { return };
    let binary = jobs(&lab, "app", &["-Wl,-Map=app.map"]);
    let map = LinkMap::open(lab.path("app.map")).unwrap();
    for name in ["app", "app.map"] {
        lab.write(name, "");
    }
    assert_eq!(binary.name(only(&binary, "nickname")), "real");
    assert!(map.input_sections(&binary).unwrap().iter().any(|input| input.name == ".text.startup"));
}

#[test]
fn thousands_of_names_at_one_address_are_one_symbol() {
    let Some(lab) = lab(&["gcc"]) else { return };
    let labels = String::from_iter((0..30_000).map(|n| format!(".weak f{n}\n.type f{n},%function\nf{n}:\n")));
    let source = lab.write("app.s", format!("{labels}.globl main\n.type main,%function\nmain: ret\n"));
    let binary = build(&lab, "gcc", "app", &[&source]);
    let main = only(&binary, "main");
    assert!((0..30_000).all(|n| only(&binary, &format!("f{n}")) == main && binary.name(main) == "main"));
}
