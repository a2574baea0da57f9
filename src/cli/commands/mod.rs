//! Arguments in, library calls, output out.

mod annotate;
mod blocks;
mod diff;
mod edges;
mod flame;
mod hot_path;
mod manual;
mod mark_hot;
mod merge;
#[cfg(target_os = "linux")]
mod optimize;
mod order;
mod pack;
mod parts;
#[cfg(target_os = "linux")]
mod record;
mod report;
mod trim;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    #[cfg(target_os = "linux")]
    Record(record::Record),
    Parts(parts::Parts),
    Report(report::Report),
    Edges(edges::Edges),
    HotPath(hot_path::HotPath),
    Flame(flame::Flame),
    Annotate(annotate::Annotate),
    View(view::View),
    Diff(diff::Diff),
    Merge(merge::Merge),
    #[cfg(target_os = "linux")]
    Optimize(optimize::Optimize),
    Order(order::Order),
    Pack(pack::Pack),
    MarkHot(mark_hot::MarkHot),
    Blocks(blocks::Blocks),
    Trim(trim::Trim),
    Completions(manual::Completions),
    Man(manual::Manual),
}

/// The process's arguments, as clap has to see them.
pub fn arguments() -> Vec<OsString> {
    let arguments = std::env::args_os().collect();
    #[cfg(target_os = "linux")]
    let arguments = record::mark_valgrind_flags(arguments);
    arguments
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Record(command) => return command.run(),
            Self::Annotate(command) => command.run()?,
            Self::View(command) => command.run()?,
            Self::Diff(command) => return command.run(),
            Self::Completions(command) => command.run()?,
            Self::Man(command) => command.run()?,
            Self::Parts(command) => command.run()?,
            Self::Report(command) => command.run()?,
            Self::Edges(command) => command.run()?,
            Self::HotPath(command) => command.run()?,
            Self::Flame(command) => command.run()?,
            Self::Merge(command) => command.run()?,
            #[cfg(target_os = "linux")]
            Self::Optimize(command) => return command.run(),
            Self::Order(command) => return command.run(),
            Self::Pack(command) => return command.run(),
            Self::MarkHot(command) => command.run()?,
            Self::Blocks(command) => return command.run(),
            Self::Trim(command) => return command.run(),
        }
        Ok(ExitCode::SUCCESS)
    }
}
