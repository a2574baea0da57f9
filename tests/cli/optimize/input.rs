//! A pipe on standard input.

use std::io::Write;
use std::process::Stdio;

use super::*;

#[test]
fn a_slow_pipe_is_input() {
    let count = "int bytes = 0; fclose(fopen(\"reading\", \"w\")); while (getchar() > 0) bytes++;
        fprintf(fopen(\"seen\", \"a\"), \"%d\\n\", bytes);";
    let Some(scratch) = project(count, &[]) else { return };
    let mut command = with_make(&scratch, "", &["--no-measure"]).into_command();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for_file(&scratch, "reading");
    child.stdin.take().unwrap().write_all(b"abcd").unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(scratch.shell("sort -u seen"), "4\n");
}

#[test]
fn a_pipe_that_stays_open_does_not_hold_up_a_workload_that_never_reads() {
    let Some(scratch) = project("", &[]) else { return };
    for start in ["", "begun"] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(start.as_bytes()).unwrap();
        let output = with_make(&scratch, "", &["--no-measure"]).into_command().stdin(reader).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}
