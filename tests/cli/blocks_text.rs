//! `blocks --cfg`, on graphs that can be worked out by hand.

use serde_json::{Value, json};

use crate::support::{Run, regrind};

fn blocks(lines: &str) -> Run {
    regrind(&["blocks", "--cfg", "-"]).stdin(lines.replace("; ", "\n"))
}

#[track_caller]
fn lays_out(lines: &str, order: &str, taken: [u64; 2]) -> Value {
    let json = blocks(lines).json();
    assert_eq!(json["order"], json!(Vec::from_iter(order.split(' '))));
    assert_eq!([&json["source_taken_branches"], &json["taken_branches"]], taken);
    json
}

#[test]
fn the_likely_side_of_a_diamond_falls_through() {
    let diamond = "block if 10; block then 20; block error 99; block else 30; block end 5; \
                   edge if then 10; edge if else 90; edge then end 10; edge then error 0; edge else end 90";
    let json = lays_out(diamond, "if else end then error", [100, 20]);
    let keys = ["source_fall_throughs", "fall_throughs", "executed_bytes", "source_span", "span"];
    assert_eq!(keys.map(|key| &json[key]), [100, 180, 65, 164, 65]);
    assert_eq!(json["reduction_percent"], 80.0);
    assert!(blocks(diamond).text().contains("80.0%"));
    assert_eq!(blocks(diamond).args(&["-a", "ext-tsp"]).json()["order"], json["order"]);
}

#[test]
fn the_entry_comes_first_and_nothing_falls_into_it() {
    lays_out("block a 1; block b 1; block c 1; entry c; edge a c 50; edge c b 5; edge b a 5", "c b a", [60, 50]);
}

#[test]
fn a_chain_grows_only_at_its_ends() {
    lays_out("block a 1; block b 1; block c 1; edge a c 9; edge a b 8; edge b c 7", "a c b", [9, 15]);
    lays_out("block a 1; block b 1; block c 1; edge b c 9; edge c b 8; edge a c 7", "a b c", [15, 15]);
}

#[test]
fn ties_go_by_the_order_of_the_source() {
    lays_out("block a 1; block b 1; block c 1; edge a c 5; edge a b 5", "a c b", [5, 5]);
    let loops = "block a 1; block b 1; block c 1; block d 1; edge d d 4; edge c c 7; edge b b 4";
    lays_out(loops, "a c b d", [15, 15]);
}

#[test]
fn comments_marks_and_line_ends_change_nothing() {
    lays_out("\u{feff}# two blocks\r\n\r\nedge a b 2 # early\r\nblock a 4\r\tblock  b 4\r\nedge a b 1", "a b", [0, 0]);
}

#[test]
fn every_mistake_is_reported() {
    let lines = "block a 1; block a 2; block z 0; block b 1; block c 1; edge a b 1; edge a c 0; edge a a 1; \
                 edge a x 1; edge b c -1; edge c b; entry y; jump a";
    blocks(lines).fails_with(&[
        "2: block a: rejected",
        "3: block z: rejected",
        "8: edge a a: a block has at most two successors",
        "9: edge a x: rejected",
        "10: edge b c: rejected",
        "11: edge c b: rejected",
        "12: entry y: no such block",
        "13: jump: expected",
    ]);
    let many = |count| String::from_iter((0..count).map(|block| format!("block b{block} 1\n")));
    blocks(&many(32)).succeeds();
    blocks(&many(33)).fails_with(&["33: block b32: rejected"]);
    blocks("# nothing").fails_with(&["no blocks"]);
}
