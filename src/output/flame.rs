//! The flamegraph as SVG, drawn by inferno.

use std::io::{self, Write};

use foldhash::{HashMap, HashSet};
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Direction};

use super::escape::printable;
use crate::graph::Stacks;
use crate::model::{ContextId, Cost};
use crate::symbol::shorten;

/// How to draw.
#[derive(Clone, Default)]
pub struct Options<'a> {
    /// The heading.
    pub title: Option<String>,
    /// Callees first, drawn downwards.
    pub reverse: bool,
    /// Frames narrower than this percentage are left out. By default that is 0.01, or as much more
    /// as keeps the file small enough for a browser.
    pub min_width: Option<f64>,
    /// Earlier stacks, by which frames are coloured: red where the self cost grew, blue where it shrank.
    pub baseline: Option<&'a Stacks<'a>>,
}

/// A picture taller than this is of no use. Deeper frames count in their callers.
pub const DEEPEST: usize = 1000;
const FINEST_WIDTH: f64 = 0.01;
/// Longer names are shortened, even in the tooltip.
const LONGEST_NAME: usize = 1000;
const SVG_BUDGET: usize = 4_000_000;
/// inferno needs all stacks spelled out at once.
const LINES_BUDGET: usize = 32 << 20;
/// The markup around a frame's name.
const FRAME_BYTES: usize = 260;

/// Writes the flamegraph. The hot path is red, and all other frames are shades of yellow.
pub fn write(stacks: &Stacks, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let positive = stacks.without_negative_costs();
    let stacks = positive.as_ref().unwrap_or(stacks);
    let total = stacks.inclusive(ContextId::EMPTY);
    let mut least = ((total as f64 * options.min_width.unwrap_or(FINEST_WIDTH) / 100.0).ceil() as Cost).max(1);
    let reversed = options.reverse.then(|| stacks.reversed(least, DEEPEST + 1));
    let stacks = reversed.as_ref().unwrap_or(stacks);
    while options.min_width.is_none() && least < total && !fits(stacks, least) {
        least += least / 4 + 1;
    }
    let mut palette = PaletteMap::default();
    let baseline = options.baseline.filter(|_| !options.reverse);
    let before = baseline.map(|old| stacks.costs_in(old.without_negative_costs().as_ref().unwrap_or(old), least));
    let (lines, cut) = lines(stacks, before.as_ref(), least, &mut palette);
    let legend = match baseline {
        Some(_) => "Widths are the new costs. Red: the self cost grew. Blue: it shrank, or callees vanished.",
        None => "The hot path is red.",
    };
    let notes = [
        Some(legend.to_string()),
        (stacks.is_estimated() || baseline.is_some_and(Stacks::is_estimated))
            .then(|| "An estimate: the stacks are inferred from the call graph.".into()),
        positive.as_ref().map(|_| "Negative costs are left out.".into()),
        cut.then(|| format!("Cut at {DEEPEST} frames.")),
    ];
    let event = printable(&stacks.profile().events()[0].name);
    // inferno takes differences in 64 bits.
    let largest = baseline.map_or(total, |old| 2 * total.max(old.inclusive(ContextId::EMPTY)));
    if total == 0 || largest > u64::MAX.into() {
        let text = if total == 0 { "There is no cost to draw." } else { "The costs are too large to draw." };
        return writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="600" height="60"><text x="20" y="35">{text}</text></svg>"#
        );
    }
    let mut drawing = flamegraph::Options::default();
    drawing.title = printable(options.title.as_deref().unwrap_or("Flame Graph")).into();
    drawing.subtitle = Some(notes.into_iter().flatten().collect::<Vec<_>>().join(" "));
    drawing.count_name = event.into();
    drawing.min_width = 0.0;
    drawing.direction = if options.reverse { Direction::Inverted } else { Direction::Straight };
    drawing.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
    // A frame that did not change is white.
    let background =
        if baseline.is_some() { Color { r: 214, g: 214, b: 210 } } else { Color { r: 250, g: 250, b: 247 } };
    drawing.bgcolors = Some(BackgroundColor::Flat(background));
    drawing.palette_map = Some(&mut palette);
    flamegraph::from_lines(&mut drawing, lines.lines(), Disguise(out))
}

fn visible<'a>(stacks: &'a Stacks, least: Cost) -> impl Iterator<Item = (ContextId, usize)> + 'a {
    stacks.walk(move |stack, depth| depth <= DEEPEST && stacks.inclusive(stack) >= least)
}

