//! Raw symbol names made readable.

use std::borrow::Cow;
use std::fmt::{self, Write};

/// A name as its source spells it, without Rust's hashes. Other names are returned as they are.
pub fn demangle(raw: &str) -> Cow<'_, str> {
    rust(raw).or_else(|| cpp(raw)).map_or(Cow::Borrowed(raw), Cow::Owned)
}

/// Whether the name is in one of Rust's two manglings. The legacy one is C++'s, with a hash at the end.
pub(super) fn is_rust(raw: &str) -> bool {
    let hashed = |(at, _)| {
        let hash = raw.as_bytes().get(at + 3..at + 20);
        hash.is_some_and(|hash| hash[16] == b'E' && hash[..16].iter().all(u8::is_ascii_hexdigit))
    };
    raw.starts_with("_R") || raw.starts_with("_ZN") && raw.match_indices("17h").any(hashed)
}

pub(super) fn rust(raw: &str) -> Option<String> {
    let name = is_rust(raw).then(|| rustc_demangle::try_demangle(raw).ok())??;
    let mut text = Bounded::default();
    write!(text, "{name:#}").ok().map(|()| text.0)
}

pub(super) fn cpp(raw: &str) -> Option<String> {
    let symbol = raw.starts_with("_Z").then(|| cpp_demangle::Symbol::new(raw).ok())??;
    let mut text = Bounded::default();
    symbol.structured_demangle(&mut text, &cpp_demangle::DemangleOptions::new()).ok().map(|()| text.0)
}

/// Back references let a short symbol stand for a text of any length.
#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > 1 << 18 { Err(fmt::Error) } else { Ok(()) }
    }
}
