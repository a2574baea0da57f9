use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::cli::Cli;
use crate::cli::destination::Destination;

/// Print the completions for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  regrind completions bash > ~/.local/share/bash-completion/completions/regrind")]
pub struct Completions {
    /// The shell
    shell: Shell,
    #[command(flatten)]
    destination: Destination,
}

/// Print the manual page
#[derive(Args)]
#[command(after_help = "Examples:\n  regrind man flame | man -l -\n  regrind man -o ~/.local/share/man/man1")]
pub struct Manual {
    /// The command whose page to print
    #[arg(conflicts_with = "output")]
    command: Option<String>,
    /// Write the pages of all commands into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "regrind", &mut script);
        self.destination.write(|out| out.write_all(&script))
    }
}

impl Manual {
    pub fn run(self) -> Result<()> {
        let (mut all, destination) =
            (Cli::command().disable_help_subcommand(true), Destination { output: self.output });
        if destination.path().is_some() {
            return clap_mangen::generate_to(all, destination.folder("man")?).context("cannot write the pages");
        }
        all.build();
        let page = match &self.command {
            Some(name) => all.find_subcommand(name).with_context(|| format!("there is no command {name:?}"))?,
            None => &all,
        };
        destination.write(|out| Man::new(page.clone()).render(out))
    }
}
