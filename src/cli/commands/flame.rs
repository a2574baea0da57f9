use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use foldhash::HashSet;
use regrind::graph::Stacks;
use regrind::output::{flame, folded, pprof, speedscope};
use regrind::profile::Profile;

use crate::cli::destination::{self, Destination};
use crate::cli::select::Needs;
use crate::cli::source::Source;
use crate::cli::{messages, percentage};

/// Draw the flamegraph, with the hot path marked
#[derive(Args)]
#[command(after_help = "Examples:
  regrind flame callgrind.out.1234 -o flame.svg
  regrind flame codspeed-results/ --root __codspeed_root_frame__ --per-benchmark -o flames/")]
pub struct Flame {
    /// The output format
    #[arg(short, long, value_enum, default_value = "svg")]
    format: FlameFormat,
    /// Keep only the hot path
    #[arg(long)]
    hot_path: bool,
    /// Turn the stacks over, to see who calls the costly functions
    #[arg(long)]
    reverse: bool,
    /// The picture's heading [default: the benchmark or the command]
    #[arg(long)]
    title: Option<String>,
    /// Leave out frames narrower than this [default: 0.01, or more to keep the SVG small]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_width: Option<f64>,
    /// Charge frames deeper than N to their callers
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_depth: Option<u32>,
    /// Write one file for each benchmark into the folder that -o names
    #[arg(long)]
    per_benchmark: bool,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FlameFormat {
    Svg,
    Folded,
    /// JSON for speedscope
    Speedscope,
    /// A gzipped protocol buffer for pprof
    Pprof,
}

impl Flame {
    pub fn run(self) -> Result<()> {
        ensure!(
            !self.reverse || matches!(self.format, FlameFormat::Svg | FlameFormat::Folded),
            "--reverse is for svg and folded; speedscope and pprof turn stacks over themselves"
        );
        ensure!(
            self.format != FlameFormat::Pprof || self.destination.path().is_some() || !io::stdout().is_terminal(),
            "pprof's format is binary; name a file with -o"
        );
        if !self.per_benchmark {
            let profile = self.source.read(Needs::STACKS, &self.destination)?;
            return self.destination.write(|out| self.draw(profile, subject(profile), out));
        }
        let profiles = self.source.select.read_each(self.source.inputs()?, Needs::STACKS)?;
        let (folder, mut taken) = (self.destination.folder("--per-benchmark")?, HashSet::default());
        let extension = match self.format {
            FlameFormat::Svg => "svg",
            FlameFormat::Folded => "folded",
            FlameFormat::Speedscope => "speedscope.json",
            FlameFormat::Pprof => "pb.gz",
        };
        let names = profiles.iter().map(|(name, _)| format!("{}.{extension}", file_stem(name, &mut taken)));
        let paths = Vec::from_iter(names.map(|name| folder.join(name)));
        paths.iter().try_for_each(|path| destination::refuse_foreign(path))?;
        for ((name, profile), path) in profiles.iter().zip(&paths) {
            destination::replace(path, |out| self.draw(profile, Some(name), out))?;
            messages::note(&format!("wrote {}", path.display()));
        }
        Ok(())
    }

    fn draw(&self, profile: &Profile, subject: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
        let mut stacks = Stacks::new(profile);
        if self.hot_path {
            stacks = stacks.hot_path_only();
        }
        if let Some(depth) = self.max_depth {
            stacks = stacks.cut_at_depth(depth as usize);
        }
        if stacks.is_estimated() && self.format != FlameFormat::Svg {
            let advice = if profile.is_from_callgrind() { "; `record --for stacks` gives exact ones" } else { "" };
            messages::note(&format!("the stacks are an estimate from the call graph{advice}"));
        }
        let title = self.title.clone().or(subject.map(|subject| subject.chars().take(120).collect()));
        match self.format {
            FlameFormat::Svg => flame::write(
                &stacks,
                &flame::Options { title, reverse: self.reverse, min_width: self.min_width, baseline: None },
                out,
            ),
            FlameFormat::Folded => folded::write(&stacks, self.reverse, out),
            FlameFormat::Speedscope => speedscope::write(&stacks, title.as_deref().unwrap_or("profile"), out),
            FlameFormat::Pprof => pprof::write(&stacks, out),
        }
    }
}

/// The one benchmark that was selected, or else the one command.
fn subject(profile: &Profile) -> Option<&str> {
    let mut parts = profile.parts().iter().filter(|part| part.selected);
    let first = parts.next()?;
    if first.kind == regrind::profile::PartKind::Benchmark && parts.clone().all(|part| part.name == first.name) {
        return Some(&first.name);
    }
    first.command.as_deref().filter(|_| parts.all(|part| part.command == first.command))
}

/// A file name that stays in its folder and differs from those `taken`, whatever their case.
fn file_stem(name: &str, taken: &mut HashSet<String>) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let joined = if words.is_empty() { "benchmark".into() } else { words.join("-") };
    let stem = &joined[joined.len().saturating_sub(150)..];
    let mut candidates = (1..).map(|number| if number == 1 { stem.into() } else { format!("{stem}.{number}") });
    candidates.find(|candidate| taken.insert(candidate.to_lowercase())).unwrap_or_default()
}
