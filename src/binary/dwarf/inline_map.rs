//! Finds the source line of each instruction that ran, and the function and the inlined calls around it.
//!
//! addr2line gives neither the file that declares an inlined function nor the scopes of one without a linkage name,
//! so the entries are walked here, once for all addresses.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use addr2line::gimli::{
    self, AttributeValue, DebuggingInformationEntry, Dwarf, DwarfPackageSections, SectionId, constants as dw,
};
use foldhash::HashMap;
use object::{Object, ObjectSection};

use super::debug_file::{DebugObject, LazyElf};
use super::dwo_paths::DwoPaths;
use super::entries::{Unit, UnitIn, Units};
use super::{Bytes, SourcePaths, bytes};
use crate::model::{InlineFrame, InlineRange, InlineTable};

/// The inlined calls at some addresses of one object.
pub(crate) struct InlineMap {
    /// Sorted, and each once.
    addresses: Vec<u64>,
    /// Whose code each address is.
    owners: Vec<Option<Owner>>,
    /// The file and the line of each address.
    lines: Vec<Option<(u32, u32)>>,
    frames: Vec<InlineFrame>,
    frame_places: HashMap<(InlineFrame, Option<EntryKey>), u32>,
    strings: Vec<String>,
    string_places: HashMap<String, u32>,
    /// The file of each function with code of its own, if that is stated.
    function_files: Vec<Option<u32>>,
}

/// A function with code of its own, and the innermost call that was inlined into it, if any.
#[derive(Clone, Copy)]
struct Owner {
    function: u32,
    frame: Option<u32>,
}

/// The strings that the entries of one unit have led to. Most functions are inlined many times.
#[derive(Default)]
struct UnitStrings {
    /// The name of each function, and its file if that is stated.
    declarations: HashMap<EntryKey, (u32, Option<u32>)>,
    files: HashMap<u64, u32>,
    /// The frames whose function has no stated file.
    without_file: BTreeMap<u32, EntryKey>,
}

/// The address of a unit in memory, and an entry's offset in it.
type EntryKey = (usize, usize);

impl InlineMap {
    /// Looks up link-time addresses. What is damaged in the debug information is passed over.
    pub fn new(object: &DebugObject, addresses: impl IntoIterator<Item = u64>) -> Self {
        let mut addresses = Vec::from_iter(addresses);
        addresses.sort_unstable();
        addresses.dedup();
        let mut map = Self {
            owners: vec![None; addresses.len()],
            lines: vec![None; addresses.len()],
            addresses,
            frames: Vec::new(),
            frame_places: HashMap::default(),
            strings: Vec::new(),
            string_places: HashMap::default(),
            function_files: Vec::new(),
        };
        object.with_dwarf(|dwarf| map.add_units(dwarf, object));
        map
    }

