//! Runs that must replace nothing, and the causes that are named.

use super::{REGRIND, files, record};
use crate::support::Scratch;

#[test]
fn a_dump_that_is_cut_off_replaces_nothing() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    record(&scratch, "-o p", ":").succeeds();
    let good = scratch.read("p");
    let said =
        scratch.shell(&format!("trap '' XFSZ; ulimit -f 40; {REGRIND} record -o p -- true 2>&1 || echo status $?"));
    assert!(said.contains("cut off") && said.ends_with("status 2\n"), "{said}");
    assert_eq!((files(&scratch), scratch.read("p")), ("p\n".into(), good));
}

#[test]
fn the_program_and_its_inputs_are_never_replaced() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    scratch.shell("cp /bin/true app; echo data > input; ln -s input link");
    for arguments in ["app -- ./app", "input -- ./app input", "link -- ./app --from=input", "input -- ./app -finput"] {
        scratch.regrind(&format!("record -o {arguments}")).fails_with(&["would replace"]);
    }
    record(&scratch, "-o input", "cat <input").fails_with(&["would replace"]);
    scratch.regrind("record -o /dev/stdout -- ./app").fails_with(&["name of a file"]);
    scratch.regrind("record -o copy -- cp input copy").succeeds().says(&["copy.profile"]);
    assert_eq!(scratch.shell("cmp app /bin/true; cat input copy"), "data\ndata\n");
}

#[test]
fn the_profile_goes_through_a_symbolic_link() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    scratch.shell("mkdir runs; ln -s runs/first latest");
    record(&scratch, "-o latest", ":").succeeds();
    assert_eq!(scratch.shell("readlink latest; head -1 runs/first"), "runs/first\n# callgrind format\n");
}

#[test]
fn the_cause_of_a_failure_is_named() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    scratch.shell("touch plain; echo '#!/absent/shell' > script; chmod +x script");
    scratch.regrind("record -- ./absent").exits(127).says(&["no program ./absent"]);
    scratch.regrind("record -- ./plain").exits(126).says(&["chmod +x"]);
    scratch.regrind("record -- ./script").exits(126).says(&["check the interpreter"]);
    scratch.regrind("record --no-such-flag -- true").exits(1).says(&["refuses the flags --no-such-flag"]);
    let said = scratch.shell(&format!("! VALGRIND_OPTS=--no-such-flag {REGRIND} record -- true 2>&1"));
    assert!(said.contains("refuses VALGRIND_OPTS"), "{said}");
    assert_eq!(files(&scratch), "plain script\n");
}

#[test]
fn dwarf_5_is_recorded_or_its_remedy_is_named() {
    let Some(scratch) = Scratch::with_recent_clang() else { return };
    scratch.write("a.c", "static int f(int x) { return x; }\nint main(int c, char **v) { return f(c) - 1; }");
    scratch.write("b.c", "struct s { int a; } s;\nint g(void) { return s.a; }");
    scratch.shell("./clang -O2 -gdwarf-5 a.c b.c -o app");
    for command in ["-- ./app", "-- env ./app"] {
        let said = scratch.shell(&format!("{REGRIND} record -o p {command} 2>&1 && echo recorded || :"));
        assert_ne!(said.ends_with("recorded\n"), said.contains("-gdwarf-4"), "{said}");
    }
}
