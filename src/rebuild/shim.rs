//! Stands in for the linker during a build, and notes each link. It changes nothing about what is built.
//!
//! A shim is a symbolic link to regrind under another tool's name. gcc and clang find the linker's along
//! a search path. rustc points them at its own lld first, so under cargo the shim is the `RUSTC_WRAPPER`, and has
//! rustc call one more in place of the compiler driver.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use super::link::Link;
use super::scratch::Scratch;
use super::snapshot::Snapshot;

/// Names the folder of the shims, and tells regrind that it may be one.
const FOLDER_VARIABLE: &str = "REGRIND_SHIMS";
/// How the name of the wanted binary starts. The inputs of other links are seldom worth a copy.
const WANTED_VARIABLE: &str = "REGRIND_WANTED";
/// The user's own `RUSTC_WRAPPER`.
const WRAPPER_VARIABLE: &str = "REGRIND_RUSTC_WRAPPER";
/// The `-C linker` that rustc was given.
const DRIVER_VARIABLE: &str = "REGRIND_LINKER";
/// Edits that clang makes to its own command line.
const CLANG_VARIABLE: &str = "CCC_OVERRIDE_OPTIONS";

// The folders and files beside the shims.
const LINKERS: &str = "linkers";
const INSTALLED_LINKERS: &str = "installed";
const DRIVERS: &str = "drivers";
const LINKS: &str = "links";
const RUSTC_SHIM: &str = "regrind-rustc";
const LINK_FILE: &str = "link.json";

const LINKER_NAMES: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"];

/// How a compiler is led to the shims.
#[derive(Clone, Copy)]
pub(super) enum Route {
    /// Every gcc and clang heeds `COMPILER_PATH`. But ccache hashes it, and so would miss on every file.
    CompilerPath,
    /// Through variables that ccache ignores. A gcc that brings its own linker ignores them too.
    Cached,
}

/// The shims of one build.
pub(super) struct Shims {
    folder: PathBuf,
}

impl Shims {
    pub fn new(scratch: &Scratch) -> Result<Self> {
        let folder = scratch.folder("shims")?;
        let regrind = env::current_exe().context("cannot find regrind's own executable")?;
        for name in [LINKERS, INSTALLED_LINKERS, DRIVERS, LINKS] {
            fs::create_dir(folder.join(name))?;
        }
        // `-fuse-ld=NAME` runs `ld.NAME`, whatever the name is, as in `lld-19`.
        let paths = env::var_os("PATH").unwrap_or_default();
        let files = env::split_paths(&paths).flat_map(fs::read_dir).flatten().flatten();
        let installed = BTreeSet::from_iter(files.map(|file| file.file_name()).filter(|name| is_linker(name)));
        for name in &installed {
            symlink(&regrind, folder.join(INSTALLED_LINKERS).join(name))?;
        }
        for name in installed.union(&LINKER_NAMES.map(OsString::from).into()) {
            symlink(&regrind, folder.join(LINKERS).join(name))?;
        }
        symlink(&regrind, folder.join(RUSTC_SHIM))?;
        Ok(Self { folder })
    }

    /// Notes the links that gcc and clang make under `command`.
    pub fn watch_compilers(&self, command: &mut Command, wanted: &str, route: Route) -> Result<()> {
        command.env(FOLDER_VARIABLE, &self.folder).env(WANTED_VARIABLE, wanted);
        match route {
            Route::CompilerPath => {
                command.env("COMPILER_PATH", with_first(&self.folder.join(LINKERS), "COMPILER_PATH")?)
            }
            Route::Cached => command
                .env("PATH", with_first(&self.folder.join(INSTALLED_LINKERS), "PATH")?)
                .env(CLANG_VARIABLE, clang_edit(&self.folder) + &env::var(CLANG_VARIABLE).unwrap_or_default()),
        };
        Ok(())
    }

