//! The frames' colours. They differ in lightness as well as in hue, and never set red against green.

use inferno::flamegraph::color::Color;

use crate::symbol::Origin;

pub(super) const LEGEND: &str = "Red: the hot path. Yellow: own code. Blue: libraries. Grey: the system.";
pub(super) const CHANGE_LEGEND: &str =
    "Widths are the new costs. Red: dearer. Blue: cheaper or gone. The causes are darkest.";
pub(super) const NEUTRAL: Color = Color { r: 222, g: 222, b: 216 };
pub(super) const BACKGROUND: Color = Color { r: 250, g: 250, b: 247 };
/// A frame that did not change is white, so a comparison needs a darker background.
pub(super) const CHANGE_BACKGROUND: Color = Color { r: 214, g: 214, b: 210 };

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

/// The colour of an estimate, which is halfway to the background.
pub(super) fn pale(Color { r, g, b }: Color) -> Color {
    Color { r: r.midpoint(BACKGROUND.r), g: g.midpoint(BACKGROUND.g), b: b.midpoint(BACKGROUND.b) }
}

/// From the deepest blue at -1, through white, to the deepest red at 1.
pub(super) fn of_change(heat: f64) -> Color {
    let pale = 250 - (200.0 * heat.abs().min(1.0)) as u8;
    match pale {
        250 => Color { r: 250, g: 250, b: 250 },
        _ if heat > 0.0 => Color { r: 255, g: pale, b: pale },
        _ => Color { r: pale, g: pale / 2 + 125, b: 255 },
    }
}
