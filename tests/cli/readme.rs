//! Runs the commands that the README shows.

use crate::support::{Scratch, require, sample};

#[test]
fn the_commands_work_in_the_order_shown() {
    if !(require("cc") && require("valgrind")) {
        return;
    }
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(sample(""), scratch.path("samples")).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_regrind"), scratch.path("regrind")).unwrap();
    let blocks = include_str!("../../README.md").split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines = blocks.flat_map(str::lines).map(|line| line.replace("cargo run --release --", "regrind"));
    // Installing and testing are what has brought us here.
    for line in lines.filter(|line| !line.starts_with("cargo ")) {
        scratch.shell(&format!("PATH=$PWD:$PATH; {line}"));
    }
    assert!(scratch.read("flame.svg").contains("merge_sort"));
    assert_eq!(scratch.shell("./app-packed"), scratch.shell("./app"));
}
