//! A binary as it is at one moment, which shows what a build did to it after the link.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SymbolKind, elf};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::link::Strip;
use crate::binary::LinkedFile;
use crate::paths::folder_of;

/// How the names of the sections with debug information start.
const DEBUG_SECTIONS: [&str; 5] = [".debug", ".zdebug", ".gdb_index", ".gnu.debuglto_", ".stab"];
/// `strip` writes these anew, or drops them with the symbols.
const REWRITTEN_SECTIONS: [&str; 5] = [".symtab", ".strtab", ".shstrtab", ".rel", ".gnu.build.attributes"];
/// The system gives these extended attributes to files by itself.
const SYSTEM_ATTRIBUTES: [&str; 4] = ["security.selinux", "security.ima", "security.evm", "system.nfs4_acl"];
/// The setuid and setgid bits of a mode.
const SET_ID: u32 = 0o6000;

#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// A hash of all that is loaded into memory.
    pub fingerprint: u128,
    /// What it lacks.
    pub strip: Strip,
    /// The hash of each section that is not loaded.
    sections: BTreeMap<String, u128>,
    /// The sum of the hashes of the symbols, since `strip` may reorder them.
    symbols: u128,
    /// The hash of what the headers tell the loader, beside the places of the segments.
    headers: u128,
    /// The hash of what follows the ELF file.
    appended: u128,
    mode: u32,
    owner: u32,
    group: u32,
    /// The group that a copy into its folder may get.
    folder_group: u32,
    attributes: BTreeSet<String>,
}

impl Snapshot {
    pub fn of(path: &Path) -> Result<Self> {
        let linked = LinkedFile::open(path)?;
        let (data, metadata) = (fs::read(path)?, path.metadata()?);
        let file = ElfFile64::<LE>::parse(&*data)?;
        let (header, segments) = (file.elf_header(), file.elf_program_headers());

        let is_loaded = |index| {
            file.section_by_index(index)
                .is_ok_and(|it| it.elf_section_header().sh_flags.get(LE).contains(elf::SHF_ALLOC))
        };
        let mut sections = BTreeMap::new();
        for section in file.sections().filter(|it| !is_loaded(it.index()) && it.size() > 0) {
            let name = String::from_utf8_lossy(section.name_bytes()?).into_owned();
            if !starts_with_any(&name, &REWRITTEN_SECTIONS) {
                sections.insert(name, XxHash3_128::oneshot(section.data()?));
            }
        }
        let symbols = file.symbols().filter(|it| it.kind() != SymbolKind::Section);
        let symbols = symbols.filter(|it| it.size() > 0 && it.section_index().is_some_and(is_loaded));
        let symbols = symbols.map(|it| XxHash3_128::oneshot(it.name_bytes().unwrap_or_default()));

        let stack = segments.iter().find(|it| it.p_type(LE) == elf::PT_GNU_STACK);
        // `strip` may mark a file of no particular system as GNU's.
        let system = Some(header.e_ident.os_abi).filter(|&abi| abi != elf::ELFOSABI_GNU && abi != elf::ELFOSABI_NONE);
        let headers = format!("{:?}", (file.entry(), system, stack.map(|it| (it.p_flags(LE), it.p_memsz(LE)))));

        let section_table = (header.e_shoff(LE), size_of_val(header.section_headers(LE, &*data)?) as u64);
        let ranges =
            file.sections().filter_map(|it| it.file_range()).chain(segments.iter().map(|it| it.file_range(LE)));
        let end = ranges.chain([section_table]).map(|(start, size)| start.saturating_add(size)).max().unwrap_or(0);

        // Linux lists no more than 64 KiB of names.
        let mut names = vec![0_u8; 1 << 16];
        let length = rustix::fs::listxattr(path, &mut names[..]).unwrap_or(0);
        let names = String::from_utf8_lossy(&names[..length]);
        let attributes = names.split_terminator('\0').filter(|name| !SYSTEM_ATTRIBUTES.contains(name));
        Ok(Self {
            fingerprint: linked.fingerprint,
            strip: match linked {
                LinkedFile { has_symbols: false, .. } => Strip::Symbols,
                LinkedFile { has_debug_info: false, .. } => Strip::DebugInfo,
                _ => Strip::Nothing,
            },
            sections,
            symbols: symbols.fold(0, u128::wrapping_add),
            headers: XxHash3_128::oneshot(headers.as_bytes()),
            appended: XxHash3_128::oneshot(data.get(end as usize..).unwrap_or_default()),
            mode: metadata.mode(),
            owner: metadata.uid(),
            group: metadata.gid(),
            folder_group: folder_of(path).metadata()?.gid(),
            attributes: attributes.map(String::from).collect(),
        })
    }

    /// Whether it has nothing but what is loaded.
    pub fn is_bare(&self) -> bool {
        self.strip == Strip::Symbols && self.sections.is_empty()
    }

    /// What was done since the file was `linked`, and cannot be done to a new link. Stripping and `chmod` can.
    pub fn step_since(&self, linked: &Self) -> Option<String> {
        if self.fingerprint != linked.fingerprint {
            return Some("changes the code or data, as patchelf does".into());
        }
        for (name, hash) in &self.sections {
            match linked.sections.get(name) {
                None if name == ".gnu_debuglink" => return Some("adds a debug link (.gnu_debuglink)".into()),
                None => return Some(format!("adds the section {name}")),
                Some(old) if old != hash => return Some(format!("changes the section {name}")),
                Some(_) => {}
            }
        }
        let is_stripped =
            |name| self.is_bare() || self.strip != Strip::Nothing && starts_with_any(name, &DEBUG_SECTIONS);
        if let Some(name) = linked.sections.keys().find(|&it| !self.sections.contains_key(it) && !is_stripped(it)) {
            return Some(format!("removes the section {name}"));
        }
        if let Some(name) = self.attributes.difference(&linked.attributes).next() {
            return Some(format!("sets the extended attribute {name}, as setcap, setfacl and setfattr do"));
        }
        let has_other_group = self.group != linked.group && self.group != self.folder_group;
        let steps = [
            (self.appended != linked.appended, "appends data"),
            (
                self.strip != Strip::Symbols && self.symbols != linked.symbols,
                "changes some symbols, as `strip -x` does",
            ),
            (self.headers != linked.headers, "changes the ELF headers, as execstack does"),
            (self.mode & SET_ID != 0, "sets the setuid or setgid bit with chmod"),
            (self.owner != linked.owner || has_other_group, "changes the owner or the group, as chown does"),
        ];
        steps.into_iter().find_map(|(is_done, step)| is_done.then(|| step.into()))
    }
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}
