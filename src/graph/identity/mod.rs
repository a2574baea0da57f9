//! Decides which functions of two profiles are the same function of the source.
//!
//! A function is one with its clones and its inlined copies. Overloads and the instances of a template are different
//! functions. `names` compares the names, and `paths` tells functions of one name apart.

mod names;
mod paths;

use std::ops::{Index, IndexMut, RangeInclusive};

use foldhash::{HashMap, HashSet};
use names::Meaning;
pub use paths::Place;
use paths::{Namesake, pair_by_place};

use super::Pair;
use crate::id::id;
use crate::model::NameId;
use crate::parallel;
use crate::profile::{Function, Origins, Profile};
use crate::symbol::{Origin, display_name, is_mangled, plain_name};

id! {
    /// A function among the [`SourceFunctions`] of a comparison.
    pub SourceId
}

/// The first and the last line that has a cost.
pub(crate) type Span = Option<RangeInclusive<u32>>;

/// A function of the source, whatever the compiler made of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceFunction {
    /// Its demangled name, without hashes or the marks of clones. The new profile's spelling is preferred.
    pub name: String,
    /// The file that it is written in, in each profile that knows it.
    pub files: Pair<Option<String>>,
    pub(crate) spans: Pair<Span>,
    /// The first function of its name. A frame of a stack has no file, so it stands for that one.
    pub(crate) first_namesake: Option<SourceId>,
}

/// All functions of both sides of a comparison. Index it with a [`SourceId`].
#[derive(Debug, Default, PartialEq)]
pub struct SourceFunctions {
    /// The first has no name, and stands for any function that the profiles did not have.
    all: Vec<SourceFunction>,
    /// By a function's [key](Function::key).
    sources: Pair<HashMap<[NameId; 3], Source>>,
    frames: Pair<HashMap<NameId, SourceId>>,
}

/// What a function of a profile was compiled from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Source {
    pub id: SourceId,
    /// Tells apart the signatures that the function has had.
    pub signature: usize,
    /// The file that it is written in.
    pub file: NameId,
}

/// A function as one profile has it.
struct Compiled {
    is_new: bool,
    key: [NameId; 3],
    /// Its demangled name, and whether regrind has demangled that.
    name: String,
    was_raw: bool,
    is_inlined: bool,
    /// Where it is written.
    file: NameId,
    span: Span,
}

impl SourceFunctions {
    pub(crate) fn new(profiles: Pair<&Profile>) -> Self {
        Self::of_runs(profiles, Pair::default())
    }

    /// The `parts` are other profiles of the same reading, which may have kept functions that the totals have not.
    pub(crate) fn of_runs(totals: Pair<&Profile>, parts: Pair<Vec<&Profile>>) -> Self {
        let sides = totals.zip(parts).zip(Pair::IS_NEW).map_in_parallel(|((total, parts), is_new)| {
            Vec::from_iter(compiled(total, &parts, is_new).into_iter().map(|it| (plain_name(&it.name), it)))
        });
        // Only the functions that share a plain name have to be compared.
        let (mut families, mut places) = (Vec::new(), HashMap::default());
        for (plain_name, function) in sides.into_iter().flatten() {
            let place = *places.entry(plain_name).or_insert(families.len());
            families.resize_with(places.len(), Vec::new);
            families[place].push(function);
        }
        let mut functions = Self { all: vec![SourceFunction::default()], ..Self::default() };
        for (family, meanings) in families.iter().zip(parallel::map(&families, |family| names::compare(family))) {
            let mut all = Vec::from_iter(family.iter().zip(meanings).map(|item @ (it, _)| {
                let [object, file] = [it.key[1], it.file].map(|path| totals.side(it.is_new).name(path));
                Namesake { item, place: Place { object, file }, is_new: it.is_new }
            }));
            all.sort_by_key(|it| it.item.1.function);
            for namesakes in all.chunk_by(|a, b| a.item.1.function == b.item.1.function) {
                let first = SourceId::new(functions.all.len());
                pair_by_place(namesakes, |copies| functions.add(copies, first));
            }
        }
        functions
    }

