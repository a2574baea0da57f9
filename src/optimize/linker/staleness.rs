//! How much of a script or an order that was written earlier still fits a binary and a profile.

use std::borrow::Cow;
use std::fmt;

use super::script::POOLS;
use crate::binary::{Binary, Execution, InputSectionId, InputSections, SectionKind};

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
    /// How much of the code that ran the file moves.
    pub fn covered_percent(&self) -> f64 {
        100.0 * self.covered_bytes as f64 / self.hot_bytes.max(1) as f64
    }

    /// `text` is a linker script, or has one symbol or section on each line. Object files are not compared.
    pub fn of(text: &str, binary: &Binary, execution: &Execution, inputs: &InputSections) -> Self {
        let names = names(inputs);
        let mut fit = Self::default();
        let mut covered = vec![false; inputs.iter().len()];
        let in_script = text.contains("SECTIONS");
        for alternatives in text.lines().map(|line| patterns(line, in_script)).filter(|patterns| !patterns.is_empty()) {
            let matched = Vec::from_iter(alternatives.into_iter().flat_map(|pattern| matches(&names, pattern)));
            matched.iter().for_each(|input| covered[input.index()] = true);
            fit.entries += 1;
            if !matched.is_empty() {
                fit.matching += 1;
            }
        }
        for (symbol, _) in binary.symbols().iter().zip(&execution.usage).filter(|(_, usage)| usage.ran) {
            let Some(input) = inputs.at(symbol.address) else { continue };
            fit.hot_bytes += symbol.size;
            // A bare `.text` holds start-up code, which no pattern here tells from the cold rest.
            fit.covered_bytes +=
                if covered[input.index()] || inputs.get(input).section == ".text" { symbol.size } else { 0 };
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

/// A name by which a linker can be asked for an input section.
type Named<'a> = (Cow<'a, str>, InputSectionId);

/// Every such name, sorted.
fn names<'a>(inputs: &'a InputSections) -> Vec<Named<'a>> {
    let mut names = Vec::new();
    for (id, input) in inputs.iter() {
        names.push((Cow::from(&*input.section), id));
        names.extend(inputs.symbols(id).map(|symbol| (symbol.into(), id)));
        names.extend(inputs.other_sections(id).into_iter().map(|section| (section.into(), id)));
    }
    names.sort_unstable();
    names
}

/// The input sections that a glob matches. Only the names that start like it are tried.
fn matches(names: &[Named], pattern: &str) -> Vec<InputSectionId> {
    let literal = pattern.split(['*', '?', '[']).next().unwrap_or_default();
    let rest = names[names.partition_point(|(name, _)| &**name < literal)..].iter();
    if literal == pattern {
        return rest.take_while(|(name, _)| name == literal).map(|&(_, id)| id).collect();
    }
    let Ok(glob) = glob::Pattern::new(pattern) else { return Vec::new() };
    let candidates = rest.take_while(|(name, _)| name.starts_with(literal));
    candidates.filter(|(name, _)| glob.matches(name)).map(|&(_, id)| id).collect()
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let matching = 100.0 * self.matching as f64 / self.entries.max(1) as f64;
        let covered = self.covered_percent();
        write!(
            f,
            "{} of {} entries ({matching:.1}%) still match, and they cover {covered:.1}% of the code that ran",
            self.matching, self.entries
        )
    }
}
