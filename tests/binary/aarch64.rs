//! An Arm binary, with a written profile since valgrind runs only its own machine's code.

use regrind::binary::{Architecture, Transfer};

use crate::lab::*;

const SOURCE: &str = "
.globl _start
.type _start,%function
_start: mov x0, #3
again: bl work
    subs x0, x0, #1
    b.ne again
    ret
.size _start,.-_start
.type work,%function
work: ret
.size work,.-work
.word 7
";

#[test]
fn branches_are_checked_against_the_code() {
    let Some(lab) = lab(&["clang", "ld.lld"]) else { return };
    let flags = ["--target=aarch64-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld", "-Wl,-Ttext=0x400000"];
    let binary = build(&lab, "clang", "app", &[&flags[..], &[&lab.write("app.s", SOURCE)]].concat());
    assert_eq!(binary.architecture(), Architecture::AArch64);
    assert_eq!(Vec::from_iter(binary.symbol_ids().map(|id| binary.name(id))), ["_start", "work"]);
    let with_jump_to = |target: &str| {
        let text = format!(
            "positions: instr\nevents: Ir\nob=/arm/app\nfn=(below main)\n0x400000 1\n0x400004 3\n\
             cfn=work\ncalls=3 0x400014\n0x400004 3\n0x400008 3\n0x40000c 3\njcnd=2/3 {target}\n0x40000c\n\
             fn=work\n0x400014 3\n"
        );
        matched(&read(&[&lab.write("app.out", text)]), &binary)
    };
    let addresses = with_jump_to("0x400004").addresses.unwrap();
    assert_eq!(addresses.jumps, [Transfer { from: 0x40000c, to: 0x400004, count: 2 }]);
    assert_eq!(addresses.calls, [Transfer { from: 0x400004, to: 0x400014, count: 3 }]);
    let other = with_jump_to("0x400008");
    assert_eq!((calls(&other, &binary, "_start", "work"), other.addresses), (3, None));
}
