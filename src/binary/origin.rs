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

/// The objects to compare with the binary: those of its name, or else all of its kind.
pub(super) fn candidates(profile: &Profile, binary: &Binary, chosen: impl Fn(NameId) -> Option<bool>) -> Vec<NameId> {
    let mut objects: Vec<_> = profile.functions().map(|(_, function)| function.object).collect();
    objects.sort_unstable();
    objects.dedup();
    objects.retain(|&object| object != NameId::UNKNOWN);
    let named = objects.iter().any(|&object| is_namesake(profile.name(object), binary));
    objects.retain(|&object| {
        let path = profile.name(object);
        chosen(object).unwrap_or_else(|| match named {
            true => is_namesake(path, binary),
            // A static executable has all of libc's names, whatever program it is.
            false => is_library(path) == binary.is_library(),
        })
    });
    objects.sort_by_key(|&object| profile.name(object));
    objects
}
