//! The files that have functions compiled for size.
//!
//! clang gets a sample profile that lists them as never sampled. It looks each function up in that list once, and
//! leaves alone those that the source marks `optnone`. Its `-force-attribute` does neither.

use std::collections::BTreeSet;

use crate::binary::Toolchain;
use crate::optimize::linker::OutputFile;
use crate::optimize::linker::quoting::{fits_a_line, passed_on, response_word};

/// Any clang favours size in a cold function. These options have it build the function as `-Oz` does.
const MINSIZE: &str = "-pgo-cold-func-opt=minsize";
/// clang 19 needs this as well, and no other version knows it.
const ENABLE_MINSIZE: &str = "-enable-pgo-force-function-attrs";

/// The start of a sample profile in LLVM's extensible binary format: a magic number and the version, as LEB128.
const PROFILE_MAGIC: &[u8] = b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67";
const SUMMARY_SECTION: u64 = 1;
const SYMBOL_LIST_SECTION: u64 = 3;
/// LLVM calls a count cold by comparing it with the summary, so this claims one function with 127 samples.
#[rustfmt::skip]
const SUMMARY: &[u8] = &[
    127, 127, 127,      // The total, the largest count, and the largest count of a function.
    1, 1,               // How many counts, and how many functions.
    1,                  // How many percentiles follow.
    0xbf, 0x84, 0x3d,   // 999,999 parts in a million,
    127, 1,             // its smallest count, and how many counts it takes.
];

/// `compile.rsp` for clang with the profile that it names, and `rustc.rsp`. They go into `folder`, which is absolute.
pub fn optsize_files(names: &BTreeSet<String>, toolchain: Toolchain, folder: &str) -> Vec<OutputFile> {
    let names = Vec::from_iter(names.iter().map(String::as_str).filter(|name| fits_a_line(name)));
    vec![
        OutputFile::new("cold.prof", sample_profile(&names)),
        OutputFile::new("rustc.rsp", rustc_response(&names)),
        OutputFile::new("compile.rsp", clang_response(toolchain, folder)),
    ]
}

/// Build systems put the compiler's flags on the link line too, where clang would call them unused.
fn clang_response(toolchain: Toolchain, folder: &str) -> String {
    let profile = format!("-fprofile-sample-use={folder}/cold.prof");
    let options: &[&str] = match toolchain.clang {
        Some(19) => &[MINSIZE, ENABLE_MINSIZE],
        Some(20..) => &[MINSIZE],
        _ => &[],
    };
    let minsize = passed_on("-mllvm", options.iter().map(|&option| option.into()));
    format!("--start-no-unused-arguments\n{}\n{minsize}--end-no-unused-arguments\n", response_word(&profile))
}

/// Stable rustc takes no sample profile. Its response file has one argument a line, and no quoting.
fn rustc_response(names: &[&str]) -> String {
    let is_plain = |name: &&&str| !name.contains(|c: char| c == ':' || c.is_whitespace() || "\"'\\".contains(c));
    // Not `cold`, which would also keep a function from being inlined.
    let lines =
        |name| ["minsize", "optsize"].map(|attribute| format!("-Cllvm-args=-force-attribute={name}:{attribute}\n"));
    names.iter().filter(is_plain).flat_map(lines).collect()
}

/// A profile with no samples. LLVM takes a function in its symbol list for cold, and any other for unknown.
fn sample_profile(names: &[&str]) -> Vec<u8> {
    const WORD: usize = size_of::<u64>();
    let symbol_list = String::from_iter(names.iter().flat_map(|&name| [name, "\0"]));
    let sections = [(SUMMARY_SECTION, SUMMARY), (SYMBOL_LIST_SECTION, symbol_list.as_bytes())];

    let mut profile = PROFILE_MAGIC.to_vec();
    profile.extend((sections.len() as u64).to_le_bytes());
    let mut offset = profile.len() + sections.len() * 4 * WORD;
    for (kind, contents) in sections {
        let flags = 0;
        profile.extend([kind, flags, offset as u64, contents.len() as u64].map(u64::to_le_bytes).concat());
        offset += contents.len();
    }
    profile.extend(sections.iter().flat_map(|(_, contents)| *contents));
    profile
}
