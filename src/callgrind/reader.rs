//! Reads one stream part by part, on the calling thread, for programs that want the figures and no more.

use std::collections::VecDeque;
use std::io::Read;

use super::chunks::{Chunk, Chunker};
use super::decoder::Decoder;
use super::scan::LineShape;
use super::{Dump, Error, ErrorKind, Event, Events, Pipeline, Request, Sink};
use crate::model::{Cost, Detail, Interner, Level, RecordId};

/// What a [`Reader`] keeps.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// The events, by default all that a part records. Each one that is left out saves time.
    pub events: Events,
    /// Whether lines and instructions are needed.
    pub detail: Detail,
    /// Whether a stream that is cut off is read as far as it goes.
    pub allow_truncated: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { events: Events::All, detail: Detail::Functions, allow_truncated: false }
    }
}

/// Reads a profile, gzipped or not, from any stream or slice. It holds the names so far and little more than one part.
///
/// ```
/// use regrind::callgrind::Reader;
///
/// let text = b"events: Ir Dr\nfn=main\n1 10 4\ncfn=work\ncalls=3 1\n2 90 7\nfn=work\n5 90 7\n";
/// let mut reader = Reader::new("example", &text[..]);
/// while let Some(part) = reader.next_part()? {
///     assert_eq!(part.total_of("Dr"), Some(11));
///     assert_eq!(part.records().map(|record| record.name).collect::<Vec<_>>(), ["main", "work"]);
/// }
/// # Ok::<(), regrind::callgrind::Error>(())
/// ```
pub struct Reader<R: Read> {
    stream: SingleStream<R, Queue>,
    /// Parts that came whole before an error are handed out before it.
    error: Option<Error>,
}

#[derive(Default)]
struct Queue {
    dumps: VecDeque<Dump>,
    warnings: Vec<String>,
}

impl Sink for Queue {
    fn dump(&mut self, dump: Dump, _: &mut Interner) -> Result<(), ErrorKind> {
        self.dumps.push_back(dump);
        Ok(())
    }

    fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }
}

/// The pipeline's steps, one after the other, so that the stream need not be sent to another thread.
struct SingleStream<R: Read, S> {
    chunker: Chunker<R>,
    chunk: Chunk,
    shape: LineShape,
    decoder: Decoder<S>,
    has_ended: bool,
}

impl<R: Read, S: Sink> SingleStream<R, S> {
    fn new(name: String, stream: R, request: Request, sink: S) -> Self {
        let chunker = Chunker::new(vec![(name, stream)], request.pipeline.chunk_size);
        let decoder = Decoder::new(request, sink);
        Self { chunker, chunk: Chunk::default(), shape: LineShape::default(), decoder, has_ended: false }
    }

    /// Decodes one more chunk, or notes the end.
    fn advance(&mut self) -> Result<(), Error> {
        self.has_ended = true;
        if !self.chunker.fill(&mut self.chunk) {
            return self.decoder.finish();
        }
        self.chunk.scan(self.shape);
        self.shape = self.decoder.chunk(&mut self.chunk)?;
        self.has_ended = false;
        Ok(())
    }
}

/// Like [`read`](super::read), for one stream that may be borrowed.
pub(crate) fn read_alone(name: &str, stream: impl Read, request: &Request, sink: impl Sink) -> Result<Interner, Error> {
    let mut stream = SingleStream::new(name.into(), stream, request.clone(), sink);
    while !stream.has_ended {
        stream.advance()?;
    }
    Ok(stream.decoder.into_tables().0)
}

impl<R: Read> Reader<R> {
    /// Reads all events by function. The `name` is for messages.
    pub fn new(name: impl Into<String>, stream: R) -> Self {
        Self::with_options(name, stream, ReadOptions::default())
    }

    /// Reads what the options ask for.
    pub fn with_options(name: impl Into<String>, stream: R, options: ReadOptions) -> Self {
        let ReadOptions { events, detail, allow_truncated } = options;
        let request = Request { events, detail, allow_truncated, pipeline: Pipeline::default(), ..Request::default() };
        Self { stream: SingleStream::new(name.into(), stream, request, Queue::default()), error: None }
    }

    /// The next part, or `None` at the end.
    ///
    /// # Errors
    ///
    /// Fails if the stream cannot be read, is no profile or is damaged, or if the part lacks a chosen event.
    pub fn next_part(&mut self) -> Result<Option<StreamedPart<'_>>, Error> {
        while self.stream.decoder.sink.dumps.is_empty() && !self.stream.has_ended {
            self.error = self.stream.advance().err();
        }
        let Some(mut dump) = self.stream.decoder.sink.dumps.pop_front() else {
            return self.error.take().map_or(Ok(None), Err);
        };
        let events = std::mem::replace(&mut dump.events, Ok(Vec::new()));
        let events = events.map_err(|kind| Error { file: dump.file.clone(), line: None, kind })?;
        Ok(Some(StreamedPart { dump, events, interner: self.stream.decoder.interner() }))
    }

    /// What was odd about the stream so far.
    pub fn warnings(&self) -> &[String] {
        &self.stream.decoder.sink.warnings
    }
}

