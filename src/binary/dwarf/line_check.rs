//! Compares a profile's source lines with a binary's line table, which tells apart two builds with the same layout.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::DebugObject;
use super::entries::{UnitIn, Units};
use crate::model::{NameId, Site};
use crate::profile::Profile;
use crate::symbol::base_name;

/// What the comparison shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineCheck {
    /// The profile has no lines for the object.
    Unknown,
    Agrees,
    /// After a `vfork`, valgrind may book a few instructions of libc to the function that called it.
    AgreesButForForeignCode,
    Differs,
}

/// What the profile says of one address.
struct Claim<'a> {
    file: &'a str,
    line: u32,
    is_confirmed: bool,
}

pub(super) fn check_lines(object: &DebugObject, profile: &Profile, sites: &[Site]) -> LineCheck {
    let mut claims = BTreeMap::new();
    for site in sites.iter().filter(|site| site.line != 0 && site.file != NameId::UNKNOWN) {
        let claim = Claim { file: base_name(profile.name(site.file)), line: site.line, is_confirmed: false };
        claims.entry(site.address).or_insert(claim);
    }
    if claims.is_empty() {
        return LineCheck::Unknown;
    }
    let mut files = HashSet::default();
    object.with_dwarf(|dwarf| Units::new(dwarf).iter().for_each(|unit| confirm(unit, &mut claims, &mut files)));
    let open = Vec::from_iter(claims.values().filter(|claim| !claim.is_confirmed));
    let elsewhere = || {
        let object = sites.first().map(|site| profile.function(profile.record(site.record).function).object);
        let others = profile.functions().filter(|(_, function)| Some(function.object) != object);
        HashSet::from_iter(others.map(|(_, function)| base_name(profile.name(function.file))))
    };
    if open.is_empty() {
        return LineCheck::Agrees;
    }
    let elsewhere = elsewhere();
    let is_foreign = |claim: &&Claim| !files.contains(claim.file) && elsewhere.contains(claim.file);
    if open.len() < claims.len() && open.iter().all(is_foreign) {
        LineCheck::AgreesButForForeignCode
    } else {
        LineCheck::Differs
    }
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
