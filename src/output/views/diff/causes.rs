//! The causes of a change, in words.

use crate::graph::{Cause, Causes, Reason, SourceFunctions, SourceId};
use crate::model::Cost;
use crate::output::document::{Column, Sheet, Style, row};
use crate::output::look_alikes::distinct_endings;
use crate::output::numbers::{grouped, percent, signed};
use crate::symbol::label;

/// The causes of one benchmark's change.
pub struct BenchmarkCauses<'a> {
    /// The benchmark's name.
    pub name: &'a str,
    /// The event in which it failed the gate.
    pub event: &'a str,
    /// Its old cost in that event.
    pub old_cost: Cost,
    /// Why it did.
    pub causes: Causes,
}

/// Says what happens at a cause, such as `calls String::clone 20,000 more times`.
pub fn reason(cause: &Cause, functions: &SourceFunctions) -> String {
    let label = |function: &SourceId| label(&functions[*function].name);
    let more_or_less = if cause.change > 0 { "more" } else { "less" };
    match &cause.reason {
        Reason::Calls { callee, more } => {
            let times = if more.abs() == 1 { "time" } else { "times" };
            let more_or_fewer = if *more < 0 { "fewer" } else { "more" };
            format!("calls {} {} {more_or_fewer} {times}", label(callee), grouped(more.abs()))
        }
        Reason::DearerCalls { callee, factor } => format!("each call of {} is {}", label(callee), dearer(*factor)),
        Reason::Spends { callee } => format!("spends {more_or_less} in {}", label(callee)),
        Reason::AffectsCaller { caller } => {
            format!("was edited, and its caller {} costs {more_or_less}", label(caller))
        }
        Reason::OwnCode { factor, same_calls: true } => format!("same calls, each {}", dearer(*factor)),
        Reason::OwnCode { factor, .. } => format!("its own code is {}", dearer(*factor)),
        Reason::Whole if cause.change > 0 => "is new work".into(),
        Reason::Whole => "no longer runs".into(),
    }
}

fn dearer(factor: f64) -> String {
    let (ratio, word) = if factor >= 1.0 { (factor, "dearer") } else { (1.0 / factor, "cheaper") };
    match ratio {
        // Tenths of a small factor would say too little.
        ..1.01 => format!("slightly {word}"),
        1.01..1.5 => format!("{:.0}% {word}", 100.0 * (factor - 1.0).abs()),
        _ if ratio.is_finite() => format!("{ratio:.1} x {word}"),
        _ => "free now".into(),
    }
}

/// Such as `parse.rs:12`. The file has a folder in front where another of the causes' files has the same name.
pub(crate) fn place(cause: &Cause, among: &Causes) -> Option<String> {
    let file_of = |cause: &Cause| among.functions[cause.function].file();
    let endings = distinct_endings(among.causes.iter().filter_map(file_of));
    let file = *endings.get(file_of(cause)?)?;
    Some(cause.line.map_or(file.into(), |line| format!("{file}:{line}")))
}

/// Says what the causes leave unexplained.
pub(crate) fn rest(causes: &Causes) -> String {
    let what = match (causes.causes.is_empty(), causes.is_recompiled) {
        (_, true) => "Own sources are the same, but were inlined differently",
        (true, false) => "No cause stands out",
        (false, false) => "Everything else",
    };
    format!("{what}: {}", signed(causes.rest))
}

/// The percentages are of `old_cost`.
pub(super) fn sheet<'a>(causes: &'a Causes, old_cost: Cost) -> Sheet<'a> {
    let columns = vec![
        Column::new("name", Style::Function).titled("cause"),
        Column::data("file"),
        Column::data("line"),
        Column::new("change", Style::Change),
        Column::new("change_percent", Style::Change).titled("%"),
        Column::new("place", Style::Text).titled("at"),
        Column::new("reason", Style::Sentence),
        Column::data("edited"),
    ];
    let rows = causes.causes.iter().map(|cause| {
        let share = (old_cost != 0).then(|| (percent(cause.change, old_cost.abs()) * 1e4).round() / 1e4);
        let (function, line) = (&causes.functions[cause.function], cause.line.map(u64::from));
        let (place, reason) = (place(cause, causes), reason(cause, &causes.functions));
        row![&*function.name, function.file(), line, cause.change, share, place, reason, cause.is_edited]
    });
    Sheet { key: "causes", columns, rows: rows.collect(), omitted: 0 }
}
