//! The comment lines in which a recording keeps its [`RunNotes`] and its [`DebugInfo`]. Other readers pass over them.
//!
//! docs/recording.md describes the format. It is stored, so a later release has to read every version of it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag};
use nom::character::complete::{hex_digit1, u32 as decimal, u64 as long_decimal};
use nom::combinator::{all_consuming, map_opt, map_res, rest};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use super::input::Opened;
use crate::model::{
    AddressName, DebugInfo, FileCorrections, FileRange, FunctionFile, InlineFrame, InlineRange, InlineTable, RunFile,
    RunNotes, SourceDigest, Unmeasured, UnmeasuredReason,
};
use crate::text::LINE_FEED_SIGN;

/// Every note starts with this.
pub(super) const PREFIX: &str = "#@";
/// Recordings without notes are version 1, and those of version 2 lack the notes on the run.
const VERSION: u32 = 3;
/// The hashes of this many source lines make one note, which keeps the notes short for other readers.
const HASHES_PER_NOTE: usize = 64;
const HASH_DIGITS: usize = 4;

fn one_line(text: &str) -> String {
    text.replace('\n', LINE_FEED_SIGN)
}

/// Copies a profile, with these notes on its run in place of any that it has, and with `info` behind them.
pub(crate) fn copy_with_notes(
    mut profile: impl BufRead,
    run: &RunNotes,
    info: &DebugInfo,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut line = Vec::new();
    while next_line(&mut profile, &mut line)? && comes_before_notes(&line) {
        out.write_all(&line)?;
    }
    while is_about_run(&line) && next_line(&mut profile, &mut line)? {}
    write_run(run, out)?;
    write_debug_info(info, out)?;
    out.write_all(&line)?;
    io::copy(&mut profile, out).map(drop)
}

fn next_line(text: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    /// No line at the head of a recording is this long, so another kind of file is not read far.
    const LONGEST_LINE: u64 = 64 << 10;
    line.clear();
    Ok(text.take(LONGEST_LINE).read_until(b'\n', line)? > 0)
}

fn comes_before_notes(line: &[u8]) -> bool {
    ["# callgrind", "version:", "creator:", "pid:"].iter().any(|start| line.starts_with(start.as_bytes()))
}

fn is_about_run(line: &[u8]) -> bool {
    let keys = ["regrind ", "run ", "file ", "running ", "unmeasured "];
    line.strip_prefix(PREFIX.as_bytes()).is_some_and(|note| keys.iter().any(|key| note.starts_with(key.as_bytes())))
}

fn write_run(run: &RunNotes, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{PREFIX}regrind {VERSION}")?;
    writeln!(out, "{PREFIX}run {:016x} {}", run.id, run.number)?;
    for RunFile { pid, name } in &run.others {
        writeln!(out, "{PREFIX}file {pid} {}", one_line(name))?;
    }
    for pid in &run.running {
        writeln!(out, "{PREFIX}running {pid}")?;
    }
    for Unmeasured { reason, pid, program } in &run.unmeasured {
        writeln!(out, "{PREFIX}unmeasured {} {pid} {}", reason.as_str(), one_line(program))?;
    }
    Ok(())
}

fn write_debug_info(info: &DebugInfo, out: &mut impl Write) -> io::Result<()> {
    for AddressName { address, name } in &info.address_names {
        writeln!(out, "{PREFIX}name {address:x} {}", one_line(name))?;
    }
    for table in &info.inline_tables {
        writeln!(out, "{PREFIX}object {}", one_line(&table.object))?;
        table.strings.iter().try_for_each(|text| writeln!(out, "{PREFIX}s {}", one_line(text)))?;
        for InlineFrame { parent, name, file, call_file, call_line } in &table.frames {
            let parent = parent.map_or(0, |parent| parent + 1);
            writeln!(out, "{PREFIX}f {parent} {name} {file} {call_file} {call_line}")?;
        }
        for InlineRange { addresses, frame } in &table.ranges {
            writeln!(out, "{PREFIX}r {:x} {:x} {}", addresses.start, addresses.end - addresses.start, frame + 1)?;
        }
    }
    for table in &info.file_corrections {
        writeln!(out, "{PREFIX}corrected {}", one_line(&table.object))?;
        table.paths.iter().try_for_each(|path| writeln!(out, "{PREFIX}p {}", one_line(path)))?;
        for FunctionFile { name, stated_file, file } in &table.functions {
            writeln!(out, "{PREFIX}d {stated_file} {file} {}", one_line(name))?;
        }
        for FileRange { addresses, file } in &table.ranges {
            writeln!(out, "{PREFIX}l {:x} {:x} {file}", addresses.start, addresses.end - addresses.start)?;
        }
    }
    for source in &info.sources {
        writeln!(out, "{PREFIX}source {}", one_line(&source.path))?;
        if source.is_newer {
            writeln!(out, "{PREFIX}newer")?;
        }
        for hashes in source.lines.chunks(HASHES_PER_NOTE) {
            write!(out, "{PREFIX}h ")?;
            hashes.iter().try_for_each(|hash| write!(out, "{hash:0HASH_DIGITS$x}"))?;
            writeln!(out)?;
        }
    }
    Ok(())
}

