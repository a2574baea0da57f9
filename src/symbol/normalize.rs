//! Names without what changes from one build to the next.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Rust's hashes, the suffixes that only make a name unique, and the numbers of clones.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    let unique = r"\.(?:llvm|__uniq|lto_priv)\.[0-9A-F]+";
    let pattern = format!(
        r"::h[0-9a-f]{{16}}(?-u:\b)|\[[0-9a-f]{{8,16}}\]| \[clone {unique}\]| \({unique}\)|{unique}|(\.(?:constprop|isra|part|cold|specialized))\.[0-9]+"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// A function's name as the next build would have it too. Rust's symbols are demangled, since they hold hashes.
pub(crate) fn normalized_name(name: &str) -> Cow<'_, str> {
    let is_rust = name.starts_with("_R") || name.starts_with("_ZN") && name.contains("17h");
    if let Some(Ok(symbol)) = is_rust.then(|| rustc_demangle::try_demangle(name)) {
        return PASSING.replace_all(&format!("{symbol:#}"), "$1").into_owned().into();
    }
    let may_pass = memchr::memchr2(b'.', b'[', name.as_bytes()).is_some() || name.contains("::h");
    if may_pass { PASSING.replace_all(name, "$1") } else { name.into() }
}

/// A path's last component, without the hash that cargo gives an executable.
pub(crate) fn normalized_file_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map_or(name, |(name, _)| name)
}

#[test]
fn hashes_and_numbers_go_and_the_rest_stays() {
    for (name, lasting) in [
        ("a::f::h0123456789abcdef", "a::f"),
        ("_ZN1a1f17h0123456789abcdefE.llvm.123", "a::f"),
        ("_RNvCs1234_1a1f", "a::f"),
        ("a[0123456789abcdef]::f", "a::f"),
        ("f.constprop.3.llvm.99", "f.constprop"),
        ("f(int) [clone .llvm.12]", "f(int)"),
        ("f(int) [clone .cold]", "f(int) [clone .cold]"),
        ("a::hash<[u8; 16]>", "a::hash<[u8; 16]>"),
    ] {
        assert_eq!(normalized_name(name), lasting);
    }
}
