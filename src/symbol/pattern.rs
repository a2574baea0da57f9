//! How users name parts, objects, files and functions.

use std::borrow::Cow;

use regex::Regex;

use super::{demangle, without_dots};

/// A text that chooses names.
///
/// It matches a name that contains it, since names are full of `(`, `*` and `[`, and a pasted one has to work
/// without escapes. It also matches as a glob such as `mem*`, which has to fit the whole name, or else as a regular
/// expression. A raw symbol and its demangled form mean the same, in the pattern and in the name.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    /// The text as a source would spell it, which differs from it only for a raw symbol.
    demangled: String,
    regex: Option<Regex>,
}

impl Pattern {
    /// Never fails: a text that is no regular expression is taken as it stands.
    pub fn new(text: &str) -> Self {
        let expression = match text {
            _ if is_glob(text) => Some(glob_expression(text)),
            _ if regex::escape(text) == text => None,
            _ => Some(text.to_owned()),
        };
        let regex = expression.and_then(|expression| Regex::new(&expression).ok());
        Self { text: text.into(), demangled: demangle(text).into(), regex }
    }

    /// The text that it was made from.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the name matches.
    pub fn matches(&self, name: &str) -> bool {
        self.matches_as(name, &demangle(name))
    }

    /// Whether the text matches as a name, or as a path of which any ending counts.
    pub(crate) fn matches_path(&self, path: &str) -> bool {
        let matches =
            |path: &str| self.matches(path) || path.match_indices('/').any(|(at, _)| self.matches(&path[at + 1..]));
        // A folder that a path only passes through on its way out again does not hold the file.
        let clean = without_dots(path);
        if !self.text.split('/').any(|folder| folder == "..") {
            return matches(&clean);
        }
        // The dots mean the parent folder, as the compiler wrote it or as the user sees it, and not any two letters.
        let from_here = std::path::absolute(&self.text).unwrap_or_default();
        let as_written = if is_glob(&self.text) { matches(path) } else { path.contains(&self.text) };
        as_written || clean.starts_with(&*without_dots(&from_here.to_string_lossy()))
    }

    fn matches_as(&self, raw: &str, demangled: &str) -> bool {
        let fits = |name: &str| name.contains(&self.text) || self.regex.as_ref().is_some_and(|it| it.is_match(name));
        let is_raw = raw != demangled;
        // A raw symbol is one function, so it does not stand for the others whose demangled name is the same.
        fits(demangled) || if is_raw { fits(raw) } else { raw == self.demangled }
    }

    /// The candidates named exactly so if there are any, else those that match.
    /// So `main` means `main`, and not `(below main)` as well.
    pub fn choose<'a, T>(&self, candidates: impl Iterator<Item = (T, &'a str)>) -> Vec<T> {
        let candidates: Vec<(T, &str, Cow<str>)> =
            candidates.map(|(item, name)| (item, name, demangle(name))).collect();
        let is_exact = |raw: &str, demangled: &str| raw == self.text || raw == self.demangled || demangled == self.text;
        let any_exact = candidates.iter().any(|(_, raw, demangled)| is_exact(raw, demangled));
        let chosen = candidates.into_iter().filter(|(_, raw, demangled)| match any_exact {
            true => is_exact(raw, demangled),
            false => self.matches_as(raw, demangled),
        });
        chosen.map(|(item, ..)| item).collect()
    }
}

/// Whether the text has a `*`, and nothing that only a regular expression would have.
fn is_glob(text: &str) -> bool {
    text.contains('*') && !text.contains(".*") && !text.contains("]*") && !text.contains(['^', '$', '|', '\\'])
}

/// The glob may leave out a C++ function's parameters, so `*::clone` finds `Node::clone() const`.
fn glob_expression(glob: &str) -> String {
    let literals = Vec::from_iter(glob.split('*').map(|literal| regex::escape(literal).replace(r"\?", ".")));
    format!(r"(?s)^{}(?:\(.*)?$", literals.join(".*"))
}

impl std::str::FromStr for Pattern {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self::new(text))
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    fn chosen(pattern: &str) -> Vec<&'static str> {
        let names = ["merge", "memcpy", "remember", "zoo::feed(int)", "_ZN3zoo4feedEi", "_ZN3zoo4washEv", "f(char*)"];
        Pattern::new(pattern).choose(names.into_iter().map(|name| (name, name)))
    }

    #[test]
    fn a_star_stands_for_any_text() {
        assert_eq!(chosen("mem*"), ["memcpy"]);
        assert_eq!(chosen("*::wash"), ["_ZN3zoo4washEv"]);
        assert_eq!(chosen("(char*"), ["f(char*)"]);
        assert_eq!(chosen("^me.*[ey]$"), ["merge", "memcpy"]);
    }

    #[test]
    fn a_raw_symbol_means_what_its_demangled_form_means() {
        for pattern in ["zoo::feed", "zoo::feed(int)", "_ZN3zoo4feedEi", "^zoo::f"] {
            assert_eq!(chosen(pattern), ["zoo::feed(int)", "_ZN3zoo4feedEi"], "{pattern}");
        }
    }
}
