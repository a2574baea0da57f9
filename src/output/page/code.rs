//! Finds the binaries that ran, whose instructions the page can show.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::binary::{self, Architecture, Binary, Execution, MatchOptions};
use crate::model::NameId;
use crate::profile::{Breakdown, Origins, Profile};

/// Why a page has no instructions at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoCode {
    /// The profile is of a script.
    #[error("this profiler does not record them")]
    OtherProfiler,
    /// The profile has no addresses.
    #[error(
        "the profile has no addresses; make it with `regrind record`, or give valgrind --dump-instr=yes --collect-jumps=yes"
    )]
    NoAddresses,
    /// None of the user's binaries is at hand.
    #[error("the program is no longer where it ran; name it with --binary")]
    NoBinary,
    /// The profile cannot be read again.
    #[error("they take a second reading, so name the profile's file")]
    Pipe,
    /// The page compares two profiles.
    #[error("a comparison leaves them out; `regrind view` shows those of one profile")]
    Comparison,
}

/// Why a binary that the user named is of no use.
#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    /// It cannot be read, or is another program.
    #[error(transparent)]
    Binary(#[from] binary::Error),
    /// Its addresses are not those of the profile.
    #[error("{} is another build than the one that ran", .0.display())]
    OtherBuild(PathBuf),
}

/// A run by address, and the very builds that ran.
pub struct Code<'a> {
    pub(super) run: &'a Breakdown,
    pub(super) programs: Vec<Program>,
}

/// A binary, with what the whole run did in it.
pub(super) struct Program {
    pub binary: Binary,
    pub options: MatchOptions,
    pub execution: Execution,
}

impl<'a> Code<'a> {
    /// Tells from a profile of any detail whether reading it by address could give instructions.
    pub fn check(profile: &Profile, given: &[PathBuf]) -> Result<(), NoCode> {
        if !profile.is_from_callgrind() {
            Err(NoCode::OtherProfiler)
        } else if !profile.parts().iter().any(|part| part.selected && part.has_addresses) {
            Err(NoCode::NoAddresses)
        } else if given.is_empty() && own_objects(profile).is_empty() {
            Err(NoCode::NoBinary)
        } else {
            Ok(())
        }
    }

    /// Takes the `given` binaries, and each other of the user's own that is still where it ran.
    pub fn find(run: &'a Breakdown, given: &[PathBuf]) -> Result<Self, CodeError> {
        let profile = &run.total;
        let given = given.iter().map(|path| Program::open(profile, path, MatchOptions::default()));
        let mut programs = given.collect::<Result<Vec<_>, _>>()?;
        for object in own_objects(profile) {
            let path = profile.name(object);
            if !programs.iter().any(|program| program.execution.coverage.objects.iter().any(|known| known == path)) {
                let options = MatchOptions { objects: Some([object].into()), ..MatchOptions::default() };
                programs.extend(Program::open(profile, path.as_ref(), options).ok());
            }
        }
        // Other instruction sets are matched, but not disassembled.
        programs.retain(|program| program.binary.architecture() == Architecture::X86_64);
        Ok(Self { run, programs })
    }

    /// Where the binaries were found.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.programs.iter().map(|program| program.binary.path())
    }
}

impl Program {
    fn open(profile: &Profile, path: &Path, options: MatchOptions) -> Result<Self, CodeError> {
        let binary = Binary::open(path)?;
        let execution = Execution::of(profile, &binary, &options)?;
        match execution.addresses {
            Some(_) => Ok(Self { binary, options, execution }),
            None => Err(CodeError::OtherBuild(path.into())),
        }
    }
}

/// The user's own objects that are still where they ran.
fn own_objects(profile: &Profile) -> BTreeSet<NameId> {
    let mut objects = Origins::new(profile).objects_with_own_code();
    objects.retain(|&object| Path::new(profile.name(object)).is_file());
    objects
}
