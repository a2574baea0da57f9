//! Which of a profile's functions a question is about.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{cut_at_root, fold, fold_inline_frames};
use crate::callgrind::limits::INLINE_DEPTH;
use crate::model::{Cost, NameId, RecordId, add};
use crate::profile::{Error, Function, FunctionId, Origins, Profile};
use crate::symbol::{Origin, Pattern};

/// The patterns that narrow a profile. The default narrows nothing.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Only what ran under a function that this chooses counts.
    pub root: Option<Pattern>,
    /// The functions that these choose are charged to their callers.
    pub fold: Vec<Pattern>,
    /// Only the functions of these executables and libraries are of interest. Empty means all.
    pub objects: Vec<Pattern>,
    /// Only the functions of these source files are of interest. Empty means all.
    pub files: Vec<Pattern>,
    /// Whether library and system functions are charged to the user's own code that called them.
    pub mine: bool,
    /// If this is given, inlined functions are their hosts' code again, except those that `root` or these choose,
    /// and under `mine` the user's own that have only foreign hosts.
    pub only_inlined: Option<Vec<Pattern>>,
}

/// A [`Scope`] in terms of the names of one reading, so that it means the same for each of its benchmarks.
#[derive(Clone, Debug, Default)]
pub struct ResolvedScope {
    roots: Option<HashSet<NameId>>,
    folded: HashSet<NameId>,
    objects: Option<HashSet<NameId>>,
    files: Option<HashSet<NameId>>,
    idle_folds: Vec<String>,
    /// The functions that are not the user's own, by name, object and file.
    foreign: HashSet<[NameId; 3]>,
    only_inlined: Option<HashSet<NameId>>,
}

impl Scope {
    /// Looks the patterns up among the names of a profile.
    ///
    /// # Errors
    ///
    /// Fails if the root, an object or a file is not there.
    pub fn resolve(&self, profile: &Profile) -> Result<ResolvedScope, Error> {
        let mut scope = ResolvedScope::default();
        let choose = |pattern: &Pattern| {
            pattern.choose(profile.frame_names().into_iter().map(|name| (name, profile.name(name))))
        };
        if let Some(root) = &self.root {
            let roots = HashSet::from_iter(choose(root));
            if roots.is_empty() {
                return Err(Error::NoFunction(root.as_str().into()));
            }
            scope.roots = Some(roots);
        }
        for pattern in &self.fold {
            match choose(pattern) {
                none if none.is_empty() => scope.idle_folds.push(pattern.as_str().into()),
                found => scope.folded.extend(found),
            }
        }
        if let Some(patterns) = &self.only_inlined {
            let roots = scope.roots.iter().flatten().copied();
            scope.only_inlined = Some(patterns.iter().flat_map(choose).chain(roots).collect());
        }
        if self.mine {
            let origins = Origins::new(profile);
            let foreign = profile.functions().filter(|&(id, _)| origins.of(id) != Origin::Own);
            scope.foreign = foreign.map(|(_, function)| function.key()).collect();
            if let Some(kept) = &mut scope.only_inlined {
                kept.extend(inlined_into_foreign(profile, &scope.foreign));
            }
        }
        let functions = || profile.functions().map(|(_, function)| function);
        scope.objects = choose_paths(&self.objects, "object", functions().map(|function| function.object), profile)?;
        let inlined_files = profile.measurements().sites.rows().map(|row| row.key.file);
        let files = functions().map(|function| function.file).chain(inlined_files);
        scope.files = choose_paths(&self.files, "source file", files, profile)?;
        Ok(scope)
    }
}

/// The user's own inlined functions that no own function holds, as when a test's body is inlined into its harness.
fn inlined_into_foreign(profile: &Profile, foreign: &HashSet<[NameId; 3]>) -> HashSet<NameId> {
    let function = |record: RecordId| profile.function(profile.record(record).function);
    let calls = profile.measurements().calls.rows().map(|row| row.key);
    let inlined = calls.filter(|call| profile.is_inlined(function(call.callee).name));
    let hosts = HashMap::from_iter(inlined.map(|call| (call.callee, call.caller)));
    let is_own = |record| !foreign.contains(&function(record).key());
    let around = |record| std::iter::successors(hosts.get(record), |host| hosts.get(*host)).take(INLINE_DEPTH);
    let outermost = hosts.keys().filter(|&record| is_own(*record) && !around(record).any(|&host| is_own(host)));
    outermost.map(|&record| function(record).name).collect()
}

/// A path is also known by each of its tails, so `util.c` and `client/*.c` need no folder in front.
fn choose_paths(
    patterns: &[Pattern],
    what: &'static str,
    paths: impl Iterator<Item = NameId>,
    profile: &Profile,
) -> Result<Option<HashSet<NameId>>, Error> {
    if patterns.is_empty() {
        return Ok(None);
    }
    let paths = BTreeMap::from_iter(HashSet::from_iter(paths).into_iter().map(|path| (profile.name(path), path)));
    let tails = paths.iter().flat_map(|(&text, &path)| {
        let starts = text.match_indices(['/', '\\']).map(|(separator, _)| separator + 1);
        starts.chain([0]).map(move |start| (path, &text[start..]))
    });
    let mut chosen = HashSet::default();
    for pattern in patterns {
        let found = pattern.choose(tails.clone());
        if found.is_empty() {
            let available = paths.keys().map(|&path| path.into()).collect();
            return Err(Error::NoMatch { what, wanted: pattern.as_str().into(), available });
        }
        chosen.extend(found);
    }
    Ok(Some(chosen))
}

