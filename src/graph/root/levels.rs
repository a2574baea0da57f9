//! Takes back the recursion marks that a cut may make false.

use crate::groups::Groups;
use crate::model::{Entry, Level};
use crate::profile::Profile;

/// A function that leads to the root may be marked under it only because of a frame that is cut off. Its inner records
/// get an unknown level. `certain` tells the records that are wholly inside.
pub(super) fn forget_marks_from_outside(profile: &Profile, certain: &[bool], entries: &mut [Entry]) {
    let calls = Vec::from_iter(profile.measurements().calls.rows().map(|row| row.key));
    let entering = Groups::new(certain.len(), calls.iter().map(|call| call.callee.index()));
    let (mut is_seen, mut leads_to_root) = (certain.to_vec(), vec![false; profile.functions().len()]);
    let mut pending = Vec::from_iter((0..certain.len()).filter(|&record| certain[record]));
    while let Some(record) = pending.pop() {
        for caller in entering.of(record).map(|call| calls[call].caller) {
            if !std::mem::replace(&mut is_seen[caller.index()], true) {
                leads_to_root[profile.record(caller).function.index()] = true;
                pending.push(caller.index());
            }
        }
    }
    for (entry, record) in entries.iter_mut().zip(profile.records()) {
        if entry.level == Level::Inner && leads_to_root[record.function.index()] {
            entry.level = Level::Unknown;
        }
    }
}
