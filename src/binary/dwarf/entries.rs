//! Looks up entries of the debug information: what a function is called, and which file declares it.

use std::cell::OnceCell;
use std::ops::Range;

use addr2line::gimli::{
    self, AttributeValue, DebuggingInformationEntry, Dwarf, UnitHeader, UnitOffset, UnitRef, constants as dw,
};

use super::Bytes;
use crate::symbol::demangle;

/// Compilers chain an inlined call, its abstract instance and a declaration. A much longer chain is a cycle.
const LONGEST_CHAIN: usize = 16;

/// The units of one file. Each is parsed when it is first needed.
pub(super) struct Units<'a> {
    dwarf: &'a Dwarf<Bytes<'a>>,
    headers: Vec<(UnitHeader<Bytes<'a>>, LazyUnit<'a>)>,
    /// Those of the file that `dwz` made.
    supplement: Option<Box<Units<'a>>>,
}

/// It holds `None` for a unit that is damaged.
type LazyUnit<'a> = OnceCell<Option<Box<Unit<'a>>>>;

pub(super) struct Unit<'a> {
    pub parsed: gimli::Unit<Bytes<'a>>,
    scopes: OnceCell<Vec<Scope>>,
    /// The paths of a split unit's files, which are listed in its skeleton.
    skeleton_files: Option<Vec<Option<String>>>,
}

/// A namespace, a type or a function, which may hold the declarations of functions.
struct Scope {
    start: UnitOffset,
    end: UnitOffset,
    parent: Option<usize>,
}

/// A unit, with the file that its references point into.
#[derive(Clone, Copy)]
pub(super) struct UnitIn<'u, 'a> {
    pub units: &'u Units<'a>,
    pub unit: &'u Unit<'a>,
}

/// What the entries of a function say about it.
#[derive(Default)]
pub(super) struct Declaration {
    pub name: Option<String>,
    pub file: Option<String>,
}

impl<'a> Units<'a> {
    pub fn new(dwarf: &'a Dwarf<Bytes<'a>>) -> Self {
        let mut headers = dwarf.units();
        let headers = std::iter::from_fn(|| headers.next().ok()?).map(|header| (header, OnceCell::new())).collect();
        Self { dwarf, headers, supplement: dwarf.sup().map(|dwarf| Box::new(Self::new(dwarf))) }
    }

    pub fn iter(&self) -> impl Iterator<Item = UnitIn<'_, 'a>> {
        (0..self.headers.len()).filter_map(|place| self.get(place))
    }

    fn get(&self, place: usize) -> Option<UnitIn<'_, 'a>> {
        let (header, unit) = &self.headers[place];
        let unit = unit.get_or_init(|| Some(Box::new(Unit::new(self.dwarf.unit(*header).ok()?))));
        Some(UnitIn { units: self, unit: unit.as_deref()? })
    }

    fn find(&self, offset: gimli::DebugInfoOffset) -> Option<(UnitIn<'_, 'a>, UnitOffset)> {
        let after = self.headers.partition_point(|(header, _)| header.offset().0 <= offset.0);
        let unit = self.get(after.checked_sub(1)?)?;
        Some((unit, offset.to_unit_offset(&unit.unit.parsed.header)?))
    }
}

impl<'a> Unit<'a> {
    pub fn new(parsed: gimli::Unit<Bytes<'a>>) -> Self {
        Self { parsed, scopes: OnceCell::new(), skeleton_files: None }
    }

    /// The part of a unit that split DWARF keeps out of the object.
    pub fn split<'b: 'a>(mut parsed: gimli::Unit<Bytes<'a>>, skeleton: UnitIn<'_, 'b>) -> Self {
        parsed.copy_relocated_attributes(&skeleton.unit.parsed);
        Self { skeleton_files: Some(skeleton.files()), ..Self::new(parsed) }
    }

