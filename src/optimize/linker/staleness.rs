//! How much of a script or an order that was written earlier still fits a binary and a profile.

use std::fmt;

use foldhash::HashMap;
use regex::Regex;

use super::script::POOLS;
use crate::binary::{Binary, Execution, InputSections, SectionKind};

/// What an old file still does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fit {
    /// The symbols, patterns or groups of alternative patterns in it.
    pub entries: usize,
    /// Those that match something in the binary.
    pub matching: usize,
    /// The bytes of the functions that ran.
    pub hot_bytes: u64,
    /// Those that it moves.
    pub covered_bytes: u64,
}

impl Fit {
    /// `text` is a linker script, or has one symbol or section on each line. Object files are not compared.
    pub fn of(text: &str, binary: &Binary, execution: &Execution, pieces: &InputSections) -> Self {
        let mut names: HashMap<String, Vec<usize>> = HashMap::default();
        for (id, piece) in pieces.iter() {
            let sections = std::iter::once(piece.section.to_string()).chain(pieces.other_sections(id));
            pieces
                .symbols(id)
                .map(String::from)
                .chain(sections)
                .for_each(|name| names.entry(name).or_default().push(id.index()));
        }
        let mut names = Vec::from_iter(names);
        names.sort_unstable();
        let (mut fit, mut covered) = (Self::default(), vec![false; pieces.iter().len()]);
        let in_script = text.contains("SECTIONS");
        for alternatives in text.lines().map(|line| patterns(line, in_script)).filter(|patterns| !patterns.is_empty()) {
            let mut matches = false;
            for pattern in alternatives {
                let literal = pattern.split(['*', '?', '[']).next().unwrap_or_default();
                let glob = (literal != pattern && pattern.strip_suffix('*') != Some(literal))
                    .then(|| regex_of(pattern))
                    .flatten();
                let candidates = names[names.partition_point(|(name, _)| name.as_str() < literal)..].iter();
                let candidates =
                    candidates.take_while(
                        |(name, _)| if literal == pattern { name == literal } else { name.starts_with(literal) },
                    );
                for (_, pieces) in candidates.filter(|(name, _)| glob.as_ref().is_none_or(|glob| glob.is_match(name))) {
                    pieces.iter().for_each(|&piece| covered[piece] = true);
                    matches = true;
                }
            }
            (fit.entries, fit.matching) = (fit.entries + 1, fit.matching + usize::from(matches));
        }
        for (symbol, _) in binary.symbols().iter().zip(&execution.usage).filter(|(_, usage)| usage.ran) {
            let Some(piece) = pieces.at(symbol.address) else { continue };
            fit.hot_bytes += symbol.size;
            // A bare `.text` holds start-up code, which no pattern here tells from the cold rest.
            fit.covered_bytes +=
                if covered[piece.index()] || pieces.get(piece).section == ".text" { symbol.size } else { 0 };
        }
        fit
    }
}

/// The patterns on a line that name something in particular.
fn patterns(line: &str, in_script: bool) -> Vec<&str> {
    let line = line.trim();
    let words: Vec<_> = match line.split_once('(') {
        _ if line.contains(['{', '}']) && in_script || line.starts_with('#') => Vec::new(),
        Some((_, inside)) if in_script => inside.split([' ', ')', '"']).collect(),
        _ => vec![if in_script { line.trim_matches('"') } else { line }],
    };
    let is_general = |word: &str| {
        let rest = SectionKind::of(word.trim_end_matches('*')).map(|kind| &word[kind.section().len()..]);
        POOLS.contains(&word) || matches!(rest, Some("" | "*" | ".*")) || in_script && rest.is_none()
    };
    let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty() && !is_general(word)).collect();
    // `mark-hot`'s prefix is there whether or not it is needed.
    if matches!(words[..], [".text.hot.*" | ".rodata.hot.*"]) { Vec::new() } else { words }
}

fn regex_of(glob: &str) -> Option<Regex> {
    let escaped = regex::escape(glob).replace(r"\[\*\]", "[*]").replace(r"\[\?\]", "[?]").replace(r"\[\[\]", r"\[");
    Regex::new(&format!("^{}$", escaped.replace(r"\*", ".*").replace(r"\?", "."))).ok()
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |part: f64, whole: f64| if whole == 0.0 { 0.0 } else { 100.0 * part / whole };
        let (matching, covered) = (
            percent(self.matching as f64, self.entries as f64),
            percent(self.covered_bytes as f64, self.hot_bytes as f64),
        );
        write!(
            f,
            "{} of {} entries ({matching:.1}%) still match, and they cover {covered:.1}% of the code that ran",
            self.matching, self.entries
        )
    }
}
