//! Tells whether a binary is the build that ran, by the profile's source lines and by where its branches went.

use std::collections::BTreeMap;

use foldhash::HashSet;
use object::{Object, ObjectSection};

use super::DebugObject;
use super::entries::{UnitIn, Units};
use crate::binary::ReferenceKind;
use crate::callgrind::Footprint;
use crate::model::NameId;
use crate::symbol::base_name;

/// What the comparison shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BuildCheck {
    Same,
    Other,
    /// The profile has nothing to compare.
    Unknown,
}

/// What the profile says of one address.
struct Claim<'a> {
    file: &'a str,
    line: u32,
    is_confirmed: bool,
}

/// `object` is the path under which the footprint has the code.
pub(super) fn check_build(file: &DebugObject, object: &str, footprint: &Footprint) -> BuildCheck {
    let ran = &footprint.objects[object];
    let with_lines = ran.instructions.iter().filter(|&(_, &(file, line))| line != 0 && file != NameId::UNKNOWN);
    let claim = |&(file, line)| Claim { file: base_name(&ran.files[&file]), line, is_confirmed: false };
    let mut claims = BTreeMap::from_iter(with_lines.map(|(&address, source)| (address, claim(source))));
    if claims.is_empty() {
        // After a late start, valgrind makes up the calls that were under way, one byte before they return to.
        let branches = ran.branches.iter().filter(|(site, _)| !ran.instructions.contains_key(&site.wrapping_add(1)));
        return check_branches(file, branches).unwrap_or(BuildCheck::Unknown);
    }
    let mut files = HashSet::default();
    file.with_dwarf(|dwarf| Units::new(dwarf).iter().for_each(|unit| confirm(unit, &mut claims, &mut files)));
    // After a `vfork`, valgrind may book a few instructions of libc to the function that called it.
    let others = footprint.objects.iter().filter(|(path, _)| *path != object);
    let elsewhere = HashSet::from_iter(others.flat_map(|(_, it)| it.files.values()).map(|path| base_name(path)));
    let is_foreign = |claim: &Claim| !files.contains(claim.file) && elsewhere.contains(claim.file);
    let is_same =
        claims.values().any(|it| it.is_confirmed) && claims.values().all(|it| it.is_confirmed || is_foreign(it));
    if is_same { BuildCheck::Same } else { BuildCheck::Other }
}

/// Each direct call or jump has to lead where it went in the run. One into the PLT went on from there.
fn check_branches<'a>(file: &DebugObject, branches: impl Iterator<Item = (&'a u64, &'a u64)>) -> Option<BuildCheck> {
    let elf = file.object.parse()?;
    let text = elf.section_by_name(".text").map(|it| it.address()..it.address().saturating_add(it.size()))?;
    let (mut all, mut agreeing) = (0, 0);
    for (&site, &target) in branches {
        all += 1;
        match file.reference(&elf, site, ReferenceKind::Branch).filter(|it| it.from == site && text.contains(&it.to)) {
            Some(branch) if branch.to != target => return Some(BuildCheck::Other),
            Some(_) => agreeing += 1,
            None => {}
        }
    }
    // In another build, few of those addresses hold a branch at all.
    (all > 0).then_some(if 2 * agreeing >= all { BuildCheck::Same } else { BuildCheck::Other })
}

/// Marks the claims that a unit's line table agrees with, and collects the names of its files.
fn confirm(unit: UnitIn, claims: &mut BTreeMap<u64, Claim>, files: &mut HashSet<String>) {
    let names = HashSet::from_iter(unit.files().iter().flatten().map(|path| base_name(path).to_owned()));
    unit.for_each_row(|addresses, row| {
        for (_, claim) in claims.range_mut(addresses) {
            // Valgrind joins neighbouring rows that have the same line, so any file of the unit will do.
            claim.is_confirmed |=
                row.line().map_or(0, u64::from) == u64::from(claim.line) && names.contains(claim.file);
        }
    });
    files.extend(names);
}