impl ResolvedScope {
    /// The profile cut at the root, and with the chosen functions folded.
    pub fn reshape(&self, profile: Profile) -> Profile {
        self.cut_and_fold(self.without_inlined(&profile).unwrap_or(profile))
    }

    /// Whether the profile may have inlined functions that are not to be shown.
    pub(super) fn hides_inlined(&self, profile: &Profile) -> bool {
        self.only_inlined.is_some() && profile.has_inline_frames()
    }

    fn without_inlined(&self, profile: &Profile) -> Option<Profile> {
        let kept = self.only_inlined.as_ref().filter(|_| self.hides_inlined(profile))?;
        Some(fold_inline_frames(profile, |function| kept.contains(&function.name)))
    }

    /// Like [`reshape`](Self::reshape), but it keeps the inlined functions.
    fn cut_and_fold(&self, mut profile: Profile) -> Profile {
        if let Some(roots) = &self.roots {
            profile = cut_at_root(&profile, roots.iter().copied());
        }
        self.fold_chosen(profile)
    }

    /// The frames at which stacks are cut, if they are.
    pub(crate) fn roots(&self) -> Option<&HashSet<NameId>> {
        self.roots.as_ref()
    }

    /// Folds the functions that `fold` and `mine` choose.
    pub(super) fn fold_chosen(&self, mut profile: Profile) -> Profile {
        if !self.folded.is_empty() || !self.foreign.is_empty() {
            profile = fold(&profile, |it| self.folded.contains(&it.name) || self.foreign.contains(&it.key()));
        }
        profile
    }

    /// The profile with the functions of other objects and files folded, since a stack cannot leave frames out.
    pub fn fold_others<'a>(&self, profile: &'a Profile) -> Cow<'a, Profile> {
        match self.includes_all() {
            true => Cow::Borrowed(profile),
            false => Cow::Owned(fold(profile, |function| !self.includes(function))),
        }
    }

    /// The patterns to fold that chose nothing.
    pub fn idle_folds(&self) -> &[String] {
        &self.idle_folds
    }

    /// The chosen objects, or `None` for all.
    pub fn objects(&self) -> Option<impl Iterator<Item = NameId>> {
        self.objects.as_ref().map(|objects| objects.iter().copied())
    }

    /// Whether no object or file was chosen.
    pub fn includes_all(&self) -> bool {
        self.objects.is_none() && self.files.is_none()
    }

    /// Whether the function is in a chosen object and a chosen file.
    pub fn includes(&self, function: &Function) -> bool {
        self.includes_object(function.object) && self.includes_file(function.file)
    }

    /// Whether the object is a chosen one.
    pub fn includes_object(&self, object: NameId) -> bool {
        self.objects.as_ref().is_none_or(|objects| objects.contains(&object))
    }

    /// Whether the source file is a chosen one.
    pub fn includes_file(&self, file: NameId) -> bool {
        self.files.as_ref().is_none_or(|files| files.contains(&file))
    }

    /// The self cost of the included functions in each event, or `None` if the profile has no such function.
    pub fn totals(&self, profile: &Profile) -> Option<Vec<Cost>> {
        // An inlined function has a file of its own, but only one side of a comparison may know of it.
        let plain = self.files.as_ref().and_then(|_| self.without_inlined(profile));
        let (profile, mut totals) = (plain.as_ref().unwrap_or(profile), None);
        for (index, record) in profile.records().iter().enumerate() {
            if self.includes(profile.function(record.function)) {
                let totals = totals.get_or_insert_with(|| vec![0; profile.events().len()]);
                add(totals, profile.measurements().own.row(index));
            }
        }
        totals
    }
}

/// Some of a profile's functions.
#[derive(Clone, Debug)]
pub struct FunctionSet(Vec<bool>);

impl FunctionSet {
    /// The functions that `is_wanted` accepts.
    pub fn new(profile: &Profile, is_wanted: impl Fn(&Function) -> bool) -> Self {
        Self(profile.functions().map(|(_, function)| is_wanted(function)).collect())
    }

    /// Whether the function is among them.
    pub fn contains(&self, function: FunctionId) -> bool {
        self.0[function.index()]
    }

    /// Those of them that the patterns choose, or all of them if there is no pattern.
    ///
    /// # Errors
    ///
    /// Fails if a pattern chooses none.
    pub fn focus(self, profile: &Profile, patterns: &[Pattern]) -> Result<Self, Error> {
        if patterns.is_empty() {
            return Ok(self);
        }
        let mut focused = vec![false; self.0.len()];
        for pattern in patterns {
            let candidates = profile.functions().map(|(id, _)| id).filter(|&id| self.contains(id));
            let found = pattern.choose(candidates.map(|id| (id, profile.function_name(id))));
            if found.is_empty() {
                return Err(Error::NoFunction(pattern.as_str().into()));
            }
            found.iter().for_each(|function| focused[function.index()] = true);
        }
        Ok(Self(focused))
    }
}
