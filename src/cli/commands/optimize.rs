use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::paths::{Target, folder_of};
use crate::rebuild::{self, GivenProfile, Messages, Rejected, Request, WorkloadLine};
use crate::runner::{Build, Cargo};
use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, ValueEnum};

use crate::cli::destination::Destination;
use crate::cli::matching::read_for_binary;
use crate::cli::source::Source;
use crate::cli::weighting::Weighting;
use crate::cli::{REJECTED, messages, percentage};

/// Build, lay out, check and measure a binary, in one step
///
/// With no PROFILE, or with --, the program is run with ARGS and recorded. It runs many times. No
/// build file is edited, and the build's own output stays as a normal build leaves it.
#[derive(Args)]
#[command(
    after_help = "Examples:
  regrind optimize --cargo --bin app -o dist/app -- input.txt
  regrind optimize target/gungraun --cargo -o dist/app
  regrind optimize --build 'make app' --binary app -o dist/app -- input.txt",
    group = ArgGroup::new("builder").required(true),
    mut_arg("output", |arg| arg.required(true).value_name("FILE").help("Write the binary here; the file is replaced only on success")),
    mut_arg("profiles", |arg| arg.help("Profiles that were recorded earlier, of any build or of benchmarks")),
    // Changing an argument moves it to the end, where this one has to be.
    mut_arg("arguments", |arg| arg)
)]
pub struct Optimize {
    #[command(flatten)]
    destination: Destination,
    /// The format of the report
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    /// Also run this shell command, which finds the binary in its usual place or in $REGRIND_PROGRAM; repeatable
    #[arg(long, value_name = "COMMAND")]
    workload: Vec<String>,
    /// Also lay out basic blocks, with llvm-bolt; needs a workload
    #[arg(long)]
    bolt: bool,
    /// Check the result, but do not measure the gain
    #[arg(long)]
    no_measure: bool,
    /// Fail if less of the code in the PROFILEs is still in the binary [default: 50]
    #[arg(long, value_name = "PERCENT", requires = "profiles", value_parser = percentage)]
    min_fit: Option<f64>,
    /// Write a small profile, from which later versions can be optimised without valgrind
    #[arg(long, value_name = "FILE")]
    save_profile: Option<OsString>,
    #[command(flatten)]
    builder: Builder,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    weighting: Weighting,
    /// The program's arguments; for a shared library, a command that loads it
    #[arg(value_name = "ARGS", last = true, help_heading = "Arguments")]
    arguments: Vec<OsString>,
}

#[derive(Args)]
#[command(next_help_heading = "Build")]
#[group(skip)]
struct Builder {
    /// Build with `cargo build --release`
    #[arg(long, group = "builder")]
    cargo: bool,
    /// The binary target, if cargo builds several
    #[arg(long, value_name = "NAME", conflicts_with = "build")]
    bin: Option<String>,
    /// The package of a workspace
    #[arg(long, value_name = "NAME", conflicts_with = "build")]
    package: Option<String>,
    /// More arguments for `cargo build`, such as '--profile dist --features simd'; repeatable
    #[arg(long, value_name = "ARGUMENTS", conflicts_with = "build", allow_hyphen_values = true)]
    cargo_args: Vec<String>,
    /// Build with this shell command, which links through gcc or clang
    #[arg(long, value_name = "COMMAND", group = "builder", requires = "binary")]
    build: Option<String>,
    /// The program or shared library that --build links
    #[arg(short, long, value_name = "FILE", conflicts_with = "cargo")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Optimize {
    pub fn run(self) -> Result<ExitCode> {
        let output = self.destination.path().context("a binary cannot go to standard output; name a file with -o")?;
        ensure!(!output.is_dir(), "{} is a folder; -o takes the name of the new binary", output.display());
        self.destination.refuse_replacing(self.arguments.iter().map(Path::new))?;
        let saved_profile = Destination { output: self.save_profile.as_ref().map(PathBuf::from) };
        saved_profile.allow_running_total();
        saved_profile.refuse_replacing([])?;
        ensure!(saved_profile.path() != Some(output), "--save-profile and -o name the same file");

        let request = self.request()?;
        let accept = |built: &Path| {
            self.destination.refuse_replacing([built])?;
            saved_profile.refuse_replacing([])
        };
        let optimised = match rebuild::optimize(&request, accept) {
            Err(error) if error.is::<Rejected>() => {
                messages::error(&format!("{error}\n{} was not written", output.display()));
                return Ok(REJECTED.into());
            }
            other => other?,
        };
        for path in saved_profile.path().into_iter().chain([output]) {
            let folder = folder_of(path);
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        }
        if saved_profile.path().is_some() {
            saved_profile.write(|out| optimised.profile.write_callgrind(out))?;
        }
        if let Some(package) = &optimised.debug_package
            && matches!(Target::of(output)?, Target::Path(path) if path.is_file() || !path.exists())
        {
            let copy = rebuild::debug_package_of(output);
            Destination { output: Some(copy.clone()) }.write_program(package)?;
            messages::note(&format!("wrote {}", copy.display()));
        }
        self.destination.write_program(&optimised.path)?;
        messages::note(&format!("wrote {}", output.display()));
        Destination { output: None }.write(|out| match self.format {
            Format::Table => optimised.report.write_table(out),
            Format::Json => optimised.report.write_json(out),
        })?;
        Ok(ExitCode::SUCCESS)
    }

    fn request(&self) -> Result<Request<'static>> {
        let mut workloads = Vec::from_iter(self.workload.iter().cloned().map(WorkloadLine::Script));
        // To clap, a `--` with nothing behind it is the same as none.
        let has_separator = std::env::args_os().any(|word| word == "--");
        if has_separator || workloads.is_empty() && self.source.profiles.is_empty() {
            workloads.insert(0, WorkloadLine::Arguments(self.arguments.clone()));
        }
        ensure!(
            !self.bolt || !workloads.is_empty(),
            "--bolt needs the branch counts of this very build; give the program's arguments after --, or a --workload"
        );
        let mut given = None;
        if !self.source.profiles.is_empty() {
            let scoped = read_for_binary(&self.source, &self.weighting, &self.destination)?;
            given = Some(GivenProfile { profile: scoped.profile, objects: scoped.objects() });
        }
        Ok(Request {
            build: self.builder.to_build()?,
            workloads,
            given,
            min_fit: self.min_fit,
            origin_rules: self.source.select.origins.rules(),
            bolt: self.bolt,
            measure: !self.no_measure,
            messages: Messages { note: messages::note, warning: messages::warning },
        })
    }
}

impl Builder {
    fn to_build(&self) -> Result<Build> {
        if let Some((line, binary)) = self.build.clone().zip(self.binary.clone()) {
            return Ok(Build::Command { line, binary });
        }
        let mut arguments = Vec::from_iter(self.package.iter().map(|name| format!("--package={name}")));
        for text in &self.cargo_args {
            arguments.extend(shell_words::split(text).with_context(|| format!("cannot split --cargo-args {text:?}"))?);
        }
        Ok(Build::Cargo(Cargo { bin: self.bin.clone(), arguments }))
    }
}
