//! Several files, processes and folders at once.

use crate::support::{SMALL, Scratch, gzip, regrind};

#[test]
fn files_gzip_folders_and_stdin_add_up() {
    let (loose, folder) = (Scratch::new(), Scratch::new());
    folder.write("callgrind.out.1", SMALL);
    let (plain, packed) = (loose.write("a", SMALL), loose.write("b", gzip(SMALL)));
    let report = regrind(&["report", &plain, &packed, folder.root(), "-"]).stdin(SMALL).report();
    assert_eq!((report.total, report.get("work")), (400, (360, 360, 12)));
}

#[test]
fn ids_belong_to_their_file() {
    let scratch = Scratch::new();
    scratch.write("a.out", SMALL);
    scratch.write("b.out", SMALL.replace("work", "rest"));
    let report = regrind(&["report", scratch.root()]).report();
    assert_eq!([report.get("work"), report.get("rest")], [(90, 90, 3); 2]);
}

#[test]
fn a_process_is_selected_by_pid() {
    let scratch = Scratch::new();
    scratch.write("11.out", "pid: 11\nevents: Ir\nfn=a\n1 5\n");
    scratch.write("12.out", "pid: 12\nevents: Ir\nfn=b\n1 7\n");
    assert_eq!(regrind(&["report", scratch.root(), "--pid", "12"]).report().names(), ["b"]);
    regrind(&["report", scratch.root(), "--pid", "13"]).exits(2);
}

#[test]
fn in_a_folder_what_is_not_a_profile_is_passed_over() {
    let scratch = Scratch::new();
    scratch.write("callgrind.out.1-01", SMALL);
    scratch.write("valgrind.log", "==1== Callgrind, a call-graph generating cache profiler\n");
    scratch.write("program", b"\x7fELF\x02\x01\x01\0\0\0");
    scratch.write("notes.txt", "Recorded on Tuesday.\n");
    scratch.write("results.json", "{\"events\": 3}");
    assert_eq!(regrind(&["report", scratch.root()]).report().total, 100);
}

#[test]
fn the_empty_base_file_of_separate_threads_is_passed_over_among_others() {
    let scratch = Scratch::new();
    let (base, thread) = (scratch.write("out.1", ""), scratch.write("out.1-01", SMALL));
    assert_eq!(regrind(&["report", &base, &thread]).report().total, 100);
    regrind(&["report", &base]).fails_with(&["out.1", "empty"]);
}

#[test]
fn a_folder_without_profiles_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "Nothing yet.\n");
    regrind(&["report", scratch.root()]).fails_with(&["profile"]);
}

#[test]
fn a_damaged_profile_in_a_folder_is_not_passed_over() {
    let scratch = Scratch::new();
    scratch.write("1.out", SMALL);
    scratch.write("2.out", SMALL.replace("totals: 100\n", ""));
    regrind(&["report", scratch.root()]).fails_with(&["2.out"]);
}
