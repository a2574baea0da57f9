//! Lays out an AArch64 build from the profile of an x86-64 one, and runs it under qemu.

use crate::support::{ADDRESSES, Scratch};

const GCC: &str = "./aarch64-linux-gnu-gcc -B.";
const QEMU: &str = "./qemu-aarch64 -L /usr/aarch64-linux-gnu";

/// Profiles the native `app`, and builds `arm/app` with its object and map.
fn build(source: &str) -> Option<Scratch> {
    let scratch = Scratch::workshop(&["aarch64-linux-gnu-gcc", "qemu-aarch64"])?;
    scratch.write("app.c", source);
    let flags = "-O2 -fno-toplevel-reorder -ffunction-sections -fdata-sections app.c";
    scratch.shell(&format!("gcc {flags} -o app && mkdir arm && {GCC} {flags} -c -o arm/app.o"));
    scratch.shell(&format!("{GCC} arm/app.o -Wl,-Map=arm/app.map -o arm/app"));
    scratch.record("./app", ADDRESSES);
    Some(scratch)
}

/// Links `arm/new` with the flags that a command prints, and expects it to work as before.
#[track_caller]
fn relink(scratch: &Scratch, command: &str) {
    let flags = scratch.regrind(&format!("{command} run.out -b arm/app")).succeeds().advice("cc ...");
    assert_eq!(scratch.shell(&format!("{GCC} arm/app.o {flags} -o arm/new && {QEMU} arm/new")), scratch.shell("./app"));
}

#[test]
fn functions_are_ordered() {
    let Some(scratch) = build(include_str!("programs/steps.c")) else { return };
    let expected = ["main", "step_loop", "step_hot", "step_leaf", "step_static", "step_rare", "never_runs"];
    let is_ordered = |program| expected.map(|name| scratch.symbols(program)[name]).is_sorted();
    assert!(!is_ordered("arm/app"));
    for format in ["script", "lld"] {
        relink(&scratch, &format!("order -a startup -f {format} -o order.txt"));
        assert!(is_ordered("arm/new"), "{format}");
    }
}

#[test]
fn code_and_data_are_packed() {
    let Some(scratch) = build(include_str!("programs/packed.c")) else { return };
    for output in ["-o hot.ld", "-f lld -o out"] {
        relink(&scratch, &format!("pack -m arm/app.map {output}"));
        for hot in ["hot_code", "hot_table"] {
            let span = |program| {
                let symbols = scratch.symbols(program);
                symbols[&format!("{hot}_1")].abs_diff(symbols[&format!("{hot}_6")])
            };
            assert!(span("arm/app") > 300_000 && span("arm/new") < 1024, "{output}: {hot}");
        }
    }
}
