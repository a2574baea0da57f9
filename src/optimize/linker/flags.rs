//! How to hand each format to the linker.

use std::path::Path;

use super::quoting::shell_word;
use crate::binary::is_library;

/// A kind of file that a linker takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Symbols, for lld's `--symbol-ordering-file`.
    Lld,
    /// Sections, for gold's `--section-ordering-file`.
    Gold,
    /// A script for GNU ld and lld.
    Script,
    /// Mach-O symbols, for `-order_file`.
    Ld64,
    /// Call counts, for lld's `--call-graph-ordering-file`. The order is then lld's own.
    CallGraph,
}

/// The command that builds `program` again, up to the `--` before rustc's flags. Cargo passes such
/// flags to one target only, so a package that also has a library needs the target named.
pub fn cargo_rustc(program: Option<&Path>) -> String {
    let name = program.and_then(Path::file_name).map_or("NAME".into(), |name| name.to_string_lossy());
    let target = match program.and_then(Path::parent) {
        _ if is_library(&name) => "--lib".into(),
        Some(folder) if folder.ends_with("examples") => format!("--example {}", shell_word(&name)),
        _ => format!("--bin {}", shell_word(&name)),
    };
    format!("cargo rustc --release {target} --")
}

impl Format {
    /// What to add to a `cc` command to link with the file at `path`, quoted for a shell.
    pub fn cc_flags(self, path: &str) -> String {
        self.flags(path, "")
    }

    /// The same for [`cargo_rustc`], which needs an absolute path.
    pub(crate) fn rustc_flags(self, path: &str) -> String {
        self.flags(path, "-Clink-arg=")
    }

    fn flags(self, path: &str, prefix: &str) -> String {
        let quiet = || "--no-warn-symbol-ordering".to_owned();
        let (linker, options) = match self {
            Self::Lld => (Some("lld"), vec![format!("--symbol-ordering-file={path}"), quiet()]),
            Self::Gold => (Some("gold"), vec![format!("--section-ordering-file={path}")]),
            Self::Script => (None, vec!["-T".into(), path.into()]),
            Self::Ld64 => (None, vec!["-order_file".into(), path.into()]),
            Self::CallGraph => (Some("lld"), vec![format!("--call-graph-ordering-file={path}"), quiet()]),
        };
        let mut flags = Vec::from_iter(linker.map(|linker| format!("-fuse-ld={linker}")));
        // `-Wl` would split the path at a comma.
        if path.contains(',') {
            flags.extend(options.into_iter().flat_map(|option| ["-Xlinker".into(), option]));
        } else {
            flags.push(format!("-Wl,{}", options.join(",")));
        }
        flags.iter().map(|flag| shell_word(&format!("{prefix}{flag}")).into_owned()).collect::<Vec<_>>().join(" ")
    }
}
