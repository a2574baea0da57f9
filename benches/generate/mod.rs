//! Large profiles in the shapes that valgrind writes, from a seeded call tree.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::random::Random;

const FUNCTIONS: u64 = 40_000;
const MAX_DEPTH: usize = 60;
const LINES: u64 = 12;

/// Writes a flat profile, a whole-stack profile and the latter gzipped.
pub fn profiles(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = ["flat.out", "stacks.out", "stacks.out.gz"].map(|name| folder.join(name));
    Writer::new(&paths[0], false)?.write(200_000)?;
    Writer::new(&paths[1], true)?.write(100_000)?;
    let mut gzip = GzEncoder::new(File::create(&paths[2])?, Compression::default());
    io::copy(&mut File::open(&paths[1])?, &mut gzip)?;
    gzip.finish()?;
    Ok(paths.into())
}

struct Writer {
    out: BufWriter<File>,
    whole_stacks: bool,
    random: Random,
    stack: Vec<u64>,
    /// By function in a flat profile. A context is never seen twice, so it always gets a new id.
    defined: Vec<bool>,
    contexts: u64,
}

impl Writer {
    fn new(path: &Path, whole_stacks: bool) -> io::Result<Self> {
        Ok(Self {
            out: BufWriter::new(File::create(path)?),
            whole_stacks,
            random: Random::new(1),
            stack: Vec::new(),
            defined: vec![false; FUNCTIONS as usize + 1],
            contexts: 0,
        })
    }

    fn write(mut self, blocks: u64) -> io::Result<()> {
        writeln!(self.out, "# callgrind format\nversion: 1\npositions: instr line\nevents: Ir")?;
        writeln!(self.out, "\nob=(1) /usr/bin/engine\nfl=(1) engine.cpp")?;
        let (_, total) = self.subtree(FUNCTIONS, blocks - 1)?;
        writeln!(self.out, "\ntotals: {total}")?;
        self.out.flush()
    }

    /// Writes `function` and the `below` blocks under it. Returns its id and inclusive cost.
    fn subtree(&mut self, function: u64, mut below: u64) -> io::Result<(u64, u64)> {
        self.stack.push(function);
        let mut callees = Vec::new();
        while below > 0 && self.stack.len() < MAX_DEPTH {
            let callee = self.random.below(FUNCTIONS);
            if self.stack.contains(&callee) {
                continue;
            }
            // One callee at the top, so that stacks are as deep as real ones.
            let share = match self.stack.len() < MAX_DEPTH / 2 {
                true => below,
                false => 1 + self.random.below(below),
            };
            callees.push(self.subtree(callee, share - 1)?);
            below -= share;
        }

        let id = self.start_block(function)?;
        let mut inclusive = 1;
        writeln!(self.out, "{:#x} {} 1", 0x40_0000 + function * 256, function % 900 + 1)?;
        for _ in 0..self.random.below(2 * LINES) {
            let cost = 1 + self.random.skewed(10_000);
            inclusive += cost;
            writeln!(self.out, "+{} +1 {cost}", 1 + self.random.below(7))?;
        }
        for (callee, cost) in callees {
            inclusive += cost;
            writeln!(self.out, "cfn=({callee})\ncalls=1 0x400000 1\n* * {cost}")?;
        }
        self.stack.pop();
        Ok((id, inclusive))
    }

    fn start_block(&mut self, function: u64) -> io::Result<u64> {
        self.contexts += 1;
        let defined = std::mem::replace(&mut self.defined[function as usize], true);
        let (id, frames) = match self.whole_stacks {
            true => (self.contexts, self.stack.len()),
            false => (function, usize::from(!defined)),
        };
        write!(self.out, "\nfn=({id})")?;
        for (i, frame) in self.stack.iter().rev().take(frames).enumerate() {
            let (separator, class) = (if i == 0 { ' ' } else { '\'' }, frame / 20);
            write!(self.out, "{separator}engine::Pass{class}::visit{frame}(engine::Node const&)")?;
        }
        writeln!(self.out)?;
        Ok(id)
    }
}
