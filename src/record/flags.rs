//! The flags that the user has for valgrind, from all places where valgrind looks for them.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Options, Purpose};

impl Options {
    /// Those of the command line.
    pub(super) fn flags(&self) -> impl Iterator<Item = String> {
        self.valgrind_flags.iter().filter_map(|flag| for_callgrind(&flag.to_string_lossy()))
    }

    /// Those of `~/.valgrindrc`, of VALGRIND_OPTS, of `./.valgrindrc` and of the command line. A later one wins.
    pub(super) fn all_flags(&self) -> impl Iterator<Item = String> {
        let mut texts = Vec::new();
        if !self.flags().any(|flag| flag == "--command-line-only=yes") {
            let home = std::env::var_os("HOME").map(std::path::PathBuf::from);
            texts.extend(home.as_deref().and_then(configuration));
            texts.extend(std::env::var("VALGRIND_OPTS"));
            texts.extend(configuration(Path::new(".")).filter(|_| home != std::env::current_dir().ok()));
        }
        let configured = texts.iter().flat_map(|text| text.split_whitespace()).filter_map(for_callgrind);
        Vec::from_iter(configured).into_iter().chain(self.flags())
    }

    /// The value that the user gave a flag last.
    pub(super) fn value_of(&self, name: &str) -> Option<String> {
        self.all_flags().filter_map(|flag| Some(flag.strip_prefix(name)?.strip_prefix('=')?.into())).last()
    }

    pub(super) fn wants_whole_stacks(&self) -> bool {
        self.purpose == Purpose::Stacks && self.value_of("--separate-callers").is_none()
    }

    pub(super) fn combines_dumps(&self) -> bool {
        self.value_of("--combine-dumps").is_none_or(|value| value != "no")
    }

    pub(super) fn follows_exec(&self) -> bool {
        self.value_of("--trace-children").is_none_or(|value| value != "no")
    }

    /// Whether the user has left some programs out.
    pub(super) fn skips_programs(&self) -> bool {
        !self.follows_exec() || self.all_flags().any(|flag| flag.starts_with("--trace-children-skip"))
    }
}

/// The `.valgrindrc` of a folder. Valgrind passes over one that another user could have written.
fn configuration(folder: &Path) -> Option<String> {
    let path = folder.join(".valgrindrc");
    let file = path.metadata().ok()?;
    let is_safe = file.is_file() && file.uid() == rustix::process::geteuid().as_raw() && file.mode() & 0o002 == 0;
    is_safe.then(|| crate::text::read(&path).ok())?
}

/// `--callgrind:flag` means `--flag`, and a flag with another tool's name means nothing.
fn for_callgrind(flag: &str) -> Option<String> {
    match flag.strip_prefix("--").and_then(|rest| rest.split_once(':')).filter(|(tool, _)| !tool.contains('=')) {
        Some((tool, rest)) => (tool == "callgrind").then(|| format!("--{rest}")),
        None => Some(flag.into()),
    }
}
