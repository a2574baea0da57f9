//! Inlined functions for a profile that has addresses but no notes, from the binaries that ran.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::line_check::{LineCheck, check_lines};
use super::{DebugObject, InlineMap, SourcePaths};
use crate::binary::{Binary, Error, Execution, MatchOptions};
use crate::model::{DebugInfo, InlineTable, NameId, Site};
use crate::profile::Profile;
use crate::symbol::{Origin, base_name};

/// What the binaries of a profile have to say.
#[derive(Clone, Debug, Default)]
pub struct FoundDebugInfo {
    /// What to read the profile again with, as [`Selection::debug_info`](crate::profile::Selection::debug_info).
    pub info: DebugInfo,
    /// A sentence for each of the user's own objects, and each binary that was given, that could not be used.
    pub problems: Vec<String>,
}

/// Whether one of the user's own objects is still where it ran, and has debug information. This reads only headers,
/// and the profile may have any detail.
pub fn may_have_inline_frames(profile: &Profile) -> bool {
    let objects = BTreeSet::from_iter(profile.functions().map(|(_, function)| function.object));
    let mut own = objects.into_iter().filter(|&object| is_own(profile, object));
    own.any(|object| has_debug_info(profile.name(object).as_ref()))
}

/// Whether an executable or a library has debug information, in itself or in a separate file.
pub fn has_debug_info(path: &Path) -> bool {
    DebugObject::open(path).is_ok_and(|file| file.debug_bytes() > 0)
}

/// The inlined functions of a profile that was read at [`Detail::Instructions`](crate::model::Detail::Instructions),
/// and without inlined frames.
///
/// Each object is looked for among the `binaries`, and then at its recorded path. A file is used only if the profile's
/// addresses are shown to be that build's. As in a recording, another's library is left out if little of it ran.
pub fn debug_info_of(profile: &Profile, binaries: &[PathBuf]) -> FoundDebugInfo {
    let mut found = FoundDebugInfo::default();
    if !profile.has_addresses() {
        found.problems.push("the profile has no addresses; valgrind writes them with --dump-instr=yes".into());
        return found;
    }
    let objects = objects(profile);
    let is_recorded_name = |path: &Path| objects.iter().any(|object| object.is_namesake(path));
    let mut unused = BTreeMap::from_iter(binaries.iter().map(|path| (path, None)));
    for object in &objects {
        // A binary whose name the profile does not have may be a renamed copy of any of the user's own objects.
        let may_be = |path: &&PathBuf| object.is_namesake(path) || object.is_own && !is_recorded_name(path);
        let given = binaries.iter().filter(may_be).find_map(|path| match object.open(path, true) {
            Ok(file) => {
                unused.remove(path);
                Some(file)
            }
            Err(problem) => {
                unused.entry(path).and_modify(|known| _ = known.get_or_insert(problem));
                None
            }
        });
        match given.map_or_else(|| object.open(object.path.as_ref(), object.is_own), Ok) {
            Ok(file) => object.add_tables(&file, &mut found.info.inline_tables),
            Err(problem) if object.is_own => found.problems.push(problem),
            Err(_) => {}
        }
    }
    let not_run = |path: &Path| format!("{} is none of the objects that ran", path.display());
    found.problems.extend(unused.into_iter().map(|(path, problem)| problem.unwrap_or_else(|| not_run(path))));
    found.problems.dedup();
    found
}

fn is_own(profile: &Profile, object: NameId) -> bool {
    object != NameId::UNKNOWN && Origin::of_object(profile.name(object)) == Origin::Own
}

/// An executable or a library of the profile.
struct ProfiledObject<'a> {
    profile: &'a Profile,
    name: NameId,
    path: &'a str,
    is_own: bool,
    cost: u64,
    /// The instructions that have a cost or make a call.
    sites: Vec<Site>,
}

