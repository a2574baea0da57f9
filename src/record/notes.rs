//! Puts into each profile what its binaries and sources say, so that it gives the same answers without them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Purpose;
use crate::binary::dwarf::{DebugObject, InlineMap, OutsideText, SourcePaths};
use crate::callgrind::{Footprint, ObjectFootprint, write_notes};
use crate::model::{AddressName, DebugInfo, InlineTable, SourceDigest};
use crate::profile::names_in_perf_map;
use crate::symbol::Origin;

/// A larger source file was generated, and nobody edits it by the line.
const LARGEST_SOURCE: u64 = 4 << 20;
/// What valgrind calls the object of JIT code, and of all code outside a `.text` section.
const NO_OBJECT: &str = "???";

/// A whole profile that is still in the scratch folder.
pub(super) struct Written {
    pub path: PathBuf,
    pub pid: u32,
    /// When its process started, as nearly as that is known.
    pub started: SystemTime,
}

/// Adds the notes, and returns a warning for each thing that went wrong. No profile is harmed by that.
pub(super) fn add_notes(profiles: &[Written], purpose: Purpose) -> Vec<String> {
    let mut all = Vec::from_iter(profiles.iter().map(Notes::new));
    // Each object is read once, however many processes ran it.
    for path in BTreeSet::from_iter(all.iter().flat_map(|notes| notes.objects.keys().cloned())) {
        add_object(&path, &mut all);
    }
    let mut warnings = BTreeSet::new();
    for (profile, mut notes) in profiles.iter().zip(all) {
        // The optimisers take every name in a profile for that of a symbol.
        if purpose == Purpose::Layout {
            notes.names.clear();
        } else if let Err(error) = notes.add_jit_names(profile) {
            warnings.insert(error.to_string());
        }
        let info = notes.finish();
        if info != DebugInfo::default()
            && let Err(error) = insert(&profile.path, &info)
        {
            warnings.insert(format!("a profile is whole, but lacks its inlined functions: {error}"));
        }
    }
    warnings.into_iter().collect()
}

fn add_object(path: &str, all: &mut [Notes]) {
    let (Ok(file), Some(built)) = (DebugObject::open(path.as_ref()), modified(path.as_ref())) else { return };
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
    fn new(profile: &Written) -> Self {
        let mut objects = File::open(&profile.path).ok().and_then(Footprint::read).unwrap_or_default().objects;
        Self {
            started: profile.started,
            outside: objects.remove(NO_OBJECT).unwrap_or_default(),
            objects,
            tables: Vec::new(),
            names: BTreeMap::new(),
            sources: BTreeMap::new(),
        }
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
    let file = (Origin::of_file(path) == Some(Origin::Own)).then(|| fs::metadata(path).ok())??;
    let is_usable = file.is_file() && file.len() <= LARGEST_SOURCE && file.modified().ok()? <= built;
    Some(SourceDigest::of(path, &is_usable.then(|| crate::text::read(path.as_ref()).ok())??))
}

/// Writes a copy with the notes after the `pid:` line. The profile is replaced only once that copy is whole.
fn insert(path: &Path, info: &DebugInfo) -> io::Result<()> {
    let mut profile = BufReader::new(File::open(path)?);
    let copy = tempfile::NamedTempFile::new_in(crate::paths::folder_of(path))?;
    copy.as_file().set_permissions(profile.get_ref().metadata()?.permissions())?;
    let (mut out, mut line) = (BufWriter::new(copy.as_file()), Vec::new());
    while !line.starts_with(b"pid:") {
        line.clear();
        if profile.read_until(b'\n', &mut line)? == 0 {
            return Err(io::Error::other("it has no `pid:` line"));
        }
        out.write_all(&line)?;
    }
    write_notes(info, &mut out)?;
    io::copy(&mut profile, &mut out)?;
    out.flush()?;
    drop(out);
    copy.persist(path)?;
    Ok(())
}
