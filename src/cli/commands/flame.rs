use std::io::{self, IsTerminal, Write};

use crate::graph::Stacks;
use crate::output::{certain_percent, flame, folded, pprof, speedscope};
use crate::profile::{Profile, Split};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use foldhash::HashMap;

use crate::cli::destination::{self, Destination};
use crate::cli::select::{Binaries, Needs};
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
    #[command(flatten)]
    binaries: Binaries,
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
        let needs = Needs { binaries: &self.binaries.binary, ..Needs::stacks() };
        if !self.per_benchmark {
            let profile = self.source.read(needs, &self.destination)?.profile;
            return self.destination.write(|out| self.draw(profile, profile.subject(), out));
        }
        let profiles = self.source.select.read_pieces(self.source.inputs()?, needs, Split::Names)?;
        let (folder, mut taken) = (self.destination.folder("--per-benchmark")?, HashMap::default());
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
            let advice = match (profile.is_from_callgrind(), profile.has_inline_frames()) {
                (false, _) => "",
                _ if profile.switches_stacks() => "",
                (true, false) => "; `record --for stacks` gives exact ones",
                (true, true) => "; `record --for stacks` gives exact ones under --no-inline-frames",
            };
            let certain = certain_percent(&stacks);
            messages::note(&format!("{certain} of the cost is on certain stacks, and the rest is an estimate{advice}"));
        }
        let title = self.title.clone().or(subject.map(|subject| subject.chars().take(120).collect()));
        match self.format {
            FlameFormat::Svg => flame::write(
                &stacks,
                &flame::Options {
                    title,
                    reverse: self.reverse,
                    min_width: self.min_width,
                    ..flame::Options::default()
                },
                out,
            ),
            FlameFormat::Folded => folded::write(&stacks, self.reverse, out),
            FlameFormat::Speedscope => speedscope::write(&stacks, title.as_deref().unwrap_or("profile"), out),
            FlameFormat::Pprof => pprof::write(&stacks, out),
        }
    }
}

/// File systems allow 255 bytes, which leaves room for a number and an extension.
const LONGEST_STEM: usize = 150;

/// A file name that stays in its folder and differs from the earlier ones, whatever their case. `taken` counts those.
fn file_stem(name: &str, taken: &mut HashMap<String, usize>) -> String {
    let is_separator =
        |c: char| c.is_whitespace() || c.is_control() || c.is_ascii() && !c.is_alphanumeric() && c != '_';
    let words = Vec::from_iter(name.split(is_separator).filter(|word| !word.is_empty()));
    let joined = if words.is_empty() { "benchmark".into() } else { words.join("-") };
    let start = (joined.len().saturating_sub(LONGEST_STEM)..).find(|&start| joined.is_char_boundary(start));
    let stem = &joined[start.unwrap_or(0)..];
    let count = taken.entry(stem.to_lowercase()).or_default();
    *count += 1;
    if *count == 1 { stem.into() } else { format!("{stem}.{count}") }
}
