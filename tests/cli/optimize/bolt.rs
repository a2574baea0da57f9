//! `--bolt`.

use super::*;

/// An interpreter whose table of labels needs a relocation for each entry in a PIE.
const COMPUTED_GOTOS: &str = "
    static void *const labels[] = {&&add, &&rare, &&done};
    volatile long sum = 0, step = 0;
    add:  sum += step; goto *labels[++step == 5000 ? 2 : step % 1000 == 0];
    rare: sum ^= 1; if (n > 3) puts(\"rare\"); goto *labels[step < 0];
    done: printf(\"%ld\\n\", sum);";

#[test]
fn a_stripped_pie_with_computed_gotos_and_packed_relocations_gets_through() {
    let Some(scratch) = project(COMPUTED_GOTOS, &["llvm-bolt"]) else { return };
    for flags in ["-pie", "-pie -s -Wl,-z,pack-relative-relocs", "-pie -s -fuse-ld=lld"] {
        let variables = format!("-B CFLAGS='-O2 -g -fPIE' LDFLAGS='{flags}'");
        let report = report(with_make(&scratch, &variables, &["--bolt", "--no-measure"]));
        assert!(report["placed_percent"].as_f64().unwrap() > 97.0, "{report}");
        assert_eq!(scratch.shell("dist/app 1 2 3 4 5"), scratch.shell("./app 1 2 3 4 5"));
        let headers = scratch.shell("readelf -hSW dist/app");
        assert!(headers.contains("DYN") && headers.contains(".bolt.org.text"), "{headers}");
        assert_eq!(headers.contains(".symtab"), !flags.contains("-s "));
    }
    with_make(&scratch, "", &["--bolt", "app.profile"]).fails_with(&["--bolt needs the branch counts"]);
}

#[test]
fn line_tables_are_right_or_gone() {
    let Some(scratch) = project("", &["llvm-bolt", "clang", "llvm-addr2line"]) else { return };
    scratch.write("step.h", "static inline int step(int x) {\n    return x * 77777 + 5;\n}\n");
    scratch.write("work.c", "#include \"step.h\"\nint work(int x, int all) {\n    return step(x) % 99;\n}\n");
    // The multiplication is in the header, and is inlined.
    let place = |program: &str| {
        let address = format!("objdump --disassemble=work {program} | grep -m1 imul | cut -d: -f1");
        scratch.shell(&format!("./llvm-addr2line -s -e {program} $({address})"))
    };
    for (compiler, is_kept) in [
        ("gcc -gdwarf-4", Some(true)),
        ("clang -g", Some(true)),
        // Whether this is damaged depends on BOLT's version.
        ("gcc -gdwarf-5", None),
        ("gcc -g -gsplit-dwarf", Some(false)),
        ("gcc -g -gz", Some(false)),
    ] {
        let output = with_make(&scratch, &format!("-B CC='{compiler}'"), &["--bolt", "--no-measure"]).succeeds();
        let has_lines = scratch.shell("readelf -SW dist/app").contains(".debug_line");
        assert_eq!(has_lines, is_kept.unwrap_or(has_lines), "{compiler}: {}", output.stderr);
        assert_eq!(has_lines, !output.stderr.contains("the result has no debug information"), "{compiler}");
        if has_lines {
            assert_eq!(place("dist/app"), "step.h:2\n", "{compiler}");
        }
    }
}
