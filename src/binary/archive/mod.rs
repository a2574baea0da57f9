//! Static archives and object files: their sections, and copies with some sections renamed.

mod container;
mod member;
mod ran;
mod rename;
mod stub_patch;

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::archive::{MAGIC, THIN_MAGIC};

use super::Error;
use crate::id::id;
use container::Container;
pub(crate) use stub_patch::{StubPatch, StubTable};

const ELF: &[u8] = b"\x7fELF";
/// Bare, and in Apple's wrapper.
const BITCODE: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

id! {
    /// A section of any member of an [`Archive`].
    pub MemberSectionId
}

id! {
    /// A symbol that any member of an [`Archive`] defines.
    pub DefinitionId
}

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Instructions.
    Code,
    /// Data that is never written.
    ReadOnly,
    /// Tables of pointers that only the loader writes: `.data.rel.ro`.
    Pointers,
    /// Anything else, such as variables, or strings and constants that the linker merges.
    Other,
}

/// A section that is loaded into memory, before it is linked.
#[derive(Clone, Debug)]
pub struct MemberSection<'a> {
    /// Empty if it is not UTF-8.
    pub name: &'a str,
    /// Its bytes.
    pub size: u64,
    /// What it holds.
    pub contents: Contents,
    /// Whether its name is the signature of a COMDAT group, which other objects must agree on.
    pub names_group: bool,
    /// What its relocations refer to. Empty for [`Contents::Other`].
    pub targets: Vec<RelocationTarget<'a>>,
    member: usize,
    /// Its place in the member's section table.
    index: usize,
}

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationTarget<'a> {
    /// A section of the same member.
    Section(MemberSectionId),
    /// A name that any member may define.
    Global(&'a str),
}

/// A named function or datum.
#[derive(Clone, Copy, Debug)]
pub struct Definition<'a> {
    /// The name as the linker knows it, less any `@VERSION`.
    pub name: &'a str,
    /// Where it is.
    pub section: MemberSectionId,
    /// Whether only its own member can refer to it.
    pub local: bool,
    /// For a local name, the source file that the symbol table lists it under.
    pub file: Option<&'a str>,
}

/// A new name for a section.
#[derive(Clone, Debug)]
pub struct Renaming {
    /// Which section.
    pub section: MemberSectionId,
    /// What it is to be called.
    pub name: String,
}

/// A static archive. An object file counts as an archive with one member.
#[derive(Debug)]
pub struct Archive<'a> {
    path: PathBuf,
    data: &'a [u8],
    container: Option<Container<'a>>,
    sections: Vec<MemberSection<'a>>,
    definitions: Vec<Definition<'a>>,
    warnings: Vec<String>,
}

