//! Profiles of another build, or of another program.

use regrind::binary::{Binary, Execution, MatchOptions};

use crate::lab::*;

#[test]
fn another_build_is_matched_by_name_whatever_its_suffixes() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let [optimised, plain] = [("optimised", "-O2"), ("plain", "-O0")].map(|(name, level)| jobs(&lab, name, &[level]));
    for (profiled, binary, scaled) in [("optimised", &plain, "scaled"), ("plain", &optimised, "scaled.constprop.0")] {
        let execution = matched(&record(&lab, profiled, ADDRESSES), binary);
        assert_eq!(execution.addresses, None);
        assert!(execution.coverage.to_string().contains("another build"), "{}", execution.coverage);
        assert_eq!(calls(&execution, binary, "main", scaled), 200);
    }
}

#[test]
fn other_code_under_the_same_symbols_is_noticed() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let version = |name, body: &str| {
        let source = format!(".globl main\n.type main,@function\nmain: mov $3,%eax\n{body}\nret\n.size main,.-main\n");
        build(&lab, "gcc", name, &[&lab.write("main.s", source), "-Wl,-z,noexecstack"])
    };
    let old = version("app", "1: dec %eax\njnz 1b\nmov $0,%eax");
    let profiles = [ADDRESSES, &["--dump-instr=yes"]].map(|flags| record(&lab, "app", flags));
    let new = version("app", "mov $2,%eax\n1: dec %eax\njnz 1b");
    assert_eq!(old.symbols(), new.symbols());
    for profile in &profiles {
        assert!(matched(profile, &old).addresses.is_some());
        assert!(matched(profile, &new).addresses.is_none());
    }
}

#[test]
fn a_stripped_copy_is_matched_by_address_alone() {
    let Some(lab) = lab(&["gcc", "valgrind", "objcopy"]) else { return };
    let binary = jobs(&lab, "app", &[]);
    lab.run("objcopy", &["--strip-all", "app", "shipped"]);
    let profile = record(&lab, "shipped", ADDRESSES);
    assert_eq!(calls(&matched(&profile, &binary), &binary, "main", "real"), 200);
    refusal(&profile, &jobs(&lab, "plain", &["-O0"]));
    refusal(&record(&lab, "shipped", DEFAULTS), &binary);
}

#[test]
fn addresses_of_only_some_inputs_are_not_used() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let binary = jobs(&lab, "app", &[]);
    let [with, without] = [ADDRESSES, DEFAULTS].map(|flags| record_file(&lab, "app", flags));
    let execution = matched(&read(&[&with, &without]), &binary);
    assert_eq!((usage(&execution, &binary, "real").calls, execution.addresses), (400, None));
    assert!(execution.coverage.to_string().contains("only some inputs"));
}

#[test]
fn another_program_is_refused_although_main_is_most_of_its_cost() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let source = "int step(int n) { return n; } int main(void) { for (int i = 0; i < 9999; i++); return step(0); }";
    build(&lab, "gcc", "loop", &[&lab.write("loop.c", source)]);
    let binary = jobs(&lab, "app", &[]);
    let namesake = Binary::open(lab.write("renamed", binary.data())).unwrap();
    for flags in [ADDRESSES, DEFAULTS] {
        let profile = record(&lab, "loop", flags);
        assert!(refusal(&profile, &binary).contains("apart from main"));
        let lenient = MatchOptions { min_match: 0.0, ..MatchOptions::default() };
        assert!(usage(&Execution::of(&profile, &namesake, &lenient).unwrap(), &namesake, "main").ran);
    }
}

#[test]
fn the_best_of_several_programs_is_chosen() {
    let Some(lab) = lab(&["gcc", "valgrind"]) else { return };
    let source = "int step(void) { return 0; } int main(void) { return step(); }";
    build(&lab, "gcc", "wrapper", &[&lab.write("wrapper.c", source)]);
    let copy = Binary::open(lab.write("copy", jobs(&lab, "app", &[]).data())).unwrap();
    for flags in [ADDRESSES, DEFAULTS] {
        let [wrapper, app] = ["wrapper", "app"].map(|name| record_file(&lab, name, flags));
        let execution = matched(&read(&[&wrapper, &app]), &copy);
        assert_eq!(execution.coverage.objects, [lab.path("app")]);
        assert_eq!(execution.addresses.is_some(), flags == ADDRESSES);
        assert_eq!(usage(&execution, &copy, "main").calls, 1);
    }
}
