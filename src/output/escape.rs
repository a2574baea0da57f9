//! Keeps names from a profile from being taken for anything but text.

use std::borrow::Cow;

/// The text with escapes in place of what a terminal would obey or XML would refuse.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect::<String>()
        .into()
}

/// A frame of a folded stack, where `;` separates.
pub(super) fn frame(name: &str) -> Cow<'_, str> {
    match printable(name) {
        name if name.is_empty() => "???".into(),
        name if name.contains(';') => name.replace(';', ",").into(),
        name => name,
    }
}

/// A CSV field that a spreadsheet does not run as a formula.
pub(super) fn field(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}").into() } else { text }
}