impl<'a> Archive<'a> {
    /// Whether the file starts like a linker's input. A pipe is not looked at, since that would use it up.
    pub fn recognises(path: &Path) -> bool {
        let mut start = Vec::new();
        let mut read = || std::fs::File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start);
        path.is_file()
            && read().is_ok()
            && [&MAGIC[..], &THIN_MAGIC, ELF].iter().chain(&BITCODE).any(|magic| start.starts_with(magic))
    }

    /// Reads the sections, symbols and relocations of `data`. `path` is for messages.
    ///
    /// # Errors
    ///
    /// Fails if the data is damaged, is a thin archive, or holds no ELF object.
    pub fn parse(path: &Path, data: &'a [u8]) -> Result<Self, Error> {
        let (sections, definitions, warnings) = Default::default();
        let mut archive = Self { path: path.into(), data, container: None, sections, definitions, warnings };
        archive.read().map_err(|cause| archive.unsupported(cause))?;
        Ok(archive)
    }

    fn read(&mut self) -> Result<(), String> {
        if self.data.starts_with(&THIN_MAGIC) {
            return Err(
                "a thin archive only refers to its objects; pass each of them, or archive them without T".into()
            );
        }
        if !self.data.starts_with(&MAGIC) {
            return match member::obstacle(self.data) {
                Some(what) => Err(what.into()),
                None => member::read(self, 0, self.data).map_err(|error| format!("damaged ELF file: {error}")),
            };
        }
        let container = Container::parse(self.data).map_err(|error| format!("damaged archive: {error}"))?;
        let mut passed_over = BTreeMap::<_, Vec<_>>::new();
        for (index, entry) in container.members.iter().enumerate() {
            let (name, data) = (String::from_utf8_lossy(entry.name), &self.data[entry.data.clone()]);
            match member::obstacle(data) {
                Some(what) => passed_over.entry(what).or_default().push(name),
                None => member::read(self, index, data).map_err(|error| format!("damaged member {name}: {error}"))?,
            }
        }
        let count: usize = passed_over.values().map(Vec::len).sum();
        for (what, names) in passed_over {
            if count == container.members.len() {
                return Err(format!("no member can be marked; {} is {what}", names[0]));
            }
            self.warnings.push(format!("copied {} of the members unchanged; {} is {what}", names.len(), names[0]));
        }
        self.container = Some(container);
        Ok(())
    }

    fn unsupported(&self, cause: String) -> Error {
        Error::Unsupported { path: self.path.clone(), cause }
    }

    /// The sections of all members.
    pub fn sections(&self) -> impl ExactSizeIterator<Item = (MemberSectionId, &MemberSection<'a>)> {
        self.sections.iter().enumerate().map(|(index, section)| (MemberSectionId::new(index), section))
    }

    /// One section.
    pub fn section(&self, id: MemberSectionId) -> &MemberSection<'a> {
        &self.sections[id.index()]
    }

    /// The symbols of all members, without the assembler's labels.
    pub fn definitions(&self) -> impl Iterator<Item = (DefinitionId, &Definition<'a>)> {
        self.definitions.iter().enumerate().map(|(index, definition)| (DefinitionId::new(index), definition))
    }

    /// One symbol.
    pub fn definition(&self, id: DefinitionId) -> &Definition<'a> {
        &self.definitions[id.index()]
    }

    /// Which members were not read, and why.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A copy of the file in which these sections have these names.
    ///
    /// # Errors
    ///
    /// Fails if a member is damaged, or the copy would be too large for its format.
    pub fn renamed(&self, names: &[Renaming]) -> Result<Vec<u8>, Error> {
        let mut by_member = BTreeMap::<_, BTreeMap<_, _>>::new();
        for Renaming { section: id, name } in names {
            let section = self.section(*id);
            by_member.entry(section.member).or_default().insert(section.index, name.as_str());
        }
        let member = |index: usize, range: Range<usize>| match by_member.get(&index) {
            Some(names) => rename::sections(&self.data[range], names),
            None => Ok(self.data[range].to_vec()),
        };
        let copy = match &self.container {
            Some(container) => container.rebuild(self.data, member),
            None => member(0, 0..self.data.len()),
        };
        copy.map_err(|cause| self.unsupported(cause.to_string()))
    }
}

/// A copy of an object or archive in which these functions, by member, jump into the table of stubs.
pub(crate) fn patched(
    path: &Path,
    wanted: &BTreeMap<Option<&str>, Vec<StubPatch>>,
    table: StubTable,
) -> Result<Vec<u8>, Error> {
    let data = std::fs::read(path).map_err(|cause| Error::Io { path: path.into(), cause })?;
    let member =
        |name: Option<&str>, bytes: &[u8]| match wanted.get(&name).filter(|_| member::obstacle(bytes).is_none()) {
            Some(functions) => stub_patch::functions(bytes, functions, table),
            None => Ok(bytes.to_vec()),
        };
    let copy = || {
        if data.starts_with(&THIN_MAGIC) {
            return Err("a thin archive cannot be copied; archive its objects without T".into());
        } else if !data.starts_with(&MAGIC) {
            return member(None, &data);
        }
        let container = Container::parse(&data)?;
        container.rebuild(&data, |index, range| {
            // A link map does not tell two members of one name apart.
            let name = container.members[index].name;
            let is_unique = container.members.iter().filter(|other| other.name == name).count() == 1;
            member(str::from_utf8(name).ok().filter(|_| is_unique), &data[range])
        })
    };
    copy().map_err(|cause: Failure| Error::Unsupported { path: path.into(), cause: cause.to_string() })
}

/// What is wrong with a file, in our words or in those of the `object` crate.
type Failure = Box<dyn std::error::Error>;
