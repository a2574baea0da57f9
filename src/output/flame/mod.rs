//! The flamegraph as SVG. This chooses the frames and their colours, and inferno draws them.

mod colours;
mod comparison;
mod drawing;

use std::io::{self, Write};

#[cfg(feature = "cli")]
pub(super) use comparison::{Shade, shades};
use drawing::{Frame, LONGEST_NAME};
use foldhash::HashSet;
use inferno::flamegraph::color::BackgroundColor;
use inferno::flamegraph::{self, Direction};

use super::escape::printable;
use crate::graph::{Causes, Pair, SourceFunctions, StackChanges, Stacks};
use crate::model::{ContextId, Cost};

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
    /// Earlier stacks, by which frames are coloured: red where the self cost grew, blue where it shrank. What has
    /// vanished is drawn beside the others, as wide as it was.
    pub baseline: Option<&'a Stacks<'a>>,
    /// With a baseline, the frames of these functions get the deepest colours. They must be of the same two profiles.
    pub causes: Option<&'a Causes>,
}

/// A picture taller than this is of no use. Deeper frames count in their callers.
pub const DEEPEST: usize = 1000;
/// A frame of this percentage is a pixel wide after zooming in tenfold.
const FINEST_WIDTH: f64 = 0.01;
/// A browser takes about a second to open a picture of this many bytes.
const SVG_BUDGET: usize = 3_000_000;
/// inferno reads each frame's whole stack. Once their depths add up to this, frames of less than a pixel are left out.
const DEPTH_BUDGET: usize = 500_000;
const PIXELS_ACROSS: Cost = 1200;

/// The widest of the frames that have vanished are drawn, if together they had this fraction of the total.
const MOST_VANISHED: usize = 200;
const LEAST_VANISHED: Cost = 500;
/// What vanished is as blue as a frame can be without being a cause, since all of its cost is gone.
const VANISHED_HEAT: f64 = -comparison::DEEPEST_OTHER;
/// The markup around a frame's name.
const FRAME_BYTES: usize = 230;

/// Writes the flamegraph. The hot path is red, and the other frames have the colour of their origin.
///
/// # Errors
///
/// Fails if `out` does.
pub fn write(stacks: &Stacks, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let positive = stacks.without_negative_costs();
    let stacks = positive.as_ref().unwrap_or(stacks);
    let (total, baseline) = (stacks.inclusive(ContextId::EMPTY), options.baseline.filter(|_| !options.reverse));
    if total == 0 || total > u64::MAX.into() {
        let text = if total == 0 { "There is no cost to draw." } else { "The costs are too large to draw." };
        let size = r#"width="600" height="60""#;
        return writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" {size}><text x="20" y="35">{text}</text></svg>"#
        );
    }
    let mut notes = vec![if baseline.is_some() { colours::CHANGE_LEGEND } else { colours::LEGEND }.to_owned()];
    if stacks.is_estimated() {
        notes.push(format!("Pale: an estimate; {} of the cost is on certain stacks.", super::certain_percent(stacks)));
    }
    notes.extend(positive.as_ref().map(|_| "Negative costs are left out.".into()));

    let mut least = ((total as f64 * options.min_width.unwrap_or(FINEST_WIDTH) / 100.0).ceil() as Cost).max(1);
    let reversed = options.reverse.then(|| stacks.reversed(least, DEEPEST + 1));
    let stacks = reversed.as_ref().unwrap_or(stacks);
    if options.min_width.is_none() {
        least = affordable_width(stacks, least);
    }
    let collapsed = (!options.reverse).then(|| stacks.collapse_runtime(least)).flatten();
    let stacks = collapsed.as_ref().unwrap_or(stacks);
    let old_positive = baseline.and_then(Stacks::without_negative_costs);
    let baseline = old_positive.as_ref().or(baseline);
    let old_collapsed = baseline.filter(|_| collapsed.is_some()).and_then(|old| old.collapse_runtime(least));
    let mut picture = Picture::new(stacks, least);
    if let Some(old) = old_collapsed.as_ref().or(baseline) {
        let without_causes = || SourceFunctions::new(Pair { old: old.profile(), new: stacks.profile() }).into();
        let functions = options.causes.map_or_else(without_causes, |causes| causes.functions.clone());
        let changes = StackChanges::new(Pair { old, new: stacks }, &functions, least);
        let causes = options.causes.map_or(&[][..], |all| &all.causes);
        comparison::colour(&mut picture.frames, &picture.stacks, &changes, causes, total);
        picture.add_vanished(old, &changes.vanished, least, total);
    }
    notes.extend(picture.frames.iter().any(|frame| frame.is_inlined).then(|| "Italic: inlined.".into()));
    notes.extend(picture.is_cut.then(|| format!("Cut at {DEEPEST} frames.")));
    picture.draw(options, notes.join(" "), stacks.event_name(), total, out)
}

