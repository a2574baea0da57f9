//! Puts the right source file in place of valgrind's, for instructions and for functions.

use std::ops::Range;

use foldhash::HashMap;

use crate::model::{DebugInfo, Entry, Level, NameId, Names};

/// The instructions that are of another file than the profile says.
pub(super) struct LineFiles {
    /// By object. They are sorted and do not overlap.
    ranges: HashMap<NameId, Vec<(Range<u64>, NameId)>>,
}

impl LineFiles {
    /// `None` if there are none.
    pub fn new(info: &DebugInfo, names: &mut Names) -> Option<Self> {
        let mut ranges = HashMap::default();
        for table in info.file_corrections.iter().filter(|table| !table.ranges.is_empty()) {
            let paths = intern_all(&table.paths, names);
            let files = table.ranges.iter().map(|range| (range.addresses.clone(), paths[range.file as usize]));
            ranges.insert(names.intern(table.object.as_bytes()), files.collect());
        }
        (!ranges.is_empty()).then_some(Self { ranges })
    }

    /// The file of an instruction, if the profile has it wrong.
    #[inline]
    pub fn file_at(&self, object: NameId, address: u64) -> Option<NameId> {
        let ranges = self.ranges.get(&object)?;
        let (addresses, file) = ranges.get(ranges.partition_point(|(addresses, _)| addresses.end <= address))?;
        addresses.contains(&address).then_some(*file)
    }
}

/// Moves each function to the file that defines it.
pub(super) fn refile_functions(entries: &mut [Entry], info: &DebugInfo, names: &mut Names) {
    let mut defining_files = HashMap::default();
    for table in info.file_corrections.iter().filter(|table| !table.functions.is_empty()) {
        let (object, paths) = (names.intern(table.object.as_bytes()), intern_all(&table.paths, names));
        for function in &table.functions {
            let Some(name) = names.find(&function.name) else { continue };
            let (stated, defining) = (paths[function.stated_file as usize], paths[function.file as usize]);
            defining_files.entry((object, name)).or_insert_with(Vec::new).push((stated, defining));
        }
    }
    if defining_files.is_empty() {
        return;
    }
    // For each function, the file that valgrind had it under, or `None` if there were several.
    let mut stated_files = HashMap::default();
    let mut affected = Vec::new();
    for entry in entries {
        let Some(moves) = defining_files.get(&(entry.object, entry.name)) else { continue };
        let stated = entry.file;
        entry.file = moves.iter().find(|&&(from, _)| from == stated).map_or(stated, |&(_, to)| to);
        let known = stated_files.entry((entry.object, entry.name, entry.file)).or_insert(Some(stated));
        known.take_if(|known| *known != stated);
        affected.push(entry);
    }
    // Where valgrind saw several functions and there is one, it may have missed recursion.
    for entry in affected.into_iter().filter(|entry| entry.level == Level::Outermost) {
        if stated_files[&(entry.object, entry.name, entry.file)].is_none() {
            entry.level = Level::Unknown;
        }
    }
}

fn intern_all(paths: &[String], names: &mut Names) -> Vec<NameId> {
    paths.iter().map(|path| names.intern(path.as_bytes())).collect()
}
