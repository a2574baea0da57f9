//! Links a trimmed program with the user's own command, checks that the code is gone, and runs it.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::strict_files::dependency_file_option;
use super::trap::TRAP_MESSAGE;
use crate::binary::{self, LinkedFile};
use crate::optimize::shell::{how_it_ended, shell};

/// How much of the predicted saving a link has to reach. Without a link map, the prediction rests on a guess.
const REQUIRED_PERCENT: u64 = 75;

/// How to try a strict link.
#[derive(Clone, Copy, Debug)]
pub struct Verification<'a> {
    /// The shell command that links with the response file.
    pub link: &'a str,
    /// The shell command that runs the trimmed program.
    pub workload: &'a str,
    /// The file that `link` writes. By default the linker is asked.
    pub program: Option<&'a Path>,
    /// How many runs in a row have to be clean.
    pub runs: u32,
    /// How often to link at most.
    pub rounds: u32,
    /// Runs a command to its end, and returns what it printed.
    pub run: fn(&mut Command) -> io::Result<Output>,
}

/// The folder with the files of a strict link. The caller decides how files are written.
pub trait LinkFolder {
    /// Why a file cannot be written.
    type Error: From<VerifyError>;

    /// Its absolute path.
    fn path(&self) -> &str;

    /// Whether a symbol is on the list of those to keep.
    fn keeps(&self, symbol: &str) -> bool;

    /// Adds these symbols to that list, and writes the files anew.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be written.
    fn keep(&mut self, symbols: BTreeSet<String>) -> Result<Prediction, Self::Error>;

    /// Replaces the text of one of its files.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be written.
    fn replace(&self, path: &Path, text: &str) -> Result<(), Self::Error>;
}

/// What a strict link should do to the bytes of code.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    /// Those of the profiled binary.
    pub before: u64,
    /// Those of the removed functions.
    pub removed: u64,
    /// Those of the stubs.
    pub added: u64,
}

/// How a verification ended.
#[derive(Debug)]
pub enum Verdict {
    /// The code is gone, and the workload runs.
    Verified {
        /// The bytes of code that are left.
        code_bytes: u64,
    },
    /// The trimmed program is not to be shipped.
    Rejected(Rejection),
}

/// Why a trimmed program was not verified.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// The command did not link with this response file.
    #[error("no linker read {}", .0.display())]
    NotLinked(PathBuf),
    /// Too much of the removed code is still there.
    #[error("{} lost {gone} bytes of code, and not the predicted {predicted}", program.display())]
    CodeStayed {
        /// The file that was linked.
        program: PathBuf,
        /// The bytes that went.
        gone: u64,
        /// The bytes that should have gone.
        predicted: u64,
    },
    /// The workload failed in another way than by a trap.
    #[error("no removed function was named, but the workload {0}")]
    WorkloadFailed(String),
    /// A function trapped after it was put back.
    #[error("{0} is kept and still trapped, so the link did not use the new link.rsp")]
    StaleLink(String),
    /// Each of this many links found more functions to keep.
    #[error("functions still trapped after {0} links; run it again to go on")]
    TooManyRounds(u32),
}

/// Why a verification could not be carried out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// The shell cannot be started, or a scratch file cannot be used.
    #[error("cannot run the verification: {0}")]
    Io(io::Error),
    /// The link command failed.
    #[error("the link {0}")]
    Link(String),
    /// The linked file cannot be read.
    #[error("cannot measure the trimmed program: {0}")]
    Unmeasurable(binary::Error),
}

/// How one link fared.
enum Round {
    Final(Verdict),
    /// The symbols of the removed functions that were called.
    Trapped(BTreeSet<String>),
}

