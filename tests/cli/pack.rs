//! Packs programs, links them with the real linkers, and looks where everything went.

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};

use crate::support::{ADDRESSES, Scratch};

const WINDOW: u64 = 64 << 10;

/// Builds `app` and `app.map` with `link`, and profiles it.
fn build(compile: &str, link: &str, recording: &[&str]) -> Option<Scratch> {
    let scratch = Scratch::workshop(&["ar"])?;
    scratch.write("packed.c", include_str!("programs/packed.c"));
    scratch.shell(&format!("gcc -O2 -fno-toplevel-reorder -ffunction-sections -fdata-sections {compile} -c packed.c"));
    scratch.shell(&format!("ar rc libpacked.a packed.o && gcc -B. {link} -Wl,-Map=app.map -o app"));
    scratch.record("./app", recording);
    Some(scratch)
}

/// The distance from the first to the last symbol that starts with one of `prefixes`.
fn span(scratch: &Scratch, program: &str, prefixes: &[&str]) -> u64 {
    let mut symbols = scratch.symbols(program);
    symbols.retain(|name, _| prefixes.iter().any(|prefix| name.starts_with(prefix)));
    symbols.values().max().unwrap() - symbols.values().min().unwrap()
}

#[track_caller]
fn links_packed(scratch: &Scratch, link: &str) {
    assert_eq!(scratch.shell(&format!("gcc -B. {link} -o packed && ./packed")), scratch.shell("./app"));
    for hot in [&["hot_code", "main"][..], &["hot_table", "hot_pointee"]] {
        assert!(span(scratch, "app", hot) > 5 * WINDOW);
        assert!(span(scratch, "packed", hot) < 1024, "{link}: {hot:?}");
    }
    let bytes = std::fs::read(scratch.path("packed")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let table = file.symbol_by_name("hot_table_1").unwrap().address();
    let segment =
        file.segments().find(|segment| (segment.address()..segment.address() + segment.size()).contains(&table));
    let permissions = segment.unwrap().permissions();
    assert!(!permissions.executable() && !permissions.writable(), "{link}");
}

fn sections(scratch: &Scratch) -> Vec<String> {
    let bytes = std::fs::read(scratch.path("packed")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let names = file.sections().map(|section| section.name().unwrap().to_owned());
    names.filter(|name| name.starts_with(".text") || name.starts_with(".rodata")).collect()
}

#[test]
fn a_script_gathers_code_and_data_in_both_linkers() {
    for (compile, link) in [
        ("-fPIE", "-fuse-ld=lld -pie packed.o"),
        ("-fPIE", "-fuse-ld=bfd -pie -L. -lpacked"),
        ("-fno-PIE", "-fuse-ld=lld -no-pie -L. -lpacked"),
        ("-fno-PIE", "-fuse-ld=bfd -no-pie packed.o"),
    ] {
        let Some(scratch) = build(compile, link, ADDRESSES) else { return };
        for map in [" --map app.map", ""] {
            scratch.regrind(&format!("pack run.out -b app -o hot.ld{map}")).succeeds().says(&["windows", "-T"]);
            links_packed(&scratch, &format!("{link} -Wl,-T,hot.ld"));
            let order = sections(&scratch).join(" ");
            assert!(!order.contains(".text.hot") && order.contains(".rodata.hot .rodata"), "{order}");
        }
        scratch.regrind("pack run.out -b app -m app.map --split-text -o hot.ld").succeeds();
        links_packed(&scratch, &format!("{link} -Wl,-T,hot.ld"));
        assert!(sections(&scratch).join(" ").contains(".text.hot .text"));
    }
}

#[test]
fn the_response_file_is_all_that_lld_needs() {
    let Some(scratch) = build("", "-fuse-ld=lld packed.o", ADDRESSES) else { return };
    scratch.regrind("pack run.out -b app -m app.map -f lld").args(&["-o", "a folder, odd"]).succeeds();
    links_packed(&scratch, "packed.o '@a folder, odd/link.rsp'");
    assert!(scratch.read("a folder, odd/order.txt").contains("hot_pointers\n"));
    assert!(!scratch.read("a folder, odd/order.txt").contains("cold_pointers"));
}

#[test]
fn without_addresses_all_references_of_hot_functions_count() {
    let Some(scratch) = build("", "packed.o", &[]) else { return };
    scratch.regrind("pack run.out -b app -m app.map -o hot.ld").succeeds();
    links_packed(&scratch, "packed.o -Wl,-T,hot.ld");
    assert!(scratch.read("hot.ld").contains("cold_pointers"));
}

#[test]
fn excluded_symbols_stay_cold() {
    let Some(scratch) = build("", "-fuse-ld=lld packed.o", ADDRESSES) else { return };
    for (output, flag) in [("-o hot.ld", "-Wl,-T,hot.ld"), ("-f lld -o out", "@out/link.rsp")] {
        let pack = format!("pack run.out -b app -m app.map --exclude Builtins_* --exclude nothing {output}");
        scratch.regrind(&pack).succeeds().says(&["no symbol to exclude matches \"nothing\""]);
        links_packed(&scratch, &format!("-fuse-ld=lld packed.o {flag}"));
        assert!(span(&scratch, "packed", &["main", "Builtins_Add"]) > 5 * WINDOW);
    }
}

#[test]
fn a_packed_binary_gives_the_same_hot_set_again() {
    let Some(scratch) = build("", "-fuse-ld=lld packed.o", ADDRESSES) else { return };
    let lines = |script: String| std::collections::BTreeSet::from_iter(script.lines().map(String::from));
    let first = scratch.regrind("pack run.out -b app -m app.map").text();
    scratch.write("hot.ld", &first);
    scratch.shell("gcc -B. -fuse-ld=lld packed.o -Wl,-T,hot.ld,-Map=app.map -o app");
    scratch.record("./app", ADDRESSES);
    assert_eq!(lines(scratch.regrind("pack run.out -b app -m app.map").text()), lines(first));
}

#[test]
fn a_stale_file_still_links_and_is_measured() {
    let Some(scratch) = build("", "packed.o", ADDRESSES) else { return };
    scratch.regrind("pack run.out -b app -m app.map -o hot.ld").succeeds();
    scratch.regrind("order run.out -b app -a c3 -f lld -o order.txt").succeeds();
    let check = |command: &str| scratch.regrind(&format!("{command} run.out -b app")).text();
    assert!(check("pack --check hot.ld -m app.map").contains("(100.0%) still match, and they cover 100.0%"));

    scratch.shell("gcc -O2 -ffunction-sections -fdata-sections -Dhot_code_3=renamed packed.c -Wl,-T,hot.ld -o app");
    scratch.record("./app", ADDRESSES);
    for command in ["pack --check hot.ld", "order --check order.txt"] {
        assert!(!check(command).contains("100.0%"), "{}", check(command));
    }
    scratch.regrind("pack run.out -b app -m app.map").fails_with(&["app.map", "another link"]);
    scratch.regrind("pack run.out -b app -m packed.c").fails_with(&["packed.c", "-Map"]);
}

#[test]
fn a_packed_binary_keeps_its_source_lines() {
    let Some(scratch) = build("-g -gdwarf-4", "packed.o", ADDRESSES) else { return };
    for flag in ["", " --single-text"] {
        scratch.regrind(&format!("pack run.out -b app -m app.map -o hot.ld{flag}")).succeeds();
    }
    scratch.shell("gcc packed.o -Wl,-T,hot.ld -o packed");
    scratch.record("./packed", &[]);
    assert!(scratch.regrind("annotate run.out --focus Builtins_Add").text().contains("return n + 5;"));
}

#[test]
fn the_prediction_counts_windows() {
    let Some(scratch) = build("", "packed.o", ADDRESSES) else { return };
    let stderr = scratch.regrind("pack run.out -b app -m app.map").succeeds().stderr;
    let row: Vec<_> = stderr.lines().find(|line| line.ends_with(".text")).unwrap().split_whitespace().collect();
    assert!(["6", "7"].contains(&row[2]) && row[3] == "1", "{stderr}");
}

#[test]
fn rust_is_packed_through_its_map() {
    let Some(scratch) = Scratch::workshop(&["rustc"]) else { return };
    scratch.write("steps.rs", include_str!("programs/steps.rs"));
    let rustc = "rustc -O -Cstrip=debuginfo steps.rs -Clink-arg=-B.";
    scratch.shell(&format!("{rustc} -Clink-arg=-Wl,-Map=app.map -o app && cp app plain"));
    scratch.record("./app", ADDRESSES);
    for (output, flag) in [("-o hot.ld", "-Wl,-T,hot.ld"), ("-f lld -o out", "@out/link.rsp")] {
        scratch.regrind(&format!("pack run.out -b plain -m app.map {output}")).succeeds();
        assert_eq!(scratch.shell(&format!("{rustc} -Clink-arg={flag} -o app && ./app")), scratch.shell("./plain"));
        let symbols = scratch.symbols("app");
        let addresses = |part: &'static str| symbols.iter().filter(move |(name, _)| name.contains(part)).map(|s| s.1);
        assert!(addresses("step_").max() < addresses("rust_begin_unwind").min());
    }
}
