//! Whose code a path or a name stands for. Only the text is looked at, so a profile from another machine is judged alike.

use super::base_name;

/// Whose code a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// The profiled project's.
    Own,
    /// A dependency's.
    Library,
    /// The language's runtime and standard library, or the operating system's.
    System,
}

/// Toolchains keep their sources and headers below these.
const TOOLCHAIN_FOLDERS: [&str; 12] = [
    "/rustc/",
    "/rust/deps/",
    "/rustlib/",
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/libstdc++-v3/",
    "/libgcc/",
    "/sysdeps/",
    "/glibc-",
    "/usr/lib/go",
    "/usr/local/go/",
];

/// Package managers, and projects that copy their dependencies, keep them below these.
pub(crate) const DEPENDENCY_FOLDERS: [&str; 17] = [
    "/registry/src/",
    "/git/checkouts/",
    "/vendor/",
    "/third_party/",
    "/third-party/",
    "/thirdparty/",
    "/3rdparty/",
    "/_deps/",
    "/subprojects/",
    "/node_modules/",
    "/site-packages/",
    "/dist-packages/",
    "/.conan",
    "/vcpkg",
    "/gems/",
    "/pkg/mod/",
    "/nix/store/",
];

/// Installed libraries and their headers are below these.
const INSTALLED_FOLDERS: [&str; 8] = [
    "/usr/lib",
    "/lib/",
    "/lib64/",
    "/usr/include/",
    "/usr/local/lib",
    "/usr/local/include/",
    "/usr/share/",
    "/nix/store/",
];

/// The libraries that a program has without asking for them, by the start of their file's name.
const RUNTIME_LIBRARIES: [&str; 15] = [
    "ld",
    "libc",
    "libm",
    "libmvec",
    "libdl",
    "librt",
    "libpthread",
    "libutil",
    "libresolv",
    "libgcc_s",
    "libstdc++",
    "libc++",
    "libc++abi",
    "libunwind",
    "libstd",
];

impl Origin {
    /// The word for it in tables and JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Own => "own",
            Self::Library => "library",
            Self::System => "system",
        }
    }

    /// Judges a source file by its path. `None` if the path is unknown.
    pub(crate) fn of_file(path: &str) -> Option<Self> {
        if matches!(path, "" | "???") {
            return None;
        }
        // A relative path may start with one of the folders.
        let rooted = format!("/{}", path.replace('\\', "/"));
        let is_under = |folders: &[&str]| folders.iter().any(|folder| rooted.contains(folder));
        let is_rust_library = ["library/core/", "library/alloc/", "library/std/"].iter().any(|it| path.starts_with(it));
        let is_built_in = matches!(path, "php:internal" | "~" | "<built-in>") || path.starts_with("<frozen ");
        let is_c_header = path.starts_with("/usr/include/") && (path.contains("/bits/") || path.contains("/sys/"));
        Some(if is_under(&TOOLCHAIN_FOLDERS) || is_rust_library || is_built_in || is_c_header {
            Self::System
        } else if is_under(&DEPENDENCY_FOLDERS) {
            Self::Library
        } else if is_under(&["/lib/python", "/lib/ruby/", "/lib/perl"]) {
            Self::System
        } else if is_installed(path) {
            Self::Library
        } else {
            Self::Own
        })
    }

    /// Judges an executable or a library by its path. An executable is the user's own, wherever it is installed.
    pub(crate) fn of_object(path: &str) -> Self {
        let name = base_name(path);
        let is_shared = is_shared_library(path);
        let stem = name.split(['.', '-']).next().unwrap_or(name);
        if is_shared && (RUNTIME_LIBRARIES.contains(&stem) || stem.starts_with("vgpreload")) {
            Self::System
        } else if is_shared && (is_installed(path) || DEPENDENCY_FOLDERS.iter().any(|folder| path.contains(folder))) {
            Self::Library
        } else {
            Self::Own
        }
    }
}

fn is_installed(path: &str) -> bool {
    INSTALLED_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

pub(crate) fn is_shared_library(path: &str) -> bool {
    let name = base_name(path);
    name.ends_with(".so") || name.contains(".so.")
}
