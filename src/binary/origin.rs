//! Which profiled objects may be the binary.

use std::path::Path;

use super::Binary;
use crate::callgrind::NameId;
use crate::profile::Profile;

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn is_library(path: &str) -> bool {
    let name = file_name(path);
    name.ends_with(".so") || name.contains(".so.")
}

/// Whether the object has the binary's file name, before or after following links.
pub(super) fn is_namesake(object: &str, binary: &Binary) -> bool {
    let same = |path: &Path| path.file_name().is_some_and(|name| name == file_name(object));
    same(binary.path()) || binary.path().canonicalize().is_ok_and(|path| same(&path))
}

/// Whether cargo built the object as a benchmark or a test: `deps/NAME-HASH`, or below cargo-codspeed's folder.
pub(super) fn is_cargo_benchmark(path: &str) -> bool {
    let mut folders = path.rsplit('/').skip(1);
    let is_hash = |hash: &str| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    let hashed = path.rsplit_once('-').is_some_and(|(_, hash)| is_hash(hash));
    hashed && folders.clone().next() == Some("deps") || !is_library(path) && folders.any(|folder| folder == "codspeed")
}

/// The name of the crate that cargo built an object from.
pub(super) fn crate_name(path: &str) -> String {
    let name = file_name(path);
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