/// What the first lines of a file say.
pub(crate) enum Head {
    /// It has no notes, or cannot be read. Reading it whole will tell which.
    Plain,
    /// It has the notes of version 2.
    OnlyDebugInfo,
    Run(RunNotes),
}

impl Head {
    /// A pipe is not looked into, since that would take its bytes away.
    pub fn of(path: &Path) -> Self {
        match path.is_file().then(|| read_head(path)).flatten() {
            None => Self::Plain,
            Some(Notes { run: None, .. }) => Self::OnlyDebugInfo,
            Some(Notes { run: Some(run), .. }) => Self::Run(run),
        }
    }
}

fn read_head(path: &Path) -> Option<Notes> {
    let mut text = BufReader::new(Opened::new(File::open(path).ok()?).ok()?.text);
    let (mut line, mut reader) = (Vec::new(), NoteReader::default());
    while next_line(&mut text, &mut line).ok()? && (comes_before_notes(&line) || is_about_run(&line)) {
        if let Some(note) = line.trim_ascii_end().strip_prefix(PREFIX.as_bytes()) {
            reader.line(&String::from_utf8_lossy(note), WantedNotes::default()).ok()?;
        }
    }
    reader.finish()
}

enum Note<'a> {
    Run { id: u64, number: u32 },
    File(u64, &'a str),
    Running(u64),
    Unmeasured(UnmeasuredReason, u64, &'a str),
    Name(u64, &'a str),
    Object(&'a str),
    String(&'a str),
    Frame([u32; 5]),
    Range { start: u64, length: u64, frame: u32 },
    Corrected(&'a str),
    Path(&'a str),
    Definition(u32, u32, &'a str),
    Lines { start: u64, length: u64, file: u32 },
    Source(&'a str),
    Newer,
    Hashes(&'a str),
}

fn note(line: &str) -> IResult<&str, Note<'_>, ()> {
    let number = || preceded(tag(" "), decimal);
    let hex = || preceded(tag(" "), map_res(hex_digit1, |digits| u64::from_str_radix(digits, 16)));
    // A text may be empty, and then the blank before it has been trimmed.
    let text = || alt((preceded(tag(" "), rest), all_consuming(tag(""))));
    let pid = || preceded(tag(" "), long_decimal);
    let reason = map_opt(is_not(" "), |word| UnmeasuredReason::ALL.into_iter().find(|it| it.as_str() == word));
    let mut note = all_consuming(alt((
        preceded(tag("r"), (hex(), hex(), number())).map(|(start, length, frame)| Note::Range { start, length, frame }),
        preceded(tag("f"), (number(), number(), number(), number(), number())).map(|all| Note::Frame(all.into())),
        preceded(tag("s"), text()).map(Note::String),
        preceded(tag("h "), hex_digit1).map(Note::Hashes),
        preceded(tag("l"), (hex(), hex(), number())).map(|(start, length, file)| Note::Lines { start, length, file }),
        preceded(tag("d"), (number(), number(), text())).map(|(from, to, name)| Note::Definition(from, to, name)),
        preceded(tag("p"), text()).map(Note::Path),
        preceded(tag("corrected"), text()).map(Note::Corrected),
        preceded(tag("name"), (hex(), text())).map(|(address, name)| Note::Name(address, name)),
        preceded(tag("object"), text()).map(Note::Object),
        preceded(tag("source"), text()).map(Note::Source),
        tag("newer").map(|_| Note::Newer),
        preceded(tag("run"), (hex(), number())).map(|(id, number)| Note::Run { id, number }),
        preceded(tag("file"), (pid(), text())).map(|(pid, name)| Note::File(pid, name)),
        preceded(tag("running"), pid()).map(Note::Running),
        preceded(tag("unmeasured "), (reason, pid(), text())).map(|(why, pid, path)| Note::Unmeasured(why, pid, path)),
    )));
    note.parse(line)
}

/// A note that does not fit the format, or the notes before it.
pub(super) struct BadNote;

/// Which of the notes on addresses are read. There are many, so the others are passed over.
#[derive(Clone, Copy, Default)]
pub(super) struct WantedNotes {
    pub inline_frames: bool,
    pub lines: bool,
}

/// The notes of one process.
#[derive(Default)]
pub(super) struct Notes {
    pub run: Option<RunNotes>,
    pub info: DebugInfo,
}

/// The notes of one process, as far as they have been read.
#[derive(Default)]
pub(super) enum NoteReader {
    /// No version has been stated, so a line that looks like a note is only a comment.
    #[default]
    Idle,
    Reading(Notes),
}

impl NoteReader {
    /// Takes a line without its prefix. Returns a warning if the notes are of an unknown version.
    pub fn line(&mut self, line: &str, wanted: WantedNotes) -> Result<Option<String>, BadNote> {
        if let Some(version) = line.strip_prefix("regrind ") {
            let is_known = version.parse().is_ok_and(|version| (2..=VERSION).contains(&version));
            *self = if is_known { Self::Reading(Notes::default()) } else { Self::Idle };
            return Ok((!is_known).then(|| {
                "a later regrind recorded this; update to see its inlined functions and its other processes".into()
            }));
        }
        let Self::Reading(notes) = self else { return Ok(None) };
        let is_wanted = match line.as_bytes() {
            [b'r' | b'f' | b's', b' ', ..] => wanted.inline_frames,
            [b'l', b' ', ..] => wanted.lines,
            _ => true,
        };
        if is_wanted {
            add(notes, note(line).map_err(|_| BadNote)?.1).ok_or(BadNote)?;
        }
        Ok(None)
    }

    /// Ends the notes, if there were any.
    pub fn finish(&mut self) -> Option<Notes> {
        match std::mem::take(self) {
            Self::Idle => None,
            Self::Reading(notes) => Some(notes),
        }
    }
}

/// `None` if the note refers to something that has not come.
fn add(Notes { run, info }: &mut Notes, note: Note) -> Option<()> {
    match note {
        Note::Run { id, number } => *run = Some(RunNotes { id, number: number as usize, ..RunNotes::default() }),
        Note::File(pid, name) => run.as_mut()?.others.push(RunFile { pid, name: name.into() }),
        Note::Running(pid) => run.as_mut()?.running.push(pid),
        Note::Unmeasured(reason, pid, path) => {
            run.as_mut()?.unmeasured.push(Unmeasured { reason, pid, program: path.into() });
        }
        Note::Name(address, name) => info.address_names.push(AddressName { address, name: name.into() }),
        Note::Object(path) => info.inline_tables.push(InlineTable { object: path.into(), ..InlineTable::default() }),
        Note::String(text) => info.inline_tables.last_mut()?.strings.push(text.into()),
        Note::Frame([parent, name, file, call_file, call_line]) => {
            let table = info.inline_tables.last_mut()?;
            let has_strings = [name, file, call_file].iter().all(|&text| (text as usize) < table.strings.len());
            if !has_strings || parent as usize > table.frames.len() {
                return None;
            }
            table.frames.push(InlineFrame { parent: parent.checked_sub(1), name, file, call_file, call_line });
        }
        Note::Range { start, length, frame } => {
            let table = info.inline_tables.last_mut()?;
            let frame = frame.checked_sub(1).filter(|&frame| (frame as usize) < table.frames.len())?;
            if table.ranges.last().is_some_and(|last| last.addresses.end > start) {
                return None;
            }
            table.ranges.push(InlineRange { addresses: start..start.checked_add(length)?, frame });
        }
        Note::Corrected(path) => {
            info.file_corrections.push(FileCorrections { object: path.into(), ..FileCorrections::default() });
        }
        Note::Path(path) => info.file_corrections.last_mut()?.paths.push(path.into()),
        Note::Definition(stated_file, file, name) => {
            let table = info.file_corrections.last_mut()?;
            table.paths.get(stated_file.max(file) as usize)?;
            table.functions.push(FunctionFile { name: name.into(), stated_file, file });
        }
        Note::Lines { start, length, file } => {
            let table = info.file_corrections.last_mut()?;
            if file as usize >= table.paths.len() || table.ranges.last().is_some_and(|last| last.addresses.end > start)
            {
                return None;
            }
            table.ranges.push(FileRange { addresses: start..start.checked_add(length)?, file });
        }
        Note::Source(path) => info.sources.push(SourceDigest::of(path, "")),
        Note::Newer => info.sources.last_mut()?.is_newer = true,
        Note::Hashes(digits) => {
            for start in (0..digits.len()).step_by(HASH_DIGITS) {
                let hash = u16::from_str_radix(digits.get(start..start + HASH_DIGITS)?, 16).ok()?;
                info.sources.last_mut()?.lines.push(hash);
            }
        }
    }
    Some(())
}
