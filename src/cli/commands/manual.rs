use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::cli::Cli;
use crate::cli::destination::{self, Destination};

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
        all.build();
        if destination.path().is_some() {
            return write_pages(&all, destination.folder("man")?);
        }
        let page = match &self.command {
            Some(name) => all.find_subcommand(name).with_context(|| format!("there is no command {name:?}"))?,
            None => &all,
        };
        destination.write(|out| Man::new(page.clone()).render(out))
    }
}

fn write_pages(all: &Command, folder: &Path) -> Result<()> {
    let commands = all.get_subcommands().filter(|command| !command.is_hide_set()).chain([all]);
    let pages = Vec::from_iter(commands.map(|command| Man::new(command.clone())));
    let paths = Vec::from_iter(pages.iter().map(|page| folder.join(page.get_filename())));
    paths.iter().try_for_each(|path| destination::refuse_foreign(path))?;
    pages.iter().zip(&paths).try_for_each(|(page, path)| destination::replace(path, |out| page.render(out)))
}
