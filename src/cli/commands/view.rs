use crate::callgrind::Input;
use crate::output::page::{Code, Contents, Draft, NoCode};
use crate::profile::{Breakdown, Profile};
use anyhow::{Result, ensure};
use clap::Args;

use crate::cli::destination::Destination;
use crate::cli::select::Binaries;
use crate::cli::source::Source;
use crate::cli::source_folders::{SourceFolders, warn_of_changes};
use crate::cli::{messages, page};

/// Browse functions, flamegraph, callers, source and instructions in one HTML file
#[derive(Args)]
#[command(
    after_help = "Examples:
  regrind view
  regrind view callgrind.out.1234 -o profile.html
  regrind view callgrind.out.1234 --binary app --remap /build=$PWD",
    mut_arg("output", |arg| arg.help("Write the page here [default: a temporary file, which the browser opens]")),
    mut_arg("binary", |arg| arg.help(
        "Take instructions and inlined functions from this executable or library, if it is no longer where it ran; repeatable"
    ))
)]
pub struct View {
    /// Leave source text and the arguments of commands out of the page
    #[arg(long)]
    no_source: bool,
    #[command(flatten)]
    folders: SourceFolders,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    binaries: Binaries,
}

impl View {
    pub fn run(self) -> Result<()> {
        for binary in &self.binaries.binary {
            ensure!(binary.is_file(), "--binary {} is no file", binary.display());
        }
        let inputs = Vec::from_iter(self.source.arguments(&self.destination)?.into_iter().flatten());
        let again = inputs.iter().map(Input::reopened).collect();
        let run = self.source.select.read_breakdown(inputs, &self.binaries.binary)?;
        let contents = Contents {
            run,
            variants: self.source.select.variants(&run.total)?,
            project: (!self.no_source).then(|| page::project(self.folders.get(), &run.total)),
            baseline: None,
        };
        let (by_address, given) = (self.read_instructions(&run.total, again)?, &self.binaries.binary);
        let (draft, code) = Draft::with_code(&contents, by_address, given)?;
        match &code {
            Ok(code) => self.destination.refuse_replacing(code.paths())?,
            Err(why) if !given.is_empty() => messages::warning(&format!("the page has no instructions: {why}")),
            Err(_) => {}
        }
        let page = draft.finish(&code);
        warn_of_changes(page.sources.iter().map(|embedded| &embedded.source), &run.total);
        match self.destination.output {
            Some(_) => page::write(&page, &self.destination),
            None => page::open(&page),
        }
    }

    /// Reads the `inputs` again by address, if that can give instructions. A pipe leaves no inputs.
    fn read_instructions(
        &self,
        profile: &Profile,
        inputs: Option<Vec<Input>>,
    ) -> Result<Result<&'static Breakdown, NoCode>> {
        Ok(match (Code::check(profile, &self.binaries.binary), inputs) {
            (Err(why), _) => Err(why),
            (Ok(()), None) => Err(NoCode::Pipe),
            (Ok(()), Some(inputs)) => Ok(self.source.select.read_instructions(inputs, profile)?),
        })
    }
}
