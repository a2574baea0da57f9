//! Spells names so that linkers and shells read them back unchanged.

use std::borrow::Cow;

/// Whether the text survives on a line of its own. U+FFFD stands for bytes that were lost in reading.
pub(crate) fn fits_a_line(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && !text.contains(|c: char| c.is_control() || c == '\u{fffd}')
}

/// A glob that matches only `text`. Linkers agree on brackets as an escape, but not on backslashes.
pub(crate) fn glob(text: &str) -> Option<String> {
    (fits_a_line(text) && !text.contains('\\'))
        .then(|| text.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]"))
}

/// A glob as a word of a linker script. Quotes do not turn globbing off, and nothing escapes a quote.
pub(crate) fn script_pattern(glob: String) -> Option<String> {
    // Without its leading dot or star, a bare word could be a keyword.
    let is_bare = glob.starts_with(['.', '*']) && is_plain(&glob, "._$*");
    (!glob.contains('"')).then(|| if is_bare { glob } else { format!("\"{glob}\"") })
}

/// One argument in a response file of gcc or clang.
pub(crate) fn response_word(text: &str) -> Cow<'_, str> {
    match is_plain(text, "._-+=,/:$") {
        true => text.into(),
        false => format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")).into(),
    }
}

/// Lines of a response file that hand each option on, with a flag such as `-Xlinker`.
pub(crate) fn passed_on(flag: &str, options: impl IntoIterator<Item = String>) -> String {
    options.into_iter().map(|option| format!("{flag} {}\n", response_word(&option))).collect()
}

/// One word of a shell command.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    // The crate would also quote every `--flag=value`, which is harder to read.
    if is_plain(text, "._-+=,/:@") { text.into() } else { shell_words::quote(text) }
}

fn is_plain(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
