//! Finds where a profile names another source file than the debug information does.
//!
//! Valgrind joins neighbouring rows of a line table that have the same line number, even if their files differ. And it
//! files a function under the source of the instruction at which it entered it. That may have been inlined from a
//! header, and after a late start it may be any instruction of the function.

use foldhash::HashMap;

use super::{InlineMap, SourcePaths};
use crate::callgrind::ObjectFootprint;
use crate::model::{FileCorrections, FileRange, FunctionFile, NameId};
use crate::symbol::clean_path;

/// The corrections for the code that one process ran in `object`.
pub(super) fn file_corrections(
    map: &InlineMap,
    object: &str,
    ran: &ObjectFootprint,
    paths: &SourcePaths,
) -> FileCorrections {
    let table = FileCorrections { object: object.into(), ..FileCorrections::default() };
    let mut builder = Builder { ran, paths, table, places: HashMap::default(), verdicts: HashMap::default() };
    builder.add_ranges(map);
    builder.add_functions(map);
    builder.table
}

struct Builder<'a> {
    ran: &'a ObjectFootprint,
    paths: &'a SourcePaths,
    table: FileCorrections,
    /// The place of each path in the table.
    places: HashMap<&'a str, u32>,
    /// What `correction` has answered. The same few pairs of files come again and again.
    verdicts: HashMap<(NameId, &'a str), Option<u32>>,
}

impl<'a> Builder<'a> {
    fn add_ranges(&mut self, map: &'a InlineMap) {
        let mut previous = None;
        for (address, source) in map.source_lines() {
            let Some(&(stated_file, stated_line)) = self.ran.instructions.get(&address) else { continue };
            // Joining rows never changes a line number. With another one, valgrind did not read this row.
            let source = source.filter(|&(_, line)| line == stated_line);
            let file = source.and_then(|(file, _)| self.correction(stated_file, file));
            let end = address.saturating_add(1);
            // A range may span code that did not run, since no cost will be looked up there.
            match (file, self.table.ranges.last_mut()) {
                (None, _) => {}
                (_, Some(last)) if file == previous => last.addresses.end = end,
                (Some(file), _) => self.table.ranges.push(FileRange { addresses: address..end, file }),
            }
            previous = file;
        }
    }

    fn add_functions(&mut self, map: &'a InlineMap) {
        let ran = self.ran;
        for function in &ran.functions {
            // After a jump into another function, valgrind books that code to the one that jumped.
            let [first, last] = [function.addresses.start(), function.addresses.end()].map(|&it| map.function_file(it));
            let agreed = first.filter(|_| first == last);
            if let Some(file) = agreed.and_then(|file| self.correction(function.file, file)) {
                let stated_file = self.place(&ran.files[&function.file]);
                self.table.functions.push(FunctionFile { name: function.name.clone(), stated_file, file });
            }
        }
    }

    /// The place of the `actual` file, if it is not the one that the profile has stated.
    fn correction(&mut self, stated: NameId, actual: &'a str) -> Option<u32> {
        if let Some(&known) = self.verdicts.get(&(stated, actual)) {
            return known;
        }
        let is_wrong = stated != NameId::UNKNOWN && !may_be_same_file(&self.ran.files[&stated], actual);
        let verdict = is_wrong.then(|| self.place(self.paths.spell(actual)));
        self.verdicts.insert((stated, actual), verdict);
        verdict
    }

    fn place(&mut self, path: &'a str) -> u32 {
        *self.places.entry(path).or_insert_with(|| {
            self.table.paths.push(path.into());
            self.table.paths.len() as u32 - 1
        })
    }
}

/// Valgrind does not always put the folder of the compilation before a relative path.
fn may_be_same_file(one: &str, other: &str) -> bool {
    let (one, other) = (clean_path(one), clean_path(other));
    one.ends_with(&other) || other.ends_with(&one)
}
