//! What a function is called in its source, whatever the compiler made of it.

use super::outline::Outline;
use super::qualified::{CppName, is_cpp};
use super::{demangle, normalized_name, suffix};

/// The name as people should see it in a comparison: demangled, and without hashes or the marks of clones.
pub(crate) fn display_name(raw: &str) -> String {
    let demangled = demangle(raw);
    let name = normalized_name(&demangled);
    // Other languages have dots in their names.
    let is_clone = suffix::pieces(suffix::split(&name).1).any(|piece| suffix::CLONE_KINDS.contains(&piece));
    if is_clone { suffix::split(&name).0.into() } else { name.into() }
}

/// A key that a function, its clones, its instances and its inlined copies share. Overloads share it too, since debug
/// information does not always give an inlined function's parameters.
pub(crate) fn source_name(raw: &str) -> String {
    let name = display_name(raw);
    if !name.contains(['<', '(', '{']) || name.contains('/') || name.starts_with("(below") {
        return name;
    }
    if !is_cpp(&name) && !name.contains("{lambda") {
        let Outline { of_type, of_trait, path } = Outline::new(&name);
        return Vec::from_iter(of_type.into_iter().chain(of_trait).chain([path])).join(" ");
    }
    let parts = CppName::of(&name);
    let scope = parts.plain_scope(&name);
    let function = super::untemplated(&name[parts.last_segment..parts.end]);
    let segments = scope.split("::").chain([function]).map(|segment| segment.split("[abi:").next().unwrap_or(segment));
    let outside_lambdas = segments.take_while(|segment| !segment.starts_with("{lambda"));
    let mut key = Vec::from_iter(outside_lambdas.filter(|segment| !segment.is_empty())).join("::");
    if name.contains("::{lambda") && !name[parts.start..parts.end].contains("{lambda") || scope.contains("{lambda") {
        key += "::{lambda}";
    }
    key
}

#[test]
fn a_function_and_its_copies_have_one_source_name() {
    for names in [
        ["append", "append.constprop.0", "append.part.0.cold"],
        ["shop::tax", "long shop::tax<int>(int) [clone .isra.0]", "_ZN4shop3taxEl"],
        ["app::Map<K>::get", "<app::Map<u8>>::get::<u16>", "app::Map<K>::get::h0123456789abcdef"],
    ] {
        assert_eq!(names.map(source_name), [(); 3].map(|()| source_name(names[0])), "{names:?}");
    }
    assert_ne!(source_name("f(int)"), source_name("f(int)::{lambda(int)#1}::operator()(int) const"));
    assert_ne!(source_name("json.loads"), source_name("json.dumps"));
}
