//! Finds the symbols that the user wants left where they are.

use crate::parallel;
use crate::profile::Pattern;
use crate::symbol::demangle;

/// The owners of the symbols that the patterns choose, by their raw or their demangled names.
pub(super) fn excluded<'a, T: Copy + Send + Sync>(
    symbols: impl Iterator<Item = (T, &'a str)>,
    patterns: &[Pattern],
    warnings: &mut Vec<String>,
) -> Vec<T> {
    let symbols = Vec::from_iter(symbols.take_while(|_| !patterns.is_empty()));
    let texts = parallel::map(&symbols, |&(owner, raw)| (owner, demangle(raw)));
    let names = symbols.iter().copied().chain(texts.iter().map(|(owner, text)| (*owner, &**text)));
    let mut excluded = Vec::new();
    for pattern in patterns {
        let chosen = pattern.choose(names.clone());
        if chosen.is_empty() {
            warnings.push(format!("no symbol to exclude matches {:?}", pattern.as_str()));
        }
        excluded.extend(chosen);
    }
    excluded
}
