//! Uses the streaming reader as another tool would.

use std::io::{Read, Write};

use regrind::callgrind::{ErrorKind, Events, ReadOptions, Reader};
use regrind::model::{Cost, Detail};

const TWO_PARTS: &str = "\
pid: 7\ncmd: app\npart: 1\nevents: Ir Dr\n\
fl=(1) app.c\nfn=(1) main\n3 10 4\ncfn=(2) work\ncalls=3 8\n4 90 7\nfn=(2)\n8 90 7\ntotals: 100 11\n\n\
part: 2\nevents: Ir Dr\nfl=(1)\nfn=(2)\n9 5 1\ntotals: 5 1\n";

fn totals(stream: impl Read) -> Vec<Vec<Cost>> {
    let mut reader = Reader::new("input", stream);
    let mut totals = Vec::new();
    while let Some(part) = reader.next_part().unwrap() {
        totals.push(part.totals().to_vec());
    }
    totals
}

#[test]
fn the_totals_of_all_events_are_those_that_valgrind_logged() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/gungraun/results/tally/counts/all/sum.large");
    let log = std::fs::read_to_string(format!("{folder}/callgrind.sum.large.log")).unwrap();
    let (_, collected) = log.lines().find_map(|line| line.split_once("Collected :")).unwrap();
    let mut expected = Vec::from_iter(collected.split_whitespace().map(|count| count.parse::<Cost>().unwrap()));
    // Valgrind leaves out the zeros at the end.
    expected.resize(9, 0);
    assert_eq!(totals(std::fs::File::open(format!("{folder}/callgrind.sum.large.out")).unwrap()), [expected]);
}

#[test]
fn each_part_has_its_own_figures_and_the_names_of_earlier_ones() {
    let mut reader = Reader::new("input", TWO_PARTS.as_bytes());
    let first = reader.next_part().unwrap().unwrap();
    assert_eq!((first.pid(), first.command(), first.number()), (Some(7), Some("app"), Some(1)));
    assert_eq!((first.total_of("Dr"), first.total_of("Dw")), (Some(11), None));
    let calls = Vec::from_iter(first.calls().map(|it| (it.caller.name, it.callee.name, it.count, it.inclusive)));
    assert_eq!(calls, [("main", "work", 3, &[90, 7][..])]);

    let second = reader.next_part().unwrap().unwrap();
    let records = Vec::from_iter(second.records().map(|record| (record.name, record.file, record.own)));
    assert_eq!(records, [("work", "app.c", &[5, 1][..])]);
    assert!(reader.next_part().unwrap().is_none());
}

#[test]
fn a_gzipped_stream_gives_the_same() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(TWO_PARTS.as_bytes()).unwrap();
    assert_eq!(totals(&encoder.finish().unwrap()[..]), [[100, 11], [5, 1]]);
}

#[test]
fn the_options_choose_events_and_detail() {
    let options = |event: &str| ReadOptions {
        events: Events::Named(vec![event.into()]),
        detail: Detail::Lines,
        ..ReadOptions::default()
    };
    let mut reader = Reader::with_options("input", TWO_PARTS.as_bytes(), options("Dr"));
    let part = reader.next_part().unwrap().unwrap();
    let lines = Vec::from_iter(part.lines().map(|line| (line.function, line.line, line.own)));
    assert_eq!(lines, [("main", 3, &[4][..]), ("work", 8, &[7][..])]);

    let error = Reader::with_options("input", TWO_PARTS.as_bytes(), options("Dw")).next_part().err().unwrap();
    assert!(matches!(error.kind, ErrorKind::NoSuchEvent { .. }), "{error}");
}

#[test]
fn whole_parts_come_before_the_error_of_a_damaged_one() {
    let damaged = TWO_PARTS.replace("9 5 1", "9 five");
    let mut reader = Reader::new("input", damaged.as_bytes());
    assert_eq!(reader.next_part().unwrap().unwrap().totals(), [100, 11]);
    let error = reader.next_part().err().unwrap();
    assert_eq!(error.line, Some(19), "{error}");
    assert!(reader.next_part().unwrap().is_none());
}

#[test]
fn what_is_no_profile_is_an_error() {
    for bytes in [&b""[..], b"\x7fELF\x02\x01\x01\0"] {
        assert!(Reader::new("input", bytes).next_part().is_err());
    }
}
