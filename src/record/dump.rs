//! One file that valgrind wrote: whether it is whole, and how it is copied into a profile.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::launch::LaunchId;
use crate::text::LINE_FEED_SIGN;

const TRIGGER: &str = "desc: Trigger: ";
/// More than any `totals:` line takes.
const TAIL_BYTES: u64 = 4096;
const PATH_KEYS: [&[u8]; 8] = [b"ob=", b"cob=", b"fl=", b"fi=", b"fe=", b"cfi=", b"cfl=", b"jfi="];
const OTHER_KEYS: [&[u8]; 10] =
    [b"fn=", b"cfn=", b"jfn=", b"cfni=", b"frfn=", b"rec=", b"calls=", b"jump=", b"jcnd=", b"bb="];

/// `LAUNCH_PID[.PART][-THREAD]`. The last dump of a process has no part.
#[derive(Clone, Copy)]
pub(super) struct DumpName {
    pub launch: LaunchId,
    pub pid: u32,
    pub part: Option<u64>,
    pub thread: Option<u64>,
}

impl DumpName {
    pub fn parse(name: &str) -> Option<Self> {
        let (launch, name) = name.split_once('_')?;
        let (name, thread) = split_number(name, '-')?;
        let (pid, part) = split_number(name, '.')?;
        Some(Self { launch: LaunchId(launch.parse().ok()?), pid: pid.parse().ok()?, part, thread })
    }
}

fn split_number(text: &str, separator: char) -> Option<(&str, Option<u64>)> {
    match text.split_once(separator) {
        Some((start, number)) => Some((start, Some(number.parse().ok()?))),
        None => Some((text, None)),
    }
}

pub(super) struct Dump {
    path: PathBuf,
    pub name: DumpName,
    /// Why valgrind wrote it.
    pub trigger: String,
    pub written: SystemTime,
    /// Valgrind writes `totals:` last, and takes no notice of a write that fails.
    pub is_whole: bool,
    /// The child of the fork that it was written before.
    pub spawned: Option<u32>,
}

impl Dump {
    pub fn open(path: &Path, name: DumpName) -> io::Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let trigger = read_to_trigger(&mut file, &mut io::sink())?.unwrap_or_default();
        let metadata = file.get_ref().metadata()?;
        file.seek(SeekFrom::Start(metadata.len().saturating_sub(TAIL_BYTES)))?;
        let mut tail = Vec::new();
        file.read_to_end(&mut tail)?;
        let last_line = tail.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_whole = last_line.starts_with(b"totals:") && tail.ends_with(b"\n");
        Ok(Self { path: path.into(), name, trigger, written: metadata.modified()?, is_whole, spawned: None })
    }

    /// Copies it with this trigger.
    pub fn copy(&self, trigger: &str, out: &mut impl Write) -> io::Result<()> {
        let mut file = BufReader::with_capacity(64 << 10, File::open(&self.path)?);
        if read_to_trigger(&mut file, out)?.is_some() {
            writeln!(out, "{TRIGGER}{trigger}")?;
            self.spawned.map_or(Ok(()), |pid| writeln!(out, "desc: Spawned pid: {pid}"))?;
        }
        copy_body(file, out)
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

/// Valgrind writes a path as it is, so one with a line feed goes on in the next line. That is joined to it again.
fn copy_body(mut body: impl BufRead, out: &mut impl Write) -> io::Result<()> {
    let (mut line, mut is_after_path) = (Vec::new(), false);
    let has_key = |line: &[u8], keys: &[&[u8]]| keys.iter().any(|key| line.starts_with(key));
    while body.read_until(b'\n', &mut line)? > 0 {
        let text = line.strip_suffix(b"\n").unwrap_or(&line);
        let is_path = text.first().is_some_and(u8::is_ascii_lowercase) && has_key(text, &PATH_KEYS);
        let goes_on = is_after_path && !is_path && !has_key(text, &OTHER_KEYS) && !is_cost_line(text);
        if is_after_path {
            out.write_all(if goes_on { LINE_FEED_SIGN.as_bytes() } else { b"\n" })?;
        }
        // A path that is only referred to by its id has no slash.
        is_after_path = goes_on || is_path && text.contains(&b'/');
        out.write_all(if is_after_path { text } else { &line })?;
        line.clear();
    }
    Ok(())
}

fn is_cost_line(line: &[u8]) -> bool {
    matches!(line.first(), Some(b'0'..=b'9' | b'+' | b'-' | b'*'))
        && line.iter().all(|byte| byte.is_ascii_hexdigit() || b"x+-* ".contains(byte))
}

#[test]
fn a_path_with_line_feeds_becomes_one_line() {
    let mut copy = Vec::new();
    copy_body(&b"ob=(1) /a\n\n2 b: c/app\nfl=(2) /a\n/x.c\nfn=(1) main\nfi=(3) /y.h\n+1 2\nfe=(2)\n\n"[..], &mut copy)
        .unwrap();
    let expected = "ob=(1) /a␊␊2 b: c/app\nfl=(2) /a␊/x.c\nfn=(1) main\nfi=(3) /y.h\n+1 2\nfe=(2)\n\n";
    assert_eq!(String::from_utf8(copy).unwrap(), expected);
}
