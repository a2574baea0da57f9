//! A C program and its own profile.

use regrind::binary::{AddressCount, Binary, Execution, MatchOptions, Method};

use crate::lab::*;

#[test]
fn addresses_give_exact_counts() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    for link in ["-pie", "-no-pie", "-static"] {
        let name = format!("app{link}");
        let binary = jobs(&lab, &name, &[link]);
        for flags in
            [ADDRESSES, &["--dump-instr=yes"], &[ADDRESSES, &["--separate-callers=3", "--skip-plt=no"]].concat()]
        {
            let execution = matched(&record(&lab, &name, flags), &binary);
            assert_eq!(execution.coverage.method, Method::Address, "{link} {flags:?}");
            assert_eq!(execution.coverage.share(), 1.0);
            let helpers: Vec<_> = binary.symbols_named("helper").map(|id| execution.usage[id.index()].calls).collect();
            assert_eq!(helpers, [201, 0]);
            assert_eq!(calls(&execution, &binary, "main", "real"), 200);
            assert_eq!(calls(&execution, &binary, "checked.cold", "complain"), 2);
            let used = |raw| usage(&execution, &binary, raw);
            assert!(used("_start").ran && !used("never").ran);
            assert!(used("main").first_run < used("sort").first_run);
            let instructions = &execution.addresses.as_ref().unwrap().instructions;
            assert!(instructions.is_sorted_by(|a, b| a.address < b.address));
            assert!(
                instructions
                    .contains(&AddressCount { address: binary.symbol(only(&binary, "real")).address, count: 200 })
            );
        }
    }
}

#[test]
fn names_give_the_same_but_for_statics() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let binary = jobs(&lab, "app", &[]);
    let [truth, named] = [ADDRESSES, DEFAULTS].map(|flags| matched(&record(&lab, "app", flags), &binary));
    assert_eq!((named.coverage.method, &named.addresses), (Method::Symbol, &None));
    for raw in ["main", "real", "checked", "checked.cold", "compare", "_start", "never"] {
        assert_eq!(usage(&named, &binary, raw), usage(&truth, &binary, raw), "{raw}");
    }
    let helpers: Vec<_> = binary.symbols_named("helper").map(|id| named.usage[id.index()].calls).collect();
    assert_eq!(helpers, [101, 100]);
}

#[test]
fn a_callback_counts_as_a_call_by_whoever_led_to_it() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let binary = jobs(&lab, "app", &["-Wl,-z,now"]);
    for flags in [ADDRESSES, DEFAULTS] {
        let execution = matched(&record(&lab, "app", flags), &binary);
        let compared = usage(&execution, &binary, "compare").calls;
        assert!(compared > 200);
        assert_eq!(calls(&execution, &binary, "sort", "compare"), compared);
        if let Some(addresses) = &execution.addresses {
            assert!(
                addresses.calls_in.contains(&AddressCount {
                    address: binary.symbol(only(&binary, "compare")).address,
                    count: compared
                })
            );
            assert!(
                addresses.calls_out.iter().any(|call| binary.symbol_at(call.address) == Some(only(&binary, "sort")))
            );
        }
    }
}

#[test]
fn the_hot_section_of_an_ordered_binary_is_found() {
    let Some(lab) = lab(&["gcc", "valgrind", "objcopy"]) else { return };
    let ordered = |name: &str, link, hot: &str| {
        let script = lab.write("hot.ld", format!("SECTIONS {{ .text.hot : {{ {hot} }} }} INSERT BEFORE .text;"));
        jobs(&lab, name, &[link, "-ffunction-sections", "-T", &script])
    };
    for link in ["-pie", "-no-pie"] {
        let name = format!("app{link}");
        let binary = ordered(&name, link, "*(.text.real) *(.text.compare)");
        let reordered = ordered(&format!("next{link}"), link, "*(.text.compare) *(.text.real)");
        lab.run("objcopy", &["--strip-all", &name, "shipped"]);
        assert_eq!(calls(&matched(&record(&lab, "shipped", ADDRESSES), &binary), &binary, "main", "real"), 200);
        for flags in [ADDRESSES, DEFAULTS] {
            let profile = record(&lab, &name, flags);
            assert!(
                profile.functions().any(|(_, f)| (profile.name(f.name), profile.name(f.object)) == ("real", "???"))
            );
            for (binary, has_addresses) in [(&binary, flags == ADDRESSES), (&reordered, false)] {
                let execution = matched(&profile, binary);
                assert_eq!(execution.addresses.is_some(), has_addresses);
                assert_eq!(calls(&execution, binary, "main", "real"), 200);
            }
        }
    }
}

#[test]
fn a_library_is_matched_without_its_versions() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let source = "int twice_v2(int n) { return 2 * n; }\n__asm__(\".symver twice_v2,twice@@V2\");\n";
    let versions = format!("-Wl,--version-script={}", lab.write("versions", "V2 { global: twice; local: *; };"));
    let library = build(&lab, "gcc", "libtwice.so", &["-shared", "-fPIC", &lab.write("lib.c", source), &versions]);
    let main = lab.write("main.c", "int twice(int); int main(void) { return twice(0) + twice(0); }");
    let app = build(&lab, "gcc", "app", &[&main, "-L.", "-ltwice", "-Wl,-rpath,$ORIGIN"]);
    let renamed = Binary::open(lab.write("renamed", library.data())).unwrap();
    for flags in [ADDRESSES, DEFAULTS] {
        let profile = record(&lab, "app", flags);
        for library in [&library, &renamed] {
            let execution = matched(&profile, library);
            assert_eq!(execution.coverage.objects, [lab.path("libtwice.so")]);
            assert_eq!(execution.addresses.is_some(), flags == ADDRESSES);
            assert_eq!(usage(&execution, library, "twice").calls, 2);
            assert_eq!(library.name(only(library, "twice")), "twice_v2");
        }
        let objects = profile.functions().map(|(_, function)| function.object);
        let libc = Some(objects.filter(|&object| profile.name(object).contains("libc.")).collect());
        assert!(Execution::of(&profile, &app, &MatchOptions { objects: libc, ..MatchOptions::default() }).is_err());
    }
}

#[test]
fn a_jump_into_the_middle_of_another_function_is_credited_to_it() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let source = ".globl main\n.type main,@function\nmain: jmp 1f\n.size main,.-main\n\
                  .type rest,@function\nrest: nop\n1: xor %eax,%eax\nret\n.size rest,.-rest\n";
    let binary = build(&lab, "gcc", "app", &[&lab.write("main.s", source), "-Wl,-z,noexecstack"]);
    let execution = matched(&record(&lab, "app", ADDRESSES), &binary);
    assert_eq!(["main", "rest"].map(|raw| usage(&execution, &binary, raw).cost), [1, 2]);
}

#[test]
fn a_program_that_calls_vfork_is_matched_by_address() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let source = "#include <sys/wait.h>\n#include <unistd.h>\n\
                  int main(void) { if (!vfork()) { execl(\"/bin/true\", \"true\", (char *)0); _exit(1); } wait(0); }";
    let binary = build(&lab, "gcc", "forks", &["-O2", &lab.write("forks.c", source)]);
    let execution = matched(&record(&lab, "forks", ADDRESSES), &binary);
    assert_eq!(execution.coverage.method, Method::Address);
    assert_eq!(usage(&execution, &binary, "main").calls, 1);
}
