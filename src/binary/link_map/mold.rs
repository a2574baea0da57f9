//! The map of mold, which is lld's with other columns of numbers.

use super::{MapEntry, MapLine, STRING_POOL, hex, lld};

/// The columns have no blanks between them, so a wide alignment touches the size.
const ADDRESS_WIDTH: usize = 18;
const SIZE_WIDTH: usize = 11;

pub(super) fn parse<'a>(lines: impl Iterator<Item = &'a str>, mut report: impl FnMut(MapLine<'a>)) {
    for line in lines.filter_map(line) {
        report(line);
        // A pool is an output section of its own, whose inputs are not listed.
        if let MapLine::Output { name, address, size } = line
            && [".rodata.str", ".rodata.cst"].iter().any(|pool| name.starts_with(pool))
        {
            report(MapLine::Input(MapEntry { address, size, name: STRING_POOL, object: None }));
        }
    }
}

/// A hexadecimal address, a decimal size and an alignment, then a name.
fn line(line: &str) -> Option<MapLine<'_>> {
    let (address, rest) = line.split_at_checked(ADDRESS_WIDTH)?;
    let (size, rest) = rest.split_at_checked(SIZE_WIDTH)?;
    let (_alignment, name) = super::first_word(rest);
    lld::named(hex(address.trim_start().trim_start_matches("0x"))?, size.trim_start().parse().ok()?, name)
}
