//! Valgrind's own messages, without those that say nothing to the user.

use std::path::Path;

/// Before version 3.20, valgrind prints such a line for each entry of clang's debug information.
const UNKNOWN_FORM: &str = "### unhandled dwarf2 abbrev form code";
const DWARF_5_ADVICE: &str = "valgrind cannot read all of a program's DWARF 5, so lines may be missing or wrong; build \
    with -gdwarf-4, or use valgrind 3.20 or later";

/// The messages that are worth showing, and a warning that stands for others.
pub(super) fn tidy(log: &str) -> (String, Option<String>) {
    let is_noise = |line: &str| line.starts_with(UNKNOWN_FORM) || removes_leftover(line);
    let warning = log.contains(UNKNOWN_FORM).then(|| DWARF_5_ADVICE.into());
    let has_given_up = super::diagnosis::gave_up_on_debug_information(log);
    (log.split_inclusive('\n').filter(|line| !is_noise(line)).collect(), warning.filter(|_| !has_given_up))
}

/// Removes the pipe for vgdb that the line complains of, which a process could not remove after it changed its user.
fn removes_leftover(line: &str) -> bool {
    let path = line.trim_end().split_once("== could not unlink ").map(|(_, path)| Path::new(path));
    let is_pipe = |path: &&Path| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"vgdb-pipe-"));
    let path = path.filter(is_pipe).filter(|path| path.parent() == Some(&std::env::temp_dir()));
    path.is_some_and(|path| std::fs::remove_file(path).is_ok() || !path.exists())
}
