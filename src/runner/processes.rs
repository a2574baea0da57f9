//! Finds running processes in `/proc`.

use std::fs;
use std::sync::OnceLock;

use foldhash::HashMap;

/// The children that a shell gave this process before it became regrind, as with `> >(tee log)`.
static INHERITED: OnceLock<Vec<u32>> = OnceLock::new();

pub(super) fn note_inherited_children() {
    INHERITED.get_or_init(|| children_by_parent().remove(&std::process::id()).unwrap_or_default());
}

/// All that this process has started and that still runs, parents before their children.
pub(crate) fn descendants() -> Vec<u32> {
    let mut children = children_by_parent();
    let mut found = children.remove(&std::process::id()).unwrap_or_default();
    found.retain(|pid| INHERITED.get().is_none_or(|inherited| !inherited.contains(pid)));
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(parent).unwrap_or_default());
        next += 1;
    }
    found
}

/// The processes that have this word on their command line.
pub(crate) fn with_argument(word: &str) -> Vec<u32> {
    let has_word = |line: Vec<u8>| line.split(|&byte| byte == 0).any(|argument| argument == word.as_bytes());
    all().filter(|pid| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(has_word)).collect()
}

fn all() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn children_by_parent() -> HashMap<u32, Vec<u32>> {
    let mut children = HashMap::<u32, Vec<u32>>::default();
    for pid in all() {
        if let Some(parent) = parent_if_running(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    children
}

fn parent_if_running(pid: u32) -> Option<u32> {
    /// The place of the number of threads among the fields behind the name.
    const THREADS: usize = 17;
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name stands in parentheses, and may hold any character.
    let fields = Vec::from_iter(stat.rsplit_once(") ")?.1.split(' '));
    // A process whose first thread has ended is shown as a zombie while the others run on.
    let has_ended = matches!(fields[0], "Z" | "X") && fields.get(THREADS).is_none_or(|&threads| threads == "1");
    fields.get(1).filter(|_| !has_ended)?.parse().ok()
}
