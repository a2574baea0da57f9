//! Reads the small text files that come with a profile.

use std::io;
use std::path::Path;

/// A file's text, whatever its byte order mark says. Bad bytes become U+FFFD, and every line ends in `\n`.
pub fn read(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.replace("\r\n", "\n").replace('\r', "\n"))
}
