//! What to take from the inputs.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::{OriginRules, Pattern};
use crate::callgrind::{Events, Pipeline};
use crate::model::Detail;

/// What to take from the inputs. The default is the first event of all parts, by function.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The events.
    pub events: Events,
    /// Whether lines and instructions are needed.
    pub detail: Detail,
    /// Parts, each by its [number](super::Part::number) or by its name. Empty for all.
    pub parts: Vec<Pattern>,
    /// Process ids. Empty for all.
    pub pids: Vec<u64>,
    /// Thread ids. Empty for all.
    pub threads: Vec<u64>,
    /// Maps that name JIT code, besides each `perf-PID.map` next to a profile.
    pub perf_maps: Vec<PathBuf>,
    /// Whether inlined functions count as functions, where a recording's notes or CodSpeed's `cfni=` lines name them.
    /// A [`Loader`](crate::load::Loader) asks the binaries too.
    pub inline_frames: bool,
    /// Whether `f.cold` stays as callgrind booked it, and is not joined to `f`. With instructions it always does.
    pub keeps_cold_parts: bool,
    /// Overrules the judgement of whose code a function is.
    pub origin_rules: OriginRules,
    /// Read what there is of a file that is cut off, and of a run that lacks files.
    pub allow_truncated: bool,
    /// How to share out the work.
    pub pipeline: Pipeline,
    /// Counts the bytes read so far, as stored, for another thread to show.
    pub progress: Option<Arc<AtomicU64>>,
}

impl Selection {
    pub(super) fn includes_pid(&self, pid: u64) -> bool {
        self.pids.is_empty() || self.pids.contains(&pid)
    }
}
