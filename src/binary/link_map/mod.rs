//! CrossReference maps, which tell which input section of which object lies where.

mod gnu;
mod lld;
mod mold;

use std::path::{Path, PathBuf};

use super::{Binary, Error};

/// The name given to pooled strings and constants where a map has none for them.
const STRING_POOL: &str = ".rodata.str1.1";

/// The text of a link map of GNU ld, gold, lld or mold.
#[derive(Debug)]
pub struct LinkMap {
    path: PathBuf,
    text: Vec<u8>,
}

/// A section of an object file, as it was linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapEntry<'a> {
    /// Its link-time address.
    pub address: u64,
    /// Its bytes.
    pub size: u64,
    /// Such as `.text.main`.
    pub name: &'a str,
    /// `file.o` or `archive.a(member.o)`. `None` for what the linker made itself.
    pub object: Option<&'a str>,
}

#[derive(Clone, Copy)]
enum MapLine<'a> {
    Output { name: &'a str, address: u64, size: u64 },
    Input(MapEntry<'a>),
}

impl LinkMap {
    /// Reads a file or a pipe to its end.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        match std::fs::read(&path) {
            Ok(text) => Ok(Self { path, text }),
            Err(cause) => Err(Error::Io { path, cause }),
        }
    }

    /// The input sections that have bytes in `binary`, by rising address. A map of another link is refused.
    ///
    /// # Errors
    ///
    /// Fails if the text is no link map, or the map of another link.
    pub fn input_sections(&self, binary: &Binary) -> Result<Vec<MapEntry<'_>>, Error> {
        let unsupported = |cause: String| Error::Unsupported { path: self.path.clone(), cause };
        let (mut inputs, mut inside, mut confirmed, mut differing) = (Vec::new(), false, false, None);
        let mut is_map = false;
        parse(&self.text, |line| match line {
            MapLine::Output { name, address, size } => {
                is_map = true;
                let section =
                    binary.section_at(address).filter(|section| section.name == name && section.address == address);
                inside = section.is_some_and(|section| section.size == size);
                confirmed |= inside && section.is_some_and(|section| section.executable);
                if !inside && size > 0 && [".text", ".rodata"].iter().any(|kind| name.starts_with(kind)) {
                    differing = Some(name);
                }
            }
            MapLine::Input(input) if inside && input.size > 0 && input.address.checked_add(input.size).is_some() => {
                inputs.push(input)
            }
            MapLine::Input(_) => {}
        });
        if !is_map {
            return Err(unsupported(
                "not a link map of GNU ld, gold, lld or mold; link with -Wl,-Map=FILE to get one".into(),
            ));
        }
        if confirmed && inputs.is_empty() {
            return Err(unsupported("the map lists no input sections; link again with -Wl,-Map=FILE".into()));
        }
        inputs.sort_by_key(|input| input.address);
        // Another order of the same functions has the same sections, but other addresses in them.
        let moved = |input: &&MapEntry| {
            let mut named =
                input.name.strip_prefix(".text.").into_iter().flat_map(|name| binary.symbols_named(name)).peekable();
            named.peek().is_some()
                && named.all(|id| !(input.address..input.address + input.size).contains(&binary.symbol(id).address))
        };
        // A few hundred sections tell that for sure. Some always seem moved, since static functions share names.
        let sample: Vec<_> =
            inputs.iter().filter(|input| input.name.starts_with(".text.")).step_by(inputs.len() / 500 + 1).collect();
        if differing.is_some() || !confirmed || 10 * sample.iter().copied().filter(moved).count() > sample.len() {
            let (section, binary) = (differing.unwrap_or(".text"), binary.path().display());
            return Err(unsupported(format!(
                "the map of another link than {binary}: {section} differs; write both in one link"
            )));
        }
        Ok(inputs)
    }
}

/// Reports the output sections, each followed by its input sections.
fn parse<'a>(text: &'a [u8], report: impl FnMut(MapLine<'a>)) {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut start = 0;
    let mut lines = memchr::memchr_iter(b'\n', text)
        .chain([text.len()])
        .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end())
        .filter_map(|line| str::from_utf8(line).ok())
        .skip_while(|line| line.is_empty())
        .peekable();
    let heading = Vec::from_iter(lines.peek().copied().unwrap_or_default().split_ascii_whitespace());
    match heading[..] {
        ["VMA", "LMA", ..] => lld::parse(lines, report),
        ["VMA", "Size", ..] => mold::parse(lines, report),
        _ => gnu::parse(lines, report),
    }
}

/// The first word, and what follows the blank behind it.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    text.split_once(' ').unwrap_or((text, ""))
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}
