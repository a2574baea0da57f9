//! Whose a path is, with the user's corrections. This serves where there is no profile yet.

use super::Package;
use crate::symbol::{Origin, Pattern, is_built_in_place};

/// What the user knows better. A pattern is tried on a function's name, its source file and its object.
#[derive(Clone, Debug, Default)]
pub struct OriginRules {
    /// These functions are the user's own.
    pub own: Vec<Pattern>,
    /// These are a library's, even where `own` matches too.
    pub not_own: Vec<Pattern>,
}

impl OriginRules {
    /// What the rules say of code that has these names and paths.
    pub(super) fn overruled<'a>(&self, names: impl IntoIterator<Item = &'a str> + Clone) -> Option<Origin> {
        let matches = |patterns: &[Pattern]| {
            patterns.iter().any(|pattern| names.clone().into_iter().any(|name| pattern.matches_path(name)))
        };
        matches(&self.not_own).then_some(Origin::Library).or(matches(&self.own).then_some(Origin::Own))
    }

    /// Whose a source file or an object file is. `None` if the path is unknown.
    pub(crate) fn of_file(&self, path: &str) -> Option<Origin> {
        self.overruled([path]).or(Origin::of_file(path))
    }

    /// Whose an executable or a library is.
    pub(crate) fn of_object(&self, path: &str) -> Origin {
        self.overruled([path]).unwrap_or(Origin::of_object(path))
    }

    /// Whether an object is the user's own, by its path or by one of its source files.
    pub(crate) fn has_own_code<'a>(&self, object: &str, files: impl IntoIterator<Item = &'a String>) -> bool {
        let is_own =
            |file: &String| self.overruled([&**file]).map_or(is_built_in_place(object, file), |it| it == Origin::Own);
        self.of_object(object) == Origin::Own || files.into_iter().any(is_own)
    }

    /// Whether a source file is the user's own, or is a copy without a version that they may well work on.
    pub(crate) fn may_be_edited(&self, path: &str) -> bool {
        self.of_file(path) == Some(Origin::Own)
            || Origin::of_file(path) == Some(Origin::Library)
                && Package::of_path(path).is_some_and(|it| it.version.is_none())
    }
}
