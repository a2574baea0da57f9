//! Names the functions that valgrind knows only by an address: from a recording's notes, and JIT code from
//! `perf-PID.map` files, whose lines are `START SIZE name` in hex.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Error;
use crate::callgrind::Dump;
use crate::model::{Interner, Level, NameId};
use crate::symbol::address_in_name;

type Map = Vec<(Range<u64>, String)>;

pub(super) struct PerfMaps {
    given: Vec<PathBuf>,
    loaded: BTreeMap<PathBuf, Map>,
}

impl PerfMaps {
    pub fn new(given: &[PathBuf]) -> Result<Self, Error> {
        let loaded = given.iter().map(|path| Ok((path.clone(), load(path)?))).collect::<Result<_, Error>>()?;
        Ok(Self { given: given.to_vec(), loaded })
    }

    /// Renames the functions that are known only by an address. `path` is the dump's file.
    pub fn apply(&mut self, dump: &mut Dump, path: Option<&Path>, interner: &mut Interner) -> Result<(), Error> {
        let noted = dump.debug_info.iter().flat_map(|info| &info.address_names);
        let noted = HashMap::from_iter(noted.map(|noted| (noted.address, noted.name.as_str())));
        let names = dump.entries.iter().filter(|entry| entry.object == NameId::UNKNOWN || !noted.is_empty());
        let unnamed = names.filter_map(|entry| Some((address_in_name(interner.names.get(entry.name))?, entry)));
        let (mut found, mut unknown) = (BTreeMap::new(), BTreeMap::new());
        for (address, entry) in unnamed {
            if let Some(name) = noted.get(&address) {
                found.entry(entry.name).or_insert_with(|| name.to_string());
            }
            if entry.object == NameId::UNKNOWN {
                unknown.insert(address, entry.name);
            }
        }
        if !unknown.is_empty() {
            let mut addresses = unknown.keys().copied().collect();
            for map in self.maps_for(dump.header.pid, path)? {
                let names = take_names(&self.loaded[&map], &mut addresses);
                found.extend(names.into_iter().map(|(address, name)| (unknown[&address], name)));
            }
        }
        let renamed = found.into_iter().map(|(old, name)| (old, interner.names.intern(name.as_bytes())));
        let renamed = HashMap::from_iter(renamed);
        if !renamed.is_empty() {
            rename(dump, &renamed, interner);
        }
        Ok(())
    }

    fn maps_for(&mut self, pid: Option<u64>, path: Option<&Path>) -> Result<Vec<PathBuf>, Error> {
        let own_name = pid.map(|pid| format!("perf-{pid}.map"));
        let mut maps = self.given.clone();
        if let Some(own) = maps.iter().find(|map| map.file_name().and_then(|name| name.to_str()) == own_name.as_deref())
        {
            maps = vec![own.clone()];
        }
        if let Some(beside) =
            path.zip(own_name).map(|(path, name)| path.with_file_name(name)).filter(|map| map.is_file())
        {
            if !self.loaded.contains_key(&beside) {
                self.loaded.insert(beside.clone(), load(&beside)?);
            }
            maps.push(beside);
        }
        Ok(maps)
    }
}

/// What a perf map calls the code at each of the addresses that it covers.
pub(crate) fn names_in_perf_map(path: &Path, mut addresses: BTreeSet<u64>) -> Result<Vec<(u64, String)>, Error> {
    Ok(take_names(&load(path)?, &mut addresses))
}

/// Takes the addresses that the map covers out of the set, and names them.
fn take_names(map: &Map, addresses: &mut BTreeSet<u64>) -> Vec<(u64, String)> {
    let mut names = Vec::new();
    // Addresses are used again after a collection, so the latest line counts.
    for (range, name) in map.iter().rev() {
        while let Some(&address) = addresses.range(range.clone()).next() {
            addresses.remove(&address);
            names.push((address, name.clone()));
        }
    }
    names
}

fn rename(dump: &mut Dump, renamed: &HashMap<NameId, NameId>, interner: &mut Interner) {
    let (mut moved, mut uses) = (HashMap::default(), HashMap::<NameId, usize>::default());
    renamed.values().for_each(|&name| *uses.entry(name).or_default() += 1);
    for entry in &mut dump.entries {
        if let Some(&name) = renamed.get(&entry.name) {
            entry.name = name;
            // Valgrind saw several functions where there is one, so it may have missed recursion.
            if entry.level == Level::Outermost && uses[&name] > 1 {
                entry.level = Level::Unknown;
            }
        }
        entry.context =
            interner.contexts.rewrite(entry.context, &mut moved, |name| *renamed.get(&name).unwrap_or(&name));
    }
}

fn load(path: &Path) -> Result<Map, Error> {
    let error = |cause| Error::PerfMap { path: path.into(), cause };
    let text = crate::text::read(path).map_err(|cause| error(cause.to_string()))?;
    let hex = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    let parse = |line: &str| {
        let (start, rest) = line.trim().split_once([' ', '\t'])?;
        let (size, name) = rest.trim_start().split_once([' ', '\t']).unwrap_or((rest, ""));
        Some((hex(start)?..hex(start)?.saturating_add(hex(size)?), name.trim().to_string()))
    };
    let mut map = Vec::new();
    for (index, line) in text.split_inclusive('\n').enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        match parse(line) {
            Some((_, name)) if name.is_empty() => {}
            Some(entry) => map.push(entry),
            // A killed process leaves half a last line, and a name may hold a line break.
            None if !map.is_empty() => {}
            None => {
                return Err(error(format!(
                    "line {}: expected `START SIZE name` in hex; this is not a perf map",
                    index + 1
                )));
            }
        }
    }
    Ok(map)
}
