//! Arguments in, library calls, output out.

mod blocks;
mod edges;
mod flame;
mod hot_path;
mod mark_hot;
mod merge;
mod order;
mod pack;
mod parts;
mod report;
mod trim;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    Parts(parts::Parts),
    Report(report::Report),
    Edges(edges::Edges),
    HotPath(hot_path::HotPath),
    Flame(flame::Flame),
    Merge(merge::Merge),
    Order(order::Order),
    Pack(pack::Pack),
    MarkHot(mark_hot::MarkHot),
    Blocks(blocks::Blocks),
    Trim(trim::Trim),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Parts(command) => command.run()?,
            Self::Report(command) => command.run()?,
            Self::Edges(command) => command.run()?,
            Self::HotPath(command) => command.run()?,
            Self::Flame(command) => command.run()?,
            Self::Merge(command) => command.run()?,
            Self::Order(command) => command.run()?,
            Self::Pack(command) => command.run()?,
            Self::MarkHot(command) => command.run()?,
            Self::Blocks(command) => return command.run(),
            Self::Trim(command) => return command.run(),
        }
        Ok(ExitCode::SUCCESS)
    }
}
