//! In an output folder, only regrind's own files are replaced.

use crate::support::{SMALL, Scratch};

fn with_benchmark(cost: u32) -> Scratch {
    let scratch = Scratch::new();
    write_benchmark(&scratch, cost);
    scratch
}

fn write_benchmark(scratch: &Scratch, cost: u32) {
    scratch.write("p", format!("desc: Trigger: Client Request: bench\nevents: Ir\nfn=main\n1 {cost}\n"));
}

#[test]
fn its_own_files_are_replaced_and_a_users_are_not() {
    for (format, name) in [("svg", "svg"), ("folded", "folded"), ("speedscope", "speedscope.json"), ("pprof", "pb.gz")]
    {
        let scratch = with_benchmark(5);
        let (command, file) = (format!("flame p --per-benchmark -f {format} -o out"), format!("out/bench.{name}"));
        scratch.regrind(&command).succeeds();
        let first = std::fs::read(scratch.path(&file)).unwrap();
        // The first release wrote no manifest.
        for (cost, preparation) in [(6, ":"), (7, "rm -f out/.regrind-files")] {
            write_benchmark(&scratch, cost);
            scratch.shell(preparation);
            scratch.regrind(&command).succeeds();
            assert_ne!(std::fs::read(scratch.path(&file)).unwrap(), first);
        }
        scratch.write(&file, "mine 1\n");
        scratch.regrind(&command).fails_with(&[&file, "move it away"]);
        assert_eq!(scratch.read(&file), "mine 1\n");
    }
}

#[test]
fn a_flamegraph_of_the_first_release_is_replaced_and_another_tools_is_not() {
    let scratch = with_benchmark(5);
    let start =
        r#"<?xml version="1.0"?><svg><!--NOTES: --><defs><linearGradient id="background" y1="0" y2="1" x1="0" x2="0">"#;
    scratch.write("out/bench.svg", format!(r##"{start}<stop stop-color="#eeeeee""##));
    scratch.regrind("flame p --per-benchmark -o out").fails_with(&["move it away"]);
    scratch.write("out/bench.svg", format!(r##"{start}<stop stop-color="#fafaf7""##));
    scratch.regrind("flame p --per-benchmark -o out").succeeds();
}

#[test]
fn manual_pages_replace_only_manual_pages() {
    let scratch = Scratch::new();
    scratch.regrind("man -o .").succeeds();
    scratch.regrind("man -o .").succeeds();
    scratch.write("regrind-flame.1", SMALL);
    scratch.regrind("man -o .").fails_with(&["regrind-flame.1"]);
    assert_eq!(scratch.read("regrind-flame.1"), SMALL);
}

#[test]
fn a_users_linker_files_are_not_replaced() {
    let Some(scratch) = Scratch::workshop(&[]) else { return };
    scratch.write("app.c", "void unused(void) {}\nint main(void) {}");
    scratch.shell("gcc -ffunction-sections app.c -o app; mkdir out; echo -lm > out/link.rsp");
    scratch.regrind("record --for layout -o p -- ./app").succeeds();
    for command in ["pack p --binary app --format lld -o", "trim p --binary app --format strict -o"] {
        scratch.regrind(&format!("{command} out")).fails_with(&["link.rsp", "move it away"]);
        scratch.regrind(&format!("{command} own")).succeeds();
        scratch.regrind(&format!("{command} own")).succeeds();
        scratch.shell("rm own/.regrind-files");
        scratch.regrind(&format!("{command} own")).succeeds();
    }
    assert_eq!(scratch.read("out/link.rsp"), "-lm\n");
}
