//! Stacks as pprof's gzipped protocol buffer. The tags are those of its `profile.proto`.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use prost::Message;

use super::escape::printable;
use crate::graph::Stacks;

/// Every sample lists its whole stack.
const MOST_FRAMES: usize = 1 << 31;

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, repeated, tag = "13")]
    comments: Vec<u64>,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
}

/// Without a system name, which pprof would simplify in its own way.
#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
}

/// Writes one sample for each stack with a cost of its own.
///
/// # Errors
///
/// Fails if `out` does, or with [`io::ErrorKind::FileTooLarge`] if the stacks have too many frames in all.
pub fn write(stacks: &Stacks, out: &mut dyn Write) -> io::Result<()> {
    let frames: usize =
        stacks.walk(|_, _| true).filter(|&(stack, _)| stacks.own(stack) != 0).map(|(_, depth)| depth).sum();
    if frames > MOST_FRAMES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "the stacks are too deep for pprof"));
    }
    let event = printable(stacks.event_name());
    let mut tables = Profile {
        sample_types: vec![ValueType { name: 1, unit: 2 }],
        strings: ["", &event, "count", "The stacks are an estimate from the call graph."].map(String::from).into(),
        comments: Vec::from_iter(stacks.is_estimated().then_some(3)),
        ..Profile::default()
    };
    // Messages that follow each other are read as one, so the samples need not all be held.
    let (mut out, mut batch) = (GzEncoder::new(out, Compression::fast()), Profile::default());
    let (mut ids, mut path) = (HashMap::default(), Vec::new());
    for (stack, depth) in stacks.walk(|_, _| true) {
        path.truncate(depth - 1);
        path.push(*ids.entry(stacks.name_id(stack)).or_insert_with(|| {
            let id = tables.functions.len() as u64 + 1;
            tables.functions.push(Function { id, name: tables.strings.len() as u64 });
            tables.locations.push(Location { id, lines: vec![Line { function: id }] });
            tables.strings.push(printable(&super::frame_name(stacks, stack)).into());
            id
        }));
        if stacks.own(stack) != 0 {
            let cost = stacks.own(stack).try_into().map_err(|_| io::Error::other("a cost is too large for pprof"))?;
            batch.samples.push(Sample { locations: path.iter().rev().copied().collect(), values: vec![cost] });
        }
        if batch.samples.len() == 256 {
            out.write_all(&std::mem::take(&mut batch).encode_to_vec())?;
        }
    }
    tables.samples = batch.samples;
    out.write_all(&tables.encode_to_vec())?;
    out.try_finish()
}