    /// Notes the links that rustc makes under `cargo`. Cargo builds nothing anew for a change of this wrapper.
    pub fn watch_rustc(&self, cargo: &mut Command, wanted: &str) {
        cargo.env(FOLDER_VARIABLE, &self.folder).env(WANTED_VARIABLE, wanted);
        let own_wrapper = env::var_os("RUSTC_WRAPPER").or_else(|| env::var_os("CARGO_BUILD_RUSTC_WRAPPER"));
        cargo.env(WRAPPER_VARIABLE, own_wrapper.unwrap_or_default());
        cargo.env("RUSTC_WRAPPER", self.folder.join(RUSTC_SHIM));
    }

    /// The links that were noted, the latest first, each with the file as it wrote it.
    pub fn links(&self) -> Result<Vec<(Link, Snapshot)>> {
        let mut links = Vec::new();
        for folder in fs::read_dir(self.folder.join(LINKS))? {
            let path = folder?.path().join(LINK_FILE);
            if let Ok(text) = fs::read(&path) {
                links.push((path.metadata()?.modified()?, serde_json::from_slice(&text)?));
            }
        }
        links.sort_by_key(|&(time, _)| std::cmp::Reverse(time));
        Ok(links.into_iter().map(|(_, link)| link).collect())
    }
}

/// Does a shim's job, if this process was started as one.
pub fn run() -> Option<Result<ExitCode>> {
    let folder = PathBuf::from(env::var_os(FOLDER_VARIABLE)?);
    let called_as = PathBuf::from(env::args_os().next()?);
    let name = called_as.file_name()?;
    if name == RUSTC_SHIM {
        Some(run_rustc(&folder))
    } else if folder.join(DRIVERS).join(name).is_symlink() {
        Some(run_driver(&folder, name))
    } else if folder.join(LINKERS).join(name).is_symlink() {
        Some(run_linker(&folder, name))
    } else {
        None
    }
}

fn run_rustc(folder: &Path) -> Result<ExitCode> {
    let own_wrapper = env::var_os(WRAPPER_VARIABLE).filter(|wrapper| !wrapper.is_empty());
    let mut words = own_wrapper.into_iter().chain(env::args_os().skip(1));
    let mut rustc = Command::new(words.next().context("cargo named no rustc")?);
    let arguments = Vec::from_iter(words);
    rustc.args(&arguments);
    let has = |option: &str, value: &str| arguments.windows(2).any(|pair| pair[0] == option && pair[1] == value);
    let is_build_script = arguments.iter().any(|word| word.as_bytes().starts_with(b"build_script_"));
    if ["bin", "cdylib", "dylib"].iter().any(|kind| has("--crate-type", kind)) && !is_build_script {
        let chosen = arguments.iter().rev().filter_map(|word| word.to_str()).find_map(|word| {
            ["linker=", "-Clinker=", "--codegen=linker="].iter().find_map(|option| word.strip_prefix(option))
        });
        // rustc tells the kind of linker by its name, so the shim has the same.
        let driver = Path::new(chosen.unwrap_or("cc"));
        let shim = folder.join(DRIVERS).join(driver.file_name().unwrap_or_default());
        // Another rustc may have made it already.
        _ = symlink(env::current_exe()?, &shim);
        rustc.env(DRIVER_VARIABLE, driver);
        match chosen {
            Some(_) => rustc.arg(format!("-Clinker={}", shim.display())),
            // Naming a linker would keep rustc from choosing its own lld.
            None => rustc.env("PATH", with_first(&folder.join(DRIVERS), "PATH")?),
        };
    }
    Err(rustc.exec()).context("cannot run rustc")
}

fn run_driver(folder: &Path, name: &OsStr) -> Result<ExitCode> {
    let mut driver = Command::new(env::var_os(DRIVER_VARIABLE).unwrap_or_else(|| name.into()));
    driver.env("PATH", without(&folder.join(DRIVERS), "PATH")?);
    run_and_note(folder, driver, !is_linker(name) && name != "rust-lld")
}

fn is_linker(name: &OsStr) -> bool {
    name == "ld" || name.as_bytes().starts_with(b"ld.") && name != "ld.so"
}

