//! Gathers what the binaries and sources say about each profile, so that it gives the same answers without them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Failure, Options, Purpose};
use crate::binary::dwarf::{DebugObject, add_inline_tables};
use crate::callgrind::{Footprint, Input};
use crate::model::{AddressName, DebugInfo, SourceDigest};
use crate::profile::{OriginRules, names_in_perf_map};
use crate::text::file_path;

/// A larger source file was generated, and nobody edits it by the line.
const LARGEST_SOURCE: u64 = 4 << 20;

/// A whole profile that is still in the scratch folder.
pub(super) struct Written {
    pub path: PathBuf,
    pub pid: u32,
    /// What follows the process's name in that of the file, where each dump gets a file.
    pub suffix: String,
    /// When its last program was started.
    pub started: SystemTime,
}

/// The notes for each profile.
pub(super) fn gather(
    profiles: &[Written],
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Vec<DebugInfo>, Failure> {
    let mut all = profiles.iter().map(Notes::new).collect::<Result<Vec<_>, _>>()?;
    // Each object is read once, however many processes ran it.
    for path in BTreeSet::from_iter(all.iter().flat_map(|notes| notes.footprint.objects.keys().cloned())) {
        add_object(&path, &mut all, &options.origin_rules);
    }
    for (profile, notes) in profiles.iter().zip(&mut all) {
        // The optimisers take every name in a profile for that of a symbol.
        if options.purpose == Purpose::Layout {
            notes.names.clear();
        } else if let Err(error) = notes.add_jit_names(profile) {
            warnings.push(error.to_string());
        }
    }
    Ok(all.into_iter().map(Notes::finish).collect())
}

fn add_object(path: &str, all: &mut [Notes], rules: &OriginRules) {
    let (Ok(file), Some(built)) = (DebugObject::open(&file_path(path)), modified(&file_path(path))) else { return };
    // An object that was replaced since a process started is not the one that it ran.
    let ran_it = |notes: &&mut Notes| built <= notes.started && notes.footprint.objects.contains_key(path);
    let mut users = Vec::from_iter(all.iter_mut().filter(ran_it));
    let is_own = rules.has_own_code(path, users.iter().flat_map(|notes| notes.footprint.objects[path].files.values()));
    let mut tables = Vec::from_iter(users.iter_mut().map(|notes| (&notes.footprint, &mut notes.tables)));
    let earlier_tables = Vec::from_iter(tables.iter().map(|(_, tables)| tables.inline_tables.len()));
    add_inline_tables(&file, path, is_own, &mut tables);
    for (notes, earlier) in users.into_iter().zip(earlier_tables) {
        notes.add_names(&file, path);
        let Some(ran) = notes.footprint.objects.remove(path) else { continue };
        let calling = notes.tables.inline_tables[earlier..].iter();
        let calling =
            calling.flat_map(|table| table.frames.iter().map(|frame| &table.strings[frame.call_file as usize]));
        let corrected = notes.tables.file_corrections.iter().filter(|table| table.object == path);
        let corrected = corrected.flat_map(|table| &table.paths);
        // A later command may be told that a vendored file is the user's own, so that gets a digest too.
        for source in BTreeSet::from_iter(ran.files.values().chain(calling).chain(corrected)) {
            if rules.may_be_edited(source) {
                notes.sources.extend(digest(source, built).map(|digest| (source.clone(), digest)));
            }
        }
    }
}

/// The notes of one profile, while they are gathered.
struct Notes {
    started: SystemTime,
    /// It keeps the objects that have not been looked at yet.
    footprint: Footprint,
    /// What the debug information has said. The names and the sources join it at the end.
    tables: DebugInfo,
    /// Objects overlap, so an address has no name where two of them disagree on it.
    names: BTreeMap<u64, Option<String>>,
    sources: BTreeMap<String, SourceDigest>,
}

impl Notes {
    fn new(profile: &Written) -> Result<Self, Failure> {
        let footprint = Footprint::read(Input::file(&profile.path));
        let footprint = footprint.map_err(|error| Failure::Damaged(profile.pid, error.kind.to_string()))?;
        let (tables, names, sources) = Default::default();
        Ok(Self { started: profile.started, footprint, tables, names, sources })
    }

    fn add_names(&mut self, file: &DebugObject, path: &str) {
        let ran = &self.footprint.objects[path];
        let outside = file.outside_text(&ran.calls_outside);
        let located = self.footprint.outside.unnamed.iter().filter_map(|&it| Some((it, outside.locate(it)?)));
        let wanted = Vec::from_iter(ran.unnamed.iter().map(|&address| (address, address)).chain(located));
        let found = file.function_names(&wanted.iter().map(|&(_, linked)| linked).collect());
        for (address, linked) in wanted {
            let name = found.get(&linked);
            self.names.entry(address).or_insert_with(|| name.cloned()).take_if(|known| Some(&*known) != name);
        }
    }

    fn add_jit_names(&mut self, profile: &Written) -> Result<(), crate::profile::Error> {
        let path = PathBuf::from(format!("/tmp/perf-{}.map", profile.pid));
        // An earlier process with the same id, perhaps another user's, may have left its map behind.
        let is_this_run = |map: fs::Metadata| {
            let is_new = map.modified().is_ok_and(|time| time >= profile.started);
            map.is_file() && is_new && map.uid() == rustix::process::geteuid().as_raw()
        };
        if path.metadata().is_ok_and(is_this_run) {
            for (address, name) in names_in_perf_map(&path, self.footprint.outside.unnamed.clone())? {
                self.names.entry(address).or_insert(Some(name));
            }
        }
        Ok(())
    }

    fn finish(mut self) -> DebugInfo {
        for address in self.footprint.objects.values().flat_map(|unread| &unread.unnamed) {
            self.names.remove(address);
        }
        let names = self.names.into_iter().filter_map(|(address, name)| Some(AddressName { address, name: name? }));
        DebugInfo { address_names: names.collect(), sources: self.sources.into_values().collect(), ..self.tables }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

fn digest(path: &str, built: SystemTime) -> Option<SourceDigest> {
    let file = fs::metadata(file_path(path)).ok().filter(|file| file.is_file() && file.len() <= LARGEST_SOURCE)?;
    let text = crate::text::read(&file_path(path)).ok()?;
    Some(SourceDigest { is_newer: file.modified().ok()? > built, ..SourceDigest::of(path, &text) })
}