    /// The innermost scope around an entry.
    fn scope_of(&self, entry: UnitOffset) -> Option<UnitOffset> {
        let scopes = self.scopes.get_or_init(|| self.read_scopes().unwrap_or_default());
        let before = scopes.partition_point(|scope| scope.start < entry).checked_sub(1);
        let mut around = std::iter::successors(before, |&place| scopes[place].parent).map(|place| &scopes[place]);
        around.find(|scope| entry < scope.end).map(|scope| scope.start)
    }

    fn read_scopes(&self) -> gimli::Result<Vec<Scope>> {
        let (mut scopes, mut open) = (Vec::<Scope>::new(), Vec::<(isize, usize)>::new());
        let mut entries = self.parsed.entries_raw(None)?;
        while !entries.is_empty() {
            let (start, depth) = (entries.next_offset(), entries.next_depth());
            while let Some((_, closed)) = open.pop_if(|(open_depth, _)| *open_depth >= depth) {
                scopes[closed].end = start;
            }
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            let is_scope = matches!(
                abbreviation.tag(),
                dw::DW_TAG_namespace
                    | dw::DW_TAG_class_type
                    | dw::DW_TAG_structure_type
                    | dw::DW_TAG_union_type
                    | dw::DW_TAG_subprogram
            );
            if is_scope && abbreviation.has_children() {
                scopes.push(Scope { start, end: UnitOffset(usize::MAX), parent: open.last().map(|&(_, place)| place) });
                open.push((depth, scopes.len() - 1));
            }
        }
        Ok(scopes)
    }
}

impl<'u, 'a> UnitIn<'u, 'a> {
    pub fn reader(self) -> UnitRef<'u, Bytes<'a>> {
        self.unit.parsed.unit_ref(self.units.dwarf)
    }

    /// The entry that an attribute refers to.
    pub fn follow(self, reference: AttributeValue<Bytes<'a>>) -> Option<(Self, UnitOffset)> {
        match reference {
            AttributeValue::UnitRef(offset) => Some((self, offset)),
            AttributeValue::DebugInfoRef(offset) => self.units.find(offset),
            AttributeValue::DebugInfoRefSup(offset) => self.units.supplement.as_ref()?.find(offset),
            _ => None,
        }
    }

    /// The name and the file of the function, type or namespace at an offset.
    pub fn declaration(self, offset: UnitOffset) -> Declaration {
        self.nested_declaration(offset, 0)
    }

    /// The file alone, which is much quicker to find than the name.
    pub fn declaring_file(self, offset: UnitOffset) -> Option<String> {
        self.chain(offset).find_map(|(unit, entry)| unit.file(entry.attr_value(dw::DW_AT_decl_file)?))
    }

    /// The entry at an offset, and those that it takes its other attributes from.
    fn chain(self, offset: UnitOffset) -> impl Iterator<Item = (Self, DebuggingInformationEntry<Bytes<'a>>)> {
        let read = |(unit, offset): (Self, UnitOffset)| Some((unit, unit.unit.parsed.entry(offset).ok()?));
        let chain = std::iter::successors(read((self, offset)), move |(unit, entry)| {
            let origin = entry.attr_value(dw::DW_AT_abstract_origin);
            read(unit.follow(origin.or_else(|| entry.attr_value(dw::DW_AT_specification))?)?)
        });
        chain.take(LONGEST_CHAIN)
    }

    fn nested_declaration(self, offset: UnitOffset, depth: usize) -> Declaration {
        let (mut linkage_name, mut plain_name, mut file, mut last) = (None, None, None, None);
        for (unit, entry) in self.chain(offset) {
            for attribute in entry.attrs() {
                let value = attribute.value();
                match attribute.name() {
                    dw::DW_AT_linkage_name | dw::DW_AT_MIPS_linkage_name => {
                        linkage_name = linkage_name.or_else(|| unit.text(value));
                    }
                    dw::DW_AT_name => plain_name = plain_name.or_else(|| unit.text(value)),
                    dw::DW_AT_decl_file => file = file.or_else(|| unit.file(value)),
                    _ => {}
                }
            }
            last = Some((unit, entry.offset(), entry.tag()));
        }
        let name = linkage_name.map(|raw| demangle(&raw).into_owned()).or_else(|| {
            let (unit, offset, tag) = last?;
            let name = plain_name.or_else(|| anonymous_name(tag).map(String::from))?;
            let scope = (depth < LONGEST_CHAIN && !unit.is_c()).then(|| unit.unit.scope_of(offset)).flatten();
            match scope.and_then(|scope| unit.nested_declaration(scope, depth + 1).name) {
                // Gcc makes a lambda a class without a name.
                Some(scope) if name == "operator()" && scope.ends_with(UNNAMED_TYPE) => {
                    Some(format!("{}{{lambda}}::operator()", &scope[..scope.len() - UNNAMED_TYPE.len()]))
                }
                Some(scope) => Some(format!("{scope}::{name}")),
                None => Some(name),
            }
        });
        Declaration { name, file }
    }

