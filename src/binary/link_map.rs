//! The link maps of lld and GNU ld, which tell which input section of which object lies where.

use std::path::{Path, PathBuf};

use super::elf::map;
use super::{Binary, Error};

/// A link map's text.
#[derive(Debug)]
pub struct LinkMap {
    path: PathBuf,
    text: memmap2::Mmap,
}

/// A section of an object file, as it was linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputSection<'a> {
    /// Its link-time address.
    pub address: u64,
    /// Its bytes.
    pub size: u64,
    /// Such as `.text.main`.
    pub name: &'a str,
    /// `file.o` or `archive.a(member.o)`. `None` for what the linker made itself.
    pub object: Option<&'a str>,
}

enum Line<'a> {
    Output { name: &'a str, address: u64, size: u64 },
    Input(InputSection<'a>),
}

impl LinkMap {
    /// The file must not be rewritten in place while this value lives.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        match map(&path) {
            Ok(text) => Ok(Self { path, text }),
            Err(cause) => Err(Error::Io { path, cause }),
        }
    }

    /// The input sections that have bytes in `binary`, by rising address. A map of another link is refused.
    pub fn input_sections(&self, binary: &Binary) -> Result<Vec<InputSection<'_>>, Error> {
        let unsupported = |cause: String| Error::Unsupported { path: self.path.clone(), cause };
        let (mut inputs, mut inside, mut confirmed, mut differing) = (Vec::new(), false, false, None);
        let known = lines(&self.text, |line| match line {
            Line::Output { name, address, size } => {
                let section =
                    binary.section_at(address).filter(|section| section.name == name && section.address == address);
                inside = section.is_some_and(|section| section.size == size);
                confirmed |= inside && section.is_some_and(|section| section.executable);
                if !inside && size > 0 && [".text", ".rodata"].iter().any(|kind| name.starts_with(kind)) {
                    differing = Some(name);
                }
            }
            Line::Input(input) if inside && input.size > 0 && input.address.checked_add(input.size).is_some() => {
                inputs.push(input)
            }
            Line::Input(_) => {}
        });
        if !known {
            return Err(unsupported("not a link map of lld or GNU ld; link with -Wl,-Map=FILE to get one".into()));
        }
        inputs.sort_by_key(|input| input.address);
        // Another order of the same functions has the same sections, but other addresses in them.
        let moved = |input: &&InputSection| {
            let mut named =
                input.name.strip_prefix(".text.").into_iter().flat_map(|name| binary.symbols_named(name)).peekable();
            named.peek().is_some()
                && named.all(|id| !(input.address..input.address + input.size).contains(&binary.symbol(id).address))
        };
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

/// Reports the lines that matter. False if the text is in neither format.
fn lines<'a>(text: &'a [u8], report: impl FnMut(Line<'a>)) -> bool {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut start = 0;
    let mut lines = memchr::memchr_iter(b'\n', text)
        .chain([text.len()])
        .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end());
    let is_lld = text.trim_ascii_start().starts_with(b"VMA ");
    if is_lld {
        lines.skip(1).filter_map(lld_line).for_each(report);
    } else if lines.any(|line| line == b"Linker script and memory map") {
        gnu_lines(lines.filter_map(|line| str::from_utf8(line).ok()), report);
    } else {
        return false;
    }
    true
}

fn hex(word: &str) -> Option<u64> {
    u64::from_str_radix(word.trim_start_matches("0x"), 16).ok()
}

/// Four columns of numbers, then an output section, an input section or a symbol by its indentation.
fn lld_line(line: &[u8]) -> Option<Line<'_>> {
    const NUMBERS: usize = 49;
    let (numbers, rest) = line.split_at_checked(NUMBERS).filter(|(_, rest)| !rest.starts_with(&[b' '; 9]))?;
    let (mut numbers, rest) = (str::from_utf8(numbers).ok()?.split_ascii_whitespace(), str::from_utf8(rest).ok()?);
    let (address, size) = (hex(numbers.next()?)?, hex(numbers.nth(1)?)?);
    let Some(input) = rest.strip_prefix("        ") else { return Some(Line::Output { name: rest, address, size }) };
    let (object, name) = input.strip_suffix(')')?.split_once(":(")?;
    Some(Line::Input(InputSection {
        address,
        size,
        name,
        object: Some(object).filter(|&object| object != "<internal>"),
    }))
}

/// A name, one blank in for an input section, then address, size and object. These go to the next
/// line after a long name.
fn gnu_lines<'a>(lines: impl Iterator<Item = &'a str>, mut report: impl FnMut(Line<'a>)) {
    let word = |text: &'a str| text.trim_start().split_once(' ').unwrap_or((text.trim_start(), ""));
    let mut waiting = None;
    for line in lines {
        let named = !line.starts_with("  ") && !line.trim_start().starts_with('*');
        let (name, rest) =
            if named { (Some((word(line).0, line.starts_with(' '))), word(line).1) } else { (waiting, line) };
        waiting = name.filter(|_| named && rest.is_empty());
        let ((address, rest), Some((name, is_input))) = (word(rest), name) else { continue };
        let (size, object) = word(rest);
        let Some((address, size)) = hex(address).zip(hex(size)) else { continue };
        report(match is_input {
            true => Line::Input(InputSection { address, size, name, object: Some(object.trim_start()) }),
            false => Line::Output { name, address, size },
        });
    }
}
