//! What the name of a profile's file says: valgrind writes `BASE[.PART][-THREAD]`, and `BASE` often holds the PID.

use crate::callgrind::Header;

const DEFAULT_PREFIXES: [&str; 2] = ["callgrind.out", "cachegrind.out"];

/// Whether a user would take the file for a profile.
pub(super) fn is_named_like_profile(name: &str) -> bool {
    let name = [".gz", ".zst", ".xz", ".bz2"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let is_other_tool = ["massif.", "dhat.", "exp-bbv."].iter().any(|tool| name.starts_with(tool));
    DEFAULT_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || name.ends_with(".out") && !is_other_tool
}

/// The name under which the next run writes the same file: its path, less the process, the part and the thread.
///
/// A name that is only a process id leaves its folder, and at the top it leaves nothing.
pub(super) fn stable_path(path: &str, header: &Header) -> Option<String> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let mut name = name.strip_suffix(".gz").unwrap_or(name);
    if let Some(thread) = header.thread {
        name = name.strip_suffix(&format!("-{thread:02}")).unwrap_or(name);
    }
    let is_last_dump = header.trigger.as_deref().is_none_or(|trigger| trigger == "Program termination");
    if let Some(part) = header.part.filter(|_| !is_last_dump) {
        name = name.strip_suffix(&format!(".{part}")).unwrap_or(name);
    }
    let is_pid = |word: &str| match header.pid {
        Some(pid) => word.strip_prefix("pid").unwrap_or(word).parse() == Ok(pid),
        // Cachegrind and Xdebug do not state it.
        None => word.parse::<u64>().is_ok(),
    };
    let is_default = |word: &str| matches!(word, "callgrind" | "cachegrind" | "out");
    let words = || name.split(['.', '-', '_']);
    if words().any(is_pid) && words().all(|word| is_pid(word) || is_default(word)) {
        return (!folder.is_empty()).then(|| folder.to_owned());
    }
    let separators = ['.', '-', '_'];
    let is_kept = |piece: &&str| header.pid.is_none() || !is_pid(piece.trim_end_matches(separators));
    let name = String::from_iter(name.split_inclusive(separators).filter(is_kept));
    let name = name.trim_end_matches(separators);
    Some(if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") })
}

/// Sorts numbers by value, and valgrind's final `BASE-TID` after its `BASE.PART-TID`.
pub(super) fn dump_order(name: &str) -> Vec<(u8, usize, Vec<u8>)> {
    let name = name.strip_suffix(".gz").unwrap_or(name);
    let tokens = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let tokens = tokens.map(|token| match token {
        [b'0'..=b'9', ..] => vec![(1, token.len(), token.to_vec())],
        text => text.iter().map(|&byte| (if byte == b'.' { 0 } else { 2 }, 0, vec![byte])).collect(),
    });
    tokens.flatten().chain([(1, 0, Vec::new())]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dumps_sort_in_the_order_they_were_written() {
        let written = ["cg.out.9.1-01", "cg.out.9.2-01", "cg.out.9.10-01", "cg.out.9-01", "cg.out.10.1", "cg.out.10"];
        let mut sorted = written;
        sorted.reverse();
        sorted.sort_by_key(|name| dump_order(name));
        assert_eq!(sorted, written);
    }

    #[test]
    fn a_stable_path_has_no_process_part_or_thread() {
        let mut header = Header::default();
        (header.pid, header.part, header.thread) = (Some(77), Some(2), Some(1));
        header.trigger = Some("--dump-every-bb=1000".into());
        for (path, stable) in [
            ("77.out", None),
            ("callgrind.out.77.2-01", None),
            ("sort/callgrind.out.77", Some("sort")),
            ("sort.out.pid77.gz", Some("sort.out")),
            ("a/sort.77.out.2", Some("a/sort.out")),
            ("1000.out", Some("1000.out")),
        ] {
            assert_eq!(stable_path(path, &header).as_deref(), stable, "{path}");
        }
    }
}
