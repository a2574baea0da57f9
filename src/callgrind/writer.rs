//! Writes a plain callgrind file with name compression.

use std::io::{self, Write};

use foldhash::HashMap;

use super::header::EXACT_MARKS;
use crate::model::{Cost, Entry, Level, Measurements, NameId, Names, Row};

/// What goes into the file. The entries have no contexts and are written in their order.
pub(crate) struct FileContents<'a> {
    pub names: &'a Names,
    pub events: Vec<&'a str>,
    pub formulas: &'a [(String, String)],
    pub totals: &'a [Cost],
    pub entries: &'a [Entry],
    /// With one row for each pair of caller and callee.
    pub measurements: &'a Measurements,
    /// Whether the levels must be written. If not, a reader works the same ones out.
    pub marked: bool,
}

pub(crate) fn write(contents: &FileContents, out: &mut dyn Write) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(64 << 10, out);
    writeln!(out, "# callgrind format\nversion: 1\ncreator: regrind-{}\ncmd: (merged)", env!("CARGO_PKG_VERSION"))?;
    if contents.marked {
        writeln!(out, "desc: {EXACT_MARKS}")?;
    }
    writeln!(out, "positions: line")?;
    for (name, formula) in contents.formulas {
        writeln!(out, "event: {name} = {formula}")?;
    }
    let events: Vec<String> = contents.events.iter().map(|event| event.split_ascii_whitespace().collect()).collect();
    writeln!(out, "events: {}", events.join(" "))?;
    let mut writer =
        Writer { out, contents, objects: Ids::default(), files: Ids::default(), functions: Ids::default() };
    writer.costs("summary:", contents.totals)?;
    let mut calls: Vec<_> = contents.measurements.calls.rows().collect();
    calls.sort_unstable_by_key(|row| (row.key.caller, row.key.callee));
    let (mut calls, mut last) = (calls.into_iter().peekable(), None::<&Entry>);
    for (index, entry) in contents.entries.iter().enumerate() {
        writeln!(writer.out)?;
        if last.is_none_or(|last| last.object != entry.object) {
            writer.object("ob", entry)?;
        }
        if last.is_none_or(|last| last.file != entry.file) {
            writer.file("fl", entry)?;
        }
        writer.function("fn", entry)?;
        writer.costs("0", contents.measurements.own.row(index))?;
        while let Some(Row { key, count, costs }) = calls.next_if(|row| row.key.caller.index() == index) {
            let callee = &contents.entries[key.callee.index()];
            if callee.object != entry.object {
                writer.object("cob", callee)?;
            }
            if callee.file != entry.file {
                writer.file("cfi", callee)?;
            }
            writer.function("cfn", callee)?;
            writeln!(writer.out, "calls={count} 0")?;
            writer.costs("0", costs)?;
        }
        last = Some(entry);
    }
    writer.costs("\ntotals:", contents.totals)?;
    writer.out.flush()
}

/// KCachegrind ties a function's id to its file and object, so those are part of the key.
type Ids<K> = HashMap<K, usize>;

struct Writer<'a, W> {
    out: W,
    contents: &'a FileContents<'a>,
    objects: Ids<NameId>,
    files: Ids<NameId>,
    functions: Ids<(NameId, NameId, NameId, Level)>,
}

impl<W: Write> Writer<'_, W> {
    fn object(&mut self, key: &str, entry: &Entry) -> io::Result<()> {
        name_line(&mut self.out, key, &mut self.objects, entry.object, self.contents.names.get(entry.object), "")
    }

    fn file(&mut self, key: &str, entry: &Entry) -> io::Result<()> {
        name_line(&mut self.out, key, &mut self.files, entry.file, self.contents.names.get(entry.file), "")
    }

    fn function(&mut self, key: &str, entry: &Entry) -> io::Result<()> {
        let name = self.contents.names.get(entry.name);
        let mark = match entry.level {
            Level::Inner => "'2",
            Level::Unknown if self.contents.marked => "'1",
            _ if Level::split_mark(name.as_bytes()).is_some() => "'0",
            _ => "",
        };
        name_line(
            &mut self.out,
            key,
            &mut self.functions,
            (entry.object, entry.file, entry.name, entry.level),
            name,
            mark,
        )
    }

    fn costs(&mut self, start: &str, costs: &[Cost]) -> io::Result<()> {
        self.out.write_all(start.as_bytes())?;
        let needed = costs.iter().rposition(|&cost| cost != 0).unwrap_or(0) + 1;
        for &cost in costs.iter().take(needed) {
            // Nearly every cost fits 64 bits, which are much quicker to print.
            match u64::try_from(cost) {
                Ok(0) => self.out.write_all(b" 0")?,
                Ok(cost) => write!(self.out, " {cost}")?,
                Err(_) => write!(self.out, " {cost}")?,
            }
        }
        writeln!(self.out)
    }
}

fn name_line<K: Eq + std::hash::Hash>(
    out: &mut impl Write,
    key: &str,
    ids: &mut Ids<K>,
    of: K,
    name: &str,
    mark: &str,
) -> io::Result<()> {
    // An id with nothing after it would be a reference.
    if name.is_empty() && mark.is_empty() {
        return writeln!(out, "{key}=");
    }
    let fresh = ids.len() + 1;
    match *ids.entry(of).or_insert(fresh) {
        id if id == fresh => writeln!(out, "{key}=({id}) {name}{mark}"),
        id => writeln!(out, "{key}=({id})"),
    }
}
