//! Finds the inlined functions of a profile that `record` did not make, in its binaries.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use regrind::binary::dwarf::{debug_info_of, may_have_inline_frames};
use regrind::model::DebugInfo;
use regrind::profile::Profile;

use crate::cli::messages;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Selection")]
pub struct Binaries {
    /// Take inlined functions from this executable or library, if it is no longer where it ran; repeatable
    #[arg(short, long, value_name = "FILE")]
    pub binary: Vec<PathBuf>,
}

/// Looks in the binaries if the profile does not know its inlined functions. `read_instructions` reads it again,
/// and is `None` for a pipe. If the user `asked` for them and there are none, this says why.
pub fn look_up(
    profile: &Profile,
    binaries: &[PathBuf],
    asked: bool,
    read_instructions: Option<impl FnOnce() -> Result<Profile>>,
) -> Result<Option<Arc<DebugInfo>>> {
    let asked = asked || !binaries.is_empty();
    let explain = |why: &str| {
        if asked && !profile.has_inline_frames() {
            messages::warning(&format!("no inlined functions are known: {why}"));
        }
        Ok(None)
    };
    let parts = || profile.parts().iter().filter(|part| part.selected);
    if !profile.is_from_callgrind() {
        return explain("this profiler does not record them");
    }
    if parts().all(|part| part.has_notes) {
        return explain("the recording found none; build with optimisation and -g, or with `debug = true` in cargo");
    }
    if !parts().any(|part| part.has_addresses) {
        return explain("the profile has no addresses; make it with `regrind record`, or with --dump-instr=yes");
    }
    let Some(read_instructions) = read_instructions else {
        return explain("finding them takes a second reading, so name the profile's file");
    };
    if !asked && !may_have_inline_frames(profile) {
        return Ok(None);
    }
    let found = debug_info_of(&read_instructions()?, binaries);
    if found.info.inline_tables.iter().all(|table| table.ranges.is_empty()) && found.problems.is_empty() {
        return explain("nothing was inlined into the code that ran");
    }
    for problem in found.problems.iter().filter(|_| asked) {
        messages::warning(&format!("some inlined functions are not known: {problem}"));
    }
    Ok(Some(Arc::new(found.info)).filter(|info| !info.inline_tables.is_empty()))
}
