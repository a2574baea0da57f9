//! Has inferno lay out and draw the frames.
//!
//! inferno knows a frame only by its name in the folded stacks. It draws that name, and looks up the colour and the
//! tooltip under it. Two frames of one function differ in both, so each frame gets a *key*: its label, made unique by
//! characters that show as nothing.

use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};

use foldhash::HashMap;
use inferno::flamegraph::color::{Color, PaletteMap};
use inferno::flamegraph::{self, FuncFrameAttrsMap, TextTruncateDirection};

use super::colours;
use crate::model::Cost;
use crate::output::escape::{self, printable};
use crate::output::numbers::{grouped, percent, signed};
use crate::symbol::{label, shorten};

/// Longer names are shortened, even in the tooltip.
pub(super) const LONGEST_NAME: usize = 1000;
/// No label fits a frame of less than this percentage, until the script zooms in and takes one from the tooltip.
const NARROWEST_LABELLED: f64 = 1.5;
/// Unicode's variation selectors show as nothing, and serve as the digits of a number.
const INVISIBLE_DIGITS: std::ops::Range<u32> = 0xe0100..0xe01f0;

pub(super) struct Frame<'a> {
    pub name: &'a str,
    /// The roots have depth 1.
    pub depth: usize,
    pub cost: Cost,
    /// The cost that no frame above it shows.
    pub own: Cost,
    pub colour: Color,
    pub is_inlined: bool,
    pub is_guess: bool,
    /// In a comparison, by how much its own cost grew.
    pub change: Option<Cost>,
    /// The change that its function is the cause of, if any.
    pub cause: Option<Cost>,
}

impl<'a> Frame<'a> {
    pub fn neutral(name: &'a str, depth: usize, cost: Cost, own: Cost) -> Self {
        let colour = colours::NEUTRAL;
        Self { name, depth, cost, own, colour, is_inlined: false, is_guess: false, change: None, cause: None }
    }

    fn figures(&self, event: &str, total: Cost) -> String {
        let mut text = format!("{} {event}, {:.2}%", grouped(self.cost), percent(self.cost, total));
        text.extend(self.change.map(|change| format!("; {:+.2}%", percent(change, total))));
        text.extend(self.cause.map(|change| format!("; the cause of {}", signed(change))));
        text.extend(self.is_inlined.then_some("; inlined"));
        text.extend(self.is_guess.then_some("; estimated"));
        text
    }
}

/// Each frame is followed by those above it. The percentages are of `total`, and the picture may be wider than that.
pub(super) fn write(
    frames: &[Frame],
    options: flamegraph::Options,
    event: &str,
    total: Cost,
    out: &mut dyn Write,
) -> io::Result<()> {
    // A parenthesis among the figures would make them part of the label.
    let event = printable(event).replace('(', "[").replace(')', "]");
    let (mut names, mut keys) = (HashMap::<&str, Name>::default(), Keys::default());
    let (mut palette, mut attributes) = (PaletteMap::default(), String::new());
    // The folded stack of the latest frame, and its length up to each depth.
    let (mut stack, mut ends, mut lines) = (String::new(), vec![0], Vec::new());
    for (place, frame) in (0..).zip(frames) {
        let name = names.entry(frame.name).or_insert_with(|| Name::new(frame.name));
        // Short keys keep the folded stacks short.
        let is_narrow = percent(frame.cost, total) < NARROWEST_LABELLED;
        let key = if is_narrow || name.label.is_empty() { invisible(place) } else { keys.next(&name.label) };
        palette.insert(&key, if frame.is_guess { colours::pale(frame.colour) } else { frame.colour });
        let style = if frame.is_inlined { "\tg_extra=font-style=italic" } else { "" };
        _ = writeln!(attributes, "{key}\ttitle=\"{}\"{style}", name.tooltip(&frame.figures(&event, total)));
        ends.truncate(frame.depth);
        stack.truncate(ends[frame.depth - 1]);
        stack.extend([if frame.depth == 1 { "" } else { ";" }, &key]);
        ends.push(stack.len());
        if frame.own > 0 {
            lines.push([&stack, " ", &frame.own.to_string()].concat());
        }
    }
    // inferno adds the frame of the whole run, which has no name. The factor keeps what vanished out of its figure.
    palette.insert("", colours::NEUTRAL);
    // As a local variable, the options may borrow the palette.
    let mut options = options;
    options.factor = total as f64 / frames.iter().map(|frame| frame.own).sum::<Cost>() as f64;
    options.count_name = event;
    options.palette_map = Some(&mut palette);
    options.func_frameattrs = FuncFrameAttrsMap::from_reader(attributes.as_bytes())?;
    options.text_truncate_direction = TextTruncateDirection::Right;
    options.min_width = 0.0;
    // A flame chart is not sorted, and has its last line on the left.
    options.flame_chart = true;
    flamegraph::from_lines(&mut options, lines.iter().rev().map(String::as_str), BufWriter::new(out))
}

/// A function's name as the picture shows it.
struct Name {
    whole: String,
    label: String,
}

impl Name {
    fn new(name: &str) -> Self {
        let name = printable(name);
        let whole = if name.len() > LONGEST_NAME { shorten(&name, LONGEST_NAME) } else { name.as_ref().into() };
        Self { label: label(&whole).into(), whole: whole.into() }
    }

    /// It starts with the label, since inferno's script labels a frame with its tooltip up to the last `(`.
    fn tooltip(&self, figures: &str) -> String {
        let Self { whole, label } = self;
        if whole.starts_with(label) {
            format!("{whole} ({figures})")
        } else if whole.contains('(') {
            format!("{label} · {whole} ({figures})")
        } else {
            format!("{label} ({figures}; {whole})")
        }
    }
}

/// How many keys each label has so far.
#[derive(Default)]
struct Keys(HashMap<String, u32>);

impl Keys {
    fn next(&mut self, label: &str) -> String {
        let mut key =
            escape::frame(&label.replace(|letter| INVISIBLE_DIGITS.contains(&u32::from(letter)), "")).into_owned();
        let count = self.0.entry(key.clone()).or_default();
        *count += 1;
        // inferno gives a meaning to blanks, to `#` and `-`, and to endings such as `_[k]` and ` 12`.
        let is_plain = key.chars().all(|letter| letter.is_alphanumeric() || "_:.".contains(letter));
        if is_plain && *count == 1 {
            return key;
        }
        let number = invisible(*count);
        if key.starts_with(|letter: char| letter == '#' || letter.is_whitespace()) {
            key.insert_str(0, &number);
        }
        key + &number
    }
}

fn invisible(number: u32) -> String {
    let base = INVISIBLE_DIGITS.end - INVISIBLE_DIGITS.start;
    let rests = std::iter::successors(Some(number), |rest| Some(rest / base).filter(|&rest| rest > 0));
    rests.filter_map(|rest| char::from_u32(INVISIBLE_DIGITS.start + rest % base)).collect()
}
