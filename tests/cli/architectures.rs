//! What is done only for x86-64 says so.

use crate::support::Scratch;

#[test]
fn an_arm_binary_is_refused_where_code_is_decoded() {
    let Some(scratch) = Scratch::workshop(&["clang"]) else { return };
    scratch.write("app.s", ".globl _start\n.type _start,%function\n_start: ret\n.size _start,.-_start\n");
    scratch.shell(
        "./clang -B. --target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld -Wl,-Ttext=0x400000 app.s -o app",
    );
    scratch.write(
        "run.out",
        "desc: Trigger: Program termination\npositions: instr\nevents: Ir\nob=/arm/app\nfn=_start\n0x400000 1\n\
         cob=/arm/libc.so\ncfn=(below main)\ncalls=1 0x10\n0x400000 1\nob=/arm/libc.so\nfn=(below main)\n0x10 1\n",
    );
    for command in ["blocks", "annotate", "trim -f strict -o out"] {
        scratch.regrind(&format!("{command} run.out -b app")).fails_with(&["needs an x86-64 binary"]);
    }
}
