//! Writes a file for a linker, and says how to link with it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::binary::{Binary, Execution, InputSections, Linker, Toolchain};
use crate::optimize::linker::{Fit, Format, OutputFile, cargo_rustc, shared_sections_warning, shell_word};
use crate::optimize::order::file::Order;
use anyhow::{Context, Result, anyhow, ensure};

use super::destination::{Destination, replace};
use super::{REJECTED, messages, percentage};

/// What a layout of both code and data asks of the compiler.
pub const WITH_SECTIONS: &str = "compile C and C++ with -ffunction-sections -fdata-sections, and ";

/// Refuses a format whose linker could not link the binary's objects.
pub fn require_linkable(format: Format, binary: &Binary) -> Result<()> {
    ensure!(
        !matches!(format, Format::Lld | Format::CallGraph) || !binary.has_gcc_lto(),
        "{} was built with gcc's LTO, whose objects lld cannot link; use --format script, or build without -flto",
        binary.path().display()
    );
    Ok(())
}

pub fn warn_of_shared_sections(binary: &Binary, execution: &Execution, inputs: &InputSections) {
    shared_sections_warning(binary, execution, inputs).iter().for_each(|warning| messages::warning(warning));
}

pub fn write(order: &Order, format: Format, binary: Option<&Binary>, destination: &Destination) -> Result<()> {
    let file = order.to_file(format);
    if let Some(first) = file.left_out.first() {
        let count = file.left_out.len();
        messages::warning(&format!(
            "left out {count} of the names, which this format cannot express, such as {first:?}"
        ));
    }
    ensure!(
        !file.text.is_empty(),
        "there is nothing to write: the profile has no calls or names that this format takes"
    );
    let compile = if format == Format::Ld64 { "" } else { "compile C and C++ with -ffunction-sections, and " };
    write_text(&file.text, format, compile, binary, destination)
}

/// `compile` is what else the user has to do.
pub fn write_text(
    text: &str,
    format: Format,
    compile: &str,
    binary: Option<&Binary>,
    destination: &Destination,
) -> Result<()> {
    destination.write(|out| out.write_all(text.as_bytes()))?;
    let path = destination.path().map(std::path::absolute).transpose()?;
    let path = path.as_ref().map_or("FILE".into(), |path| path.to_string_lossy());
    let (mut cc, mut rustc) = (format.cc_flags(&path), format.rustc_flags(&path));
    let linker = binary.map(|binary| Toolchain::of(binary).linker);
    if format == Format::Script && matches!(linker, Some(Linker::Gold | Linker::Mold)) {
        messages::note("gold and mold take no such script, so the flags below choose GNU ld");
        cc.insert_str(0, "-fuse-ld=bfd ");
        rustc.insert_str(0, "-Clink-arg=-fuse-ld=bfd ");
    }
    // gcc makes the sections during the link, and does not remember these flags from the compile.
    if binary.is_some_and(Binary::has_gcc_lto) {
        cc.insert_str(0, "-ffunction-sections -fdata-sections ");
    }
    advise(compile, &cc, &rustc, binary);
    Ok(())
}

/// Writes `link.rsp` and its files, which `files` makes from the folder's absolute path.
pub fn write_folder(
    destination: &Destination,
    compile: &str,
    binary: &Binary,
    files: impl FnOnce(&str) -> Vec<OutputFile>,
) -> Result<()> {
    let folder = absolute_folder(destination)?;
    write_files(&folder, files(&folder))?;
    advise_response_file(compile, &folder, binary);
    Ok(())
}

pub fn write_files(folder: &str, files: Vec<OutputFile>) -> Result<()> {
    files.iter().try_for_each(|file| replace(&Path::new(folder).join(file.name), |out| out.write_all(&file.contents)))
}

pub fn absolute_folder(destination: &Destination) -> Result<String> {
    let folder = destination.folder("this format")?.canonicalize()?;
    folder.to_str().map(String::from).ok_or_else(|| anyhow!("{} is not UTF-8; choose another -o", folder.display()))
}

pub fn advise_response_file(compile: &str, folder: &str, binary: &Binary) {
    let [cc, rustc] = ["", "-Clink-arg="].map(|prefix| shell_word(&format!("{prefix}@{folder}/link.rsp")).into_owned());
    advise(compile, &cc, &rustc, Some(binary));
}

fn advise(compile: &str, cc: &str, rustc: &str, binary: Option<&Binary>) {
    let cargo = cargo_rustc(binary.map(Binary::path));
    messages::note(&format!("{compile}link with one of\n  cc ... {cc}\n  {cargo} {rustc}"));
}

/// How much of the script, order or folder at `path` still fits, and the file that was read for it.
pub fn fit(path: &Path, binary: &Binary, execution: &Execution, inputs: &InputSections) -> Result<(PathBuf, Fit)> {
    let path = if path.is_dir() { path.join("order.txt") } else { path.into() };
    let text = crate::text::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok((path, Fit::of(&text, binary, execution, inputs)))
}

/// The flags that check an old layout.
#[derive(clap::Args)]
pub struct Check {
    /// Write nothing, but say how much of this script, order or folder still fits
    #[arg(long, value_name = "PATH", requires = "binary")]
    check: Option<PathBuf>,
    /// With --check, fail if that covers less of the code that ran
    #[arg(long, value_name = "PERCENT", requires = "check", value_parser = percentage)]
    min_fit: Option<f64>,
}

impl Check {
    /// `None` without `--check`.
    pub fn run(
        &self,
        binary: &Binary,
        execution: &Execution,
        inputs: &InputSections,
        to: &Destination,
    ) -> Result<Option<ExitCode>> {
        let Some(path) = &self.check else { return Ok(None) };
        to.refuse_replacing([path.as_path()])?;
        let (path, fit) = fit(path, binary, execution, inputs)?;
        to.write(|out| writeln!(out, "{}: {fit}", path.display()))?;
        if let Some(needed) = self.min_fit.filter(|&needed| fit.covered_percent() < needed) {
            messages::error(&format!("{} is stale: it has to cover {needed}% of the code that ran", path.display()));
            return Ok(Some(REJECTED.into()));
        }
        Ok(Some(ExitCode::SUCCESS))
    }
}
