//! The formats of other tools, and the shell's and man's.

use std::collections::BTreeMap;
use std::io::Read;

use prost::Message;
use serde_json::Value;

use crate::support::{SMALL, Scratch, regrind, require, sample};

fn folded(profile: &str) -> BTreeMap<String, i64> {
    let text = regrind(&["flame", profile, "-f", "folded"]).text();
    text.lines()
        .map(|line| line.rsplit_once(' ').unwrap())
        .map(|(stack, cost)| (stack.into(), cost.parse().unwrap()))
        .collect()
}

#[test]
fn speedscope_has_the_folded_stacks() {
    let profile = sample("c/stacks.out");
    let json: Value = serde_json::from_str(&regrind(&["flame", &profile, "-f", "speedscope"]).text()).unwrap();
    let (mut stacks, mut open, mut last) = (BTreeMap::new(), Vec::new(), 0);
    for event in json["profiles"][0]["events"].as_array().unwrap() {
        let (name, at) = (
            &json["shared"]["frames"][event["frame"].as_u64().unwrap() as usize]["name"],
            event["at"].as_i64().unwrap(),
        );
        stacks.extend((at > last).then(|| (open.join(";"), at - last)));
        last = at;
        if event["type"] == "O" { open.push(name.as_str().unwrap()) } else { assert_eq!(open.pop(), name.as_str()) }
    }
    assert_eq!((stacks, open.len(), &json["profiles"][0]["endValue"]), (folded(&profile), 0, &last.into()));
}

#[test]
fn pprof_has_the_folded_stacks() {
    #[derive(Message)]
    struct Profile {
        #[prost(message, repeated, tag = "2")]
        samples: Vec<Pair>,
        #[prost(message, repeated, tag = "5")]
        functions: Vec<Pair>,
        #[prost(string, repeated, tag = "6")]
        strings: Vec<String>,
    }
    #[derive(Message)]
    struct Pair(#[prost(int64, repeated, tag = "1")] Vec<i64>, #[prost(int64, repeated, tag = "2")] Vec<i64>);

    let (profile, mut bytes) = (sample("c/stacks.out"), Vec::new());
    let gzipped = regrind(&["flame", &profile, "-f", "pprof"]).into_command().output().unwrap().stdout;
    flate2::read::GzDecoder::new(&gzipped[..]).read_to_end(&mut bytes).unwrap();
    let Profile { samples, functions, strings } = Profile::decode(&bytes[..]).unwrap();
    let names = BTreeMap::from_iter(functions.iter().map(|Pair(id, name)| (id[0], &strings[name[0] as usize][..])));
    let stacks =
        samples.iter().map(|Pair(ids, cost)| (Vec::from_iter(ids.iter().rev().map(|id| names[id])).join(";"), cost[0]));
    assert_eq!(BTreeMap::from_iter(stacks), folded(&profile));
}

#[test]
fn graphviz_draws_the_costly_functions_under_their_own_names() {
    let dot = |threshold| regrind(&["edges", &sample("c/flat.out"), "-f", "dot", "--threshold", threshold]).text();
    assert!(dot("1").contains("parse_sum") && !dot("50").contains("parse_sum") && dot("50").contains("index_words"));
    if require("dot") {
        let scratch = Scratch::new();
        scratch.write(
            "calls.dot",
            regrind(&["edges", "-", "-f", "dot"]).stdin(SMALL.replace("work", "\"];<b>&lt;\\N\\")).text(),
        );
        assert!(scratch.run("dot", &["-Tsvg", "calls.dot"]).contains(">&quot;];&lt;b&gt;&amp;lt;\\N\\</text>"));
    }
}

#[test]
fn groups_add_up_to_the_total() {
    for grouping in ["object", "file"] {
        let json = regrind(&["report", &sample("c/flat.out"), "--group-by", grouping]).json();
        let groups = json["groups"].as_array().unwrap();
        assert!(groups.len() > 2 && groups[0]["name"].as_str().unwrap().starts_with("/samples/"));
        assert_eq!(json["total"], groups.iter().map(|group| group["self"].as_i64().unwrap()).sum::<i64>());
    }
}

#[test]
fn every_command_has_an_example_a_page_and_completions() {
    let (scratch, completions) = (Scratch::new(), regrind(&["completions", "bash"]).text());
    regrind(&["man", "-o", scratch.root()]).succeeds();
    let help = regrind(&["--help"]).text();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands = Vec::from_iter(
        listed.filter_map(|line| line[2..].split(' ').next()).filter(|name| !["", "help"].contains(name)),
    );
    assert!(commands.contains(&"trim"));
    for command in commands {
        assert!(regrind(&[command, "--help"]).text().contains(&format!("\n  regrind {command} ")), "{command}");
        assert!(
            std::fs::read_to_string(scratch.path(&format!("regrind-{command}.1"))).unwrap().contains(".SH OPTIONS")
        );
        assert!(completions.contains(&format!("regrind,{command})")));
    }
    assert_eq!(regrind(&["--version"]).text(), format!("regrind {}\n", env!("CARGO_PKG_VERSION")));
}