fn objects(profile: &Profile) -> Vec<ProfiledObject<'_>> {
    let measurements = profile.measurements();
    let own = measurements.sites.rows().map(|row| (row.key, row.costs[0].try_into().unwrap_or(0)));
    let mut objects = BTreeMap::new();
    for (site, cost) in own.chain(measurements.call_sites.rows().map(|row| (row.key.site, 0))) {
        let name = profile.function(profile.record(site.record).function).object;
        if name != NameId::UNKNOWN && site.address != 0 {
            let object = objects.entry(name).or_insert_with(|| {
                let (path, is_own) = (profile.name(name), is_own(profile, name));
                ProfiledObject { profile, name, path, is_own, cost: 0, sites: Vec::new() }
            });
            object.cost = object.cost.saturating_add(cost);
            object.sites.push(site);
        }
    }
    let mut objects = Vec::from_iter(objects.into_values());
    objects.sort_by_key(|object| object.path);
    objects
}

impl ProfiledObject<'_> {
    fn is_namesake(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| name == base_name(self.path))
    }

    /// Opens a file if it is the build that ran, and otherwise says why it cannot be used.
    fn open(&self, path: &Path, is_wanted: bool) -> Result<DebugObject, String> {
        let shown = path.display();
        let file = DebugObject::open(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => format!("{shown} is gone"),
            _ => format!("{shown} cannot be read: {error}"),
        })?;
        if file.debug_bytes() == 0 {
            return Err(format!("{shown} has no debug information"));
        }
        if !is_wanted && !file.is_worth_reading(self.cost) {
            return Err(format!("too little of {shown} ran"));
        }
        let other_build = || format!("{shown} is another build than the one that ran");
        let lines = check_lines(&file, self.profile, &self.sites);
        if lines == LineCheck::Differs {
            return Err(other_build());
        }
        let options = MatchOptions { objects: Some([self.name].into()), ..MatchOptions::default() };
        match Binary::open(path).and_then(|binary| Execution::of(self.profile, &binary, &options)) {
            Ok(execution) if execution.addresses.is_some() => Ok(file),
            // Matching needs symbols, and takes code that valgrind booked to the wrong object for a contradiction.
            _ if lines == LineCheck::AgreesButForForeignCode => Ok(file),
            Err(Error::Stripped { .. }) if lines == LineCheck::Agrees => Ok(file),
            Err(Error::Stripped { .. }) => {
                Err(format!("{shown} is stripped, and the profile has no lines to check it by"))
            }
            Ok(_) | Err(Error::Mismatch { .. }) => Err(other_build()),
            Err(error) => Err(error.to_string()),
        }
    }

    fn add_tables(&self, file: &DebugObject, tables: &mut Vec<InlineTable>) {
        let (profile, measurements) = (self.profile, self.profile.measurements());
        let object = |record| profile.function(profile.record(record).function).object;
        let calls = || measurements.call_sites.rows().map(|row| row.key);
        let calls_out =
            calls().filter(|it| object(it.site.record) == self.name && object(it.callee) == NameId::UNKNOWN);
        let outside = file.outside_text(calls_out.map(|call| (call.site.address, call.target)));
        let sites = measurements.sites.rows().map(|row| row.key).chain(calls().map(|call| call.site));
        let unowned = sites.filter(|site| self.is_own && object(site.record) == NameId::UNKNOWN);
        let hot = BTreeSet::from_iter(unowned.filter_map(|site| outside.locate(site.address)));

        let files = BTreeSet::from_iter(self.sites.iter().map(|site| site.file));
        let paths = SourcePaths::new(files.into_iter().map(|file| profile.name(file)));
        let map = InlineMap::new(file, self.sites.iter().map(|site| site.address).chain(hot.iter().copied()));
        tables.push(map.table(self.path, 0, |address| !hot.contains(&address), &paths));
        // A program that was laid out keeps its hot code outside `.text`. Only one object can have that table.
        let unknown = profile.name(NameId::UNKNOWN);
        let table = map.table(unknown, outside.bias, |address| outside.locate(address).is_some(), &paths);
        if !table.ranges.is_empty() && tables.iter().all(|table| table.object != unknown) {
            tables.push(table);
        }
    }
}
