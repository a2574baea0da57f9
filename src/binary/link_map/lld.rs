//! The map of lld.

use super::{MapEntry, MapLine, first_word, hex};

/// An input section stands this far to the right of an output section, and a symbol twice as far.
const INDENT: &str = "        ";

pub(super) fn parse<'a>(lines: impl Iterator<Item = &'a str>, report: impl FnMut(MapLine<'a>)) {
    lines.filter_map(line).for_each(report);
}

/// Address, load address, size and alignment, then a name. A wide number shifts the columns behind it.
fn line(line: &str) -> Option<MapLine<'_>> {
    let (address, rest) = first_word(line);
    let (_load_address, rest) = first_word(rest);
    let (size, rest) = first_word(rest);
    let (_alignment, name) = first_word(rest);
    named(hex(address)?, hex(size)?, name)
}

/// Tells an output section from an input section by its indentation. `None` for a symbol.
pub(super) fn named(address: u64, size: u64, name: &str) -> Option<MapLine<'_>> {
    let Some(input) = name.strip_prefix(INDENT) else { return Some(MapLine::Output { name, address, size }) };
    if input.starts_with(INDENT) {
        return None;
    }
    let (object, name) = input.strip_suffix(')')?.split_once(":(")?;
    let object = Some(object).filter(|&object| object != "<internal>");
    Some(MapLine::Input(MapEntry { address, size, name, object }))
}
