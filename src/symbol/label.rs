//! The few words by which a function is told from others at a glance.

use std::borrow::Cow;
use std::ops::Range;

use super::brackets::outside_brackets;
use super::outline::{ANY_TYPE, Outline};
use super::qualified::{CppName, is_cpp};

/// The telling end of a demangled name: `String::clone` for `<alloc::string::String as core::clone::Clone>::clone`.
pub fn label(name: &str) -> Cow<'_, str> {
    let label = match script_label(name) {
        Some(function) => return function.into(),
        None if name.starts_with("(below") || name.contains('/') => return name.into(),
        None if !name.contains([':', '<', '(']) => return c_label(name).into(),
        None if is_cpp(name) => cpp_label(name),
        None => rust_label(name),
    };
    if label.is_empty() { name.into() } else { label.into() }
}

/// V8 writes `JS:*name script:line:column`, where the sign tells how far the function was optimised.
fn script_label(name: &str) -> Option<&str> {
    let rest =
        ["JS:", "LazyCompile:", "Function:", "Script:", "Eval:"].iter().find_map(|kind| name.strip_prefix(kind))?;
    let (function, place) = rest.trim_start_matches(['*', '~', '^', '+']).rsplit_once(' ')?;
    Some(if function.is_empty() { super::base_name(place) } else { function })
}

/// The C library has a version of a function for each kind of processor, and versions for old programs.
fn c_label(name: &str) -> &str {
    let name = name.split_once("@@").map_or(name, |(function, _)| function);
    let variant = |kind: &&str| name.strip_prefix("__")?.split_once(*kind).map(|(function, _)| function);
    ["_avx", "_sse2", "_ssse3", "_sse4", "_evex"].iter().find_map(variant).unwrap_or(name)
}

fn cpp_label(name: &str) -> String {
    // A lambda goes by the function that it is written in, and its own name may hold any type.
    let outside = |stretch: Range<usize>| name[stretch.clone()].find("::{lambda").map(|at| stretch.start + at);
    match outside_brackets(name).find_map(outside) {
        Some(end) => function_label(&name[..end]) + "::{lambda}",
        None => function_label(name),
    }
}

fn function_label(name: &str) -> String {
    let parts = CppName::of(name);
    let scope = parts.plain_scope(name);
    let class = scope.rsplit("::").find(|segment| !segment.is_empty() && !segment.starts_with("__"));
    let function = super::untemplated(&name[parts.last_segment..parts.end]);
    let function = function.split("[abi:").next().unwrap_or(function).trim_end();
    class.map_or(function.into(), |class| format!("{class}::{function}"))
}

fn rust_label(name: &str) -> String {
    let Outline { of_type, of_trait, path } = Outline::new(name);
    let last = |path: &str| path.rsplit("::").next().unwrap_or_default().to_owned();
    let mut segments = Vec::from_iter(path.split("::").filter(|segment| !segment.is_empty()));
    let is_closure = segments.last() == Some(&"{}");
    segments.retain(|&segment| segment != "{}" && segment != ANY_TYPE);
    let function = segments.pop().unwrap_or_default();
    let of_type = of_type.filter(|path| path != ANY_TYPE);
    // A module says little, but a type does. C++ without parameters comes here too, and its classes have any case.
    let scope = segments.pop().filter(|scope| scope.starts_with(char::is_uppercase) || function.len() <= "clone".len());
    let label = match (of_type, of_trait) {
        (Some(dropped), None) => format!("{function}<{}>", last(&dropped)),
        (Some(scope), _) | (None, Some(scope)) => format!("{}::{function}", last(&scope)),
        (None, None) => scope.map_or(function.into(), |scope| format!("{scope}::{function}")),
    };
    match is_closure {
        true if label.is_empty() => "{closure}".into(),
        true => label + "::{closure}",
        false => label,
    }
}

#[test]
fn a_label_keeps_the_telling_end() {
    for (name, short) in [
        ("<alloc::string::String as core::clone::Clone>::clone", "String::clone"),
        ("<&T as core::fmt::Display>::fmt", "Display::fmt"),
        ("<app::Router<u8>>::count::<u16>", "Router::count"),
        ("app::stats::by_user::{{closure}}", "by_user::{closure}"),
        ("core::ptr::drop_in_place<alloc::vec::Vec<u8>>", "drop_in_place<Vec>"),
        ("void std::vector<a::B, std::allocator<a::B> >::push_back<int>(a::B const&)", "vector::push_back"),
        ("(anonymous namespace)::total[abi:cxx11](int)", "total"),
        ("shop::sum(int)::{lambda(int)#1}::operator()(int) const", "shop::sum::{lambda}"),
        ("main::{lambda}::operator()", "main::{lambda}"),
        ("a::run::{lambda(b::type)#1}::operator()<int>", "a::run::{lambda}"),
        ("a::B std::operator+<char, a::C<char> >(char const*)", "std::operator+"),
        ("a::B& a::operator<< <char>(a::B&)", "a::operator<<"),
        ("Money::operator<(Money const&) const", "Money::operator<"),
        ("JS:*sumTo /app/sum.js:1:15", "sumTo"),
        ("php::array_map", "array_map"),
        ("Page->title", "Page->title"),
        ("__memcpy_avx_unaligned_erms", "memcpy"),
        ("exp@@GLIBC_2.29", "exp"),
        ("(below main)", "(below main)"),
    ] {
        assert_eq!(label(name), short);
    }
}