impl Verification<'_> {
    /// Links and runs, keeps each function that traps, and repeats until none does. `prediction` is for the files
    /// that `folder` holds now.
    ///
    /// # Errors
    ///
    /// Fails if the link fails, if its output cannot be read, or if `folder` cannot be written.
    pub fn run<F: LinkFolder>(&self, folder: &mut F, mut prediction: Prediction) -> Result<Verdict, F::Error> {
        for _ in 0..self.rounds {
            let Some(program) = self.link_program(folder)? else {
                return Ok(Verdict::Rejected(Rejection::NotLinked(response_file(folder))));
            };
            let trapped = match self.try_program(program, prediction)? {
                Round::Final(verdict) => return Ok(verdict),
                Round::Trapped(symbols) => symbols,
            };
            if let Some(symbol) = trapped.iter().find(|symbol| folder.keeps(symbol)) {
                return Ok(Verdict::Rejected(Rejection::StaleLink(symbol.clone())));
            }
            prediction = folder.keep(trapped)?;
        }
        Ok(Verdict::Rejected(Rejection::TooManyRounds(self.rounds)))
    }

    fn try_program(&self, program: PathBuf, prediction: Prediction) -> Result<Round, VerifyError> {
        let rejected = |rejection| Ok(Round::Final(Verdict::Rejected(rejection)));
        let code_bytes = LinkedFile::open(&program).map_err(VerifyError::Unmeasurable)?.code_bytes;
        let gone = (prediction.before + prediction.added).saturating_sub(code_bytes);
        if gone < prediction.removed * REQUIRED_PERCENT / 100 {
            return rejected(Rejection::CodeStayed { program, gone, predicted: prediction.removed });
        }
        for _ in 0..self.runs {
            let run = (self.run)(&mut shell(self.workload)).map_err(VerifyError::Io)?;
            let printed = [&run.stderr, &run.stdout].map(|bytes| String::from_utf8_lossy(bytes));
            let traps = printed.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once(TRAP_MESSAGE));
            let trapped = BTreeSet::from_iter(traps.map(|(_, symbol)| symbol.to_owned()));
            if !trapped.is_empty() {
                return Ok(Round::Trapped(trapped));
            }
            if !run.status.success() {
                return rejected(Rejection::WorkloadFailed(how_it_ended(&run)));
            }
        }
        Ok(Round::Final(Verdict::Verified { code_bytes }))
    }

    /// Links, and returns the linked file. `None` if no linker read the response file.
    fn link_program<F: LinkFolder>(&self, folder: &F) -> Result<Option<PathBuf>, F::Error> {
        if let Some(program) = self.program {
            self.run_link()?;
            return Ok(Some(program.into()));
        }
        // Only the linker knows what a shell command links, so this one link is asked for a dependency file.
        let scratch = tempfile::tempdir().map_err(VerifyError::Io)?;
        let dependencies = scratch.path().join("link.d");
        let response_path = response_file(folder);
        let response = std::fs::read_to_string(&response_path).map_err(VerifyError::Io)?;
        let option = dependency_file_option(&dependencies.to_string_lossy());
        folder.replace(&response_path, &format!("{response}{option}"))?;
        let linked = self.run_link();
        folder.replace(&response_path, &response)?;
        linked?;
        Ok(self.target_of(&dependencies))
    }

    fn run_link(&self) -> Result<(), VerifyError> {
        let output = (self.run)(&mut shell(self.link)).map_err(VerifyError::Io)?;
        if output.status.success() { Ok(()) } else { Err(VerifyError::Link(how_it_ended(&output))) }
    }

    /// The file that the make rule at `dependencies` is for.
    fn target_of(&self, dependencies: &Path) -> Option<PathBuf> {
        let rule = crate::text::read(dependencies).ok()?;
        let (target, _) = rule.split_once(": ")?;
        // lld escapes the name for make, and GNU ld does not.
        let target = target.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$");
        // The command may have changed to a folder that it names, as `make -C build` does.
        let words = self.link.split(|letter: char| letter.is_whitespace() || ";&()'\"".contains(letter));
        let candidates = std::iter::once("").chain(words).map(|word| Path::new(word).join(&target));
        let dated = candidates.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
        Some(dated.max().map_or_else(|| target.clone().into(), |(_, newest)| newest))
    }
}

fn response_file(folder: &impl LinkFolder) -> PathBuf {
    Path::new(folder.path()).join("link.rsp")
}
