//! What a binary and its sources say about a run, beyond what valgrind writes.

use std::ops::Range;

/// All that is needed of the binaries and sources, so that a profile gives the same answers without them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugInfo {
    /// The inlined functions of each executable or library that has some.
    pub inline_tables: Vec<InlineTable>,
    /// The source files that valgrind has wrong, for each executable or library that has some.
    pub file_corrections: Vec<FileCorrections>,
    /// Names for the functions that valgrind knows only by an address.
    pub address_names: Vec<AddressName>,
    /// The user's own source files that have a cost.
    pub sources: Vec<SourceDigest>,
}

/// Which functions were inlined at the addresses of one object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InlineTable {
    /// The object's path, as the profile spells it.
    pub object: String,
    /// The names and paths that the frames refer to by their place.
    pub strings: Vec<String>,
    /// A frame comes after the one that it was inlined into.
    pub frames: Vec<InlineFrame>,
    /// They are sorted and do not overlap. No function was inlined at an address outside them.
    pub ranges: Vec<InlineRange>,
}

/// One inlined call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InlineFrame {
    /// The place of the frame that it was inlined into, or `None` for a function with code of its own.
    pub parent: Option<u32>,
    /// The demangled name of the inlined function.
    pub name: u32,
    /// The source file that defines it.
    pub file: u32,
    /// The source file that calls it.
    pub call_file: u32,
    /// The line that calls it, or 0.
    pub call_line: u32,
}

/// Instructions that have the same innermost frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineRange {
    /// Their addresses, as valgrind writes them.
    pub addresses: Range<u64>,
    /// The place of the frame.
    pub frame: u32,
}

/// Where the debug information of one object names another source file than the profile does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileCorrections {
    /// The object's path, as the profile spells it.
    pub object: String,
    /// The source files that the others refer to by their place.
    pub paths: Vec<String>,
    /// They are sorted and do not overlap.
    pub ranges: Vec<FileRange>,
    /// The functions that are filed under a source which does not define them.
    pub functions: Vec<FunctionFile>,
}

/// Instructions whose line numbers are right, but are those of another file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileRange {
    /// Their addresses, as valgrind writes them.
    pub addresses: Range<u64>,
    /// The file that they are of.
    pub file: u32,
}

/// The source file of a function with code of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionFile {
    /// Its name in the profile, without marks.
    pub name: String,
    /// The file that the profile has it under.
    pub stated_file: u32,
    /// The file that defines it.
    pub file: u32,
}

/// The name of the function that a profile calls `0xADDRESS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressName {
    /// The address in its name.
    pub address: u64,
    /// What a symbol table or a JIT's perf map calls it.
    pub name: String,
}

/// Enough of a source file to tell which of its lines moved and which were edited, and too little to read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceDigest {
    /// The file's path, as the profile spells it.
    pub path: String,
    /// A short hash of each line, from the first.
    pub lines: Vec<u16>,
    /// Whether the file was written after its binary, so that it may not be the text that was compiled.
    pub is_newer: bool,
}

impl SourceDigest {
    /// Hashes each line without its blanks, so that indenting a block does not count as editing it.
    pub fn of(path: &str, text: &str) -> Self {
        let hash = |line: &str| {
            let bytes = Vec::from_iter(line.bytes().filter(|byte| !byte.is_ascii_whitespace()));
            twox_hash::XxHash3_128::oneshot(&bytes) as u16
        };
        Self { path: path.into(), lines: text.lines().map(hash).collect(), is_newer: false }
    }
}
