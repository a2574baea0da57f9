//! What a build does to its binary after the link.

use super::*;

fn after(scratch: &Scratch, step: &str) -> Run {
    scratch.shell("rm -f app");
    with_make(scratch, &format!("CFLAGS='-g {SECTIONS}' AFTER='{step}'"), &["--no-measure"])
}

#[test]
fn a_step_that_would_be_lost_is_named() {
    let Some(scratch) = project("", &["patchelf"]) else { return };
    scratch.write("extra", "payload");
    for (step, name) in [
        ("objcopy --add-section .licence=extra app", "adds the section .licence"),
        ("objcopy --update-section .comment=extra app", "changes the section .comment"),
        ("objcopy -R .comment app", "removes the section .comment"),
        ("objcopy -R .debug_line app", "removes the section .debug_line"),
        ("objcopy --compress-debug-sections app", "changes the section .debug_"),
        ("cat extra >> app", "appends data"),
        ("strip app && cat extra >> app", "appends data"),
        ("objcopy --only-keep-debug app dbg && objcopy -S --add-gnu-debuglink=dbg app", "adds a debug link"),
        ("objcopy -N f9 app", "changes some symbols"),
        ("objcopy --set-start 0x1000 app", "changes the ELF headers"),
        ("patchelf --set-rpath /opt app", "patchelf"),
        ("chmod u+s app", "setuid"),
    ] {
        after(&scratch, step).fails_with(&["after the link of app", name]);
    }
    scratch.shell("test ! -e dist");
}

#[test]
fn an_extended_attribute_is_named() {
    let Some(scratch) = project("", &[]).filter(|_| require("setfacl")) else { return };
    after(&scratch, "setfacl -m u:1234:rx app").fails_with(&["the extended attribute system.posix_acl_access"]);
}

#[test]
fn stripping_and_permissions_reach_the_result() {
    let Some(scratch) = project("", &["llvm-strip"]) else { return };
    let traits = |program: &str| {
        let sections = format!("readelf -SW {program} | grep -Eo '[.](comment|symtab|debug_info)' | sort");
        scratch.shell(&format!("{sections}; stat -c %a {program}; {program}"))
    };
    for step in ["strip app", "strip -g app", "strip -R .comment app", "llvm-strip app", "chmod 510 app"] {
        after(&scratch, step).succeeds();
        assert_eq!(traits("dist/app"), traits("./app"), "{step}");
    }
}

#[test]
fn a_debug_package_goes_with_the_result() {
    let Some(scratch) = project("", &["llvm-dwp", "llvm-symbolizer"]) else { return };
    let variables =
        format!("CFLAGS='-gdwarf-4 -gsplit-dwarf {SECTIONS}' AFTER='llvm-dwp -e app -o app.dwp && rm *.dwo'");
    with_make(&scratch, &variables, &["--no-measure"]).succeeds();
    scratch.shell("cmp app.dwp dist/app.dwp && rm app.dwp");
    // Where a function starts is told only by the split part.
    let place =
        scratch.shell(&format!("./llvm-symbolizer --verbose -e dist/app {}", scratch.symbols("dist/app")["f8"]));
    assert!(place.contains("Function start line: 9\n"), "{place}");
}
