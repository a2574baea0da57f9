//! Whose code a path or a name stands for. Only the text is looked at, so a profile from another machine is judged alike.

use super::role::is_interpreter;
use super::{base_name, without_dots};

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
const TOOLCHAIN_FOLDERS: [&str; 14] = [
    "/python-build.",
    "/src/conda/python-",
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

/// Managers of interpreters install them, and the libraries that they need, below these.
const MANAGED_FOLDERS: &str = "/.pyenv/ /miniconda /anaconda /miniforge /mambaforge /micromamba/ /.conda/ /conda/ /.pixi/ \
    /uv/python/ /hostedtoolcache/ /.nvm/ /.rbenv/ /.rvm/ /.asdf/ /mise/installs/";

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
        let rooted = format!("/{}", without_dots(path).replace('\\', "/"));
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
        } else if is_installed(&without_dots(path)) || is_managed(path) {
            Self::Library
        } else {
            Self::Own
        })
    }

    /// Judges an executable or a library by its path. An executable is the user's own, wherever it is installed,
    /// unless it is an interpreter that pyenv, conda or the like has installed.
    pub(crate) fn of_object(path: &str) -> Self {
        let name = base_name(path);
        let is_shared = is_shared_library(path);
        let stem = name.split(['.', '-']).next().unwrap_or(name);
        let is_runtime = is_shared && (RUNTIME_LIBRARIES.contains(&stem) || stem.starts_with("vgpreload"));
        if is_runtime || path.contains("/lib-dynload/") || is_interpreter(path) && is_managed(path) {
            Self::System
        } else if is_shared
            && (is_installed(path) || is_managed(path) || DEPENDENCY_FOLDERS.iter().any(|folder| path.contains(folder)))
        {
            Self::Library
        } else {
            Self::Own
        }
    }
}

/// Whether a Python extension was built from this source file of the user's, and then installed: both lie in the folder
/// around the virtual environment, or in one home folder. A wheel from elsewhere has the paths of another machine.
pub(crate) fn is_built_in_place(object: &str, source: &str) -> bool {
    let Some((environment, _)) = object.split_once("/lib/python").filter(|(_, rest)| rest.contains("/site-packages/"))
    else {
        return false;
    };
    let home = environment
        .strip_prefix("/home/")
        .and_then(|rest| rest.find('/'))
        .map(|end| &environment[.."/home/".len() + end]);
    let around = home
        .or(environment.rsplit_once('/').map(|(around, _)| around))
        .filter(|around| !matches!(*around, "" | "/usr" | "/tmp"));
    let source = without_dots(source);
    let inside = around.and_then(|around| source.strip_prefix(around)).filter(|inside| inside.starts_with('/'));
    inside.is_some_and(|inside| !inside.contains("/.")) && Origin::of_file(&source) == Some(Origin::Own)
}

fn is_managed(path: &str) -> bool {
    MANAGED_FOLDERS.split_ascii_whitespace().any(|folder| path.contains(folder))
}

fn is_installed(path: &str) -> bool {
    INSTALLED_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

pub(crate) fn is_shared_library(path: &str) -> bool {
    let name = base_name(path);
    name.ends_with(".so") || name.contains(".so.")
}