/// Has clang look among the shims first, without saying so.
fn clang_edit(folder: &Path) -> String {
    format!("# ^-B{} ", folder.join(LINKERS).display())
}

fn run_linker(folder: &Path, name: &OsStr) -> Result<ExitCode> {
    let compiler_path = without(&folder.join(LINKERS), "COMPILER_PATH")?;
    let path = without(&folder.join(INSTALLED_LINKERS), "PATH")?;
    // gcc has put all its own folders into COMPILER_PATH. clang has to be asked.
    let in_compiler_path = || env::split_paths(&compiler_path).map(|path| path.join(name)).find(|path| path.is_file());
    let program = linker_of_clang(folder, name, &compiler_path, &path).or_else(in_compiler_path);
    let mut linker = Command::new(program.unwrap_or_else(|| name.into()));
    linker.env("COMPILER_PATH", compiler_path).env("PATH", path);
    run_and_note(folder, linker, false)
}

/// The linker that the parent process would have run, if that is clang.
fn linker_of_clang(folder: &Path, name: &OsStr, compiler_path: &OsStr, path: &OsStr) -> Option<PathBuf> {
    let parent = PathBuf::from(format!("/proc/{}", parent_id()));
    let clang = parent.join("exe").read_link().ok()?;
    clang.file_name()?.to_str().filter(|name| name.contains("clang"))?;
    let command_line = fs::read(parent.join("cmdline")).ok()?;
    let mut words = command_line.split(|&byte| byte == 0).filter(|word| !word.is_empty()).map(OsStr::from_bytes);
    let mut ask = Command::new(clang);
    ask.arg0(words.next()?).args(words).arg(format!("-print-prog-name={}", name.display()));
    ask.env("PATH", path)
        .env(CLANG_VARIABLE, env::var(CLANG_VARIABLE).unwrap_or_default().replace(&clang_edit(folder), "# "));
    match compiler_path.is_empty() {
        true => ask.env_remove("COMPILER_PATH"),
        false => ask.env("COMPILER_PATH", compiler_path),
    };
    let answer = ask.output().ok().filter(|output| output.status.success())?.stdout;
    Some(OsStr::from_bytes(answer.trim_ascii_end()).into())
}

fn run_and_note(folder: &Path, mut command: Command, is_driver: bool) -> Result<ExitCode> {
    command.args(env::args_os().skip(1)).env_remove(FOLDER_VARIABLE);
    let status = command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    if status.success()
        && let Some(mut link) = Link::of(&command, is_driver)
        && let Ok(linked) = Snapshot::of(&link.output)
    {
        let own_folder = tempfile::tempdir_in(folder.join(LINKS))?.keep();
        let is_wanted = env::var(WANTED_VARIABLE).is_ok_and(|wanted| {
            let name = link.output.file_name().unwrap_or_default().to_string_lossy();
            name.replace('-', "_").contains(&wanted.replace('-', "_"))
        });
        let started = folder.join(LINKERS).metadata()?.ctime();
        link.keep_inputs(&own_folder, started, is_wanted).context("cannot keep the inputs of the link")?;
        fs::write(own_folder.join(LINK_FILE), serde_json::to_vec(&(link, linked))?)?;
    }
    Ok(status.code().map_or(ExitCode::FAILURE, |code| (code as u8).into()))
}

/// The list of folders in an environment variable, behind one more.
fn with_first(folder: &Path, variable: &str) -> Result<OsString> {
    let others = env::var_os(variable).filter(|list| !list.is_empty());
    Ok(env::join_paths([folder.to_owned()].into_iter().chain(others.iter().flat_map(env::split_paths)))?)
}

/// The list of folders in an environment variable, less one.
fn without(folder: &Path, variable: &str) -> Result<OsString> {
    let list = env::var_os(variable).unwrap_or_default();
    Ok(env::join_paths(env::split_paths(&list).filter(|other| other != folder))?)
}
