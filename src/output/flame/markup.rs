//! Puts the frames' names into the picture that inferno drew of their numbers.

use std::borrow::Cow;
use std::io::{self, Write};

use foldhash::HashMap;
use inferno::flamegraph::color::Color;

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

pub(super) struct Frame<'a> {
    pub name: &'a str,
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
    pub fn neutral(name: &'a str, cost: Cost) -> Self {
        Self {
            name,
            cost,
            colour: super::colours::NEUTRAL,
            is_inlined: false,
            is_guess: false,
            change: None,
            cause: None,
        }
    }
}

/// What inferno knows a frame by. It wants its lines sorted, and takes a name that ends in a number for a count.
pub(super) fn token(place: usize) -> String {
    format!("{place:06x}_")
}

pub(super) fn write_with_names(
    svg: &str,
    frames: &[Frame],
    event: &str,
    total: Cost,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut pieces = svg.split("<g><title>");
    let head = pieces.next().unwrap_or_default().replace(LABEL_IN_SCRIPT[0], LABEL_IN_SCRIPT[1]);
    let mut text = head.replacen("</style>", &format!("</style>{STYLE}"), 1);
    let (all, event) = (Frame::neutral("all", total), xml(&printable(event)).into_owned());
    let mut spelled = HashMap::<&str, Spelled>::default();
    for piece in pieces {
        let parts = || {
            let (title, rest) = piece.split_once("</title><rect")?;
            let (rectangle, rest) = rest.split_once("<text")?;
            let (position, rest) = rest.split_once('>')?;
            Some((title, rectangle, position, rest.split_once("</text>")?.1))
        };
        let (title, rectangle, position, tail) =
            parts().ok_or_else(|| io::Error::other("inferno's markup has changed"))?;
        let place = title.split_once('_').and_then(|(digits, _)| usize::from_str_radix(digits, 16).ok());
        let frame = place.and_then(|place| frames.get(place)).unwrap_or(&all);
        let name = spelled.entry(frame.name).or_insert_with(|| Spelled::new(frame.name));
        let share = percent(frame.cost, total);
        text.extend(["<g><title>", &name.tooltip, " (", &grouped(frame.cost), " ", &event, &format!(", {share:.2}%")]);
        text.extend(frame.change.map(|change| format!("; {:+.2}%", percent(change, total))));
        text.extend(frame.cause.map(|change| format!("; the cause of {}", signed(change))));
        text.extend([class(frame.is_inlined, "; inlined"), class(frame.is_guess, "; estimated"), ")</title><rect"]);
        text.extend([class(frame.is_guess, r#" class="guess""#), rectangle, "<text", position]);
        text.extend([class(frame.is_inlined, r#" class="inlined""#), r#" data-label=""#, &xml(&name.label), "\">"]);
        text.extend([&xml(&fitted(&name.label, (share / 100.0 * LETTERS_ACROSS) as usize)), "</text>", tail]);
    }
    out.write_all(text.as_bytes())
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
