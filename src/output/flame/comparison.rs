//! Colours a flamegraph by what changed.

use foldhash::HashMap;

use super::colours;
use super::drawing::Frame;
use crate::graph::{Cause, FrameChange, StackChanges};
use crate::model::{ContextId, Cost};

/// No other frame is more than this deep in colour, and no cause less, so that the causes stand out.
pub(super) const DEEPEST_OTHER: f64 = 0.4;
const PALEST_CAUSE: f64 = 0.55;
/// If nothing changed by this fraction of the total, the picture stays pale.
const LEAST_SCALE: Cost = 50;

/// `stacks` has the stack of each frame, in the same order. Further frames are left as they are.
pub(super) fn colour(
    frames: &mut [Frame],
    stacks: &[ContextId],
    changes: &StackChanges,
    causes: &[Cause],
    total: Cost,
) {
    let shades = shades(stacks, |place| frames[place].is_guess, changes, causes, total);
    for (frame, Shade { cause, change, heat }) in frames.iter_mut().zip(shades) {
        (frame.cause, frame.change, frame.colour) = (cause, Some(change), colours::of_change(heat));
    }
}

/// How a frame changed.
pub(crate) struct Shade {
    /// What its function answers for, if that is a cause.
    pub cause: Option<Cost>,
    /// The change in its self cost.
    pub change: Cost,
    /// From -1 for the deepest blue to 1 for the deepest red.
    pub heat: f64,
}

/// The shade of each stack. `is_guess` is asked by a stack's place.
pub(crate) fn shades(
    stacks: &[ContextId],
    is_guess: impl Fn(usize) -> bool,
    changes: &StackChanges,
    causes: &[Cause],
    total: Cost,
) -> Vec<Shade> {
    let mut blamed = HashMap::<_, Cost>::default();
    causes
        .iter()
        .for_each(|cause| *blamed.entry(changes.functions[cause.function].first_namesake).or_default() += cause.change);
    let measured = Vec::from_iter(
        stacks.iter().map(|&stack| (changes.key(true, stack), changes.frames.get(&stack).copied().unwrap_or_default())),
    );
    // Guessed stacks differ from run to run, so a frame counts as changed only as far as its function is.
    let mut by_function = HashMap::<_, Cost>::default();
    measured.iter().for_each(|&(key, change)| *by_function.entry(key).or_default() += change.own);
    let own = |place: usize, key, change: FrameChange| match by_function[&key] {
        all if is_guess(place) => change.own.clamp(all.min(0), all.max(0)),
        _ => change.own,
    };
    let largest_own = measured.iter().enumerate().map(|(place, &(key, change))| own(place, key, change).abs()).max();
    let scale = largest_own.unwrap_or(0).max(total / LEAST_SCALE).max(1) as f64;
    let largest_cause = blamed.values().map(|change| change.abs()).max().unwrap_or(1).max(1) as f64;
    let shade = |(place, &(key, change)): (usize, &(_, FrameChange))| {
        let own = own(place, key, change);
        // A cause has many frames if it has many callers, and not all of them need have changed.
        let has_changed = |cause: &&Cost| change.inclusive.signum() == cause.signum() || own.signum() == cause.signum();
        let cause = blamed.get(&key).filter(has_changed).copied();
        let heat = match cause {
            Some(cause) => {
                (PALEST_CAUSE + (1.0 - PALEST_CAUSE) * cause.abs() as f64 / largest_cause).copysign(cause as f64)
            }
            None => DEEPEST_OTHER * own as f64 / scale,
        };
        Shade { cause, change: own, heat }
    };
    measured.iter().enumerate().map(shade).collect()
}
