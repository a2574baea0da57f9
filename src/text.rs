//! Reads the small text files that come with a profile.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// A file's text, whatever its byte order mark says. Bad bytes become U+FFFD, and every line ends in `\n`.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// Stands for a line feed in a path, which the callgrind format has no way to spell.
pub(crate) const LINE_FEED_SIGN: &str = "\u{240a}";

/// The file that a profile means by a path.
pub(crate) fn file_path(spelled: &str) -> PathBuf {
    spelled.replace(LINE_FEED_SIGN, "\n").into()
}
