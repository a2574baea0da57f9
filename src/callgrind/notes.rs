//! The comment lines in which a recording keeps its [`DebugInfo`]. Other readers pass over them.
//!
//! docs/recording.md describes the format. It is stored, so a later release has to read every version of it.

use std::io::{self, Write};

use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{hex_digit1, u32 as decimal};
use nom::combinator::{all_consuming, map_res, rest};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use crate::model::{AddressName, DebugInfo, InlineFrame, InlineRange, InlineTable, SourceDigest};

/// Every note starts with this.
pub(super) const PREFIX: &str = "#@";
/// Recordings without notes are version 1.
const VERSION: u32 = 2;
/// The hashes of this many source lines make one note, which keeps the notes short for other readers.
const HASHES_PER_NOTE: usize = 64;
const HASH_DIGITS: usize = 4;

/// Writes the notes. They belong after a file's `pid:` line, and hold for all later parts of that process.
///
/// # Errors
///
/// Fails if `out` does.
pub fn write_notes(info: &DebugInfo, out: &mut impl Write) -> io::Result<()> {
    let one_line = |text: &str| text.replace(['\n', '\r'], " ");
    writeln!(out, "{PREFIX}regrind {VERSION}")?;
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
    for source in &info.sources {
        writeln!(out, "{PREFIX}source {}", one_line(&source.path))?;
        for hashes in source.lines.chunks(HASHES_PER_NOTE) {
            write!(out, "{PREFIX}h ")?;
            hashes.iter().try_for_each(|hash| write!(out, "{hash:0HASH_DIGITS$x}"))?;
            writeln!(out)?;
        }
    }
    Ok(())
}

enum Note<'a> {
    Name(u64, &'a str),
    Object(&'a str),
    String(&'a str),
    Frame([u32; 5]),
    Range { start: u64, length: u64, frame: u32 },
    Source(&'a str),
    Hashes(&'a str),
}

fn note(line: &str) -> IResult<&str, Note<'_>, ()> {
    let number = || preceded(tag(" "), decimal);
    let hex = || preceded(tag(" "), map_res(hex_digit1, |digits| u64::from_str_radix(digits, 16)));
    // A text may be empty, and then the blank before it has been trimmed.
    let text = || alt((preceded(tag(" "), rest), all_consuming(tag(""))));
    let mut note = all_consuming(alt((
        preceded(tag("r"), (hex(), hex(), number())).map(|(start, length, frame)| Note::Range { start, length, frame }),
        preceded(tag("f"), (number(), number(), number(), number(), number())).map(|all| Note::Frame(all.into())),
        preceded(tag("s"), text()).map(Note::String),
        preceded(tag("h "), hex_digit1).map(Note::Hashes),
        preceded(tag("name"), (hex(), text())).map(|(address, name)| Note::Name(address, name)),
        preceded(tag("object"), text()).map(Note::Object),
        preceded(tag("source"), text()).map(Note::Source),
    )));
    note.parse(line)
}

/// A note that does not fit the format, or the notes before it.
pub(super) struct BadNote;

/// The notes of one process, as far as they have been read.
#[derive(Default)]
pub(super) enum NoteReader {
    /// No version has been stated, so a line that looks like a note is only a comment.
    #[default]
    Idle,
    Reading(DebugInfo),
}

impl NoteReader {
    /// Takes a line without its prefix. Returns a warning if the notes are of an unknown version.
    pub fn line(&mut self, line: &str, wants_inline_frames: bool) -> Result<Option<String>, BadNote> {
        if let Some(version) = line.strip_prefix("regrind ") {
            let is_known = version.parse() == Ok(VERSION);
            *self = if is_known { Self::Reading(DebugInfo::default()) } else { Self::Idle };
            return Ok((!is_known).then(|| "a later regrind recorded this; update to see its inlined functions".into()));
        }
        let Self::Reading(info) = self else { return Ok(None) };
        let is_inline_note = matches!(line.as_bytes(), [b'r' | b'f' | b's', b' ', ..]);
        if wants_inline_frames || !is_inline_note {
            add(info, note(line).map_err(|_| BadNote)?.1).ok_or(BadNote)?;
        }
        Ok(None)
    }

    /// Ends the notes, if there were any.
    pub fn finish(&mut self) -> Option<DebugInfo> {
        match std::mem::take(self) {
            Self::Idle => None,
            Self::Reading(info) => Some(info),
        }
    }
}

/// `None` if the note refers to something that has not come.
fn add(info: &mut DebugInfo, note: Note) -> Option<()> {
    match note {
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
        Note::Source(path) => info.sources.push(SourceDigest { path: path.into(), lines: Vec::new() }),
        Note::Hashes(digits) => {
            for start in (0..digits.len()).step_by(HASH_DIGITS) {
                let hash = u16::from_str_radix(digits.get(start..start + HASH_DIGITS)?, 16).ok()?;
                info.sources.last_mut()?.lines.push(hash);
            }
        }
    }
    Some(())
}