/// One dump of one thread or process. Every slice of costs has one for each of its [`events`](Self::events).
pub struct StreamedPart<'a> {
    dump: Dump,
    events: Vec<Event>,
    interner: &'a Interner,
}

/// A function at one recursion level and from one chain of callers. A function may have several.
#[derive(Clone, Copy, Debug)]
pub struct RecordCosts<'a> {
    /// What calls and lines of the same part know it by.
    pub id: RecordId,
    /// The function's name, without its marks and callers.
    pub name: &'a str,
    /// The source file.
    pub file: &'a str,
    /// The executable or library.
    pub object: &'a str,
    /// Whether the file marks it as a recursive call.
    pub is_recursive: bool,
    /// The cost of its own code.
    pub own: &'a [Cost],
}

/// Calls from one record to another. A pair may be listed once for each place that it calls from.
#[derive(Clone, Copy, Debug)]
pub struct CallCosts<'a> {
    /// Who calls.
    pub caller: RecordCosts<'a>,
    /// Who is called.
    pub callee: RecordCosts<'a>,
    /// How often.
    pub count: u64,
    /// The cost of the calls, with all that they called.
    pub inclusive: &'a [Cost],
}

/// The self cost of a source line or an instruction.
#[derive(Clone, Copy, Debug)]
pub struct LineCost<'a> {
    /// The name of the function whose code it is.
    pub function: &'a str,
    /// The source file, which for inlined code is not the function's.
    pub file: &'a str,
    /// The line, or 0.
    pub line: u32,
    /// The instruction's address, or 0.
    pub address: u64,
    /// The cost.
    pub own: &'a [Cost],
}

impl StreamedPart<'_> {
    /// The events that were read.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The sum of the self costs in each event.
    pub fn totals(&self) -> &[Cost] {
        &self.dump.totals
    }

    /// The total of the event with this name, if it was read.
    pub fn total_of(&self, event: &str) -> Option<Cost> {
        Some(self.dump.totals[self.events.iter().position(|known| known.name == event)?])
    }

    /// The command that was profiled.
    pub fn command(&self) -> Option<&str> {
        self.dump.header.command.as_deref()
    }

    /// The process.
    pub fn pid(&self) -> Option<u64> {
        self.dump.header.pid
    }

    /// The thread, where threads were separated.
    pub fn thread(&self) -> Option<u64> {
        self.dump.header.thread
    }

    /// Its number among the dumps of its process.
    pub fn number(&self) -> Option<u64> {
        self.dump.header.part
    }

    /// Why valgrind wrote it, such as `Program termination`.
    pub fn trigger(&self) -> Option<&str> {
        self.dump.header.trigger.as_deref()
    }

    /// Every record that ran or was called.
    pub fn records(&self) -> impl ExactSizeIterator<Item = RecordCosts<'_>> {
        (0..self.dump.entries.len()).map(|index| self.record(RecordId::new(index)))
    }

    /// The names of a record's callers, nearest first, as far as `--separate-callers` recorded them.
    pub fn callers(&self, record: RecordId) -> impl Iterator<Item = &str> {
        let contexts = self.dump.entries.get(record.index()).map(|entry| self.interner.contexts.frames(entry.context));
        contexts.into_iter().flatten().map(|name| self.interner.names.get(name))
    }

    /// Every call.
    pub fn calls(&self) -> impl Iterator<Item = CallCosts<'_>> {
        self.dump.measurements.calls.rows().map(|row| CallCosts {
            caller: self.record(row.key.caller),
            callee: self.record(row.key.callee),
            count: row.count,
            inclusive: row.costs,
        })
    }

    /// Every line or instruction with a cost, if the options asked for that detail.
    pub fn lines(&self) -> impl Iterator<Item = LineCost<'_>> {
        self.dump.measurements.sites.rows().map(|row| LineCost {
            function: self.record(row.key.record).name,
            file: self.interner.names.get(row.key.file),
            line: row.key.line,
            address: row.key.address,
            own: row.costs,
        })
    }

    fn record(&self, id: RecordId) -> RecordCosts<'_> {
        let entry = &self.dump.entries[id.index()];
        let [name, file, object] = [entry.name, entry.file, entry.object].map(|name| self.interner.names.get(name));
        let own = self.dump.measurements.own.row(id.index());
        RecordCosts { id, name, file, object, is_recursive: entry.level == Level::Inner, own }
    }
}
