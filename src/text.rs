//! Reads the small text files that come with a profile.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// A file's text, whatever its byte order mark says. Bad bytes become U+FFFD, and every line ends in `\n`.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}
