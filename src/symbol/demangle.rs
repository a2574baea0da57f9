//! Raw symbol names made readable.

use std::borrow::Cow;
use std::fmt::{self, Write};

/// A name as its source spells it, without Rust's hashes. Other names are returned as they are.
pub fn demangle(raw: &str) -> Cow<'_, str> {
    rust(raw).or_else(|| cpp(raw)).map_or(Cow::Borrowed(raw), Cow::Owned)
}

/// Whether the name is in one of Rust's two manglings.
pub(crate) fn is_rust(raw: &str) -> bool {
    matches!(raw.as_bytes(), [b'_', b'R', b'A'..=b'Z', ..]) || legacy_rust_length(raw).is_some()
}

/// Where a name in Rust's legacy mangling ends: that is a C++ path, with a hash as its last segment.
pub(crate) fn legacy_rust_length(raw: &str) -> Option<usize> {
    let mut rest = raw.strip_prefix("_ZN")?;
    loop {
        let (length, letters) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let (segment, after) = letters.split_at_checked(length.parse().ok()?)?;
        if let Some(suffix) = after.strip_prefix('E') {
            let hash = segment.strip_prefix('h').filter(|hash| hash.len() == 16)?;
            return hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(raw.len() - suffix.len());
        }
        rest = after;
    }
}

pub(crate) fn rust(raw: &str) -> Option<String> {
    let name = is_rust(raw).then(|| rustc_demangle::try_demangle(raw).ok())??;
    let mut text = Bounded::default();
    write!(text, "{name:#}").ok().map(|()| text.0)
}

pub(crate) fn cpp(raw: &str) -> Option<String> {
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

/// Whether the name starts like a raw symbol of C++ or Rust.
pub(crate) fn is_mangled(name: &str) -> bool {
    name.starts_with("_Z") || name.starts_with("_R")
}

/// Demangles only a Rust symbol, since another build gives that another hash.
pub(crate) fn readable_rust(raw: &str) -> Cow<'_, str> {
    rust(raw).map_or(Cow::Borrowed(raw), Cow::Owned)
}

/// Whether valgrind knew no name and wrote the address.
pub(crate) fn is_address(name: &str) -> bool {
    name.starts_with("0x") || name == "???"
}

/// The address that stands in for a function's name. Valgrind may add the kind of section, as in ` [PLT]`.
pub(crate) fn address_in_name(name: &str) -> Option<u64> {
    u64::from_str_radix(name.strip_prefix("0x")?.split(" [").next()?, 16).ok()
}

/// What follows a function's name in the name of its stub, as in objdump and gdb.
pub(crate) const PLT_SUFFIX: &str = "@plt";

/// Whether the name is an address, or one that `record` gave to an address and that tells no binary from another:
/// a stub's, one of the two that every object has, or a JIT's, which has a kind (`JS:`) or a path.
pub(crate) fn is_placeholder(name: &str) -> bool {
    let after_kind = name.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
    let is_jit = after_kind.starts_with(':') && !after_kind.starts_with("::") || name.contains(":/");
    is_address(name) || name.ends_with(PLT_SUFFIX) || matches!(name, "_init" | "_fini") || is_jit
}
