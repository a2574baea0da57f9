//! The files that remove functions from a link, or have them compiled for size.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::quoting::{fits_a_line, passed_on};
use super::trap::{self, STUB_SIZE};
use crate::binary::Error;
use crate::binary::archive::{self, Hollow};
use crate::plan::trim::{Removal, Survey};

/// gold and mold would take the assignments and leave wild pointers. Neither can read this line.
const LINKER_CHECK: &str = "ASSERT(LOG2CEIL(1) == 0, \"link with lld or GNU ld\");\n";

/// The names and contents of the files for a strict link, except for copies of objects. They go into `folder`, which
/// is absolute, and the last is the response file. `copies` pairs the linker's inputs with their replacements.
pub fn strict_files(removal: &Removal, folder: &str, copies: &[(&str, String)]) -> Vec<(&'static str, Vec<u8>)> {
    let mut script = String::new();
    for (number, stub) in removal.stubs.iter().enumerate() {
        for name in &stub.shared_names {
            let assignment = format!("\"{name}\" = {}", trap::symbol(number));
            _ = if stub.is_exported {
                writeln!(script, "{assignment};")
            } else {
                writeln!(script, "HIDDEN({assignment});")
            };
        }
    }
    let mut files = vec![("traps.o", trap::object(removal.stubs.iter().map(|stub| stub.name)))];
    let mut options = vec!["--gc-sections".into(), format!("{folder}/traps.o")];
    if !script.is_empty() {
        files.push(("removed.ld", [LINKER_CHECK, &script].concat().into()));
        options.push(format!("{folder}/removed.ld"));
    }
    options.extend(copies.iter().map(|(input, copy)| format!("--remap-inputs={input}={copy}")));
    files.push(("link.rsp", passed_on("-Xlinker", options).into()));
    files
}

/// The archive or object file in a link map's `archive(member)` or `object`, and the member. `None` if
/// `--remap-inputs` cannot name the file.
pub fn input_file(object: &str) -> Option<(&str, Option<&str>)> {
    let member = object.strip_suffix(')').and_then(|object| object.rsplit_once('('));
    let (file, member) = member.map_or((object, None), |(file, member)| (file, Some(member)));
    (fits_a_line(file) && !file.contains(['=', '*', '?', '[', '{', '\\'])).then_some((file, member))
}

/// The local functions to remove from one input of the linker, by member.
#[derive(Default)]
pub struct LocalRemoval<'a>(BTreeMap<Option<&'a str>, Vec<Hollow<'a>>>);

impl<'a> LocalRemoval<'a> {
    /// One for each file that has any.
    pub fn all(survey: &'a Survey, removal: &Removal<'a>) -> BTreeMap<&'a str, Self> {
        let mut files = BTreeMap::<_, Self>::new();
        let stubs = (0..).step_by(STUB_SIZE as usize).zip(&removal.stubs);
        for (target, stub) in stubs.filter(|(_, stub)| stub.is_hollowed) {
            if let Some((file, member)) = survey.object(stub.symbol).and_then(input_file) {
                let hollow = Hollow { name: stub.name, size: survey.binary().symbol(stub.symbol).size, target };
                files.entry(file).or_default().0.entry(member).or_default().push(hollow);
            }
        }
        files
    }

    /// A copy of the file in which those functions jump to their stubs.
    pub fn apply(&self, path: &std::path::Path) -> Result<Vec<u8>, Error> {
        archive::hollowed(path, &self.0, &trap::symbol(0))
    }
}

/// `compile.rsp` for clang, and `rustc.rsp`, which has one argument a line and no quoting.
pub fn optsize_files(names: &BTreeSet<String>) -> Vec<(&'static str, Vec<u8>)> {
    let is_plain = |name: &&String| {
        fits_a_line(name) && !name.contains(|c: char| c == ':' || c.is_whitespace() || "\"'\\".contains(c))
    };

    // Not `cold`, which would also keep a function from being inlined.
    let options = names
        .iter()
        .filter(is_plain)
        .flat_map(|name| ["minsize", "optsize"].map(|attribute| format!("-force-attribute={name}:{attribute}")));
    let rustc = String::from_iter(options.clone().map(|option| format!("-Cllvm-args={option}\n")));
    let clang = passed_on("-mllvm", options);
    vec![("rustc.rsp", rustc.into()), ("compile.rsp", clang.into())]
}
