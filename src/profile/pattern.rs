//! How users name parts, objects and functions.

use regex::Regex;

/// A text that matches the names that contain it, as it stands or as a regular expression.
/// Names are full of `(`, `*` and `[`, so a pasted name must work without escapes.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    regex: Option<Regex>,
}

impl Pattern {
    /// Never fails: a text that is no regular expression is taken as it stands.
    pub fn new(text: &str) -> Self {
        let regex = (regex::escape(text) != text).then(|| Regex::new(text).ok()).flatten();
        Self { text: text.into(), regex }
    }

    /// The text that it was made from.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the name matches.
    pub fn matches(&self, name: &str) -> bool {
        name.contains(&self.text) || self.regex.as_ref().is_some_and(|regex| regex.is_match(name))
    }

    /// The candidates named exactly so if there are any, else those that match.
    /// So `main` means `main`, and not `(below main)` as well.
    pub fn choose<'a, T>(&self, candidates: impl Iterator<Item = (T, &'a str)> + Clone) -> Vec<T> {
        let exact = candidates.clone().any(|(_, name)| name == self.text);
        candidates
            .filter(|(_, name)| if exact { *name == self.text } else { self.matches(name) })
            .map(|(item, _)| item)
            .collect()
    }
}

impl std::str::FromStr for Pattern {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self::new(text))
    }
}
