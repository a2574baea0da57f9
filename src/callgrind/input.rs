//! Where profiles come from: files and streams, gzipped or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::{Header, grammar, limits};

type Stream = Box<dyn Read + Send>;

/// A profile to read.
pub struct Input {
    name: String,
    source: Source,
    /// What its place in a folder says about it.
    pub(crate) location: Location,
}

/// Where in a folder an input was found.
#[derive(Clone, Debug, Default)]
pub(crate) enum Location {
    /// It was named by itself.
    #[default]
    Alone,
    /// It has this path below the folder.
    File(String),
    /// It belongs to the gungraun benchmark of this name.
    Benchmark(String),
}

enum Source {
    File(PathBuf),
    Stream(Stream),
}

/// An input's text.
pub(super) struct Opened {
    pub text: Stream,
    pub gzipped: bool,
}

impl Input {
    /// A file, which is opened when its turn comes.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { name: path.display().to_string(), source: Source::File(path), location: Location::Alone }
    }

    /// Any stream of bytes. `name` is for messages.
    pub fn reader(name: impl Into<String>, reader: Stream) -> Self {
        Self { name: name.into(), source: Source::Stream(reader), location: Location::Alone }
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path, if this is a file.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) => Some(path),
            Source::Stream(_) => None,
        }
    }

    /// Opens the input. `watch` may wrap the raw bytes, to count them.
    pub(super) fn open(self, watch: impl FnOnce(Stream) -> Stream) -> io::Result<Opened> {
        let mut raw = watch(match self.source {
            Source::File(path) => Box::new(File::open(path)?),
            Source::Stream(stream) => stream,
        });
        let mut magic = Vec::new();
        raw.by_ref().take(2).read_to_end(&mut magic)?;
        let gzipped = magic == [0x1f, 0x8b];
        let raw = Cursor::new(magic).chain(raw);
        let bytes: Stream = match gzipped {
            true => Box::new(MultiGzDecoder::new(BufReader::with_capacity(64 << 10, raw))),
            false => Box::new(raw),
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Opened { text: Box::new(text), gzipped })
    }
}

/// Whether a file starts like a profile. It may still be damaged, which reading it will tell.
pub(crate) fn starts_like_profile(path: &Path) -> io::Result<bool> {
    /// The header lines other than `cmd:` are short, so a longer line belongs to another kind of file.
    const LONGEST_LINE: u64 = 16 << 10;
    const SIGNATURES: [&[u8]; 5] =
        [b"# callgrind format", b"creator: callgrind", b"creator: xdebug", b"creator: regrind", b"desc: I1 cache:"];
    let opened = Input::file(path).open(|raw| raw)?;
    let mut text = BufReader::new(opened.text.take(2 * limits::COMMAND_BYTES as u64));
    let (mut line, mut has_command, mut only_header) = (Vec::new(), false, true);
    loop {
        line.clear();
        let most = if has_command { u64::MAX } else { LONGEST_LINE };
        match text.by_ref().take(most).read_until(b'\n', &mut line) {
            // A header that ends after its command is that of a profile that was cut off.
            Ok(0) => return Ok(has_command && only_header),
            Ok(_) => {}
            // What a broken gzip stream holds cannot be known, so it is not passed over.
            Err(_) if opened.gzipped => return Ok(true),
            Err(error) => return Err(error),
        }
        let content = line.trim_ascii();
        let first_event = content.strip_prefix(b"events:").and_then(|names| names.trim_ascii().first());
        let is_signed = SIGNATURES.iter().any(|signature| content.starts_with(signature));
        if is_signed && only_header || first_event.is_some_and(u8::is_ascii_alphabetic) {
            return Ok(true);
        }
        let key = grammar::keyword(content).ok().map(|(_, (key, _))| key);
        let is_comment = matches!(content, [] | [b'#' | b'=', ..]);
        if key == Some(b"cmd") {
            has_command = true;
            if !line.ends_with(b"\n") {
                text.skip_until(b'\n')?;
            }
        } else if key.is_none() && !is_comment && !has_command {
            return Ok(false);
        }
        only_header &= is_comment || Header::KEYS.iter().any(|known| key == Some(known.as_bytes()));
    }
}
