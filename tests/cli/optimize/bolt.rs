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
