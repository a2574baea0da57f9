//! The files that valgrind wrote: whether they are whole, and how they join into one profile.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::profile::{is_exec_dump, is_fork_dump};

const TRIGGER: &str = "desc: Trigger: ";
/// More than any `totals:` line takes.
const TAIL_BYTES: u64 = 4096;

/// Valgrind's `PID[.PART][-THREAD]`. The last dump of a process has no part.
#[derive(Clone, Copy)]
pub(super) struct DumpName {
    pub pid: u32,
    pub part: Option<u64>,
    pub thread: Option<u64>,
}

impl DumpName {
    pub fn parse(name: &str) -> Option<Self> {
        let (name, thread) = split_number(name, '-')?;
        let (pid, part) = split_number(name, '.')?;
        Some(Self { pid: pid.parse().ok()?, part, thread })
    }
}

fn split_number(text: &str, separator: char) -> Option<(&str, Option<u64>)> {
    match text.split_once(separator) {
        Some((start, number)) => Some((start, Some(number.parse().ok()?))),
        None => Some((text, None)),
    }
}

pub(super) struct Dump {
    pub path: PathBuf,
    pub name: DumpName,
    /// Why valgrind wrote it.
    trigger: String,
    /// Valgrind writes `totals:` last, and takes no notice of a write that fails.
    is_whole: bool,
}

impl Dump {
    pub fn open(path: &Path, name: DumpName) -> io::Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let trigger = read_to_trigger(&mut file, &mut io::sink())?.unwrap_or_default();
        let length = file.get_ref().metadata()?.len();
        file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES)))?;
        let mut tail = Vec::new();
        file.read_to_end(&mut tail)?;
        let last_line = tail.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_whole = last_line.starts_with(b"totals:") && tail.ends_with(b"\n");
        Ok(Self { path: path.into(), name, trigger, is_whole })
    }
}

/// Copies the lines before the trigger's, and returns the trigger.
fn read_to_trigger(file: &mut impl BufRead, out: &mut impl Write) -> io::Result<Option<String>> {
    for line in file.split(b'\n') {
        let line = line?;
        if let Some(trigger) = line.strip_prefix(TRIGGER.as_bytes()) {
            return Ok(Some(String::from_utf8_lossy(trigger).into_owned()));
        }
        out.write_all(&line)?;
        out.write_all(b"\n")?;
    }
    Ok(None)
}

/// The dumps of one process, in the order in which they were written. There is at least one.
pub(super) struct Process {
    pub pid: u32,
    pub dumps: Vec<Dump>,
}

/// How the dumps of a process end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// The program ended, and valgrind saw it.
    Exit,
    /// The process went on as another program, which wrote no dump.
    Exec,
    /// The last dump is missing, as after SIGKILL.
    Missing,
    /// A dump is cut off, as on a full disk.
    CutOff,
}

impl Process {
    pub fn ending(&self) -> Ending {
        match self.dumps.last() {
            _ if self.dumps.iter().any(|dump| !dump.is_whole) => Ending::CutOff,
            Some(last) if last.name.part.is_none() => Ending::Exit,
            Some(last) if is_exec_dump(&last.trigger) => Ending::Exec,
            _ => Ending::Missing,
        }
    }

    /// When the first of its files was made. Valgrind makes one as it starts a program, but none at a fork.
    pub fn started(&self) -> SystemTime {
        let files = self.dumps.iter().filter_map(|dump| dump.path.metadata().ok());
        files.filter_map(|file| file.created().or(file.modified()).ok()).min().unwrap_or_else(SystemTime::now)
    }

    /// Joins the dumps into one file beside them, and returns its path.
    pub fn combine(&self) -> io::Result<PathBuf> {
        if let [only] = &self.dumps[..] {
            return Ok(only.path.clone());
        }
        let path = self.dumps[0].path.with_file_name(format!("combined-{}", self.pid));
        let mut out = BufWriter::new(File::create(&path)?);
        fs::set_permissions(&path, self.dumps[0].path.metadata()?.permissions())?;
        for (index, dump) in self.dumps.iter().enumerate() {
            let mut file = BufReader::new(File::open(&dump.path)?);
            if read_to_trigger(&mut file, &mut out)?.is_some() {
                writeln!(out, "{TRIGGER}{}", self.trigger(index))?;
            }
            io::copy(&mut file, &mut out)?;
        }
        out.flush()?;
        Ok(path)
    }

    /// A fork in the middle of a benchmark splits its dump in two. Both have to carry the benchmark's name.
    fn trigger(&self, index: usize) -> &str {
        let mut rest = self.dumps[index..].iter();
        let next = rest.find(|dump| !is_fork_dump(&dump.trigger));
        let benchmark = next.filter(|dump| dump.trigger.starts_with("Client Request"));
        &benchmark.unwrap_or(&self.dumps[index]).trigger
    }

    pub fn remove_dumps(&self) {
        for dump in &self.dumps {
            _ = fs::remove_file(&dump.path);
        }
    }
}
