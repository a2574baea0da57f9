//! Building what never ran for size.

use super::{FLAGS, build};
use crate::support::{ADDRESSES, Scratch};

#[test]
fn optsize_shrinks_only_what_never_ran() {
    let Some(scratch) = build(Scratch::with_recent_clang(), "./clang -gdwarf-4", "idle.o") else { return };
    scratch.regrind("trim run.out -b app -f optsize -o out").succeeds();
    assert!(!scratch.read("out/rustc.rsp").contains("inlined"));
    assert_eq!(scratch.shell(&format!("./clang {FLAGS} @out/compile.rsp idle.c -o small 2>&1")), "");
    assert_eq!(scratch.shell("./small idle"), scratch.shell("./app idle"));
    let bytes = |name| sizes(&scratch, name);
    assert_eq!(bytes("busy")[1], bytes("busy")[0]);
    assert!(bytes("idle")[1] < bytes("idle")[0] && bytes("idle_local")[1] < bytes("idle_local")[0]);
    let attributes =
        scratch.shell("./clang -O2 @out/compile.rsp -S -emit-llvm idle.c -o - | grep -B1 '^define.*@idle('");
    assert!(attributes.contains("minsize"), "{attributes}");
    scratch.shell("echo 'fn main() {}' | rustc - @out/rustc.rsp -o rust");
}

#[test]
fn the_flags_leave_optnone_alone_and_are_quiet_on_any_command_line() {
    let Some(scratch) = Scratch::with_recent_clang() else { return };
    scratch.write(
        "app.c",
        "__attribute__((optnone, noinline)) int wipe(int n) { int copy = n; return copy * 3; }
        __attribute__((noinline)) int sum(int n, int *p) { int s = 0; while (n--) s += *p++ * 3; return s; }
        int main(int n, char **v) { return n > 3 ? wipe(n) + sum(n, (int *)v) : 0; }",
    );
    scratch.write("other.c", "int other(void) { return 1; }");
    for lto in ["", "-flto", "-flto=thin"] {
        let clang = format!("./clang -B. -O2 -Werror -gdwarf-4 {lto}");
        scratch.shell(&format!("{clang} -fuse-ld=lld app.c -o app"));
        scratch.record("./app", ADDRESSES);
        scratch.regrind("trim run.out -b app -f optsize").args(&["-o", "a b"]).succeeds();
        let clang = format!("{clang} '@a b/compile.rsp'");
        assert_eq!(
            scratch.shell(&format!("({clang} -c app.c other.c && {clang} -fuse-ld=lld app.o -o small) 2>&1")),
            ""
        );
        let [wipe, sum] = ["wipe", "sum"].map(|name| sizes(&scratch, name));
        assert!(wipe[1] == wipe[0] && sum[1] < sum[0], "{lto}: {wipe:?} {sum:?}");
    }
}

/// A function's bytes in `app` and in `small`.
fn sizes(scratch: &Scratch, name: &str) -> [u64; 2] {
    let size = |program| scratch.shell(&format!("nm -S -td {program} | grep ' {name}$' | cut -d' ' -f2"));
    ["app", "small"].map(|program| size(program).trim().parse().unwrap())
}
