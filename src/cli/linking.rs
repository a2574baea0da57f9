//! Writes a file for a linker, and says how to link with it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use regrind::binary::{Binary, Execution, Pieces};
use regrind::output::linker::{Fit, Format, Order, shell_word};

use super::destination::{Destination, replace};
use super::messages;

/// What a layout of both code and data asks of the compiler.
pub const WITH_SECTIONS: &str = "compile C and C++ with -ffunction-sections -fdata-sections, and ";

pub fn write(order: &Order, format: Format, destination: &Destination) -> Result<()> {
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
    write_text(&file.text, format, compile, destination)
}

/// `compile` is what else the user has to do.
pub fn write_text(text: &str, format: Format, compile: &str, destination: &Destination) -> Result<()> {
    destination.write(|out| out.write_all(text.as_bytes()))?;
    let path = destination.path().map(std::path::absolute).transpose()?;
    let path = path.as_ref().map_or("FILE".into(), |path| path.to_string_lossy());
    advise(compile, &format.cc_flags(&path), &format.rustc_flags(&path));
    Ok(())
}

/// Writes `link.rsp` and its files, which `files` makes from the folder's absolute path.
pub fn write_folder(
    destination: &Destination,
    compile: &str,
    files: impl FnOnce(&str) -> Vec<(&'static str, String)>,
) -> Result<()> {
    let folder = absolute_folder(destination)?;
    write_files(&folder, files(&folder))?;
    advise_response_file(compile, &folder);
    Ok(())
}

pub fn write_files(folder: &str, files: Vec<(&str, impl AsRef<[u8]>)>) -> Result<()> {
    files
        .iter()
        .try_for_each(|(name, bytes)| replace(&Path::new(folder).join(name), |out| out.write_all(bytes.as_ref())))
}

pub fn absolute_folder(destination: &Destination) -> Result<String> {
    let folder = destination.folder("this format")?.canonicalize()?;
    folder.to_str().map(String::from).ok_or_else(|| anyhow!("{} is not UTF-8; choose another -o", folder.display()))
}

pub fn advise_response_file(compile: &str, folder: &str) {
    let [cc, rustc] = ["", "-Clink-arg="].map(|prefix| shell_word(&format!("{prefix}@{folder}/link.rsp")).into_owned());
    advise(compile, &cc, &rustc);
}

fn advise(compile: &str, cc: &str, rustc: &str) {
    messages::note(&format!("{compile}link with one of\n  cc ... {cc}\n  cargo rustc --release -- {rustc}"));
}

/// How much of the script, order or folder at `path` still fits.
pub fn fit(path: &Path, binary: &Binary, execution: &Execution, pieces: &Pieces) -> Result<String> {
    let path = if path.is_dir() { path.join("order.txt") } else { path.into() };
    let text = regrind::text::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(format!("{}: {}", path.display(), Fit::of(&text, binary, execution, pieces)))
}

pub fn check(path: &Path, binary: &Binary, execution: &Execution, pieces: &Pieces, to: &Destination) -> Result<()> {
    to.spare([path])?;
    let fit = fit(path, binary, execution, pieces)?;
    to.write(|out| writeln!(out, "{fit}"))
}
