//! Reduces a profile to one record for each function and level, and writes that.

use std::io::{self, Write};

use super::Profile;
use super::recursion::{LevelSource, corrected_levels};
use super::tally::Tally;
use crate::callgrind::writer;
use crate::model::{Call, ContextId, Entry, Level, Measurements, RecordId};

impl Profile {
    /// Writes one callgrind file without caller chains that gives the same self costs, inclusive
    /// costs and calls. Its bytes do not depend on how the inputs were grouped or ordered.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_callgrind(&self, out: &mut dyn Write) -> io::Result<()> {
        let flat = self.flattened();
        let levels: Vec<_> = flat.records.iter().map(|record| record.level).collect();
        let unmarked = || corrected_levels(&flat, vec![Level::Outermost; levels.len()], LevelSource::AsRecorded);
        let plain =
            !levels.contains(&Level::Inner) && flat.records.len() == flat.functions.len() && unmarked() == levels;
        let contents = writer::FileContents {
            names: &self.names,
            events: self.events().iter().map(|event| event.name.as_str()).collect(),
            formulas: &self.about.formulas,
            totals: &self.totals,
            entries: &flat.entries(),
            measurements: &flat.measurements,
            marked: !plain,
        };
        writer::write(&contents, out)
    }

    /// The records without contexts, sorted by name.
    fn flattened(&self) -> Tally {
        let entries: Vec<_> =
            self.entries().into_iter().map(|entry| Entry { context: ContextId::EMPTY, ..entry }).collect();
        let mut figures = Measurements::new(self.totals.len());
        (figures.own, figures.calls) = (self.measurements().own.clone(), self.measurements().calls.clone());
        let flat = Tally::new(&entries, figures);
        let mut sorted: Vec<_> = flat.entries().into_iter().enumerate().collect();
        sorted.sort_by_cached_key(|(_, entry)| {
            (self.name(entry.object), self.name(entry.file), self.name(entry.name), entry.level)
        });
        let mut moved = vec![RecordId::new(0); sorted.len()];
        let mut figures = Measurements::new(self.totals.len());
        for (new, &(old, _)) in sorted.iter().enumerate() {
            moved[old] = RecordId::new(new);
            figures.own.push(flat.measurements.own.row(old));
        }
        for row in flat.measurements.calls.rows() {
            figures.calls.add(
                Call { caller: moved[row.key.caller.index()], callee: moved[row.key.callee.index()] },
                row.count,
                row.costs,
            );
        }
        Tally::new(&sorted.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>(), figures)
    }
}
