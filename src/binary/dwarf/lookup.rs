//! From the code that ran in an object to its inlined functions and true source files, for a recording and for other profiles.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::build_check::{BuildCheck, check_build};
use super::corrections::file_corrections;
use super::{DebugObject, InlineMap, SourcePaths};
use crate::callgrind::{Footprint, InlineLookup, Interest, NO_OBJECT};
use crate::model::DebugInfo;
use crate::profile::OriginRules;
use crate::symbol::{Origin, base_name};
use crate::text::file_path;

/// Adds the tables of the object at `path` to those of each footprint that ran it: the inlined functions, and the source
/// files that valgrind mixed up with theirs. Its debug information is read once, and that of another's library only if
/// much of it ran.
pub(crate) fn add_inline_tables(
    file: &DebugObject,
    path: &str,
    is_own: bool,
    users: &mut [(&Footprint, &mut DebugInfo)],
) {
    let ran = Vec::from_iter(users.iter().map(|&(footprint, _)| {
        let inside = &footprint.objects[path];
        // A program that was laid out keeps its hot code outside `.text`.
        let outside = file.outside_text(&inside.calls_outside);
        let hot = footprint.outside.instructions.keys().filter_map(|&address| outside.locate(address));
        (inside, Vec::from_iter(hot.filter(|_| is_own)), outside)
    }));
    let cost = ran.iter().fold(0, |sum: u64, (inside, ..)| sum.saturating_add(inside.cost));
    let has_addresses = ran.iter().any(|(inside, ..)| !inside.instructions.is_empty());
    if !has_addresses || file.debug_bytes() == 0 || !is_own && !file.is_worth_reading(cost) {
        return;
    }
    let map =
        InlineMap::new(file, ran.iter().flat_map(|(inside, hot, _)| inside.instructions.keys().chain(hot)).copied());
    for ((footprint, info), (inside, _, outside)) in users.iter_mut().zip(ran) {
        let paths = SourcePaths::new(inside.files.values().map(String::as_str));
        let mut corrections = file_corrections(&map, path, inside, &paths);
        // A library is read in one run and not in the next, and its functions have to stay the same ones.
        corrections.functions.retain(|_| is_own);
        if !corrections.ranges.is_empty() || !corrections.functions.is_empty() {
            info.file_corrections.push(corrections);
        }
        let tables = &mut info.inline_tables;
        tables.push(map.table(path, 0, |address| inside.instructions.contains_key(&address), &paths));
        // Only one object can have that table.
        if is_own && tables.iter().all(|table| table.object != NO_OBJECT) {
            let is_hot =
                |address| outside.locate(address).is_some() && footprint.outside.instructions.contains_key(&address);
            tables.push(map.table(NO_OBJECT, outside.bias, is_hot, &paths));
        }
        tables.retain(|table| !table.ranges.is_empty());
    }
}

/// Whether an executable or a library has debug information, in itself or in a separate file.
pub(crate) fn has_debug_info(path: &Path) -> bool {
    DebugObject::open(path).is_ok_and(|file| file.debug_bytes() > 0)
}

/// The binaries of a profile that `record` did not make. Each object is looked for among the `given` ones, and then at
/// its recorded path. A file is used only if the profile's addresses are shown to be that build's.
pub(crate) struct Binaries {
    pub given: Vec<PathBuf>,
    pub rules: OriginRules,
    /// Whether the user asked for inlined functions, and so has to be told why some are missing.
    pub is_asked: bool,
}

impl InlineLookup for Binaries {
    fn interest(&self, object: &str) -> Interest {
        // A Python extension may be the user's own by one of its source files, and so may any library under a rule.
        let may_be_own = self.rules.of_object(object) == Origin::Own
            || !self.rules.own.is_empty()
            || object.contains("/site-packages/");
        match object {
            NO_OBJECT => Interest::Incidental,
            _ if self.is_asked => Interest::Wanted,
            _ if !has_debug_info(&file_path(object)) => Interest::None,
            _ if may_be_own => Interest::Wanted,
            _ => Interest::Incidental,
        }
    }

    fn look_up(&self, footprint: &Footprint) -> (DebugInfo, Vec<String>) {
        let (mut info, mut problems) = (DebugInfo::default(), Vec::new());
        let is_namesake = |path: &Path, object: &str| path.file_name().is_some_and(|name| name == base_name(object));
        let mut unused = BTreeMap::from_iter(self.given.iter().map(|path| (path, None)));
        for (object, ran) in &footprint.objects {
            let is_own = self.rules.has_own_code(object, ran.files.values());
            // A binary whose name the profile does not have may be a renamed copy of any of the user's own objects.
            let is_renamed = |path: &Path| is_own && !footprint.objects.keys().any(|it| is_namesake(path, it));
            let mut candidates = self.given.iter().filter(|path| is_namesake(path, object) || is_renamed(path));
            let given = candidates.find_map(|path| {
                let opened = open(path, object, footprint);
                match &opened {
                    Ok(_) => _ = unused.remove(path),
                    Err(problem) => _ = unused.entry(path).and_modify(|known| _ = known.get_or_insert(problem.clone())),
                }
                opened.ok()
            });
            let path = file_path(object);
            if given.is_none() && !is_own && !DebugObject::open(&path).is_ok_and(|file| file.is_worth_reading(ran.cost))
            {
                continue;
            }
            let is_wanted = is_own || given.is_some();
            match given.map_or_else(|| open(&path, object, footprint), Ok) {
                Ok(file) => add_inline_tables(&file, object, is_wanted, &mut [(footprint, &mut info)]),
                Err(problem) => problems.extend(is_own.then_some(problem)),
            }
        }
        let not_run = |path: &Path| format!("{} is none of the objects that ran", path.display());
        problems.extend(unused.into_iter().map(|(path, problem)| problem.unwrap_or_else(|| not_run(path))));
        problems.dedup();
        let warnings = match &problems[..] {
            _ if !self.is_asked => Vec::new(),
            [] if info.inline_tables.is_empty() => {
                vec!["no inlined functions are known: nothing was inlined into the code that ran".into()]
            }
            problems => problems.iter().map(|it| format!("some inlined functions are not known: {it}")).collect(),
        };
        (info, warnings)
    }
}

/// Opens a file if it is the build that ran as `object`, and otherwise says why it cannot be used.
fn open(path: &Path, object: &str, footprint: &Footprint) -> Result<DebugObject, String> {
    let shown = path.display();
    let file = DebugObject::open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => format!("{shown} is gone"),
        _ => format!("{shown} cannot be read: {error}"),
    })?;
    if file.debug_bytes() == 0 {
        return Err(format!("{shown} has no debug information"));
    }
    match check_build(&file, object, footprint) {
        BuildCheck::Same => Ok(file),
        BuildCheck::Other => Err(format!("{shown} is another build than the one that ran")),
        BuildCheck::Unknown => Err(format!("the profile has neither lines nor calls to check {shown} by")),
    }
}
