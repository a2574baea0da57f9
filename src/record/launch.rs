//! One start of a program: what is done with it, and the note that tells `record` of it afterwards.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::launcher::Settings;
use super::program::Program;
use crate::symbol::{Role, base_name};

/// When a program was started, in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct LaunchId(pub u64);

impl LaunchId {
    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64)
    }

    pub fn time(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.0)
    }

    fn path(self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.{}", self.0, Launch::EXTENSION))
    }
}

/// What is done with a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Treatment {
    /// It is measured, and it is what the user most likely asks about.
    Subject,
    /// It is measured, as a shell is.
    Measured,
    /// It is measured, but belongs to a build. So it counts only in a run without a subject.
    Build,
    /// It runs under valgrind only so that the programs which it starts are measured.
    Followed,
    /// It builds for cargo, and runs without valgrind.
    CargoBuild,
    /// It runs without valgrind, which cannot run it.
    Foreign,
    /// It runs without valgrind, which cannot read its debug information.
    Unreadable,
}

/// The most telling of the programs that led to a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Ancestry {
    /// Shells and the system's commands, or nothing.
    #[default]
    Starters,
    Build,
    Cargo,
    /// A subject, all of whose work counts, even that of a compiler that it runs.
    Subject,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Launch {
    pub id: LaunchId,
    pub pid: u32,
    /// The path by which it was started.
    pub program: String,
    pub treatment: Treatment,
    /// That of the programs which it starts.
    pub ancestry: Ancestry,
    /// The programs that valgrind cannot run, as far as this one or those before it name them.
    pub privileged: Vec<String>,
    /// Whether it gets the nearest callers, though whole stacks were asked for.
    pub is_too_large_for_stacks: bool,
    /// What it lacks for a useful profile. That of the first program was said before the run.
    pub lack: Option<String>,
}

impl Launch {
    pub const EXTENSION: &str = "launch";

    /// Decides on a program that this process is about to become. The first program has no `parent`.
    pub fn new(program: &Program, parent: Option<&Self>, Settings { options, valgrind, .. }: &Settings) -> Self {
        let ancestry = parent.map(|parent| parent.ancestry).unwrap_or_default();
        let (mut treatment, ancestry) = match options.counts_build_tools || !options.follows_exec() {
            true => (Treatment::Subject, Ancestry::Subject),
            false => by_role(&program.executable.to_string_lossy(), ancestry),
        };
        // Valgrind says best by itself what is wrong with the first program.
        if parent.is_some() && treatment != Treatment::CargoBuild {
            if program.is_foreign() {
                treatment = Treatment::Foreign;
            } else if program.has_unreadable_debug_info(valgrind) {
                treatment = Treatment::Unreadable;
            }
        }
        Self {
            id: LaunchId::now(),
            pid: std::process::id(),
            program: program.path.to_string_lossy().into_owned(),
            treatment,
            ancestry,
            privileged: parent.map(|parent| parent.privileged.clone()).unwrap_or_default(),
            lack: (parent.is_some() && treatment == Treatment::Subject)
                .then(|| program.lack(options.purpose))
                .flatten(),
            is_too_large_for_stacks: parent.is_some() && options.wants_whole_stacks() && program.is_large(),
        }
    }

    pub fn read(id: LaunchId, folder: &Path) -> io::Result<Self> {
        read_json(&id.path(folder))
    }

    /// Writes the note. Another process may have been started in the same nanosecond, which changes the id.
    pub fn write(&mut self, folder: &Path) -> io::Result<()> {
        loop {
            match write_json(&self.id.path(folder), self) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => self.id.0 += 1,
                written => return written,
            }
        }
    }
}

fn by_role(path: &str, ancestry: Ancestry) -> (Treatment, Ancestry) {
    let name = base_name(path);
    match (Role::of(path), ancestry) {
        (Role::Cargo, _) => (Treatment::Followed, Ancestry::Cargo),
        // It starts the tests that stand in the documentation.
        (_, Ancestry::Cargo) if name == "rustdoc" => (Treatment::Followed, ancestry),
        (_, Ancestry::Cargo) if name.starts_with("build-script-") => (Treatment::CargoBuild, ancestry),
        (Role::BuildTool, Ancestry::Cargo) => (Treatment::CargoBuild, ancestry),
        (Role::Program, _) => (Treatment::Subject, Ancestry::Subject),
        (Role::BuildTool, Ancestry::Starters) => (Treatment::Build, Ancestry::Build),
        (Role::BuildTool | Role::Starter, Ancestry::Build | Ancestry::Cargo) => (Treatment::Build, ancestry),
        _ => (Treatment::Measured, ancestry),
    }
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

/// Makes a file in the inner scratch folder that a worker of another user can read, whatever the umask is.
pub(super) fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    _ = file.set_permissions(Permissions::from_mode(0o644));
    file.write_all(&serde_json::to_vec(value)?)
}