    fn add_units<'a>(&mut self, dwarf: &'a Dwarf<Bytes<'a>>, object: &DebugObject) {
        let mut package = object.object.path.clone();
        package.as_mut_os_string().push(".dwp");
        let package = LazyElf::open(&package).ok();
        let package = package.as_ref().and_then(LazyElf::parse).and_then(|file| {
            let section = |id: SectionId| id.dwo_name().and_then(|name| file.section_by_name(name));
            let data = |id| section(id).and_then(|section| section.uncompressed_data().ok()).unwrap_or_default();
            DwarfPackageSections::load(|id| gimli::Result::Ok(data(id))).ok()
        });
        let package = package.as_ref().and_then(|all| all.borrow(|section| bytes(section), bytes(&[])).ok());
        let dwo_paths = DwoPaths::new(&object.object.path);
        for unit in Units::new(dwarf).iter() {
            if !unit.reader().unit_ranges().is_ok_and(|ranges| self.places(ranges).next().is_some()) {
                continue;
            }
            self.add_lines(unit);
            match unit.unit.parsed.dwo_id {
                None => _ = self.add_unit(unit),
                Some(id) => match package.as_ref().and_then(|package| package.find_cu(id, dwarf).ok()?) {
                    Some(split) => _ = self.add_split_unit(unit, &split),
                    None => _ = self.add_dwo_file(unit, &dwo_paths),
                },
            }
        }
    }

    fn add_lines(&mut self, unit: UnitIn) {
        let mut files = HashMap::default();
        // Most rows start where the last one ended, which spares the search.
        let (mut end, mut place) = (0, 0);
        unit.for_each_row(|addresses, row| {
            if std::mem::replace(&mut end, addresses.end) != addresses.start {
                place = self.addresses.partition_point(|&known| known < addresses.start);
            }
            while self.addresses.get(place).is_some_and(|&address| address < end) {
                let path = || unit.file(AttributeValue::FileIndex(row.file_index()));
                let file = *files.entry(row.file_index()).or_insert_with(|| Some(self.string(Some(path()?))));
                let line = row.line().map_or(0, u64::from).try_into().ok();
                self.lines[place] = self.lines[place].or(file.zip(line));
                place += 1;
            }
        });
    }

    /// With split DWARF, the object holds a skeleton of each unit, which names the file with the rest.
    fn add_dwo_file(&mut self, skeleton: UnitIn, paths: &DwoPaths) -> Option<()> {
        let reader = skeleton.reader();
        let name = reader.attr_string(reader.dwo_name().ok()??).ok()?.to_string().ok()?;
        let folder = reader.comp_dir.and_then(|folder| folder.to_string().ok()).unwrap_or_default();
        let stated = Path::new(folder).join(name);
        paths.candidates(&stated).find_map(|path| {
            let file = LazyElf::open(&path).ok()?;
            let sections = file.sections(SectionId::dwo_name)?;
            let mut split = sections.borrow(|section| bytes(section));
            split.make_dwo(reader.dwarf);
            self.add_split_unit(skeleton, &split)
        })
    }

    fn add_split_unit<'a, 'b: 'a>(&mut self, skeleton: UnitIn<'_, 'b>, split: &'a Dwarf<Bytes<'a>>) -> Option<()> {
        let units = Units::new(split);
        let found = units.iter().find(|unit| unit.unit.parsed.dwo_id == skeleton.unit.parsed.dwo_id)?;
        let unit = Unit::split(split.unit(found.unit.parsed.header).ok()?, skeleton);
        self.add_unit(UnitIn { units: &units, unit: &unit }).ok()
    }

    fn add_unit(&mut self, unit: UnitIn) -> gimli::Result<()> {
        let reader = unit.reader();
        let (mut entries, mut entry) = (reader.entries_raw(None)?, DebuggingInformationEntry::null());
        let mut strings = UnitStrings::default();
        // The functions and inlined calls around the next entry, with their depths. One that did not run has no owner.
        let mut open = Vec::<(isize, Option<Owner>)>::new();
        let (mut places, first_frame) = (Vec::new(), self.frames.len());
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            while open.pop_if(|(open_depth, _)| *open_depth >= depth).is_some() {}
            let specifications = abbreviation.attributes();
            let has_code = || specifications.iter().any(|it| matches!(it.name(), dw::DW_AT_low_pc | dw::DW_AT_ranges));
            let caller = match (abbreviation.tag(), open.last()) {
                (dw::DW_TAG_subprogram, _) if has_code() => None,
                (dw::DW_TAG_inlined_subroutine, Some(&(_, Some(caller)))) => Some(caller),
                _ => {
                    entries.skip_attributes(specifications)?;
                    continue;
                }
            };
            entries.read_attributes(specifications, &mut entry.attrs)?;
            places.clear();
            places.extend(reader.die_ranges(&entry).into_iter().flat_map(|ranges| self.places(ranges)));
            let owner = (!places.is_empty()).then(|| match caller {
                Some(caller) => Owner { frame: Some(self.frame(unit, &entry, caller.frame, &mut strings)), ..caller },
                None => {
                    let file = unit.declaring_file(offset).map(|file| self.string(Some(file)));
                    self.function_files.push(file);
                    Owner { function: self.function_files.len() as u32 - 1, frame: None }
                }
            });
            // Where the linker has folded identical functions, the first keeps the code.
            let holder = caller.map(|caller| caller.function);
            for place in places.iter().cloned().flatten() {
                if self.owners[place].map(|known| known.function) == holder {
                    self.owners[place] = owner;
                }
            }
            open.push((depth, owner));
        }
        if !strings.without_file.is_empty() {
            self.infer_files(unit, first_frame, &strings.without_file);
        }
        Ok(())
    }

    /// With line tables only, no function has a file. Its file is then that of its own code, or of a call in it.
    fn infer_files(&mut self, unit: UnitIn, first_frame: usize, without_file: &BTreeMap<u32, EntryKey>) {
        let mut indexes = BTreeMap::new();
        unit.for_each_row(|addresses, row| {
            let first = self.addresses.partition_point(|&known| known < addresses.start);
            let has_run = self.addresses.get(first).is_some_and(|address| addresses.contains(address));
            if has_run && row.line().is_some() {
                let function = self.owners[first].and_then(|owner| without_file.get(&owner.frame?));
                function.into_iter().for_each(|&function| _ = indexes.entry(function).or_insert(row.file_index()));
            }
        });
        let mut files = HashMap::default();
        for (function, index) in indexes {
            files.insert(function, self.string(unit.file(AttributeValue::FileIndex(index))));
        }
        for call in self.frames[first_frame..].iter().filter(|call| call.call_line != 0) {
            if let Some(&function) = call.parent.and_then(|parent| without_file.get(&parent)) {
                files.entry(function).or_insert(call.call_file);
            }
        }
        for (&frame, function) in without_file {
            if let Some(&file) = files.get(function) {
                self.frames[frame as usize].file = file;
            }
        }
    }

    /// The places of the addresses in each range that has some.
    fn places(&self, mut ranges: gimli::RangeIter<Bytes>) -> impl Iterator<Item = Range<usize>> {
        let place = |address: u64| self.addresses.partition_point(|&known| known < address);
        // Code that the linker dropped keeps its range, at address 0 or 1.
        let kept = std::iter::from_fn(move || ranges.next().ok()?).filter(|range| range.begin > 1);
        kept.map(move |range| place(range.begin)..place(range.end)).filter(|places| !places.is_empty())
    }

    fn frame<'a>(
        &mut self,
        unit: UnitIn<'_, 'a>,
        call: &DebuggingInformationEntry<Bytes<'a>>,
        parent: Option<u32>,
        known: &mut UnitStrings,
    ) -> u32 {
        let origin = call.attr_value(dw::DW_AT_abstract_origin).and_then(|origin| unit.follow(origin));
        let key = origin.map(|(home, offset)| (std::ptr::from_ref(home.unit).addr(), offset.0)).unwrap_or_default();
        let (name, stated_file) = *known.declarations.entry(key).or_insert_with(|| {
            let declaration = origin.map(|(home, offset)| home.declaration(offset)).unwrap_or_default();
            (self.string(declaration.name), declaration.file.map(|file| self.string(Some(file))))
        });
        let file = stated_file.unwrap_or_else(|| self.string(None));
        let call_file = match call.attr_value(dw::DW_AT_call_file) {
            Some(value @ AttributeValue::FileIndex(index)) => {
                *known.files.entry(index).or_insert_with(|| self.string(unit.file(value)))
            }
            _ => self.string(None),
        };
        let call_line = call.attr(dw::DW_AT_call_line).and_then(|line| line.udata_value()?.try_into().ok());
        let frame = InlineFrame { parent, name, file, call_file, call_line: call_line.unwrap_or(0) };
        // Functions without a file may share a bare name, such as `next`, and have to stay apart until each has its file.
        let unknown_function = stated_file.is_none().then_some(key);
        let place = *self.frame_places.entry((frame, unknown_function)).or_insert_with(|| {
            self.frames.push(frame);
            self.frames.len() as u32 - 1
        });
        known.without_file.extend(unknown_function.map(|key| (place, key)));
        place
    }

    fn string(&mut self, text: Option<String>) -> u32 {
        *self.string_places.entry(text.unwrap_or_else(|| "???".into())).or_insert_with_key(|text| {
            self.strings.push(text.clone());
            self.strings.len() as u32 - 1
        })
    }

    /// Each address in order, with its file and line if the line table has them.
    pub fn source_lines(&self) -> impl Iterator<Item = (u64, Option<(&str, u32)>)> {
        let lines = self.lines.iter().map(|source| source.map(|(file, line)| (&*self.strings[file as usize], line)));
        self.addresses.iter().copied().zip(lines)
    }

    /// The file that defines the function whose code holds an address, whatever was inlined there.
    pub fn function_file(&self, address: u64) -> Option<&str> {
        let owner = self.owners[self.addresses.binary_search(&address).ok()?]?;
        // With line tables only, no function has a file. It is then the one that makes the outermost inlined call.
        let calling_file = || {
            let calls = std::iter::successors(owner.frame, |&place| self.frames[place as usize].parent);
            let outermost = self.frames[calls.last()? as usize];
            (outermost.call_line != 0).then_some(outermost.call_file)
        };
        let file = self.function_files[owner.function as usize].or_else(calling_file)?;
        Some(&self.strings[file as usize])
    }

    /// The table for the addresses that one process ran. `bias` is added to them, as valgrind did for `object`.
    pub fn table(&self, object: &str, bias: u64, ran: impl Fn(u64) -> bool, paths: &SourcePaths) -> InlineTable {
        let mut copy = TableCopy {
            map: self,
            paths,
            table: InlineTable { object: object.into(), ..InlineTable::default() },
            frames: vec![None; self.frames.len()],
            strings: vec![None; self.strings.len()],
        };
        let mut previous = None;
        for (address, owner) in self.addresses.iter().zip(&self.owners) {
            let Some(address) = address.checked_add(bias).filter(|&address| ran(address)) else { continue };
            let frame = owner.and_then(|owner| owner.frame).map(|frame| copy.frame(frame));
            // A range may span code that did not run, since no cost will be looked up there.
            match (frame, copy.table.ranges.last_mut()) {
                (None, _) => {}
                (_, Some(last)) if frame == previous => last.addresses.end = address.saturating_add(1),
                (Some(frame), _) => {
                    copy.table.ranges.push(InlineRange { addresses: address..address.saturating_add(1), frame });
                }
            }
            previous = frame;
        }
        copy.table
    }
}

