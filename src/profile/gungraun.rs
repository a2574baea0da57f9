//! The names that gungraun, formerly iai-callgrind, gives its files.
//!
//! A benchmark has a folder `NAME`, and in it files called `TOOL.NAME[.PID][.tTHREAD][.pPART].out`. The previous
//! run's end in `.old`, and those of a saved baseline in `.base@BASELINE`.

use std::sync::LazyLock;

use regex::Regex;

use crate::symbol::base_name;

/// Which of the runs that a folder keeps side by side a file belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Generation {
    /// The latest run.
    Current,
    /// The run before it, in `.old` files.
    Previous,
    /// The baseline that was saved under this name, in `.base@NAME` files.
    Saved(String),
}

impl Generation {
    pub(super) fn of(file_name: &str) -> Self {
        // Releases before 0.14 put the process id last.
        let last = file_name.rsplit('.').find(|&word| word != "gz" && !word.starts_with('#') && !is_number(word));
        match last.filter(|&word| word != file_name) {
            Some("old") => Self::Previous,
            Some(word) => word.strip_prefix("base@").map_or(Self::Current, |name| Self::Saved(name.into())),
            None => Self::Current,
        }
    }
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The tools that write the callgrind format, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tool {
    Callgrind,
    Cachegrind,
    /// The execution trees of memcheck, massif and helgrind count bytes, so they never stand for a benchmark.
    Other,
}

/// A file that gungraun wrote.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct BenchmarkFile {
    /// The path of the benchmark's folder.
    pub benchmark: String,
    pub tool: Tool,
}

static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let tool = "callgrind|cachegrind|dhat|massif|memcheck|helgrind|drd|exp-bbv";
    let process = r"(?:\.[0-9]+)?(?:\.t[0-9]+)?(?:\.p[0-9]+)?";
    let pattern = format!(r"^({tool})\.([^0-9].*?){process}\.(out|log|xtree|xleak)(?:\.|$)");
    Regex::new(&pattern).expect("the pattern is valid")
});

impl BenchmarkFile {
    /// `path` is relative to the folder that is searched, with `/` between its components.
    pub fn parse(path: &str) -> Option<Self> {
        let (folder, file_name) = path.rsplit_once('/').unwrap_or(("", path));
        let (_, [tool, name, kind]) = FILE_NAME.captures(file_name)?.extract();
        let tool = match (tool, kind) {
            ("callgrind", "out" | "log") => Tool::Callgrind,
            ("cachegrind", "out" | "log") => Tool::Cachegrind,
            _ => Tool::Other,
        };
        // The folder's name settles whether a last number belongs to the benchmark's name or is a process id.
        let folder_name = base_name(folder);
        let after_tool = file_name.split_once('.')?.1;
        let benchmark = match after_tool.strip_prefix(folder_name) {
            _ if folder.is_empty() => name.to_owned(),
            Some(rest) if rest.starts_with('.') => folder.to_owned(),
            _ => format!("{folder}/{name}"),
        };
        Some(Self { benchmark, tool })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processes_threads_and_parts_belong_to_one_benchmark() {
        for ending in ["out", "4711.out", "t02.p1.out", "4711.t1.p03.out.old", "out.#4711", "out.base@main"] {
            let file = BenchmarkFile::parse(&format!("app/all/sort.large/callgrind.sort.large.{ending}")).unwrap();
            assert_eq!((&*file.benchmark, file.tool), ("app/all/sort.large", Tool::Callgrind), "{ending}");
        }
        for name in ["callgrind.out.4711", "callgrind.4711.out", "4711.out", "sort.out"] {
            assert_eq!(BenchmarkFile::parse(name), None, "{name}");
        }
    }

    #[test]
    fn the_ending_tells_the_generation() {
        let names = ["a.out", "callgrind.f.old.out", "a.out.old", "a.out.old.#12", "a.out.base@v1.gz", "old"];
        use Generation::*;
        assert_eq!(names.map(Generation::of), [Current, Current, Previous, Previous, Saved("v1".into()), Current]);
    }
}
