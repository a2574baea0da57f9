//! What an executable does in a run, judged by its path: it is the user's program, or it starts or builds that.

use super::base_name;

/// What an executable does in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A shell, or a command such as `env` that runs another.
    Starter,
    /// Cargo or rustup, which build a program and then start it.
    Cargo,
    /// A compiler, a linker, or a tool such as make that runs them.
    BuildTool,
    /// Any other of the system's commands, such as `cat`.
    Utility,
    /// What the user most likely wants to measure.
    Program,
}

const STARTERS: &str = "sh ash bash dash ksh mksh zsh fish csh tcsh busybox env timeout nice nohup stdbuf setarch \
    setpriv setsid taskset numactl chrt ionice flock time xargs runuser unshare";
const BUILD_TOOLS: &str = "make gmake ninja cmake ctest just ccache sccache cc1 cc1plus f951 lto1 lto-wrapper collect2 \
    rustc rustdoc clippy-driver go";
/// These may have a target in front of their name and a version behind it, as `x86_64-linux-gnu-gcc-12` has.
const TOOLCHAIN: &str = "cc c++ gcc g++ cpp gfortran clang clang++ as ar ranlib ld ld.bfd ld.gold ld.lld ld.mold lld \
    mold objcopy strip";
/// An interpreter runs the user's code, wherever it is installed.
const INTERPRETERS: &str = "python pypy node nodejs deno bun ruby perl php java lua luajit";

/// Whether it is an interpreter, or the shared library that holds one.
pub(crate) fn is_interpreter(path: &str) -> bool {
    let name = base_name(path);
    let name = if name.contains(".so") { name.trim_start_matches("lib") } else { name };
    let end = name.find(|c: char| c.is_ascii_digit() || c == '.').unwrap_or(name.len());
    INTERPRETERS.split_ascii_whitespace().any(|known| known == &name[..end])
}

impl Role {
    pub fn of(path: &str) -> Self {
        let name = base_name(path);
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        let is_among = |names: &str, name: &str| names.split_ascii_whitespace().any(|known| known == name);
        // Someone who works on a shell or a compiler runs it from a build folder.
        let is_installed = ["/bin/", "/sbin/", "/lib/", "/libexec/"].iter().any(|folder| path.contains(folder));
        let folder = path.strip_suffix(name).unwrap_or_default();
        if path.contains("/pkg/tool/") {
            Self::BuildTool
        } else if !is_installed || is_interpreter(path) {
            Self::Program
        } else if is_among(STARTERS, name) {
            Self::Starter
        } else if matches!(name, "cargo" | "rustup" | "cargo-nextest") {
            Self::Cargo
        } else if is_among(BUILD_TOOLS, name)
            || unversioned.rsplit('-').next().is_some_and(|it| is_among(TOOLCHAIN, it))
        {
            Self::BuildTool
        } else if matches!(folder, "/bin/" | "/sbin/" | "/usr/bin/" | "/usr/sbin/") {
            Self::Utility
        } else {
            Self::Program
        }
    }

    /// Of the executables of a run, those that rank highest are the user's own.
    pub fn rank(self) -> u8 {
        match self {
            Self::Starter => 0,
            Self::Cargo | Self::BuildTool | Self::Utility => 1,
            Self::Program => 2,
        }
    }
}

#[test]
fn a_tool_is_known_by_its_name_where_it_is_installed() {
    for (path, role) in [
        ("/usr/bin/dash", Role::Starter),
        ("/src/dash/dash", Role::Program),
        ("/home/me/.cargo/bin/cargo", Role::Cargo),
        ("/src/cargo/target/release/cargo", Role::Program),
        ("/usr/bin/x86_64-linux-gnu-g++-12", Role::BuildTool),
        ("/usr/lib/gcc/x86_64-linux-gnu/12/cc1", Role::BuildTool),
        ("/usr/bin/cat", Role::Utility),
        ("/usr/bin/python3.11", Role::Program),
        ("/src/build/bin/app", Role::Program),
    ] {
        assert_eq!(Role::of(path), role, "{path}");
    }
}
