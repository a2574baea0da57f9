//! Times `regrind` beside `grep`, `gzip -t` and `callgrind_annotate`, and prints a Markdown table.
//!
//! ```text
//! cargo bench --bench reading -- [--runs N] [--annotate] [PROFILE...]
//! ```
//!
//! With no profile it generates its own. Peak memory needs GNU time.

use std::error::Error;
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
    profiles: Vec<PathBuf>,
}

impl Options {
    fn parse() -> Result<Self> {
        let mut options = Self { runs: 7, annotate: false, profiles: Vec::new() };
        let mut args = std::env::args();
        args.next();
        while let Some(arg) = args.next() {
            match arg.as_str() {
                // Cargo adds this one.
                "--bench" => {}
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

/// A command that takes the profile as its last argument.
struct Tool {
    label: &'static str,
    command: &'static [&'static str],
}

const GREP: Tool = Tool { label: "grep -c '^fn='", command: &["grep", "-c", "^fn="] };
const GZIP: Tool = Tool { label: "gzip -t", command: &["gzip", "-t"] };
const REPORT: Tool = Tool { label: "regrind report", command: &[REGRIND, "report"] };
const FLAME: Tool = Tool { label: "regrind flame", command: &[REGRIND, "flame"] };
const ANNOTATE: Tool = Tool { label: "callgrind_annotate", command: &["callgrind_annotate", "--auto=no"] };

impl Tool {
    fn time(&self, profile: &Path) -> Result<Duration> {
        let start = Instant::now();
        self.run(Command::new(self.command[0]).args(&self.command[1..]).arg(profile))?;
        Ok(start.elapsed())
    }

    fn peak_kib(&self, profile: &Path) -> Option<u64> {
        let log = tempfile::NamedTempFile::new().ok()?;
        let mut time = Command::new("time");
        time.args(["-f", "%M", "-o"]).arg(log.path());
        self.run(time.args(self.command).arg(profile)).ok()?;
        fs::read_to_string(log.path()).ok()?.trim().parse().ok()
    }

    fn run(&self, command: &mut Command) -> Result<()> {
        // A pipe, because grep stops at the first match when it writes to /dev/null.
        let output = command.stdin(Stdio::null()).output();
        let output = output.map_err(|error| format!("{}: {error}", self.label))?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{}: {}: {message}", self.label, output.status).into());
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
    let gzip = is_gzip(profile).map_err(|error| format!("{}: {error}", profile.display()))?;
    // The first is the yardstick.
    let mut tools = vec![if gzip { GZIP } else { GREP }, REPORT, FLAME];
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
        let (label, ratio) = (tool.label, seconds / medians[0]);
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
