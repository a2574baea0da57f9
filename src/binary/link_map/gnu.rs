//! The map of GNU ld, which gold imitates.

use super::{MapEntry, MapLine, STRING_POOL, first_word, hex};

/// A section's name, which stands one blank in for an input section.
#[derive(Clone, Copy)]
enum Name<'a> {
    Output(&'a str),
    Input(&'a str),
}

/// A name is followed by address, size and object. These go to the next line after a long name.
///
/// The headings are translated under another locale, so only the shape of a line counts.
pub(super) fn parse<'a>(lines: impl Iterator<Item = &'a str>, mut report: impl FnMut(MapLine<'a>)) {
    let mut long_name = None;
    for line in lines {
        let (name, rest) = match split_name(line) {
            Some((name, "")) => {
                long_name = Some(name);
                continue;
            }
            Some((name, rest)) => (Some(name), rest),
            None => (long_name, line),
        };
        long_name = None;
        let (address, rest) = first_word(rest);
        let (size, object) = first_word(rest);
        let (Some(name), Some(address), Some(size)) = (name, number(address), number(size)) else { continue };
        let object = Some(object.trim_start()).filter(|object| !object.is_empty());
        report(match name {
            Name::Output(name) => MapLine::Output { name, address, size },
            Name::Input(name) => MapLine::Input(MapEntry { address, size, name, object }),
        });
    }
}

/// The name that a line starts with, if any, and the rest of the line.
fn split_name(line: &str) -> Option<(Name<'_>, &str)> {
    let gold_pool = [" ** merge strings", " ** merge constants"].iter().find_map(|label| line.strip_prefix(label));
    if let Some(rest) = gold_pool {
        return Some((Name::Input(STRING_POOL), rest));
    }
    let (name, rest) = first_word(line);
    // A star starts a pattern of the script, or padding.
    if line.starts_with("  ") || name.starts_with('*') {
        return None;
    }
    Some((if line.starts_with(' ') { Name::Input(name) } else { Name::Output(name) }, rest))
}

fn number(word: &str) -> Option<u64> {
    hex(word.strip_prefix("0x")?)
}
