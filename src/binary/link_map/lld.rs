//! The map of lld.

use super::{Line, MapEntry, first_word, hex};

/// An input section stands this far to the right of an output section, and a symbol twice as far.
const INDENT: &str = "        ";

pub(super) fn parse<'a>(lines: impl Iterator<Item = &'a str>, report: impl FnMut(Line<'a>)) {
    lines.filter_map(line).for_each(report);
}

/// Address, load address, size and alignment, then a name. A wide number shifts the columns behind it.
fn line(line: &str) -> Option<Line<'_>> {
    let (address, rest) = first_word(line);
    let (_load_address, rest) = first_word(rest);
    let (size, rest) = first_word(rest);
    let (_alignment, name) = first_word(rest);
    named(hex(address)?, hex(size)?, name)
}

/// Tells an output section from an input section by its indentation. `None` for a symbol.
pub(super) fn named(address: u64, size: u64, name: &str) -> Option<Line<'_>> {
    let Some(input) = name.strip_prefix(INDENT) else { return Some(Line::Output { name, address, size }) };
    if input.starts_with(INDENT) {
        return None;
    }
    let (object, name) = input.strip_suffix(')')?.split_once(":(")?;
    let object = Some(object).filter(|&object| object != "<internal>");
    Some(Line::Input(MapEntry { address, size, name, object }))
}
