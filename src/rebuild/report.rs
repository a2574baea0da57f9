//! What was placed, checked and gained, for people and for programs.

use std::io::{self, Write};

use serde_json::json;

use super::measure::{Figures, Measured};
use crate::output::numbers::grouped;

/// A smaller change of a simulated or resident figure is called none. Resident memory varies by as much.
const LEAST_CHANGE: f64 = 0.05;
/// Two copies of one program differ in time by about this much, by where their pages happen to lie.
const LEAST_CHANGE_OF_TIME: f64 = 0.02;

/// The outcome of [`optimize`](super::optimize).
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The share of the profile's code that lies in the hot part of the new binary.
    pub(super) placed_percent: f64,
    /// What the workloads were seen to do alike with both binaries. Empty without a workload.
    pub(super) compared: Vec<&'static str>,
    pub(super) measured: Option<Measured>,
}

impl Report {
    /// Writes one JSON object.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let report = json!({
            "placed_percent": self.placed_percent,
            "compared": self.compared,
            "before": self.measured.map(|it| it.before),
            "after": self.measured.map(|it| it.after),
        });
        writeln!(out, "{report:#}")
    }

    /// Writes a few lines and a table.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        // Rounded down, so that 100% means all.
        writeln!(out, "Placed: {:.1}% of the hot code", (self.placed_percent * 10.0).floor() / 10.0)?;
        match &self.compared[..] {
            [] => writeln!(out, "Checked: the layout only, since there is no workload")?,
            compared => writeln!(out, "Checked: the layout, and the workload's {}", listed(compared))?,
        }
        self.measured.map_or(Ok(()), |measured| write_figures(&measured, out))
    }
}

fn write_figures(measured: &Measured, out: &mut dyn Write) -> io::Result<()> {
    let Measured { before, after, difference_uncertainty, timed_runs } = *measured;
    let mut row = |title: &str, before: &str, after: &str, change: &str| {
        writeln!(out, "{}", format!("{title:<26}{before:>18}{after:>18}{change:>18}").trim_end())
    };
    let (mut gains, mut losses) = (Vec::new(), Vec::new());
    let mut judge = |name: &'static str, change: f64, least: f64| {
        if change.abs() > least {
            if change < 0.0 { gains.push(name) } else { losses.push(name) }
        }
    };
    row("", "", "", "")?;
    row("", "before", "after", "change")?;
    for (name, unit, before, after) in [
        ("resident code", "KiB", before.resident_code_kib, after.resident_code_kib),
        ("iTLB misses", "simulated", before.itlb_misses, after.itlb_misses),
        ("L1i misses", "simulated", before.l1i_misses, after.l1i_misses),
    ] {
        let Some((before, after)) = before.zip(after) else { continue };
        let change = (after as f64 - before as f64) / before.max(1) as f64;
        judge(name, change, LEAST_CHANGE);
        let [before, after] = [before, after].map(|figure| grouped(figure.into()));
        row(&format!("{name}, {unit}"), &before, &after, &format!("{:+.1}%", 100.0 * change))?;
    }
    let time = |side: Figures| format!("{:.2} ± {:.2}", 1000.0 * side.seconds, 1000.0 * side.seconds_uncertainty);
    let change = after.seconds / before.seconds - 1.0;
    let uncertainty = difference_uncertainty / before.seconds;
    judge("time", change, uncertainty + LEAST_CHANGE_OF_TIME);
    let change = format!("{:+.1}% ± {:.1}%", 100.0 * change, 100.0 * uncertainty);
    row(&format!("time, ms, {timed_runs} runs"), &time(before), &time(after), &change)?;

    let mut verdict = match &gains[..] {
        [] => "No gain was measured.".to_owned(),
        gains => format!("Better: {}.", listed(gains)),
    };
    if !losses.is_empty() {
        verdict += &format!(" Worse: {}.", listed(&losses));
    }
    if !gains.is_empty() && !gains.contains(&"time") && !losses.contains(&"time") {
        verdict += " No gain in time was measured, which is usual for a small program.";
    }
    writeln!(out, "\n{verdict}")
}

/// `a, b and c`.
fn listed(items: &[&str]) -> String {
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}
