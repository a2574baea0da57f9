//! Where output goes: standard output, or a file that is replaced only when all is written.

mod authorship;
mod file;
mod folder;
mod inputs;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::output::{Document, Format};
use anstream::adapter::strip_bytes;
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use file::buffered;
pub use folder::refuse_foreign;
pub use inputs::add_arguments as guard_arguments;

/// Rows in a table without `--limit`.
const TOP_ROWS: usize = 30;

#[derive(Args)]
pub struct Destination {
    /// Write here and not to standard output; the file is replaced only on success
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum RowFormat {
    Table,
    Json,
    Csv,
}

#[derive(Args)]
pub struct Limit {
    /// Show at most N rows; 0 shows all [default: 30 in a table, else all]
    #[arg(short = 'n', long, value_name = "N")]
    pub limit: Option<usize>,
}

impl Limit {
    pub fn rows(&self, format: RowFormat) -> Option<usize> {
        self.limit.or((format == RowFormat::Table).then_some(TOP_ROWS)).filter(|&limit| limit > 0)
    }
}

impl Destination {
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// Refuses to put output in place of one of the inputs.
    pub fn refuse_replacing<'a>(&self, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        inputs.into_iter().for_each(inputs::add_path);
        self.path().map_or(Ok(()), inputs::refuse)
    }

    /// Lets the output replace an input if that is a merged file, which loses nothing by being merged again.
    pub fn allow_running_total(&self) {
        self.path().into_iter().for_each(inputs::allow_if_merged);
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self.path() {
            Some(path) => {
                inputs::refuse(path)?;
                file::write(path, contents)
            }
            None => Ok(buffered(io::stdout().lock(), contents)?),
        }
    }

    /// Puts a copy of an executable at the path.
    #[cfg(target_os = "linux")]
    pub fn write_program(&self, program: &Path) -> Result<()> {
        let path = self.path().context("a binary needs a file")?;
        inputs::refuse(path)?;
        file::write_program(path, program)
    }

    /// Takes the colours out unless a terminal wants them.
    pub fn write_coloured(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let is_wanted = self.path().is_none() && AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        let mut text = Vec::new();
        contents(&mut text)?;
        self.write(|out| {
            if is_wanted { out.write_all(&text) } else { strip_bytes(&text).try_for_each(|plain| out.write_all(plain)) }
        })
    }

    pub fn document(&self, document: &Document, format: RowFormat) -> Result<()> {
        self.write(|out| document.write(self.format(format), out))
    }

    /// A table has to fit the terminal, if it goes to one.
    pub fn format(&self, format: RowFormat) -> Format {
        match format {
            RowFormat::Table => Format::Table { width: self.width() },
            RowFormat::Json => Format::Json,
            RowFormat::Csv => Format::Csv,
        }
    }

    fn width(&self) -> Option<usize> {
        let terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok()).map(usize::from);
        asked.filter(|&width| width > 0).or_else(terminal).filter(|_| self.path().is_none())
    }

    /// The folder that `-o` names, made if need be. Its files are written with [`replace`].
    pub fn folder(&self, why: &str) -> Result<&Path> {
        let Some(folder) = self.path() else { bail!("{why} writes several files; name their folder with -o DIR") };
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        folder::enter(folder);
        Ok(folder)
    }
}

/// Writes a file so that it is either complete or as it was. In the output folder, only regrind's own are replaced.
pub fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if folder::holds(path) { folder::write(path, contents) } else { file::write(path, contents) }
}
