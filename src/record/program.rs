//! What can be known of a program before it runs, which decides how much valgrind can afford to collect.
//!
//! Callgrind keeps a copy of each block's counters for every chain of callers that reaches it. The more code a
//! program has, the more chains there are, so the time that a caller costs grows with the size of the code.

use std::cell::OnceCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Purpose;
use super::diagnosis::gave_up_on_debug_information;
use super::valgrind::Valgrind;
use crate::binary::dwarf::DebugObject;
use crate::symbol::{Role, is_interpreter};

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
    /// The file that is started.
    pub path: PathBuf,
    /// The same, or for a script its interpreter.
    pub executable: PathBuf,
    /// The executable, and then the libraries that it is linked with. It is empty if the executable cannot be read.
    objects: OnceCell<Vec<DebugObject>>,
}

impl Program {
    /// Looks for the program as a shell would.
    pub fn find(name: &Path) -> Self {
        let path = crate::paths::find_program(name).filter(|_| name.components().count() == 1).unwrap_or(name.into());
        let chain = std::iter::successors(Some(path.clone()), |script| interpreter(script));
        Self { path, executable: chain.take(INTERPRETERS + 1).last().unwrap_or_default(), objects: OnceCell::new() }
    }

    fn objects(&self) -> &[DebugObject] {
        self.objects.get_or_init(|| {
            let Ok(executable) = DebugObject::open(&self.executable) else { return Vec::new() };
            let libraries = executable.loader().map(|loader| libraries(&loader, &self.executable)).unwrap_or_default();
            [executable].into_iter().chain(libraries.iter().filter_map(|path| DebugObject::open(path).ok())).collect()
        })
    }

    /// `None` if it is not known what will run.
    fn code_bytes(&self) -> Option<u64> {
        self.objects().iter().map(DebugObject::code_bytes).reduce(u64::saturating_add)
    }

    /// How many callers to keep for each function.
    pub fn callers(&self) -> u32 {
        callers_for(self.code_bytes())
    }

    pub fn is_large(&self) -> bool {
        self.code_bytes().is_some_and(|bytes| bytes > LARGE_PROGRAM)
    }

    /// Addresses make whole stacks several times as large, and are of use only for finding inlined functions.
    pub fn affords_addresses_in_stacks(&self) -> bool {
        self.objects().first().is_some_and(|executable| executable.debug_bytes() > 0) && !self.is_large()
    }

    /// What the user's own program lacks for a useful profile, with the flag that helps.
    pub fn lack(&self, purpose: Purpose) -> Option<String> {
        let path = self.executable.to_string_lossy();
        let executable =
            self.objects().first().filter(|_| Role::of(&path) == Role::Program && !is_interpreter(&path))?;
        if !executable.has_symbols() {
            Some(format!(
                "{path} has no symbols, so its functions have no names; link it without -s, do not strip it, and set `strip = false` in cargo"
            ))
        } else if purpose != Purpose::Layout && !executable.has_own_debug_info() {
            Some(format!(
                "{path} has no debug information, so it has no lines and no inlined functions; build it with -g, or with `debug = \"limited\"` in cargo"
            ))
        } else {
            None
        }
    }

    /// Whether it is for another processor, has a sanitizer, or is valgrind itself.
    pub fn is_foreign(&self) -> bool {
        let is_runnable =
            |theirs| machine("/proc/self/exe".as_ref()) == Some(theirs) || theirs == object::elf::EM_386.0;
        machine(&self.executable).is_some_and(|theirs| !is_runnable(theirs))
            || self.path.file_stem().is_some_and(|name| name == "valgrind")
            || self.objects().first().is_some_and(DebugObject::has_sanitizer)
    }

    /// Tries it out, where that is in doubt: the loader maps the program and its libraries, and runs none of their code.
    pub fn has_unreadable_debug_info(&self, valgrind: &Valgrind) -> bool {
        let loader = self.objects().first().and_then(DebugObject::loader);
        let Some(loader) = loader.filter(|_| self.objects().iter().any(DebugObject::has_indexed_dwarf)) else {
            return false;
        };
        let mut command = Command::new(&valgrind.launcher);
        command
            .args(["--command-line-only=yes", "--tool=none", "--quiet"])
            .arg(loader)
            .arg("--list")
            .arg(&self.executable);
        command.output().is_ok_and(|output| gave_up_on_debug_information(&String::from_utf8_lossy(&output.stderr)))
    }
}

fn callers_for(code_bytes: Option<u64>) -> u32 {
    let tier = CALLERS_BY_CODE_SIZE.iter().find(|&&(most, _)| code_bytes.is_some_and(|bytes| bytes <= most));
    tier.map_or(FEWEST_CALLERS, |&(_, callers)| callers)
}

fn first_bytes(path: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    path.is_file().then(|| File::open(path).ok())??.take(SHEBANG_BYTES).read_to_end(&mut start).ok()?;
    Some(start)
}

/// The program that a script's first line names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let start = first_bytes(script)?;
    Some(String::from_utf8_lossy(start.strip_prefix(b"#!")?).lines().next()?.split_whitespace().next()?.into())
}

/// The processor that an ELF file of either class is for.
fn machine(path: &Path) -> Option<u16> {
    let start = first_bytes(path).filter(|start| start.starts_with(b"\x7fELF"))?;
    Some(u16::from_ne_bytes(start.get(18..20)?.try_into().ok()?))
}

/// Asks the program's loader which libraries it would load, as `ldd` does. None of their code runs.
fn libraries(loader: &Path, program: &Path) -> Vec<PathBuf> {
    let Ok(program) = std::path::absolute(program) else { return Vec::new() };
    let listing = Command::new(loader).arg("--list").arg(program).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let path = |line: &str| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0.into());
    String::from_utf8_lossy(&listing).lines().filter_map(path).collect()
}

#[test]
fn more_code_gets_fewer_callers() {
    let callers = |mib: Option<u64>| callers_for(mib.map(|mib| mib * MIB));
    assert_eq!([Some(2), Some(5), Some(40), Some(90), None].map(callers), [12, 8, 6, 3, 3]);
}
