//! Gathers what the binaries and sources say about each profile, so that it gives the same answers without them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Purpose;
use crate::binary::dwarf::{DebugObject, InlineMap, OutsideText, SourcePaths};
use crate::callgrind::{Footprint, ObjectFootprint};
use crate::model::{AddressName, DebugInfo, InlineTable, SourceDigest};
use crate::profile::names_in_perf_map;
use crate::symbol::Origin;
use crate::text::file_path;

/// A larger source file was generated, and nobody edits it by the line.
const LARGEST_SOURCE: u64 = 4 << 20;
/// What valgrind calls the object of JIT code, and of all code outside a `.text` section.
const NO_OBJECT: &str = "???";

/// A whole profile that is still in the scratch folder.
pub(super) struct Written {
    pub path: PathBuf,
    pub pid: u32,
    /// What follows the process's name in that of the file, where each dump gets a file.
    pub suffix: String,
    /// When its process started, as nearly as that is known.
    pub started: SystemTime,
}

/// The notes for each profile, or the process of the first profile that cannot be read.
pub(super) fn gather(
    profiles: &[Written],
    purpose: Purpose,
    warnings: &mut Vec<String>,
) -> Result<Vec<DebugInfo>, u32> {
    let mut all =
        profiles.iter().map(|profile| Notes::new(profile).ok_or(profile.pid)).collect::<Result<Vec<_>, _>>()?;
    // Each object is read once, however many processes ran it.
    for path in BTreeSet::from_iter(all.iter().flat_map(|notes| notes.objects.keys().cloned())) {
        add_object(&path, &mut all);
    }
    for (profile, notes) in profiles.iter().zip(&mut all) {
        // The optimisers take every name in a profile for that of a symbol.
        if purpose == Purpose::Layout {
            notes.names.clear();
        } else if let Err(error) = notes.add_jit_names(profile) {
            warnings.push(error.to_string());
        }
    }
    Ok(all.into_iter().map(Notes::finish).collect())
}

fn add_object(path: &str, all: &mut [Notes]) {
    let (Ok(file), Some(built)) = (DebugObject::open(&file_path(path)), modified(&file_path(path))) else { return };
    // An object that was replaced since a process started is not the one that it ran.
    let users = all.iter_mut().filter(|notes| built <= notes.started);
    let users = Vec::from_iter(users.filter_map(|notes| {
        let ran = notes.objects.remove(path)?;
        let outside = file.outside_text(ran.calls_outside.iter().map(|(&site, &target)| (site, target)));
        Some((notes, ran, outside))
    }));
    let is_own = Origin::of_object(path) == Origin::Own;
    let cost = users.iter().fold(0, |sum: u64, (_, ran, _)| sum.saturating_add(ran.cost));
    let has_addresses = users.iter().any(|(_, ran, _)| !ran.addresses.is_empty());
    let map = (has_addresses && file.debug_bytes() > 0 && (is_own || file.is_worth_reading(cost))).then(|| {
        let addresses = users.iter().flat_map(|(notes, ran, outside)| {
            let located = notes.outside.addresses.iter().filter_map(|&address| outside.locate(address));
            ran.addresses.iter().copied().chain(located)
        });
        InlineMap::new(&file, addresses)
    });
    for (notes, mut ran, outside) in users {
        notes.add_names(&file, &ran, &outside);
        if let Some(map) = &map {
            let paths = SourcePaths::new(ran.files.iter().map(String::as_str));
            let mut tables = vec![map.table(path, 0, |address| ran.addresses.contains(&address), &paths)];
            // A program that was laid out keeps its hot code outside `.text`. Only one object can have that table.
            if is_own && notes.tables.iter().all(|table| table.object != NO_OBJECT) {
                let is_hot = |address| outside.locate(address).is_some() && notes.outside.addresses.contains(&address);
                tables.push(map.table(NO_OBJECT, outside.bias, is_hot, &paths));
            }
            for table in tables.into_iter().filter(|table| !table.ranges.is_empty()) {
                let call_files = BTreeSet::from_iter(table.frames.iter().map(|frame| frame.call_file));
                ran.files.extend(call_files.into_iter().map(|file| table.strings[file as usize].clone()));
                notes.tables.push(table);
            }
        }
        if is_own {
            notes.sources.extend(ran.files.into_iter().filter_map(|file| Some((file.clone(), digest(&file, built)?))));
        }
    }
}

/// The notes of one profile, while they are gathered.
struct Notes {
    started: SystemTime,
    /// The objects that have not been looked at yet.
    objects: BTreeMap<String, ObjectFootprint>,
    outside: ObjectFootprint,
    tables: Vec<InlineTable>,
    /// Objects overlap, so an address has no name where two of them disagree on it.
    names: BTreeMap<u64, Option<String>>,
    sources: BTreeMap<String, SourceDigest>,
}

impl Notes {
    fn new(profile: &Written) -> Option<Self> {
        let mut objects = Footprint::read(File::open(&profile.path).ok()?)?.objects;
        Some(Self {
            started: profile.started,
            outside: objects.remove(NO_OBJECT).unwrap_or_default(),
            objects,
            tables: Vec::new(),
            names: BTreeMap::new(),
            sources: BTreeMap::new(),
        })
    }

    fn add_names(&mut self, file: &DebugObject, ran: &ObjectFootprint, outside: &OutsideText) {
        let located = self.outside.unnamed.iter().filter_map(|&address| Some((address, outside.locate(address)?)));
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
            for (address, name) in names_in_perf_map(&path, self.outside.unnamed.clone())? {
                self.names.entry(address).or_insert(Some(name));
            }
        }
        Ok(())
    }

    fn finish(mut self) -> DebugInfo {
        for address in self.objects.values().flat_map(|unread| &unread.unnamed) {
            self.names.remove(address);
        }
        let names = self.names.into_iter().filter_map(|(address, name)| Some(AddressName { address, name: name? }));
        DebugInfo {
            inline_tables: self.tables,
            address_names: names.collect(),
            sources: self.sources.into_values().collect(),
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

/// `None` unless the file is the user's own, and is as it was when its object was `built`.
fn digest(path: &str, built: SystemTime) -> Option<SourceDigest> {
    let file = (Origin::of_file(path) == Some(Origin::Own)).then(|| fs::metadata(file_path(path)).ok())??;
    let is_usable = file.is_file() && file.len() <= LARGEST_SOURCE && file.modified().ok()? <= built;
    Some(SourceDigest::of(path, &is_usable.then(|| crate::text::read(&file_path(path)).ok())??))
}
