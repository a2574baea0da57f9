//! Puts the style, the script and the data into one file.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use regex::Regex;
use serde::Serialize;
use sha2::{Digest, Sha256};

/// Higher levels take twice as long, and save a twentieth.
const COMPRESSION: Compression = Compression::new(4);

macro_rules! modules {
    ($($name:literal),* $(,)?) => { [$(include_str!(concat!("web/", $name, ".js"))),*] };
}

/// Each comes after those that it imports.
const MODULES: &[&str] = &modules![
    "dom",
    "format",
    "table",
    "data",
    "state",
    "search",
    "list",
    "cells",
    "functions",
    "selection",
    "calls",
    "call-graph",
    "flame-layout",
    "flame-paint",
    "flame",
    "syntax",
    "source",
    "instructions",
    "causes",
    "switches",
    "about",
    "layout",
    "keys",
    "main",
];
const STYLE: &str = include_str!("web/page.css");
const BODY: &str = include_str!("web/page.html");

/// Compressed JSON, which the page decodes when it first needs it. In base64, no name can be taken for markup.
pub(super) struct Block(String);

impl Block {
    pub fn of(value: &impl Serialize) -> Self {
        let compress = || {
            let mut encoder = ZlibEncoder::new(Vec::new(), COMPRESSION);
            encoder.write_all(&serde_json::to_vec(value)?)?;
            encoder.finish()
        };
        Self(BASE64.encode(compress().expect("plain data can be written to memory")))
    }

    /// What it adds to the page, with the tags around it.
    pub fn bytes(&self) -> usize {
        self.0.len() + r#"<script type="text/plain" id="view-10000"></script> "#.len()
    }
}

/// The page without its data.
pub(super) struct Shell {
    start: String,
    end: String,
}

impl Shell {
    pub fn new() -> Self {
        // A page from file:// can import nothing, so the modules become one, in which all share a scope.
        let links = Regex::new(r"(?ms)^import .*?;\n|^export |^ */\*\*.*?\*/\n").expect("the pattern is valid");
        let script = links.replace_all(&MODULES.concat(), "").into_owned();
        let hash = |text: &str| BASE64.encode(Sha256::digest(text));
        let policy = format!(
            "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'; \
             require-trusted-types-for 'script'",
            hash(&script),
            hash(STYLE)
        );
        let start = format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width">
<meta name="generator" content="regrind">
<title>regrind</title>
<style>{STYLE}</style>
<body aria-busy="true">
{BODY}"#
        );
        Self { start, end: format!("<script type=\"module\">{script}</script>\n</html>\n") }
    }

    pub fn bytes(&self) -> usize {
        self.start.len() + self.end.len()
    }

    /// Each block goes with the id by which the script finds it.
    pub fn write(&self, blocks: &[(String, Block)], out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.start.as_bytes())?;
        for (id, Block(text)) in blocks {
            writeln!(out, r#"<script type="text/plain" id="{id}">{text}</script>"#)?;
        }
        out.write_all(self.end.as_bytes())
    }
}
