//! Chooses the hot sections of an archive, and names for them that one glob gathers.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};

use super::exclusion::excluded;
use crate::binary::archive::{
    Archive, Contents, DefinitionId, MemberSection, MemberSectionId, RelocationTarget, Renaming,
};
use crate::profile::Pattern;

/// How many relocations away from hot code data still counts: a table, and what the table points to.
const REACH: usize = 2;

/// A number of sections and their size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    /// How many.
    pub sections: usize,
    /// Their bytes, with every copy of an inline function.
    pub bytes: u64,
}

/// What to rename in an archive.
#[derive(Clone, Debug, Default)]
pub struct HotSections {
    /// The sections whose names change.
    pub names: Vec<Renaming>,
    /// The hot code, with what was marked before.
    pub code: Amount,
    /// The hot read-only data, with what was marked before.
    pub data: Amount,
    /// How many sections lose their marks.
    pub cooled: usize,
    /// What the user may not expect.
    pub warnings: Vec<String>,
}

/// HotSections the sections of the functions that `ran` and the data that they refer to, and unmarks all others.
pub fn mark_hot(archive: &Archive, ran: &[DefinitionId], exclude: &[Pattern]) -> HotSections {
    let mut marks = HotSections::default();
    let symbols = archive.definitions().map(|(_, symbol)| (symbol.section, symbol.name));
    let excluded = HashSet::from_iter(excluded(symbols, exclude, &mut marks.warnings));
    let hot = hot(archive, ran, &excluded);
    let mut signatures = 0;
    for (id, section) in archive.sections() {
        let Some(family) = family(section) else { continue };
        if section.names_group {
            if hot.contains_key(&id) {
                signatures += 1;
            }
            continue;
        }
        // Clang calls the section of any function with the `hot` attribute `.text.hot.`, and that is no mark of ours.
        let suffix = section.name[family.len()..].strip_prefix(".hot.");
        let marked = suffix.is_some_and(|symbol| !symbol.is_empty() || excluded.contains(&id));
        if let Some(symbol) = hot.get(&id) {
            let amount = if section.contents == Contents::Code { &mut marks.code } else { &mut marks.data };
            *amount = Amount { sections: amount.sections + 1, bytes: amount.bytes.saturating_add(section.size) };
            if !marked {
                marks.names.push(Renaming { section: id, name: format!("{family}.hot.{symbol}") });
            }
        } else if marked {
            marks.cooled += 1;
            marks.names.push(Renaming { section: id, name: family.into() });
        }
    }
    if signatures > 0 {
        marks.warnings.push(format!("left {signatures} of the hot sections, whose names are their groups' signatures"));
    }
    if ran.is_empty() {
        marks.warnings.push("no function of the archive is in the profile".into());
    }
    marks
}

/// The output section that a section may be renamed within. Under any other name, a program may rely on its place.
fn family(section: &MemberSection) -> Option<&'static str> {
    let family = match section.contents {
        Contents::Code => ".text",
        Contents::ReadOnly => ".rodata",
        Contents::Pointers | Contents::Other => return None,
    };
    section.name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')).then_some(family)
}

/// The hot sections, each with the symbol to name it after.
fn hot<'a>(
    archive: &Archive<'a>,
    ran: &[DefinitionId],
    excluded: &HashSet<MemberSectionId>,
) -> BTreeMap<MemberSectionId, &'a str> {
    // The linker may take a name from any member that defines it, so all of them are marked.
    let (mut globals, mut symbols) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
    for (_, symbol) in archive.definitions() {
        if archive.section(symbol.section).contents != Contents::Code {
            symbols.entry(symbol.section).or_insert(symbol.name);
            if !symbol.local {
                globals.entry(symbol.name).or_default().push(symbol.section);
            }
        }
    }
    let functions = ran.iter().map(|&id| archive.definition(id));
    let mut queue: VecDeque<_> = functions.map(|function| (function.section, function.name, 0)).collect();
    let mut hot = BTreeMap::new();
    while let Some((id, name, distance)) = queue.pop_front() {
        if excluded.contains(&id) || hot.contains_key(&id) {
            continue;
        }
        hot.insert(id, name);
        for target in archive.section(id).targets.iter().filter(|_| distance < REACH) {
            let sections = match *target {
                RelocationTarget::Section(section) => vec![section],
                // The first visit is the nearest, so no later one is needed.
                RelocationTarget::Global(name) => globals.remove(name).unwrap_or_default(),
            };
            for section in sections {
                if matches!(archive.section(section).contents, Contents::ReadOnly | Contents::Pointers) {
                    // A jump table has no symbol.
                    queue.push_back((section, symbols.get(&section).copied().unwrap_or(name), distance + 1));
                }
            }
        }
    }
    hot
}