/// Copies the frames and strings that are in use into a table, and remembers their new places.
struct TableCopy<'a> {
    map: &'a InlineMap,
    paths: &'a SourcePaths,
    table: InlineTable,
    frames: Vec<Option<u32>>,
    strings: Vec<Option<u32>>,
}

impl TableCopy<'_> {
    fn frame(&mut self, innermost: u32) -> u32 {
        let chain = std::iter::successors(Some(innermost), |&place| self.map.frames[place as usize].parent);
        let missing = Vec::from_iter(chain.take_while(|&place| self.frames[place as usize].is_none()));
        for place in missing.into_iter().rev() {
            let frame = self.map.frames[place as usize];
            let copy = InlineFrame {
                parent: frame.parent.and_then(|parent| self.frames[parent as usize]),
                name: self.string(frame.name, false),
                file: self.string(frame.file, true),
                call_file: self.string(frame.call_file, true),
                call_line: frame.call_line,
            };
            self.frames[place as usize] = Some(self.table.frames.len() as u32);
            self.table.frames.push(copy);
        }
        self.frames[innermost as usize].unwrap_or_default()
    }

    fn string(&mut self, place: u32, is_path: bool) -> u32 {
        *self.strings[place as usize].get_or_insert_with(|| {
            let text = &self.map.strings[place as usize];
            self.table.strings.push(if is_path { self.paths.spell(text) } else { text }.into());
            self.table.strings.len() as u32 - 1
        })
    }
}
