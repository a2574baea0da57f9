//! Times `regrind` beside `grep`, `gzip -t` and `callgrind_annotate`, and prints a Markdown table.
//!
//! ```text
//! cargo bench --bench reading -- [--runs N] [--annotate] [--all] [PROFILE...]
//! ```
//!
//! With no profile it generates its own. `--all` times every command beside `report`. Peak memory needs GNU time.

use std::error::Error;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

mod generate;
mod random;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const REGRIND: &str = env!("CARGO_BIN_EXE_regrind");

struct Options {
    runs: usize,
    /// Off by default, because on a large profile it takes minutes and gigabytes.
    annotate: bool,
    all: bool,
    profiles: Vec<PathBuf>,
}

impl Options {
    fn parse() -> Result<Self> {
        let mut options = Self { runs: 7, annotate: false, all: false, profiles: Vec::new() };
        let mut args = std::env::args();
        args.next();
        while let Some(arg) = args.next() {
            match arg.as_str() {
                // Cargo adds this one.
                "--bench" => {}
                "--all" => options.all = true,
                "--annotate" => options.annotate = true,
                "--runs" => {
                    let runs = args.next().and_then(|n| n.parse().ok()).filter(|&n| n > 0);
                    options.runs = runs.ok_or("--runs needs a positive number")?;
                }
                flag if flag.starts_with('-') => return Err(format!("unknown flag {flag}").into()),
                path => options.profiles.push(path.into()),
            }
        }
        Ok(options)
    }
}

/// A command line, in which `$1` is the profile.
struct Tool(&'static str);

const GREP: Tool = Tool("grep -c '^fn=' $1");
const GZIP: Tool = Tool("gzip -t $1");
const REPORT: Tool = Tool("regrind report $1");
const FLAME: Tool = Tool("regrind flame $1");
const ANNOTATE: Tool = Tool("callgrind_annotate --auto=no $1");
const OTHERS: [Tool; 17] = [
    Tool("regrind parts $1"),
    Tool("regrind report -f json $1"),
    Tool("regrind report -f csv $1"),
    Tool("regrind edges $1"),
    Tool("regrind edges -f json $1"),
    Tool("regrind edges -f dot $1"),
    Tool("regrind hot-path $1"),
    Tool("regrind flame -f folded $1"),
    Tool("regrind flame -f speedscope $1"),
    Tool("regrind flame -f pprof $1"),
    Tool("regrind annotate $1"),
    Tool("regrind annotate -f json $1"),
    Tool("regrind merge $1"),
    Tool("regrind order $1"),
    Tool("regrind diff $1 $1"),
    Tool("regrind diff -f svg $1 $1"),
    Tool("regrind view -o - $1"),
];

impl Tool {
    fn words<'a>(&self, profile: &'a Path) -> Vec<&'a OsStr> {
        let word = |word: &'static str| match word {
            "$1" => profile.as_os_str(),
            "regrind" => REGRIND.as_ref(),
            _ => word.trim_matches('\'').as_ref(),
        };
        self.0.split(' ').map(word).collect()
    }

    fn time(&self, profile: &Path) -> Result<Duration> {
        let (words, start) = (self.words(profile), Instant::now());
        self.run(Command::new(words[0]).args(&words[1..]))?;
        Ok(start.elapsed())
    }

    fn peak_kib(&self, profile: &Path) -> Option<u64> {
        let log = tempfile::NamedTempFile::new().ok()?;
        self.run(Command::new("time").args(["-f", "%M", "-o"]).arg(log.path()).args(self.words(profile))).ok()?;
        fs::read_to_string(log.path()).ok()?.trim().parse().ok()
    }

    fn run(&self, command: &mut Command) -> Result<()> {
        // Grep stops at the first match when it writes to /dev/null.
        let sink = if self.0 == GREP.0 { Stdio::piped() } else { Stdio::null() };
        let output =
            command.stdin(Stdio::null()).stdout(sink).output().map_err(|error| format!("{}: {error}", self.0))?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{}: {}: {message}", self.0, output.status).into());
        }
        Ok(())
    }
}

fn is_gzip(profile: &Path) -> io::Result<bool> {
    let mut magic = [0; 2];
    File::open(profile)?.read_exact(&mut magic)?;
    Ok(magic == [0x1f, 0x8b])
}

fn measure(profile: &Path, options: &Options) -> Result<()> {
    let gzip = profile.is_file() && is_gzip(profile).map_err(|error| format!("{}: {error}", profile.display()))?;
    // The first is the yardstick.
    let yardstick = (!options.all).then_some(if gzip { GZIP } else { GREP });
    let mut tools = Vec::from_iter(yardstick.into_iter().chain([REPORT, FLAME]));
    tools.extend(OTHERS.into_iter().filter(|_| options.all));
    tools.extend((options.annotate && !gzip).then_some(ANNOTATE));

    // This round also warms the page cache.
    let peaks: Vec<_> = tools.iter().map(|tool| tool.peak_kib(profile)).collect();
    // Interleaved, so that a busy moment of the machine slows every tool alike.
    let mut times = vec![Vec::new(); tools.len()];
    for _ in 0..options.runs {
        for (tool, times) in tools.iter().zip(&mut times) {
            times.push(tool.time(profile)?);
        }
    }
    let medians: Vec<_> = times.into_iter().map(median_seconds).collect();

    let name = profile.file_name().unwrap_or_default().display();
    let size = fs::metadata(profile)?.len() as f64 / 1e6;
    for ((tool, seconds), peak) in tools.iter().zip(&medians).zip(peaks) {
        let (label, ratio) = (tool.0.replace(" $1", ""), seconds / medians[0]);
        let peak = peak.map_or("?".into(), |kib| format!("{:.0}", kib as f64 * 1024.0 / 1e6));
        println!("| {name} | {size:.1} | `{label}` | {seconds:.3} | {ratio:.2} | {peak} |");
    }
    Ok(())
}

fn median_seconds(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64()
}

fn main() -> Result<()> {
    let mut options = Options::parse()?;
    let scratch = tempfile::tempdir()?;
    if options.profiles.is_empty() {
        options.profiles = generate::profiles(scratch.path())?;
    }
    println!("| profile | MB | command | median s | ratio | peak MB |");
    println!("|---|--:|---|--:|--:|--:|");
    options.profiles.iter().try_for_each(|profile| measure(profile, &options))
}
