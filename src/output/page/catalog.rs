//! The functions and paths that all views refer to by number.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::Serialize;

use super::table::NONE;
use crate::model::{Cost, NameId};
use crate::output::printable;
use crate::parallel;
use crate::profile::{Function, FunctionId, Origins, Profile};
use crate::symbol::{Origin, demangle, label};

/// Nobody reads more of a name than this many characters, and templates can spell out megabytes.
const LONGEST_NAME: usize = 2000;

/// Numbers each function as the whole run does, since cutting and folding number them anew.
pub(super) struct Catalog<'a> {
    pub profile: &'a Profile,
    ids: HashMap<[NameId; 3], FunctionId>,
    origins: Vec<Origin>,
}

/// A function as the page reads it: its id, name, label, object, file, origin, and whether it is inlined.
#[derive(Serialize)]
struct Entry(usize, String, String, usize, usize, &'static str, bool);

/// What the page needs to know of the numbers in its views.
#[derive(Serialize)]
pub(super) struct Names<'a> {
    functions: Vec<Entry>,
    paths: BTreeMap<usize, Cow<'a, str>>,
}

/// A path's number.
pub(super) fn path_id(path: NameId) -> Cost {
    path.index() as Cost
}

/// A demangled name as it is shown in full, and its short label.
pub(super) fn spell(name: &str) -> [String; 2] {
    [name.into(), label(name)].map(|text| shortened(&text, LONGEST_NAME))
}

/// The text without control characters, and cut off after `longest` characters.
pub(super) fn shortened(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", printable(&text[..end])),
        None => printable(text).into(),
    }
}

impl<'a> Catalog<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let origins = Origins::new(profile);
        Self {
            profile,
            ids: profile.functions().map(|(id, function)| (function.key(), id)).collect(),
            origins: profile.functions().map(|(id, _)| origins.of(id)).collect(),
        }
    }

    /// The number of each function of a profile from the same reading.
    pub fn ids_of(&self, profile: &Profile) -> Vec<Cost> {
        let id = |function: &Function| self.ids.get(&function.key()).map_or(NONE, |id| id.index() as Cost);
        profile.functions().map(|(_, function)| id(function)).collect()
    }

    /// Whose code a function is, as the whole run tells.
    pub fn origin(&self, id: Cost) -> Origin {
        usize::try_from(id).map_or(Origin::System, |id| self.origins[id])
    }

    /// The names of these functions and paths. Numbers that stand for none are passed over.
    pub fn names(&self, functions: impl Iterator<Item = Cost>, paths: impl Iterator<Item = Cost>) -> Names<'a> {
        let profile = self.profile;
        let mut is_used = vec![false; self.origins.len()];
        functions.filter_map(|id| usize::try_from(id).ok()).for_each(|id| is_used[id] = true);
        let used = Vec::from_iter(profile.functions().filter(|(id, _)| is_used[id.index()]));
        let functions = parallel::map(&used, |&(id, function)| {
            let [name, label] = spell(&demangle(profile.name(function.name)));
            let (origin, is_inlined) = (self.origins[id.index()].as_str(), profile.is_inlined(function.name));
            Entry(id.index(), name, label, function.object.index(), function.file.index(), origin, is_inlined)
        });
        let mut all = BTreeSet::from_iter(functions.iter().flat_map(|entry| [entry.3, entry.4]));
        paths.filter_map(|id| usize::try_from(id).ok()).for_each(|id| _ = all.insert(id));
        let paths = all.into_iter().map(|id| (id, printable(profile.name(NameId::new(id))))).collect();
        Names { functions, paths }
    }
}
