//! Folded stacks: one `name;name COUNT` line for each stack with a cost of its own.

use std::io::{self, Write};

use super::escape;
use crate::graph::Stacks;

/// Every line spells its whole stack, so a very deep profile can ask for terabytes.
const LARGEST: u64 = 16 << 30;

/// Writes the stacks, callers first or, if `reverse`, callees first.
///
/// # Errors
///
/// Fails if `out` does, or with [`io::ErrorKind::FileTooLarge`] if the text would take more than 16 GiB.
pub fn write(stacks: &Stacks, reverse: bool, out: &mut dyn Write) -> io::Result<()> {
    if size(stacks) > LARGEST {
        let cause = format!("the folded stacks would take over {} GiB", LARGEST >> 30);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    let (mut line, mut starts) = (String::new(), Vec::new());
    for (stack, depth) in stacks.walk(|_, _| true) {
        line.truncate(starts.get(depth - 1).copied().unwrap_or(line.len()));
        starts.truncate(depth - 1);
        starts.push(line.len());
        line.extend([&escape::frame(&super::frame_name(stacks, stack)), ";"]);
        match (stacks.own(stack), &line[..line.len() - 1]) {
            (0, _) => {}
            (cost, frames) if reverse => writeln!(out, "{} {cost}", frames.rsplit(';').collect::<Vec<_>>().join(";"))?,
            (cost, frames) => writeln!(out, "{frames} {cost}")?,
        }
    }
    Ok(())
}

fn size(stacks: &Stacks) -> u64 {
    let mut lengths = vec![0u64];
    stacks.walk(|_, _| true).fold(0, |size: u64, (stack, depth)| {
        lengths.truncate(depth);
        lengths.push(lengths[depth - 1] + stacks.name(stack).len() as u64 + 1);
        size.saturating_add(if stacks.own(stack) == 0 { 0 } else { lengths[depth] })
    })
}
