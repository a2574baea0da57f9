//! What can be known of a program before it runs, which decides how much valgrind can afford to collect.
//!
//! Callgrind keeps a copy of each block's counters for every chain of callers that reaches it. The more code a
//! program has, the more chains there are, so the time that a caller costs grows with the size of the code.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Options;
use crate::binary::dwarf::DebugObject;

const MIB: u64 = 1 << 20;
/// How many callers a program with up to so much code gets, its libraries included. Each depth kept the programs in
/// docs/recording.md below 2.5 times the time of plain callgrind.
const CALLERS_BY_CODE_SIZE: [(u64, u32); 3] = [(3 * MIB, 12), (16 * MIB, 8), (64 * MIB, 6)];
/// What even a compiler can afford.
const FEWEST_CALLERS: u32 = 3;
/// Above this, whole stacks take minutes and gigabytes.
const LARGE_PROGRAM: u64 = 16 * MIB;
/// The kernel reads this much of a script's first line, and follows this many interpreters.
const SHEBANG_BYTES: u64 = 256;
const INTERPRETERS: usize = 5;

pub(super) struct Program {
    /// `None` if it is not known what will run.
    code_bytes: Option<u64>,
    has_debug_info: bool,
}

impl Program {
    pub fn of(options: &Options) -> Self {
        let chain = std::iter::successors(Some(options.program_path()), |script| interpreter(script));
        let path = chain.take(INTERPRETERS + 1).last().unwrap_or_default();
        // A child may be any program, such as the compiler behind a makefile.
        let Some(executable) = DebugObject::open(&path).ok().filter(|_| !options.traces_children()) else {
            return Self { code_bytes: None, has_debug_info: false };
        };
        let libraries = executable.loader().map(|loader| libraries(&loader, &path)).unwrap_or_default();
        let sizes = libraries.iter().filter_map(|library| Some(DebugObject::open(library).ok()?.code_bytes()));
        Self {
            code_bytes: Some(sizes.fold(executable.code_bytes(), u64::saturating_add)),
            has_debug_info: executable.debug_bytes() > 0,
        }
    }

    /// How many callers to keep for each function.
    pub fn callers(&self) -> u32 {
        let tier = CALLERS_BY_CODE_SIZE.iter().find(|&&(most, _)| self.code_bytes.is_some_and(|bytes| bytes <= most));
        tier.map_or(FEWEST_CALLERS, |&(_, callers)| callers)
    }

    pub fn is_large(&self) -> bool {
        self.code_bytes.is_some_and(|bytes| bytes > LARGE_PROGRAM)
    }

    /// Addresses make whole stacks several times as large, and are of use only for finding inlined functions.
    pub fn affords_addresses_in_stacks(&self) -> bool {
        self.has_debug_info && !self.is_large()
    }
}

/// The program that a script's first line names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    script.is_file().then(|| File::open(script).ok())??.take(SHEBANG_BYTES).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(start.strip_prefix(b"#!")?).lines().next()?.split_whitespace().next()?.into())
}

/// Asks the program's loader which libraries it would load, as `ldd` does. None of their code runs.
fn libraries(loader: &Path, program: &Path) -> Vec<PathBuf> {
    let Ok(program) = std::path::absolute(program) else { return Vec::new() };
    let listing = Command::new(loader).arg("--list").arg(program).stdin(Stdio::null()).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let path = |line: &str| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0.into());
    String::from_utf8_lossy(&listing).lines().filter_map(path).collect()
}

#[cfg(test)]
mod tests {
    use super::{MIB, Program};

    #[test]
    fn more_code_gets_fewer_callers() {
        let callers =
            |mib: Option<u64>| Program { code_bytes: mib.map(|mib| mib * MIB), has_debug_info: false }.callers();
        assert_eq!([Some(2), Some(5), Some(40), Some(90), None].map(callers), [12, 8, 6, 3, 3]);
    }
}
