//! Names without what changes from one build to the next.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::demangle;
use super::suffix::{CLONE_KINDS, RENAMES};

/// Rust's hashes, the suffixes that only make a name unique, and the numbers of clones.
static BUILD_SPECIFIC: LazyLock<Regex> = LazyLock::new(|| {
    let unique = format!(r"\.(?:{})\.[0-9A-F]+", RENAMES.join("|"));
    let clone = CLONE_KINDS.join("|");
    let pattern = format!(
        r"::h[0-9a-f]{{16}}(?-u:\b)|\[[0-9a-f]{{8,16}}\]| \[clone {unique}\]| \({unique}\)|{unique}|(\.(?:{clone}))\.[0-9]+"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// A function's name as the next build would have it too. Rust's symbols are demangled, since they hold hashes.
pub(crate) fn normalized_name(name: &str) -> Cow<'_, str> {
    if let Some(demangled) = demangle::rust(name) {
        return BUILD_SPECIFIC.replace_all(&demangled, "$1").into_owned().into();
    }
    if let Some(unstamped) = without_ocaml_stamp(name) {
        return unstamped.into();
    }
    let may_differ = memchr::memchr2(b'.', b'[', name.as_bytes()).is_some() || name.contains("::h");
    if may_differ { BUILD_SPECIFIC.replace_all(name, "$1") } else { name.into() }
}

/// OCaml numbers its names through the whole module, as in `camlList__map_236`, so an edit changes all later ones.
fn without_ocaml_stamp(name: &str) -> Option<&str> {
    let module = name.strip_prefix("caml")?;
    let (function, stamp) = name.rsplit_once('_')?;
    let is_in_module =
        module.starts_with(char::is_uppercase) && ["__", ".", "$"].iter().any(|it| function.contains(it));
    (is_in_module && stamp.parse::<u32>().is_ok()).then_some(function)
}

#[test]
fn hashes_and_numbers_go_and_the_rest_stays() {
    for (name, normalized) in [
        ("a::f::h0123456789abcdef", "a::f"),
        ("_ZN1a1f17h0123456789abcdefE.llvm.123", "a::f"),
        ("_RNvCs1234_1a1f", "a::f"),
        ("a[0123456789abcdef]::f", "a::f"),
        ("f.constprop.3.llvm.99", "f.constprop"),
        ("f(int) [clone .llvm.12]", "f(int)"),
        ("f(int) [clone .cold]", "f(int) [clone .cold]"),
        ("camlStdlib__List__map_236", "camlStdlib__List__map"),
        ("camlA.utf_8_280", "camlA.utf_8"),
        ("camlA$fun_7", "camlA$fun"),
        ("camlA__entry", "camlA__entry"),
        ("caml_int64_add_32", "caml_int64_add_32"),
        ("a::hash<[u8; 16]>", "a::hash<[u8; 16]>"),
    ] {
        assert_eq!(normalized_name(name), normalized);
    }
}
