//! Where output goes: standard output, or a file that is replaced only when all is written.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anstream::adapter::strip_bytes;
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use regrind::output::{Document, Format};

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
    pub fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        let Some(output) = self.path().and_then(|path| path.canonicalize().ok()).filter(|path| path.is_file()) else {
            return Ok(());
        };
        match inputs.into_iter().find(|input| input.canonicalize().is_ok_and(|input| input == output)) {
            Some(input) => bail!("{} is an input, and the output would replace it; choose another -o", input.display()),
            None => Ok(()),
        }
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self.path() {
            Some(path) => replace(path, contents),
            None => Ok(buffered(io::stdout().lock(), contents)?),
        }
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
        let format = match format {
            RowFormat::Table => Format::Table { width: self.width() },
            RowFormat::Json => Format::Json,
            RowFormat::Csv => Format::Csv,
        };
        self.write(|out| document.write(format, out))
    }

    fn width(&self) -> Option<usize> {
        let terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok()).map(usize::from);
        asked.filter(|&width| width > 0).or_else(terminal).filter(|_| self.path().is_none())
    }

    /// The folder that `-o` names, made if need be.
    pub fn folder(&self, why: &str) -> Result<&Path> {
        let Some(folder) = self.path() else { bail!("{why} writes several files; name their folder with -o DIR") };
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        Ok(folder)
    }
}

/// Writes a file so that it is either complete or as it was.
pub fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || {
        let existing = fs::metadata(path).ok();
        // A device or a pipe cannot be replaced, and a link should stay one.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return buffered(File::create(path)?, contents);
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().prefix(".regrind").make_in(folder, |path| File::create_new(path))?;
        existing.map_or(Ok(()), |existing| file.as_file().set_permissions(existing.permissions()))?;
        buffered(file.as_file_mut(), contents)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn buffered(out: impl Write, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    contents(&mut out)?;
    out.flush()
}
