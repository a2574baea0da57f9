//! The files that remove functions from a link.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::trap::{self, STUB_SIZE};
use crate::binary::archive::{self, StubPatch, StubTable};
use crate::binary::{Error, Linker, Toolchain};
use crate::optimize::linker::OutputFile;
use crate::optimize::linker::quoting::{fits_a_line, passed_on, response_word};
use crate::optimize::trim::{Reachability, Removal};
use crate::symbol::base_name;

/// gold and mold would take the assignments and leave wild pointers. Neither can read this line.
const LINKER_CHECK: &str = "ASSERT(LOG2CEIL(1) == 0, \"link with lld or GNU ld\");\n";
const COPY_UNUSED: &str = "regrind: the linker did not read the trimmed copy of an input; with GNU ld put link.rsp \
                           before the objects, and name each input as the link map does";

/// The names and contents of the files for a strict link, except for the `copies` of its inputs. They go into
/// `folder`, which is absolute, and the last is the response file.
pub fn strict_files(removal: &Removal, toolchain: Toolchain, folder: &str, copies: &[InputCopy]) -> Vec<OutputFile> {
    let mut files = vec![
        OutputFile::new("traps.o", trap::object(removal.stubs.iter().map(|stub| stub.name))),
        OutputFile::new("removed.ld", script(removal, copies)),
    ];
    let redirections = Vec::from_iter(copies.iter().flat_map(|copy| copy.linker_options(toolchain.linker, folder)));
    let mut response = String::new();
    // GNU ld redirects only the inputs that follow the option. gcc puts what a specs file adds before all of them.
    if !copies.is_empty() && toolchain == (Toolchain { linker: Linker::Gnu, clang: None }) {
        files.push(OutputFile::new("inputs.specs", gcc_specs(&redirections)));
        response = format!("{}\n", response_word(&format!("-specs={folder}/inputs.specs")));
    }
    let options = ["--gc-sections".into(), format!("{folder}/traps.o"), format!("{folder}/removed.ld")];
    response += &passed_on("-Xlinker", redirections.into_iter().chain(options));
    files.push(OutputFile::new("link.rsp", response));
    files
}

/// The line of a response file that has the linker name its output and its inputs in the file at `path`.
pub(super) fn dependency_file_option(path: &str) -> String {
    passed_on("-Xlinker", [format!("--dependency-file={path}")])
}

/// The most bytes of code that the stubs add.
pub fn stub_bytes(removal: &Removal) -> u64 {
    // A local function leaves a jump in its section, which is usually aligned to this.
    const JUMP_SIZE: u64 = 16;
    let jumps = removal.stubs.iter().filter(|stub| stub.is_patched).count();
    trap::code_size(removal.stubs.len()) + JUMP_SIZE * jumps as u64
}

fn script(removal: &Removal, copies: &[InputCopy]) -> String {
    let mut script = String::from(LINKER_CHECK);
    for copy in copies.iter().filter(|copy| copy.is_always_linked) {
        _ = writeln!(script, "ASSERT(DEFINED({}), \"{COPY_UNUSED}\");", copy.marker());
    }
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
    script
}

/// A specs file that adds these options to the start of gcc's link command.
fn gcc_specs(options: &[String]) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_alphanumeric() || !letter.is_ascii() || "-=/._".contains(letter) => letter.to_string(),
        _ => format!("\\{letter}"),
    };
    let words = Vec::from_iter(options.iter().map(|option| String::from_iter(option.chars().map(escape))));
    format!("*link:\n+ {}\n\n", words.join(" "))
}

/// `--remap-inputs` splits at `=` and takes globs, and in a specs file `#` starts a comment.
pub const UNMAPPABLE_LETTERS: &str = "=#*?[{\\";

/// Whether a path can stand on either side of `--remap-inputs`.
pub fn can_be_remapped(path: &str) -> bool {
    fits_a_line(path) && !path.contains(|letter| UNMAPPABLE_LETTERS.contains(letter))
}

/// The archive or object file in a link map's `archive(member)` or `object`, and the member. `None` if
/// `--remap-inputs` cannot name the file.
fn file_and_member(object: &str) -> Option<(&str, Option<&str>)> {
    let member = object.strip_suffix(')').and_then(|object| object.rsplit_once('('));
    let (file, member) = member.map_or((object, None), |(file, member)| (file, Some(member)));
    can_be_remapped(file).then_some((file, member))
}

/// The file that holds an object of a link map, if a linker can be pointed at a copy of it.
pub fn input_file(object: &str) -> Option<&str> {
    file_and_member(object).map(|(file, _)| file)
}

/// A copy of one input of the linker, in which local functions jump to their stubs.
pub struct InputCopy<'a> {
    /// The input, as the link map names it.
    pub original: &'a str,
    /// Its place among the copies.
    number: usize,
    /// The functions to replace, by member of the archive.
    functions: BTreeMap<Option<&'a str>, Vec<StubPatch<'a>>>,
    /// Whether a changed object holds code that ran. The linker may pass over any other member of an archive.
    is_always_linked: bool,
}

impl<'a> InputCopy<'a> {
    /// One for each file that has local functions to remove.
    pub fn all(reachability: &'a Reachability, removal: &Removal<'a>) -> Vec<Self> {
        let binary = reachability.binary();
        let ran = binary.symbol_ids().filter(|symbol| removal.dispositions[symbol.index()].is_none());
        let objects_run = BTreeSet::from_iter(ran.filter_map(|symbol| reachability.object(symbol)));
        let mut copies = BTreeMap::<_, Self>::new();
        let stubs = (0..).step_by(STUB_SIZE as usize).zip(&removal.stubs);
        for (target, stub) in stubs.filter(|(_, stub)| stub.is_patched) {
            let Some(object) = reachability.object(stub.symbol) else { continue };
            let Some((original, member)) = file_and_member(object) else { continue };
            let empty = Self { original, number: copies.len(), functions: BTreeMap::new(), is_always_linked: false };
            let copy = copies.entry(original).or_insert(empty);
            let patch = StubPatch { name: stub.name, size: binary.symbol(stub.symbol).size, target };
            copy.functions.entry(member).or_default().push(patch);
            copy.is_always_linked |= objects_run.contains(object);
        }
        copies.into_values().collect()
    }

    /// Where the copy goes. It keeps its name in a folder of its own, so that `-l` finds it.
    pub fn path(&self, folder: &str) -> String {
        format!("{}/{}", self.own_folder(folder), self.file_name())
    }

    /// The bytes of the copy, made from the original at `path`.
    ///
    /// # Errors
    ///
    /// Fails if the original cannot be read, is damaged, or is a thin archive.
    pub fn contents(&self, path: &std::path::Path) -> Result<Vec<u8>, Error> {
        archive::patched(path, &self.functions, StubTable { symbol: &trap::symbol(0), marker: &self.marker() })
    }

    fn own_folder(&self, folder: &str) -> String {
        format!("{folder}/inputs/{}-{}", self.number, self.file_name())
    }

    fn file_name(&self) -> &str {
        base_name(self.original)
    }

    /// The symbol that only this copy defines.
    fn marker(&self) -> String {
        format!("__regrind_copy_{}", self.number)
    }

    fn linker_options(&self, linker: Linker, folder: &str) -> Vec<String> {
        let mut options = vec![format!("--remap-inputs={}={}", self.original, self.path(folder))];
        // GNU ld does not remap an archive that `-l` finds.
        if linker != Linker::Lld && self.original.ends_with(".a") {
            options.push(format!("-L{}", self.own_folder(folder)));
        }
        options
    }
}
