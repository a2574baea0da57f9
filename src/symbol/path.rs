//! The paths of source files and objects as a profile spells them, which may be another system's way.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

/// The last component of a path.
pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The last component, without the hash that cargo gives an executable.
pub(crate) fn normalized_file_name(path: &str) -> &str {
    let name = base_name(path);
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map_or(name, |(name, _)| name)
}

/// The path without its `.`, and without each `..` that a folder before it cancels.
pub(crate) fn clean_path(path: &str) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if clean.file_name().is_some() => _ = clean.pop(),
            other => clean.push(other),
        }
    }
    clean
}

/// The same as text. An out-of-tree build has its sources at `build/../src`.
pub(crate) fn without_dots(path: &str) -> Cow<'_, str> {
    if path.contains("/.") { clean_path(path).to_string_lossy().into_owned().into() } else { path.into() }
}
