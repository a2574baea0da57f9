//! Spells names so that linkers and shells read them back unchanged.

use std::borrow::Cow;

/// Whether the text survives on a line of its own. U+FFFD stands for bytes that were lost in reading.
pub(super) fn fits_a_line(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && !text.contains(|c: char| c.is_control() || c == '\u{fffd}')
}

/// A glob that matches only `text`. Linkers agree on brackets as an escape, but not on backslashes.
pub(super) fn glob(text: &str) -> Option<String> {
    (fits_a_line(text) && !text.contains('\\'))
        .then(|| text.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]"))
}

/// A pattern in a linker script that matches only `text`. Quotes do not turn globbing off, and
/// nothing escapes a quote.
pub(super) fn script_pattern(text: &str) -> Option<String> {
    let pattern = glob(text).filter(|pattern| !pattern.contains('"'))?;
    // Without its leading dot, a bare word could be a keyword.
    Some(if pattern.starts_with('.') && is_plain(&pattern, "._$") { pattern } else { format!("\"{pattern}\"") })
}

/// One word of a shell command.
pub(super) fn shell_word(text: &str) -> Cow<'_, str> {
    if is_plain(text, "._-+=,/:@") { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")).into() }
}

fn is_plain(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
