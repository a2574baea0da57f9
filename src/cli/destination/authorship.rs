//! Tells from a file's contents whether regrind wrote it.

use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use memchr::memmem;

/// A signature stands within this many bytes of a file's start.
pub const SIGNED_BYTES: usize = 2048;

/// Each entry is how a format starts, and what only regrind puts into it.
const SIGNATURES: [(&str, &str); 4] = [
    ("<?xml", "NOTES: drawn by regrind"),
    // The flamegraphs of version 0.1.0 have no note, but a background of their own.
    (
        "<?xml",
        r##"<!--NOTES: --><defs><linearGradient id="background" y1="0" y2="1" x1="0" x2="0"><stop stop-color="#fafaf7""##,
    ),
    (r#"{"$schema""#, r#""exporter":"regrind""#),
    (r".ie \n(.g", "\n.TH regrind"),
];

pub fn is_signed(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(SIGNED_BYTES)];
    SIGNATURES.iter().any(|(format, mark)| start.starts_with(format.as_bytes()) && contains(start, mark))
}

/// Version 0.1.0 kept no manifest, so its files are known by their names and their form.
pub fn is_from_first_release(path: &Path, bytes: &[u8]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let text = String::from_utf8_lossy(bytes);
    match &*name {
        "link.rsp" => is_link_file(&text),
        "compile.rsp" => text.lines().all(|line| line.starts_with("-mllvm ") && line.contains("-force-attribute=")),
        "rustc.rsp" => text.lines().all(|line| line.starts_with("-Cllvm-args=-force-attribute=")),
        _ if name.ends_with(".folded") => text.lines().all(is_folded_stack),
        _ if name.ends_with(".pb.gz") => is_pprof(bytes),
        // The link's other files are all named in its response file.
        _ => std::fs::read_to_string(path.with_file_name("link.rsp")).is_ok_and(|link| {
            is_link_file(&link) && link.lines().any(|line| line.trim_end_matches('"').ends_with(&format!("/{name}")))
        }),
    }
}

fn is_link_file(text: &str) -> bool {
    let is_from_pack = text.starts_with("-fuse-ld=lld\n") && text.contains("\n-Xlinker --no-warn-symbol-ordering\n");
    let is_from_trim = text.starts_with("-Xlinker --gc-sections\n") && text.contains("/traps.o");
    (is_from_pack || is_from_trim) && text.lines().skip(1).all(|line| line.starts_with("-Xlinker "))
}

fn is_folded_stack(line: &str) -> bool {
    line.rsplit_once(' ').is_some_and(|(_, cost)| cost.parse::<i128>().is_ok())
}

fn is_pprof(bytes: &[u8]) -> bool {
    let mut message = Vec::new();
    // The string table holds this sentence whether or not it is used.
    GzDecoder::new(bytes).take(1 << 30).read_to_end(&mut message).is_ok()
        && contains(&message, "The stacks are an estimate from the call graph.")
}

fn contains(bytes: &[u8], text: &str) -> bool {
    memmem::find(bytes, text.as_bytes()).is_some()
}
