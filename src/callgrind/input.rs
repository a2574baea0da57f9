//! Where profiles come from: files and streams, gzipped or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use flate2::bufread::MultiGzDecoder;

use super::{Header, grammar, limits};

type Stream = Box<dyn Read + Send>;

/// A profile to read.
pub struct Input {
    name: String,
    source: InputSource,
    /// What its place in a folder says about it.
    pub(crate) location: FolderPlace,
}

/// Where in a folder an input was found.
#[derive(Clone, Debug, Default)]
pub(crate) enum FolderPlace {
    /// It was named by itself.
    #[default]
    Alone,
    /// It has this path below the folder.
    File(String),
    /// It belongs to the gungraun benchmark of this name.
    Benchmark(String),
}

enum InputSource {
    File(PathBuf),
    Stream(Stream),
}

/// An input's bytes as they are stored. A file is opened at the first read, so that only one is open at a time.
pub(super) struct RawBytes {
    source: InputSource,
    progress: Option<Arc<AtomicU64>>,
}

impl Read for RawBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.source {
            InputSource::Stream(stream) => stream.read(buffer)?,
            InputSource::File(path) => {
                self.source = InputSource::Stream(Box::new(File::open(path)?));
                return self.read(buffer);
            }
        };
        if let Some(progress) = &self.progress {
            progress.fetch_add(count as u64, Ordering::Relaxed);
        }
        Ok(count)
    }
}

/// A stream whose first bytes were looked at and put back.
type Peeked<R> = io::Chain<Cursor<Vec<u8>>, R>;

pub(super) enum Inflated<R> {
    Plain(Peeked<R>),
    Gzip(Box<MultiGzDecoder<BufReader<Peeked<R>>>>),
}

impl<R: Read> Read for Inflated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(stream) => stream.read(buffer),
            Self::Gzip(stream) => stream.read(buffer),
        }
    }
}

/// An input's text.
pub(super) struct Opened<R: Read> {
    pub text: DecodeReaderBytes<Inflated<R>, Vec<u8>>,
    pub gzipped: bool,
}

impl<R: Read> Opened<R> {
    pub fn new(mut raw: R) -> io::Result<Self> {
        let mut magic = Vec::new();
        raw.by_ref().take(2).read_to_end(&mut magic)?;
        let gzipped = magic == [0x1f, 0x8b];
        let raw = Cursor::new(magic).chain(raw);
        let bytes = match gzipped {
            true => Inflated::Gzip(Box::new(MultiGzDecoder::new(BufReader::with_capacity(64 << 10, raw)))),
            false => Inflated::Plain(raw),
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self { text, gzipped })
    }
}

impl Input {
    /// A file, which is opened when its turn comes.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { name: path.display().to_string(), source: InputSource::File(path), location: FolderPlace::Alone }
    }

    /// Any stream of bytes. `name` is for messages.
    pub fn reader(name: impl Into<String>, reader: Stream) -> Self {
        Self { name: name.into(), source: InputSource::Stream(reader), location: FolderPlace::Alone }
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path, if this is a file.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            InputSource::File(path) => Some(path),
            InputSource::Stream(_) => None,
        }
    }

    /// The same input once more, if it is a regular file and so can be read again.
    pub fn reopened(&self) -> Option<Self> {
        let path = self.path().filter(|path| path.is_file())?;
        Some(Self { name: self.name.clone(), source: InputSource::File(path.into()), location: self.location.clone() })
    }

    /// The name and the bytes. Those that are read are added to `progress`.
    pub(super) fn into_bytes(self, progress: Option<Arc<AtomicU64>>) -> (String, RawBytes) {
        (self.name, RawBytes { source: self.source, progress })
    }
}

/// Whether a file starts like a profile. It may still be damaged, which reading it will tell.
pub(crate) fn starts_like_profile(path: &Path) -> io::Result<bool> {
    /// The header lines other than `cmd:` are short, so a longer line belongs to another kind of file.
    const LONGEST_LINE: u64 = 16 << 10;
    const SIGNATURES: [&[u8]; 5] =
        [b"# callgrind format", b"creator: callgrind", b"creator: xdebug", b"creator: regrind", b"desc: I1 cache:"];
    let opened = Opened::new(File::open(path)?)?;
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
