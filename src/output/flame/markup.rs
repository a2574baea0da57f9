//! Writes the frames into the page that inferno makes, which has the heading and the script for zooming and searching.
//!
//! inferno is handed only one stack of the right depth, since parsing folded text would be most of its work.

use std::borrow::Cow;
use std::fmt::{self, Write as _};
use std::io::{self, Write};

use foldhash::HashMap;
use inferno::flamegraph::color::Color;
use inferno::flamegraph::{self, Direction};

use crate::model::Cost;
use crate::output::escape::{printable, xml};
use crate::output::numbers::{grouped, percent, signed};
use crate::symbol::{label, shorten};

/// Longer names are shortened, even in the tooltip.
pub(super) const LONGEST_NAME: usize = 1000;
/// How many letters fit the whole picture before its script has measured the window.
const LETTERS_ACROSS: f64 = 1180.0 / 7.3;

/// inferno's script takes a frame's label from its tooltip, and is given the short label instead.
const LABEL_IN_SCRIPT: [&str; 2] =
    [r#"find_child(e, "title").textContent.replace(/\([^(]*\)$/,"")"#, r#"t.getAttribute("data-label")"#];
const STYLE: &str = "<style>.inlined { font-style:italic; } .guess { fill-opacity:0.45; }</style>";

/// A label starts this far right of its frame's edge, and has its baseline in this pixel row of the frame.
const LABEL_INDENT: Millionths = Millionths(2500);
const LABEL_BASELINE: usize = 10;

pub(super) struct Frame<'a> {
    pub name: &'a str,
    /// The frame of the whole run has depth 0.
    pub depth: usize,
    /// The cost that lies to its left.
    pub start: Cost,
    pub cost: Cost,
    pub colour: Color,
    pub is_inlined: bool,
    pub is_guess: bool,
    /// In a comparison, by how much its own cost grew.
    pub change: Option<Cost>,
    /// The change that its function is the cause of, if any.
    pub cause: Option<Cost>,
}

impl<'a> Frame<'a> {
    pub fn neutral(name: &'a str, depth: usize, start: Cost, cost: Cost) -> Self {
        Self {
            name,
            depth,
            start,
            cost,
            colour: super::colours::NEUTRAL,
            is_inlined: false,
            is_guess: false,
            change: None,
            cause: None,
        }
    }
}

/// A share of the picture's width, which is written as a percentage.
#[derive(Clone, Copy)]
struct Millionths(u64);

impl fmt::Display for Millionths {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{:04}%", self.0 / 10_000, self.0 % 10_000)
    }
}

/// The page up to its first frame, and how far down the frame of the whole run lies.
fn page(options: &mut flamegraph::Options, depth: usize, width: Cost) -> io::Result<(String, usize)> {
    let stack = format!("{}frame {width}", "frame;".repeat(depth.saturating_sub(1)));
    let mut svg = Vec::new();
    flamegraph::from_lines(options, [&*stack], &mut svg)?;
    let svg = String::from_utf8_lossy(&svg);
    let parts = || {
        let top = svg.split_once("<title>all (")?.1.split_once(" y=\"")?.1.split_once('"')?.0;
        Some((svg.split_once("<g><title>")?.0, top.parse().ok()?))
    };
    let (head, top) = parts().ok_or_else(|| io::Error::other("inferno's markup has changed"))?;
    let head = head.replace(LABEL_IN_SCRIPT[0], LABEL_IN_SCRIPT[1]);
    Ok((head.replacen("</style>", &format!("</style>{STYLE}"), 1), top))
}

/// The percentages in the tooltips are of `total`. Frames may reach beyond it, and the picture is then wider.
pub(super) fn write(
    frames: &[Frame],
    mut options: flamegraph::Options,
    event: &str,
    total: Cost,
    out: &mut dyn Write,
) -> io::Result<()> {
    let width = frames.iter().map(|frame| frame.start + frame.cost).fold(total, Cost::max);
    let depth = frames.iter().map(|frame| frame.depth).max().unwrap_or(1);
    let (mut text, base) = page(&mut options, depth, width)?;
    let (all, event) = (Frame::neutral("all", 0, 0, total), xml(&printable(event)).into_owned());
    let across = |cost: Cost| Millionths((cost as f64 / width as f64 * 1e6).round() as u64);
    let (row, height) = (options.frame_height, options.frame_height - 1);
    let mut spelled = HashMap::<&str, Spelled>::default();
    for frame in std::iter::once(&all).chain(frames) {
        let name = spelled.entry(frame.name).or_insert_with(|| Spelled::new(frame.name));
        let share = percent(frame.cost, total);
        _ = write!(text, "<g><title>{} ({} {event}, {share:.2}%", name.tooltip, grouped(frame.cost));
        text.extend(frame.change.map(|change| format!("; {:+.2}%", percent(change, total))));
        text.extend(frame.cause.map(|change| format!("; the cause of {}", signed(change))));
        text.extend([class(frame.is_inlined, "; inlined"), class(frame.is_guess, "; estimated"), ")</title>"]);

        let (start, cost) = (frame.start, if frame.depth == 0 { width } else { frame.cost });
        let (x, span, Color { r, g, b }) = (across(start), across(cost), frame.colour);
        let y = match options.direction {
            Direction::Straight => base.saturating_sub(row * frame.depth),
            Direction::Inverted => base + row * frame.depth,
        };
        let guess = class(frame.is_guess, r#" class="guess""#);
        _ = write!(text, r#"<rect{guess} x="{x}" y="{y}" width="{span}" height="{height}" "#);
        _ = write!(text, r#"fill="rgb({r},{g},{b})" fg:x="{start}" fg:w="{cost}"/>"#);

        let (x, y) = (Millionths(x.0 + LABEL_INDENT.0), y + LABEL_BASELINE);
        let shown = fitted(&name.label, (share / 100.0 * LETTERS_ACROSS) as usize);
        let (inlined, whole) = (class(frame.is_inlined, r#" class="inlined""#), xml(&name.label));
        _ = write!(text, r#"<text x="{x}" y="{y}.50"{inlined} data-label="{whole}">{}</text></g>"#, xml(&shown));
        out.write_all(text.as_bytes())?;
        text.clear();
    }
    writeln!(out, "</svg></svg>")
}

fn class(applies: bool, text: &str) -> &str {
    if applies { text } else { "" }
}

/// A name as the picture shows it.
struct Spelled {
    /// It is escaped already.
    tooltip: String,
    label: String,
}

impl Spelled {
    fn new(name: &str) -> Self {
        let name = printable(name);
        let name = if name.len() > LONGEST_NAME { shorten(&name, LONGEST_NAME) } else { name.as_ref().into() };
        Self { tooltip: xml(&name).into(), label: label(&name).into() }
    }
}

/// The end of the label, as far as it fits.
fn fitted(label: &str, letters: usize) -> Cow<'_, str> {
    match letters.checked_sub(3).map(|kept| label.char_indices().nth_back(kept)) {
        None => "".into(),
        Some(Some((start, _))) if label.chars().count() > letters => format!("..{}", &label[start..]).into(),
        Some(_) => label.into(),
    }
}
