//! Stacks in speedscope's file format.

use std::io::{self, Write};

use foldhash::HashMap;
use serde_json::json;

use crate::graph::Stacks;

/// Writes one evented profile, which grows with the tree and not with its depth. Negative costs are left out.
///
/// # Errors
///
/// Fails if `out` does.
pub fn write(stacks: &Stacks, title: &str, out: &mut dyn Write) -> io::Result<()> {
    let positive = stacks.without_negative_costs();
    let (stacks, mut out) = (positive.as_ref().unwrap_or(stacks), io::BufWriter::with_capacity(64 << 10, out));
    let estimate = if stacks.is_estimated() { ", estimated stacks" } else { "" };
    let name = json!(format!("{title} ({}{estimate})", stacks.event_name()));
    write!(
        out,
        r#"{{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"regrind","name":{name},"#
    )?;
    write!(out, r#""profiles":[{{"type":"evented","name":{name},"unit":"none","startValue":0,"events":["#)?;

    #[derive(serde::Serialize)]
    struct Event {
        r#type: char,
        frame: usize,
        at: i128,
    }
    let (mut numbers, mut frames, mut open, mut at, mut separator) =
        (HashMap::default(), Vec::new(), Vec::new(), 0, "");
    let mut event = |r#type, frame, at| -> io::Result<()> {
        out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
        Ok(serde_json::to_writer(&mut out, &Event { r#type, frame, at })?)
    };
    for (stack, depth) in stacks.walk(|_, _| true) {
        open.drain(depth - 1..).rev().try_for_each(|frame| event('C', frame, at))?;
        let frame = *numbers.entry(stacks.name_id(stack)).or_insert_with(|| {
            frames.push(json!({ "name": super::frame_name(stacks, stack) }));
            frames.len() - 1
        });
        event('O', frame, at)?;
        open.push(frame);
        at += stacks.own(stack);
    }
    open.into_iter().rev().try_for_each(|frame| event('C', frame, at))?;
    write!(out, r#"],"endValue":{at}}}],"shared":{{"frames":"#)?;
    serde_json::to_writer(&mut out, &frames)?;
    writeln!(out, "}}}}")?;
    out.flush()
}