    /// C has no scopes, so the pass that finds them can be spared.
    fn is_c(self) -> bool {
        let root = self.unit.parsed.entry(self.unit.parsed.header.root_offset()).ok();
        matches!(
            root.and_then(|root| root.attr_value(dw::DW_AT_language)),
            Some(AttributeValue::Language(
                dw::DW_LANG_C | dw::DW_LANG_C89 | dw::DW_LANG_C99 | dw::DW_LANG_C11 | dw::DW_LANG_C17
            ))
        )
    }

    fn text(self, value: AttributeValue<Bytes<'a>>) -> Option<String> {
        Some(self.reader().attr_string(value).ok()?.to_string_lossy().into_owned())
    }

    /// Reports each row of the line table, with the addresses that it holds for. A damaged table ends early.
    pub fn for_each_row(self, mut report: impl FnMut(Range<u64>, &gimli::LineRow)) {
        let Some(program) = self.unit.parsed.line_program.clone() else { return };
        let (mut rows, mut previous) = (program.rows(), None::<gimli::LineRow>);
        while let Ok(Some((_, &row))) = rows.next_row() {
            if let Some(from) = previous.filter(|from| from.address() < row.address()) {
                report(from.address()..row.address(), &from);
            }
            previous = (!row.end_sequence()).then_some(row);
        }
    }

    /// The paths of the line table's files, by their index.
    pub fn files(self) -> Vec<Option<String>> {
        let count = self.unit.parsed.line_program.as_ref().map_or(0, |lines| lines.header().file_names().len());
        (0..=count as u64).map(|index| self.file(AttributeValue::FileIndex(index))).collect()
    }

    /// The path that a file attribute stands for. It is joined as valgrind joins it, and not made any shorter.
    pub fn file(self, value: AttributeValue<Bytes<'a>>) -> Option<String> {
        let AttributeValue::FileIndex(index) = value else { return None };
        if let Some(files) = &self.unit.skeleton_files {
            return files.get(usize::try_from(index).ok()?)?.clone();
        }
        let unit = &self.unit.parsed;
        let header = unit.line_program.as_ref()?.header();
        let file = header.file(index).filter(|_| index != 0 || header.version() >= 5)?;
        let join = |folder: Option<String>, path: String| match folder {
            Some(folder) if !folder.is_empty() && !path.starts_with('/') => format!("{folder}/{path}"),
            _ => path,
        };
        let in_folder = join(file.directory(header).and_then(|folder| self.text(folder)), self.text(file.path_name())?);
        // Before DWARF 5, folder 0 is that of the compilation, and has been joined already.
        let is_joined = header.version() < 5 && file.directory_index() == 0;
        let compiled_in = unit.comp_dir.filter(|_| !is_joined).map(|folder| folder.to_string_lossy().into_owned());
        Some(join(compiled_in, in_folder))
    }
}

const UNNAMED_TYPE: &str = "{unnamed type}";

/// What the demangler calls a scope that has no name.
fn anonymous_name(tag: gimli::DwTag) -> Option<&'static str> {
    match tag {
        dw::DW_TAG_namespace => Some("(anonymous namespace)"),
        dw::DW_TAG_subprogram => None,
        _ => Some(UNNAMED_TYPE),
    }
}
