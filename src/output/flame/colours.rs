//! The frames' colours. They differ in lightness as well as in hue, and never set red against green.

use inferno::flamegraph::color::Color;

use super::markup::Frame;
use crate::symbol::Origin;

pub(super) const LEGEND: &str = "Red: the hot path. Yellow: own code. Blue: libraries. Grey: the system.";
pub(super) const CHANGE_LEGEND: &str =
    "Widths are the new costs. Red: the self cost grew. Blue: it shrank, or callees vanished.";
pub(super) const NEUTRAL: Color = Color { r: 222, g: 222, b: 216 };

/// The same name always gets the same shade, which tells neighbours apart.
fn shade(base: [u8; 3], range: u8, name: &str) -> Color {
    let lighter = twox_hash::XxHash3_128::oneshot(name.as_bytes()) as u8 % range;
    let [r, g, b] = base.map(|channel| channel.saturating_add(lighter));
    Color { r, g, b }
}

pub(super) fn hot(name: &str) -> Color {
    shade([232, 84, 66], 14, name)
}

pub(super) fn of_origin(origin: Origin, name: &str) -> Color {
    let base = match origin {
        Origin::Own => [246, 192, 62],
        Origin::Library => [108, 176, 228],
        Origin::System => [178, 180, 184],
    };
    shade(base, 26, name)
}

/// Gives each frame that has a change the colour of that: the largest is the deepest red or blue.
pub(super) fn colour_changes(frames: &mut [Frame]) {
    let largest = frames.iter().filter_map(|frame| frame.change).map(i128::abs).max().unwrap_or(0).max(1);
    for frame in frames {
        let Some(change) = frame.change else { continue };
        let pale = 250 - (170 * change.abs() / largest) as u8;
        frame.colour = match change {
            1.. => Color { r: 255, g: pale, b: pale },
            0 => Color { r: 250, g: 250, b: 250 },
            _ => Color { r: pale, g: pale, b: 255 },
        };
    }
}
