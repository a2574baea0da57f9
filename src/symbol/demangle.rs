//! Raw symbol names made readable.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::LazyLock;

use regex::Regex;

use super::brackets::outermost_lists;

/// A name as its source spells it, without Rust's hashes. Other names are returned as they are.
pub fn demangle(raw: &str) -> Cow<'_, str> {
    rust(raw).or_else(|| cpp(raw)).or_else(|| fortran(raw)).map_or(Cow::Borrowed(raw), Cow::Owned)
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
    raw.starts_with("_Z").then(|| itanium(raw).or_else(|| with_gcc_members(raw)))?
}

/// In a template's condition, g++ spells `Class<T>::value` as `sr`, a class and a name. The ABI has no such form, and
/// cpp_demangle refuses it. A cast has the same grammar, so the symbol is read with casts, which are then turned back.
fn with_gcc_members(raw: &str) -> Option<String> {
    const CAST: &str = "reinterpret_cast<";
    static MEMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("sr(St[0-9]|S[0-9A-Z]*_I|N[S0-9])|(X|nt)sr([0-9])").expect("the pattern is valid"));
    let mut text = itanium(&raw.contains("sr").then(|| MEMBER.replace_all(raw, "${2}rc${1}${3}"))?)?;
    while let Some(start) = text.rfind(CAST) {
        let cast = &text[start..];
        let mut lists = outermost_lists(cast);
        let Some(class) = lists.next() else { break };
        let Some((member, rest)) = cast[class.end..].strip_prefix(">(").and_then(|rest| rest.split_once(')')) else {
            break;
        };
        drop(lists);
        text = format!("{}{}::{member}{rest}", &text[..start], cast[class].trim_end());
    }
    Some(text)
}

/// gfortran calls a module's procedure `__module_MOD_name`.
pub(crate) fn fortran(raw: &str) -> Option<String> {
    let (module, name) = raw.strip_prefix("__")?.split_once("_MOD_")?;
    let is_lower_case = !module.bytes().any(|byte| byte.is_ascii_uppercase());
    (is_lower_case && !module.is_empty() && !name.is_empty()).then(|| format!("{module}::{name}"))
}

fn itanium(raw: &str) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(raw).ok()?;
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

#[test]
fn the_forms_of_gcc_and_gfortran_are_read() {
    let relocate =
        "_ZSt14__relocate_a_1IccENSt9enable_ifIXsrSt24__is_bitwise_relocatableIT_vE5valueEPS2_E4typeES4_S4_S4_RSaIT0_E";
    assert_eq!(
        demangle(relocate),
        "std::enable_if<std::__is_bitwise_relocatable<char, void>::value, char*>::type \
         std::__relocate_a_1<char, char>(char*, char*, char*, std::allocator<char>&)"
    );
    assert_eq!(demangle("__grid_MOD_relax.constprop.0"), "grid::relax.constprop.0");
}