/// The least width, from `least` up, at which the picture keeps within its budgets.
fn affordable_width(stacks: &Stacks, least: Cost) -> Cost {
    let mut widest = std::collections::BinaryHeap::from([(Cost::MAX, 0, ContextId::EMPTY)]);
    let (mut bytes, mut depths) = (0, 0);
    while let Some((width, depth, stack)) = widest.pop() {
        let name = &stacks.name(stack).as_bytes()[..stacks.name(stack).len().min(LONGEST_NAME)];
        bytes += FRAME_BYTES + name.len() + 4 * memchr::memchr3_iter(b'<', b'>', b'&', name).count();
        depths += depth;
        if bytes > SVG_BUDGET || depths > DEPTH_BUDGET && width < stacks.inclusive(ContextId::EMPTY) / PIXELS_ACROSS {
            return (width + 1).min(stacks.inclusive(ContextId::EMPTY));
        }
        let children = stacks.children(stack).map(|child| (stacks.inclusive(child), depth + 1, child));
        widest.extend(children.filter(|&(width, depth, _)| width >= least && depth <= DEEPEST));
    }
    least
}

/// The frames to draw, each in its place.
struct Picture<'a> {
    frames: Vec<Frame<'a>>,
    /// The stack of each frame that has one. Those come first.
    stacks: Vec<ContextId>,
    is_cut: bool,
}

impl<'a> Picture<'a> {
    fn new(stacks: &'a Stacks, least: Cost) -> Self {
        let hot = HashSet::from_iter(stacks.hot_path().into_iter().take(DEEPEST));
        let shown = |stack| stacks.children(stack).filter(move |&child| stacks.inclusive(child) >= least);
        let mut origin = stacks.origins();
        let mut picture = Self { frames: Vec::new(), stacks: Vec::new(), is_cut: false };
        for (stack, depth) in stacks.walk(|stack, depth| depth <= DEEPEST && stacks.inclusive(stack) >= least) {
            picture.is_cut |= depth == DEEPEST && shown(stack).next().is_some();
            // A frame shows as its own all that is not drawn above it.
            let above = || shown(stack).filter(|_| depth < DEEPEST);
            let own = stacks.inclusive(stack) - above().map(|child| stacks.inclusive(child)).sum::<Cost>();
            let name = stacks.name(stack);
            picture.frames.push(Frame {
                name,
                depth,
                cost: stacks.inclusive(stack),
                own,
                colour: if hot.contains(&stack) { colours::hot(name) } else { colours::of_origin(origin(stack), name) },
                is_inlined: stacks.is_inlined(stack),
                is_guess: !stacks.is_certain(stack),
                change: None,
                cause: None,
            });
            picture.stacks.push(stack);
        }
        let drawn: Cost = shown(ContextId::EMPTY).map(|root| stacks.inclusive(root)).sum();
        // The roots that are too narrow to draw get one frame, so that the widths still add up.
        if let narrow @ 1.. = stacks.inclusive(ContextId::EMPTY) - drawn {
            picture.frames.push(Frame::neutral("(narrow frames)", 1, narrow, narrow));
        }
        picture
    }

    /// Adds a tower with each vanished frame above its old caller.
    fn add_vanished(&mut self, old: &'a Stacks, vanished: &[ContextId], least: Cost, total: Cost) {
        // The picture keeps within its budget, and inferno's sums within 64 bits.
        let vanished = &vanished[..vanished.len().min(MOST_VANISHED)];
        let width: Cost = vanished.iter().map(|&stack| old.inclusive(stack)).sum();
        if width < least.max(total / LEAST_VANISHED) || total + width > u64::MAX.into() {
            return;
        }
        self.frames.push(Frame::neutral("(vanished)", 1, width, 0));
        for &stack in vanished {
            let (caller, cost) = (old.parent(stack).map_or("", |caller| old.name(caller)), old.inclusive(stack));
            self.frames.push(Frame::neutral(caller, 2, cost, 0));
            let colour = colours::of_change(VANISHED_HEAT);
            self.frames.push(Frame { colour, change: Some(-cost), ..Frame::neutral(old.name(stack), 3, cost, cost) });
        }
    }

    fn draw(&self, options: &Options, legend: String, event: &str, total: Cost, out: &mut dyn Write) -> io::Result<()> {
        let mut page = flamegraph::Options::default();
        page.title = printable(options.title.as_deref().unwrap_or("Flame Graph")).into();
        page.subtitle = Some(legend);
        // By this note the command knows a picture as its own, which it may replace.
        page.notes = "drawn by regrind".into();
        page.direction = if options.reverse { Direction::Inverted } else { Direction::Straight };
        let background = if options.baseline.is_some() { colours::CHANGE_BACKGROUND } else { colours::BACKGROUND };
        page.bgcolors = Some(BackgroundColor::Flat(background));
        drawing::write(&self.frames, page, event, total, out)
    }
}
