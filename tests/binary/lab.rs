//! Builds programs, profiles them and matches the two.

use std::collections::BTreeSet;

use regrind::binary::{Binary, Error, Execution, MatchOptions, SymbolId, Usage};
use regrind::callgrind::Input;
use regrind::model::Detail;
use regrind::profile::{Profile, Selection};
use regrind::symbol::demangle;

use crate::support::{Scratch, require, tool};

pub const ADDRESSES: &[&str] = &["--dump-instr=yes", "--collect-jumps=yes"];
pub const RAW: &[&str] = &["--demangle=no"];
pub const DEFAULTS: &[&str] = &[];

/// A folder to work in, unless one of the tools is missing.
pub fn lab(tools: &[&str]) -> Option<Scratch> {
    tools.iter().all(|tool| require(tool)).then(Scratch::new)
}

pub fn program(name: &str) -> String {
    format!("{}/tests/binary/programs/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn build(lab: &Scratch, compiler: &str, name: &str, args: &[&str]) -> Binary {
    lab.run(&tool(compiler).unwrap(), &[args, &["-o", name]].concat());
    Binary::open(lab.path(name)).unwrap()
}

pub fn jobs(lab: &Scratch, name: &str, flags: &[&str]) -> Binary {
    build(lab, "gcc", name, &[&["-O2", &program("jobs.c"), &program("other.c")], flags].concat())
}

pub fn read(paths: &[&str]) -> Profile {
    let selection = Selection { detail: Detail::Instructions, ..Selection::default() };
    Profile::read(paths.iter().map(Input::file).collect(), &selection).unwrap()
}

/// Returns the profile's path.
pub fn record_file(lab: &Scratch, executable: &str, flags: &[&str]) -> String {
    let out = lab.path(&format!("{}{}.out", executable.replace('/', "_"), flags.concat()));
    let callgrind = ["--tool=callgrind", &format!("--callgrind-out-file={out}")];
    lab.run("valgrind", &[&callgrind, flags, &[&lab.path(executable)]].concat());
    out
}

pub fn record(lab: &Scratch, executable: &str, flags: &[&str]) -> Profile {
    read(&[&record_file(lab, executable, flags)])
}

#[track_caller]
pub fn matched(profile: &Profile, binary: &Binary) -> Execution {
    Execution::of(profile, binary, &MatchOptions::default()).unwrap()
}

#[track_caller]
pub fn refusal(profile: &Profile, binary: &Binary) -> String {
    match Execution::of(profile, binary, &MatchOptions::default()) {
        Err(error @ Error::Mismatch { .. }) => error.to_string(),
        other => panic!("not refused: {:?}", other.map(|execution| execution.coverage)),
    }
}

#[track_caller]
pub fn only(binary: &Binary, raw: &str) -> SymbolId {
    let symbols: Vec<_> = binary.symbols_named(raw).collect();
    assert_eq!(symbols.len(), 1, "symbols named {raw}");
    symbols[0]
}

#[track_caller]
pub fn usage(execution: &Execution, binary: &Binary, raw: &str) -> Usage {
    execution.usage[only(binary, raw).index()]
}

#[track_caller]
pub fn calls(execution: &Execution, binary: &Binary, caller: &str, callee: &str) -> u64 {
    let pair = (only(binary, caller), only(binary, callee));
    execution.calls.iter().find(|call| (call.caller, call.callee) == pair).map_or(0, |call| call.count)
}

/// The symbols that ran, less those without a size, which valgrind does not name.
pub fn ran(execution: &Execution, binary: &Binary) -> BTreeSet<(String, SymbolId)> {
    let ran = binary.symbol_ids().filter(|&id| execution.usage[id.index()].ran && binary.symbol(id).sized);
    ran.map(|id| (demangle(binary.name(id)).into_owned(), id)).collect()
}
