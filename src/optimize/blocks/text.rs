//! A small control-flow graph as text: lines `block NAME SIZE`, `edge FROM TO COUNT` and `entry NAME`.

use std::str::FromStr;

use crate::layout::blocks::{BlockId, Edge, Graph};

const MOST_BLOCKS: usize = 32;

/// A graph, and the names of its blocks.
#[derive(Clone, Debug)]
pub struct TextGraph {
    /// In source order.
    pub names: Vec<String>,
    /// An edge that is given twice has the sum of its counts.
    pub graph: Graph,
}

/// What is wrong with one line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("{line}: {message}")]
pub struct Mistake {
    /// The line's number, from 1.
    pub line: usize,
    /// What it says, and why it is refused.
    pub message: String,
}

#[derive(Default)]
struct GraphParser {
    names: Vec<String>,
    sizes: Vec<u64>,
    edges: Vec<Edge>,
    entry: Option<BlockId>,
}

impl FromStr for TextGraph {
    type Err = Vec<Mistake>;

    /// Finds every mistake, not only the first.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (mut reader, mut mistakes) = (GraphParser::default(), Vec::new());
        // Blocks first, so that an edge may stand above them.
        for blocks in [true, false] {
            for (line, text) in (1..).zip(text.lines()) {
                let words = Vec::from_iter(text.split('#').take(1).flat_map(str::split_whitespace));
                let word = |place: usize| words.get(place).copied().unwrap_or("?");
                let result = match word(0) {
                    "block" if blocks => reader.block(word(1), words.get(2..).unwrap_or_default()),
                    _ if blocks || words.is_empty() || word(0) == "block" => Ok(()),
                    "edge" => reader.edge(word(1), word(2), words.get(3..).unwrap_or_default()),
                    "entry" => reader.entry(&words[1..].join(" ")),
                    other => Err(format!("{other}: expected block NAME SIZE, edge FROM TO COUNT or entry NAME")),
                };
                mistakes.extend(result.err().map(|message| Mistake { line, message }));
            }
        }
        if reader.names.is_empty() && mistakes.is_empty() {
            mistakes.push(Mistake { line: 1, message: "no blocks; a graph needs a line block NAME SIZE".into() });
        }
        if !mistakes.is_empty() {
            mistakes.sort();
            return Err(mistakes);
        }
        let GraphParser { names, sizes, edges, entry } = reader;
        Ok(Self { names, graph: Graph::new(sizes, edges, entry.unwrap_or(BlockId(0))) })
    }
}

fn number(words: &[&str]) -> Option<u64> {
    words.first().filter(|_| words.len() == 1)?.parse().ok()
}

impl GraphParser {
    fn find(&self, name: &str) -> Option<BlockId> {
        self.names.iter().position(|known| known == name).map(|place| BlockId(place as u32))
    }

    fn block(&mut self, name: &str, size: &[&str]) -> Result<(), String> {
        let rejected = |cause: &str| format!("block {name}: rejected ({cause})");
        let size = number(size).filter(|&size| size >= 1).ok_or_else(|| rejected("a size is a whole number from 1"))?;
        if self.find(name).is_some() {
            return Err(rejected("the name is taken"));
        }
        if self.names.len() == MOST_BLOCKS {
            return Err(rejected(&format!("a graph has at most {MOST_BLOCKS} blocks")));
        }
        self.names.push(name.into());
        self.sizes.push(size);
        Ok(())
    }

    fn edge(&mut self, source: &str, target: &str, count: &[&str]) -> Result<(), String> {
        let rejected = |cause: &str| format!("edge {source} {target}: rejected ({cause})");
        let bad_count = || rejected("a count is a whole number from 0 that fits 64 bits");
        let [from, to] =
            [source, target].map(|name| self.find(name).ok_or_else(|| rejected(&format!("{name} is unknown"))));
        let (from, to, count) = (from?, to?, number(count).ok_or_else(bad_count)?);
        if let Some(same) = self.edges.iter_mut().find(|edge| (edge.from, edge.to) == (from, to)) {
            same.count = same.count.checked_add(count).ok_or_else(bad_count)?;
        } else if self.edges.iter().filter(|edge| edge.from == from).count() == 2 {
            return Err(format!("edge {source} {target}: a block has at most two successors"));
        } else {
            self.edges.push(Edge { from, to, count, indirect: false });
        }
        Ok(())
    }

    fn entry(&mut self, name: &str) -> Result<(), String> {
        self.entry = Some(self.find(name).ok_or_else(|| format!("entry {name}: no such block"))?);
        Ok(())
    }
}
