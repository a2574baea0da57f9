//! Which profiled objects may be the binary.

use std::path::Path;

use crate::binary::Binary;
use crate::model::NameId;
use crate::profile::Profile;
use crate::symbol::base_name;

pub(crate) fn is_library(path: &str) -> bool {
    let name = base_name(path);
    name.ends_with(".so") || name.contains(".so.")
}

/// Whether the object has the binary's file name, before or after following links.
pub(super) fn is_namesake(object: &str, binary: &Binary) -> bool {
    let same = |path: &Path| path.file_name().is_some_and(|name| name == base_name(object));
    same(binary.path()) || binary.path().canonicalize().is_ok_and(|path| same(&path))
}

/// Whether cargo built the object as a benchmark or a test: `deps/NAME-HASH`, a program in
/// `build/PACKAGE/HASH/out`, or one below cargo-codspeed's folder.
pub(super) fn is_cargo_benchmark(path: &str) -> bool {
    let is_hash = |hash: &str| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    match Vec::from_iter(path.rsplit('/'))[..] {
        [name, "deps", ..] if name.rsplit_once('-').is_some_and(|(_, hash)| is_hash(hash)) => true,
        _ if is_library(path) => false,
        [name, "out", hash, _package, "build", ..] if is_hash(hash) => {
            !name.replace('-', "_").starts_with("build_script_")
        }
        [_, ref folders @ ..] => folders.contains(&"codspeed"),
        [] => false,
    }
}

/// The name of the crate that cargo built an object from.
pub(super) fn crate_name(path: &str) -> String {
    let name = base_name(path);
    name.rsplit_once('-').filter(|(_, hash)| hash.len() == 16).map_or(name, |(name, _)| name).replace('-', "_")
}

/// The objects to compare with the binary: benchmarks and those of its name, or else all that could hold its code.
pub(super) fn candidates(
    profile: &Profile,
    binary: &Binary,
    all_executables: bool,
    chosen: impl Fn(NameId) -> Option<bool>,
) -> Vec<NameId> {
    let mut objects: Vec<_> = profile.functions().map(|(_, function)| function.object).collect();
    objects.sort_unstable();
    objects.dedup();
    objects.retain(|&object| object != NameId::UNKNOWN);
    let named = objects.iter().any(|&object| is_namesake(profile.name(object), binary));
    objects.retain(|&object| {
        let path = profile.name(object);
        chosen(object).unwrap_or_else(|| match named {
            _ if is_cargo_benchmark(path) || all_executables && !is_library(path) && !binary.is_library() => true,
            true => is_namesake(path, binary),
            // A static executable has all of libc's names, whatever program it is.
            false => !is_library(path) || binary.is_library(),
        })
    });
    objects.sort_by_key(|&object| profile.name(object));
    objects
}

#[cfg(test)]
mod tests {
    use super::is_cargo_benchmark;

    #[test]
    fn benchmarks_are_known_in_both_of_cargos_layouts() {
        for (path, expected) in [
            ("deps/speed-0123456789abcdef", true),
            ("build/shop/0123456789abcdef/out/speed-0123456789abcdef", true),
            ("build/shop/0123456789abcdef/out/speed", true),
            ("build/shop/0123456789abcdef/out/build_script_build", false),
            ("build/shop/0123456789abcdef/out/libz.so", false),
            ("build/shop/linux/out/speed", false),
            ("codspeed/shop/speed", true),
            ("codspeed", false),
        ] {
            assert_eq!(is_cargo_benchmark(&format!("/src/target/release/{path}")), expected, "{path}");
        }
    }
}
