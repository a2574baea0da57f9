//! Damaged files: refused with file, line and cause, or read with a warning.

use std::fs;

use crate::support::{COMMANDS, SMALL, Scratch, gzip, regrind};

/// Expects every command to refuse `bytes` and to leave its output file as it was.
#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, phrases: &[&str]) {
    let scratch = Scratch::new();
    let (input, output) = (scratch.write("bad.out", bytes), scratch.write("output", "old"));
    for command in COMMANDS {
        regrind(command).args(&[&input, "-o", &output]).fails_with(&[&["bad.out"], phrases].concat());
        assert_eq!(fs::read_to_string(&output).unwrap(), "old");
        assert_eq!(fs::read_dir(scratch.root()).unwrap().count(), 2);
    }
}

#[test]
fn a_missing_file_is_named() {
    regrind(&["report", &Scratch::new().path("absent.out")]).fails_with(&["absent.out"]);
}

#[test]
fn a_bad_line_is_located() {
    refused(SMALL.replace("5 90", "5 9x0"), &["bad.out:16"]);
    refused(SMALL.replace("calls=3 5", "calls=many"), &["bad.out:12"]);
}

#[test]
fn a_bad_line_is_located_far_into_a_file() {
    let profile = format!("events: Ir\n{}1 oops\n", "fn=some_function\n1 1\n".repeat(200_000));
    for threads in ["1", "3"] {
        regrind(&["report", "-", "--threads", threads]).stdin(&profile).fails_with(&[":400002"]);
    }
}

#[test]
fn a_dump_without_its_totals_is_refused() {
    refused(SMALL.replace("totals: 100\n", ""), &["--allow-truncated"]);
}

#[test]
fn allow_truncated_reads_a_dump_cut_anywhere() {
    let body = SMALL.find("cfn=").unwrap();
    let whole_body = SMALL.find("\ntotals:").unwrap();
    for cut in body..SMALL.len() {
        let report = regrind(&["report", "-", "--allow-truncated"]).stdin(&SMALL[..cut]).report();
        assert_eq!(report.get("main").0, 10, "cut at {cut}");
        assert!(cut < whole_body || report.total == 100, "cut at {cut}");
    }
}

#[test]
fn a_broken_gzip_stream_is_refused() {
    let mut packed = gzip(SMALL);
    refused(&packed[..packed.len() - 20], &["gzip"]);
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    refused(packed, &["gzip"]);
}

#[test]
fn a_binary_is_refused() {
    refused(b"\x7fELF\x02\x01\x01\0\0\0\0\0\n\xff\xfe", &["profile"]);
}

#[test]
fn valgrinds_log_is_recognised() {
    refused("==7== Callgrind, a call-graph generating cache profiler\n==7== Events    : Ir\n", &["log"]);
}

#[test]
fn an_unknown_version_is_refused() {
    refused(SMALL.replace("version: 1", "version: 2"), &["bad.out:2", "version"]);
}

#[test]
fn costs_that_overflow_are_refused() {
    refused(SMALL.replace("5 90", "5 99999999999999999999"), &["bad.out:16"]);
    let cost = format!("1 {}\n", i64::MAX);
    refused(format!("events: Ir\nfn=f\n{}", cost.repeat(3)), &["overflow"]);
}

#[test]
fn costs_that_overflow_only_together_are_refused() {
    let scratch = Scratch::new();
    for name in ["a", "b", "c"] {
        scratch.write(name, format!("events: Ir\nfn={name}\n1 {}\n", i64::MAX));
    }
    regrind(&["report", scratch.root()]).fails_with(&["overflow"]);
    regrind(&["report", &scratch.path("a"), "--event", "3*Ir"]).fails_with(&["overflow"]);
}

#[test]
fn an_id_that_is_never_defined_is_read_with_a_warning() {
    let profile = SMALL.replace("(2) work", "(2)");
    regrind(&["report", "-"]).stdin(&profile).succeeds().says(&["warning", "2"]);
    assert_eq!(regrind(&["report", "-"]).stdin(&profile).report().get("main"), (10, 100, 0));
}

#[test]
fn totals_that_disagree_are_read_with_a_warning() {
    let profile = SMALL.replace("totals: 100", "totals: 123");
    regrind(&["report", "-"]).stdin(&profile).succeeds().says(&["warning", "123", "100"]);
    assert_eq!(regrind(&["report", "-"]).stdin(&profile).report().total, 100);
}

#[test]
fn a_profile_without_records_is_valid() {
    let profile = "version: 1\ncreator: callgrind-3.19.0\nevents: Ir\ntotals: 0\n";
    let report = regrind(&["report", "-"]).stdin(profile).report();
    assert_eq!((report.total, report.functions.len()), (0, 0));
}