    fn add(&mut self, copies: &[Namesake<(&Compiled, Meaning)>], first_namesake: SourceId) {
        let Some(shown) = copies.iter().min_by_key(|copy| (!copy.item.1.is_ambiguous, !copy.is_new)) else { return };
        let (id, name) = (SourceId::new(self.all.len()), shown.item.0.name.clone());
        let mut function = SourceFunction { name, first_namesake: Some(first_namesake), ..Default::default() };
        for &Namesake { item: (copy, Meaning { signature, .. }), place, is_new } in copies {
            self.sources.side_mut(is_new).insert(copy.key, Source { id, signature, file: copy.file });
            self.frames.side_mut(is_new).insert(copy.key[0], first_namesake);
            if !matches!(place.file, "???" | "") {
                function.files.side_mut(is_new).get_or_insert_with(|| place.file.into());
            }
            widen(function.spans.side_mut(is_new), &copy.span);
        }
        self.all.push(function);
    }

    pub(crate) fn source_of(&self, is_new: bool, function: &Function) -> Source {
        let unknown = Source { id: SourceId::new(0), signature: 0, file: function.file };
        self.sources.side(is_new).get(&function.key()).copied().unwrap_or(unknown)
    }

    #[cfg(feature = "pictures")]
    pub(crate) fn of_frame(&self, is_new: bool, name: NameId) -> Option<SourceId> {
        self.frames.side(is_new).get(&name).copied()
    }

    /// Every function, in the order of the ids.
    pub fn iter(&self) -> impl Iterator<Item = (SourceId, &SourceFunction)> + Clone {
        self.all.iter().enumerate().map(|(index, function)| (SourceId::new(index), function))
    }
}

impl SourceFunction {
    /// Its file in the new profile, or else in the old one.
    pub fn file(&self) -> Option<&str> {
        self.files.new.as_deref().or(self.files.old.as_deref())
    }
}

impl Index<SourceId> for SourceFunctions {
    type Output = SourceFunction;

    fn index(&self, function: SourceId) -> &SourceFunction {
        &self.all[function]
    }
}

impl<T> Index<SourceId> for Vec<T> {
    type Output = T;

    fn index(&self, function: SourceId) -> &T {
        &self[function.index()]
    }
}

impl<T> IndexMut<SourceId> for Vec<T> {
    fn index_mut(&mut self, function: SourceId) -> &mut T {
        &mut self[function.index()]
    }
}

fn widen(span: &mut Span, by: &Span) {
    let Some(by) = by else { return };
    let known = span.as_ref().unwrap_or(by);
    *span = Some(*known.start().min(by.start())..=*known.end().max(by.end()));
}

/// The functions of one side. Those of the `total` come first, in the order of their ids.
fn compiled(total: &Profile, parts: &[&Profile], is_new: bool) -> Vec<Compiled> {
    let functions = [total].into_iter().chain(parts.iter().copied()).flat_map(Profile::functions);
    let mut known = HashSet::default();
    let mut keys = Vec::from_iter(functions.map(|(_, function)| function.key()).filter(|&key| known.insert(key)));
    // A caller may be known only from the stacks of its callees.
    let names = HashSet::from_iter(keys.iter().map(|key| key[0]));
    let callers = total.frame_names().into_iter().filter(|name| !names.contains(name));
    keys.extend(callers.map(|name| [name, NameId::UNKNOWN, NameId::UNKNOWN]));
    let mut all = Vec::from_iter(keys.into_iter().map(|key @ [name, _, file]| {
        let (raw, is_inlined) = (total.name(name), total.is_inlined(name));
        Compiled { is_new, key, name: display_name(raw), was_raw: is_mangled(raw), is_inlined, file, span: None }
    }));
    locate(total, &mut all);
    all
}

/// Valgrind gives a function the file of its first instruction, which may be an inlined header's. For a function of the
/// user's own, a file of the user's own among its lines is then the better guess.
fn locate(profile: &Profile, all: &mut [Compiled]) {
    let (figures, origins, mut tried) = (profile.measurements(), Origins::new(profile), HashSet::default());
    let sites = || figures.sites.rows().map(|row| row.key).chain(figures.call_sites.rows().map(|row| row.key.site));
    for site in sites() {
        let id = profile.record(site.record).function;
        // A file is asked about as a stranger to the function, so that it is judged by its own path.
        let stranger = Function { file: NameId::UNKNOWN, ..*profile.function(id) };
        let is_own = |file| file != NameId::UNKNOWN && origins.of_file(file, &stranger) == Origin::Own;
        let file = &mut all[id.index()].file;
        let is_untried = site.file != *file && tried.insert((id, site.file));
        if is_untried && !is_own(*file) && is_own(site.file) && origins.of(id) == Origin::Own {
            *file = site.file;
        }
    }
    for site in sites() {
        let function = &mut all[profile.record(site.record).function.index()];
        if site.line > 0 && site.file == function.file {
            widen(&mut function.span, &Some(site.line..=site.line));
        }
    }
}
