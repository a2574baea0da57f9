//! Cuts the inputs, one after the other, into chunks of whole lines.

use std::io::{self, Read};

use super::input::Opened;
use super::scan::Scanned;
use super::{ErrorKind, limits};

#[derive(Default)]
pub(super) struct Chunk {
    /// Initialised beyond `length`, so that it can be read into again.
    buffer: Vec<u8>,
    length: usize,
    pub scanned: Scanned,
    /// The input's name, on its first chunk.
    pub opens: Option<String>,
    /// On an input's last chunk: how it ended.
    pub closes: Option<Result<(), ErrorKind>>,
    /// The text is one last line that came without a line feed, so it may be cut short.
    pub unterminated: bool,
}

impl Chunk {
    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn scan(&mut self, shape: super::scan::LineShape) {
        self.scanned.scan(&self.buffer[..self.length], shape);
    }
}

pub(super) struct Chunker<R: Read> {
    /// The streams that are still to be read, with their names.
    inputs: std::vec::IntoIter<(String, R)>,
    current: Option<Opened<R>>,
    /// The start of a line that did not fit the last chunk.
    carry: Vec<u8>,
    /// The current input has ended, but `carry` is still to be handed out.
    ending: Option<Result<(), ErrorKind>>,
    chunk_size: usize,
}

impl<R: Read> Chunker<R> {
    pub fn new(inputs: Vec<(String, R)>, chunk_size: usize) -> Self {
        let chunk_size = chunk_size.clamp(1, limits::LINE_BYTES);
        Self { inputs: inputs.into_iter(), current: None, carry: Vec::new(), ending: None, chunk_size }
    }

    /// Fills `chunk` with the next lines. False when all inputs have been read.
    pub fn fill(&mut self, chunk: &mut Chunk) -> bool {
        (chunk.length, chunk.opens, chunk.closes, chunk.unterminated) = (0, None, None, false);
        if let Some(ending) = self.ending.take() {
            self.carry.push(b'\n');
            self.take_carry(chunk);
            (chunk.unterminated, chunk.closes) = (true, Some(ending));
            return true;
        }
        let mut opened = match self.current.take() {
            Some(opened) => opened,
            None => {
                let Some((name, stream)) = self.inputs.next() else { return false };
                chunk.opens = Some(name);
                match Opened::new(stream) {
                    Ok(opened) => opened,
                    Err(error) => {
                        chunk.closes = Some(Err(ErrorKind::Io(error)));
                        return true;
                    }
                }
            }
        };
        self.take_carry(chunk);
        let (whole_lines, ending) = self.read(&mut opened, chunk);
        if !matches!(ending, Some(Err(ErrorKind::LineTooLong | ErrorKind::Binary))) {
            self.carry.extend_from_slice(&chunk.buffer[whole_lines..chunk.length]);
        }
        chunk.length = whole_lines;
        match ending {
            None => self.current = Some(opened),
            Some(_) if self.carry.is_empty() => chunk.closes = ending,
            Some(_) => self.ending = ending,
        }
        true
    }

    fn take_carry(&mut self, chunk: &mut Chunk) {
        chunk.length = self.carry.len();
        if chunk.buffer.len() < chunk.length {
            chunk.buffer.resize(chunk.length, 0);
        }
        chunk.buffer[..chunk.length].copy_from_slice(&self.carry);
        self.carry.clear();
    }

    /// Reads until the chunk is full and holds a line. Returns where its whole lines end, and how
    /// the input ended if it did.
    fn read(&self, opened: &mut Opened<R>, chunk: &mut Chunk) -> (usize, Option<Result<(), ErrorKind>>) {
        let mut whole_lines = 0;
        while whole_lines == 0 || chunk.length < self.chunk_size {
            let missing = self.chunk_size.checked_sub(chunk.length).filter(|&missing| missing > 0);
            let end = chunk.length + missing.unwrap_or(self.chunk_size);
            if chunk.buffer.len() < end {
                chunk.buffer.resize(end, 0);
            }
            let fresh = match opened.text.read(&mut chunk.buffer[chunk.length..end]) {
                Ok(0) => return (whole_lines, Some(Ok(()))),
                Ok(count) => &chunk.buffer[chunk.length..][..count],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) if opened.gzipped => return (whole_lines, Some(Err(ErrorKind::Gzip(error)))),
                Err(error) => return (whole_lines, Some(Err(ErrorKind::Io(error)))),
            };
            if whole_lines == 0
                && chunk.length + memchr::memchr(b'\n', fresh).unwrap_or(fresh.len()) > limits::LINE_BYTES
            {
                return (0, Some(Err(if fresh.contains(&0) { ErrorKind::Binary } else { ErrorKind::LineTooLong })));
            }
            if let Some(last) = memchr::memrchr(b'\n', fresh) {
                whole_lines = chunk.length + last + 1;
            }
            chunk.length += fresh.len();
        }
        (whole_lines, None)
    }
}