fn fits(stacks: &Stacks, least: Cost) -> bool {
    let (mut svg, mut lines, mut lengths) = (0, 0, vec![0]);
    visible(stacks, least).all(|(stack, depth)| {
        let name = &stacks.name(stack).as_bytes()[..stacks.name(stack).len().min(LONGEST_NAME)];
        lengths.truncate(depth);
        lengths.push(lengths[depth - 1] + name.len() + 5);
        svg += FRAME_BYTES + name.len() + 4 * memchr::memchr3_iter(b'<', b'>', b'&', name).count();
        lines += lengths[depth];
        svg <= SVG_BUDGET && lines <= LINES_BUDGET
    })
}

/// The visible stacks, folded, and whether some were too deep.
///
/// inferno colours by name, and hides a last `_[k]` or `_[i]`. These tell a frame on the hot path
/// from others of its name, and keep a name that ends in a number from being read as a count.
fn lines(
    stacks: &Stacks,
    before: Option<&HashMap<ContextId, Cost>>,
    least: Cost,
    palette: &mut PaletteMap,
) -> (String, bool) {
    let hot: HashSet<_> = stacks.hot_path().into_iter().take(DEEPEST).collect();
    let shown = |stack: ContextId| stacks.children(stack).filter(|&child| stacks.inclusive(child) >= least);
    // What a frame shows of its own: its cost less that of the frames drawn above it. The earlier cost goes first.
    let counts = |stack: ContextId, is_top: bool| {
        let own =
            |cost: &dyn Fn(ContextId) -> Cost| cost(stack) - shown(stack).filter(|_| !is_top).map(cost).sum::<Cost>();
        let old = before.map(|before| own(&|stack| before.get(&stack).copied().unwrap_or(0)));
        match (old, own(&|stack| stacks.inclusive(stack))) {
            (None | Some(0), 0) => None,
            (None, new) => Some(format!(" {new}\n")),
            (Some(old), new) => Some(format!(" {old} {new}\n")),
        }
    };
    let (mut lines, mut line, mut starts, mut cut) = (String::new(), String::new(), Vec::new(), false);
    palette.insert("", Color { r: 222, g: 222, b: 216 });
    for (stack, depth) in visible(stacks, least) {
        let name = printable(stacks.name(stack));
        let frame = format!(
            "{}_[{}]",
            Disguise::hide(&shorten(&name, LONGEST_NAME)),
            if hot.contains(&stack) { 'k' } else { 'i' }
        );
        palette.insert(&frame, colour(&name, hot.contains(&stack)));
        line.truncate(starts.get(depth - 1).copied().unwrap_or(line.len()));
        starts.truncate(depth - 1);
        starts.push(line.len());
        line.extend([if depth > 1 { ";" } else { "" }, &frame]);
        cut |= depth == DEEPEST && shown(stack).next().is_some();
        if let Some(counts) = counts(stack, depth == DEEPEST) {
            lines.extend([&line[..], &counts]);
        }
    }
    if let Some(counts) = counts(ContextId::EMPTY, false) {
        palette.insert(NARROW, Color { r: 222, g: 222, b: 216 });
        lines.extend([NARROW, &counts]);
    }
    (lines, cut)
}

/// inferno splits its lines at `;` and skips those that start with `# `. Names pass through it
/// with control characters, which no printable name has, in place of these.
struct Disguise<'a>(&'a mut dyn Write);

impl Disguise<'_> {
    fn hide(name: &str) -> String {
        name.replace(';', "\x01").replace('#', "\x02")
    }
}

impl Write for Disguise<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match (bytes, memchr::memchr2(1, 2, bytes)) {
            ([1, ..], _) => self.0.write(b";"),
            ([2, ..], _) => self.0.write(b"#"),
            (_, hidden) => self.0.write(&bytes[..hidden.unwrap_or(bytes.len())]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Stands for the roots that are too narrow to draw, so that the widths still add up.
const NARROW: &str = "(narrow frames)";

/// The same name always gets the same shade.
fn colour(name: &str, hot: bool) -> Color {
    let hash = twox_hash::XxHash3_128::oneshot(name.as_bytes()).to_le_bytes();
    match hot {
        true => Color { r: 238 + hash[0] % 12, g: 92 + hash[1] % 20, b: 76 + hash[2] % 12 },
        false => Color { r: 236 + hash[0] % 18, g: 184 + hash[1] % 46, b: 88 + hash[2] % 56 },
    }
}
