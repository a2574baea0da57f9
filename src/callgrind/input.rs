//! Where profiles come from: files, folders and streams, gzipped or not.

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::{Cause, Error, grammar};

type Stream = Box<dyn Read + Send>;

/// A profile to read.
pub struct Input {
    name: String,
    source: Source,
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
        Self { name: path.display().to_string(), source: Source::File(path) }
    }

    /// Any stream of bytes. `name` is for messages.
    pub fn reader(name: impl Into<String>, reader: Stream) -> Self {
        Self { name: name.into(), source: Source::Stream(reader) }
    }

    /// The profiles at `path`: a file, standard input for `-`, or those of a folder's files that
    /// look like profiles, in the order in which valgrind wrote them.
    pub fn find(path: impl AsRef<Path>) -> Result<Vec<Self>, Error> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Ok(vec![Self::reader("standard input", Box::new(io::stdin()))]);
        }
        if !path.is_dir() {
            return Ok(vec![Self::file(path)]);
        }
        match Self::find_named(path, |_| true)? {
            none if none.is_empty() => {
                Err(Error { file: path.display().to_string(), line: None, cause: Cause::EmptyFolder })
            }
            inputs => Ok(inputs),
        }
    }

    /// The profiles in a folder whose file names are `wanted`, in the same order. There may be none.
    pub fn find_named(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<Self>, Error> {
        let error = |path: &Path, cause| Error { file: path.display().to_string(), line: None, cause };
        let listing = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let listing: Vec<PathBuf> = listing.map_err(|cause| error(path, Cause::Io(cause)))?;
        let mut files = Vec::new();
        for file in listing
            .into_iter()
            .filter(|file| wanted(&file.file_name().unwrap_or_default().to_string_lossy()) && file.is_file())
        {
            if looks_like_profile(&file).map_err(|cause| error(&file, Cause::Io(cause)))? {
                files.push(file);
            }
        }
        files.sort_by_cached_key(|file| {
            (dump_order(&file.file_name().unwrap_or_default().to_string_lossy()), file.clone())
        });
        Ok(files.into_iter().map(Self::file).collect())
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

/// Whether a file starts with header lines, one of which only profiles have.
fn looks_like_profile(path: &Path) -> io::Result<bool> {
    let mut head = Vec::new();
    let opened = Input::file(path).open(|raw| raw)?;
    match opened.text.take(16 << 10).read_to_end(&mut head) {
        // A profile's broken gzip stream is reported when it is read.
        Err(error) if !opened.gzipped => return Err(error),
        _ => {}
    }
    let lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut header = lines.take_while(|line| matches!(line, [] | [b'#' | b'=', ..]) || grammar::keyword(line).is_ok());
    Ok(header.any(|line| {
        let first_event = line.strip_prefix(b"events:").and_then(|names| names.trim_ascii().first());
        line == b"# callgrind format"
            || line.starts_with(b"creator: callgrind")
            || first_event.is_some_and(u8::is_ascii_alphabetic)
    }))
}

/// Sorts numbers by value, and valgrind's final `BASE-TID` after its `BASE.PART-TID`.
fn dump_order(name: &str) -> Vec<(u8, usize, Vec<u8>)> {
    let name = name.strip_suffix(".gz").unwrap_or(name);
    let tokens = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let tokens = tokens.map(|token| match token {
        [b'0'..=b'9', ..] => vec![(1, token.len(), token.to_vec())],
        text => text.iter().map(|&byte| (if byte == b'.' { 0 } else { 2 }, 0, vec![byte])).collect(),
    });
    tokens.flatten().chain([(1, 0, Vec::new())]).collect()
}

#[cfg(test)]
mod tests {
    use super::dump_order;

    #[test]
    fn dumps_sort_in_the_order_they_were_written() {
        let written = ["cg.out.9.1-01", "cg.out.9.2-01", "cg.out.9.10-01", "cg.out.9-01", "cg.out.10.1", "cg.out.10"];
        let mut sorted = written;
        sorted.reverse();
        sorted.sort_by_key(|name| dump_order(name));
        assert_eq!(sorted, written);
    }
}
