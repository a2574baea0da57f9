//! Puts into each profile what its binaries and sources say, so that it gives the same answers without them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::binary::dwarf::{DebugObject, InlineMap, SourcePaths};
use crate::callgrind::{Footprint, write_notes};
use crate::model::{DebugInfo, SourceDigest};
use crate::symbol::Origin;

/// A larger source file was generated, and nobody edits it by the line.
const LARGEST_SOURCE: u64 = 4 << 20;

/// A whole profile that is still in the scratch folder.
pub(super) struct Written {
    pub path: PathBuf,
    /// When its process started, as nearly as that is known.
    pub started: SystemTime,
}

/// Adds the notes, and returns a warning for each profile that stays as valgrind wrote it.
pub(super) fn add_notes(profiles: &[Written]) -> Vec<String> {
    let footprints = Vec::from_iter(profiles.iter().map(footprint));
    let maps = inline_maps(&footprints);
    let mut warnings = BTreeSet::new();
    for (profile, footprint) in profiles.iter().zip(&footprints) {
        let info = debug_info(footprint, &maps);
        if info != DebugInfo::default()
            && let Err(error) = insert(&profile.path, &info)
        {
            warnings
                .insert(format!("cannot add the inlined functions to a profile, which is whole otherwise: {error}"));
        }
    }
    warnings.into_iter().collect()
}

/// The code that a profile ran, without the objects that were replaced since its process started.
fn footprint(profile: &Written) -> Footprint {
    let mut footprint = File::open(&profile.path).ok().and_then(Footprint::read).unwrap_or_default();
    footprint.objects.retain(|path, _| !modified(path).is_some_and(|time| time > profile.started));
    footprint
}

fn modified(path: &str) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

/// Reads each object once, for the addresses of all processes.
fn inline_maps(footprints: &[Footprint]) -> BTreeMap<&str, InlineMap> {
    let paths = BTreeSet::from_iter(footprints.iter().flat_map(|footprint| footprint.objects.keys()));
    let map = |path: &str| {
        let uses = || footprints.iter().filter_map(|footprint| footprint.objects.get(path));
        uses().find(|object| !object.addresses.is_empty())?;
        let file = DebugObject::open(path.as_ref()).ok()?;
        let cost = uses().fold(0, |sum: u64, object| sum.saturating_add(object.cost));
        let is_wanted = file.debug_bytes() > 0 && (is_own(path) || file.is_worth_reading(cost));
        is_wanted.then(|| InlineMap::new(&file, uses().flat_map(|object| object.addresses.iter().copied())))
    };
    paths.into_iter().filter_map(|path| Some((path.as_str(), map(path)?))).collect()
}

fn is_own(object: &str) -> bool {
    Origin::of_object(object) == Origin::Own
}

fn debug_info(footprint: &Footprint, maps: &BTreeMap<&str, InlineMap>) -> DebugInfo {
    let mut info = DebugInfo::default();
    let mut sources = BTreeMap::new();
    for (path, object) in &footprint.objects {
        let mut files = BTreeSet::from_iter(object.files.iter().map(String::as_str));
        let table = maps.get(path.as_str()).map(|map| {
            map.table(path, 0, |address| object.addresses.contains(&address), &SourcePaths::new(files.iter().copied()))
        });
        if let Some(built) = modified(path).filter(|_| is_own(path)) {
            if let Some(table) = &table {
                files.extend(table.frames.iter().map(|frame| table.strings[frame.call_file as usize].as_str()));
            }
            sources.extend(files.into_iter().filter_map(|file| Some((file.to_owned(), digest(file, built)?))));
        }
        info.inline_tables.extend(table.filter(|table| !table.ranges.is_empty()));
    }
    info.sources = sources.into_values().collect();
    info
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
