//! The same profile as editors, transfers and archivers leave it.

use std::fs;

use crate::support::{SMALL, Scratch, gzip, regrind, sample};

/// Expects each sample to read the same after `change`, from a file and from standard input.
fn reads_the_same(change: impl Fn(&str) -> Vec<u8>) {
    let scratch = Scratch::new();
    for profile in ["c/instr.out", "rust/stacks.out", "php/xdebug.out"].map(sample) {
        let clean = regrind(&["report", &profile]).report();
        let changed = change(&fs::read_to_string(&profile).unwrap());
        regrind(&["report", &scratch.write("profile.txt", &changed)]).report().assert_same(&clean);
        regrind(&["report", "-"]).stdin(changed).report().assert_same(&clean);
    }
}

#[test]
fn crlf() {
    reads_the_same(|text| text.replace('\n', "\r\n").into());
}

#[test]
fn a_byte_order_mark() {
    reads_the_same(|text| format!("\u{feff}{text}").into());
}

#[test]
fn utf16_as_powershell_redirects_it() {
    reads_the_same(|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect());
}

#[test]
fn no_last_newline() {
    reads_the_same(|text| text.trim_end().into());
}

#[test]
fn trailing_blanks() {
    reads_the_same(|text| text.replace('\n', " \n").into());
}

#[test]
fn gzip_under_any_name() {
    reads_the_same(|text| gzip(text));
}

#[test]
fn gzip_in_several_members() {
    reads_the_same(|text| text.as_bytes().chunks(1000).flat_map(gzip).collect());
}

#[test]
fn all_at_once() {
    reads_the_same(|text| gzip(format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))));
}

#[test]
fn plain_text_called_gz() {
    let scratch = Scratch::new();
    assert_eq!(regrind(&["report", &scratch.write("a.gz", SMALL)]).report().total, 100);
}

#[test]
fn names_that_are_not_utf8_stay_apart() {
    let profile = b"cmd: \xff\nevents: Ir\nfl=\xe9.c\nfn=caf\xe9\n1 5\nfn=caf\xe8\n1 7\n";
    let report = regrind(&["report", "-"]).stdin(profile).report();
    let costs: Vec<_> = report.functions.iter().map(|f| f.own).collect();
    assert_eq!(costs, [7, 5]);
    assert!(report.names().iter().all(|name| name.starts_with("caf")));
}
