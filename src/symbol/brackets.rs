//! Finds the argument lists of a demangled name. Everything that takes a name apart starts here.

use std::ops::Range;

/// Operators whose brackets open and close nothing, longest first.
pub(super) const OPERATORS: [&str; 12] = ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "<", ">"];

/// The text between a pair of `<>` or `()`.
pub(super) struct List {
    pub inside: Range<usize>,
    /// How many brackets are open around it.
    pub depth: usize,
}

/// The matched pairs of brackets, each after those that it holds.
pub(super) fn lists(name: &str) -> Vec<List> {
    scan(name).0
}

/// Whether every bracket of the text has its partner.
pub(crate) fn is_balanced(name: &str) -> bool {
    scan(name).1
}

fn scan(name: &str) -> (Vec<List>, bool) {
    let bytes = name.as_bytes();
    let mut lists = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let (mut open_parentheses, mut closes_too_many) = (0, false);
    let mut at = 0;
    while at < bytes.len() {
        if !matches!(bytes[at], b'<' | b'>' | b'(' | b')' | b'-' | b'.') {
            at += 1;
            continue;
        }
        if let Some(length) = operator_at(bytes, at) {
            at += length;
            continue;
        }
        let opening = match bytes[at] {
            bracket @ (b'<' | b'(') => {
                open_parentheses += usize::from(bracket == b'(');
                open.push(at);
                None
            }
            b'>' => open.pop_if(|start| bytes[*start] == b'<'),
            // A `<` that is still open here was a comparison.
            b')' if open_parentheses > 0 => {
                open_parentheses -= 1;
                std::iter::from_fn(|| open.pop()).find(|&start| bytes[start] == b'(')
            }
            _ => None,
        };
        closes_too_many |= opening.is_none() && matches!(bytes[at], b'>' | b')');
        lists.extend(opening.map(|start| List { inside: start + 1..at, depth: open.len() }));
        at += 1;
    }
    (lists, open.is_empty() && !closes_too_many)
}

/// The length of the arrow, or of the operator's name, that starts at `at`.
fn operator_at(bytes: &[u8], at: usize) -> Option<usize> {
    let (before, rest) = bytes.split_at(at);
    let is_keyword = |before: &[u8]| !before.last().is_some_and(|&byte| is_word_byte(byte));
    if before.strip_suffix(b"operator").is_some_and(is_keyword) {
        let operator = OPERATORS.iter().find(|operator| rest.starts_with(operator.as_bytes()));
        return operator.map(|operator| operator.len());
    }
    // Rust's legacy mangling writes the arrow of a function type as `.>`.
    (rest.starts_with(b"->") || rest.starts_with(b".>") && before.ends_with(b" ")).then_some(2)
}

/// Whether the byte can be part of an identifier.
pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The text inside the outermost brackets, in order.
pub(super) fn outermost_lists(name: &str) -> impl Iterator<Item = Range<usize>> + use<> {
    let outermost = lists(name).into_iter().filter(|list| list.depth == 0);
    outermost.map(|list| list.inside)
}

/// The stretches before, between and after the outermost brackets. Some may be empty.
pub(super) fn outside_brackets(name: &str) -> impl Iterator<Item = Range<usize>> + use<> {
    let (end, mut start) = (name.len(), 0);
    let gaps = outermost_lists(name).map(|inside| (inside.start - 1, inside.end + 1)).chain([(end, end)]);
    gaps.map(move |(opening, after)| std::mem::replace(&mut start, after)..opening)
}
