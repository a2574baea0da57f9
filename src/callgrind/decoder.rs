//! Takes scanned chunks in order, splits them into parts, and says what is wrong where.

use std::mem::take;
use std::sync::Arc;

use super::body::BodyDecoder;
use super::chunks::Chunk;
use super::corrections::refile_functions;
use super::dialect::{PartEnding, Producer};
use super::events::Measure;
use super::footprint::Footprint;
use super::lookup::{AddressWatch, Interest};
use super::name_tables::NameTables;
use super::notes::{self, BadNote, NoteReader, Notes, WantedNotes};
use super::part::{PartBuilder, Records};
use super::scan::{BodyItem, Fault, LineShape, Scanned, ScannedLine};
use super::{Dump, Error, ErrorKind, Events, Header, Request, Sink, grammar, limits};
use crate::model::{Cost, DebugInfo, Detail, Interner, Measurements, RunNotes, add};

/// After this many warnings about lines of one input, the rest would say nothing new.
const WARNINGS_PER_INPUT: usize = 5;

pub(super) struct Decoder<S> {
    request: Request,
    pub sink: S,
    names: NameTables,
    file: FileState,
    header: Header,
    /// From a part's first body line on.
    body: Option<BodyDecoder>,
    /// Why the part lacks the wanted events. That is an error only if the part is selected.
    lack: Option<ErrorKind>,
    shape: LineShape,
    reused_records: Records,
    rescanned: Scanned,
    buffer: Vec<Cost>,
    first_empty: Option<String>,
    any_part: bool,
    /// How many inputs have been opened.
    inputs: usize,
    /// A part that needs it has it while its body is read.
    watch: Option<AddressWatch>,
    /// The parts that wait for their inlined functions, and all that came after one.
    waiting: Vec<EndedPart>,
}

/// A part whose lines have all been read. Its dump still lacks the records and their figures.
struct EndedPart {
    body: BodyDecoder,
    dump: Dump,
}

#[derive(Default)]
struct FileState {
    name: String,
    /// Lines in earlier chunks.
    lines: u64,
    /// The line being decoded, from 1.
    line: u64,
    /// A line other than a blank or a comment has come.
    has_content: bool,
    /// A header line has come since the last part ended.
    part_is_open: bool,
    command: CommandState,
    notes: NoteReader,
    /// The last notes, with the process that they are about.
    debug_info: Option<(Option<u64>, Arc<DebugInfo>)>,
    run: Option<Arc<RunNotes>>,
    warnings: usize,
}

/// Valgrind writes the command as it is, so a script that was passed as an argument spans several lines.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum CommandState {
    #[default]
    Closed,
    /// The last line was `cmd:`, and no `events:` line has come.
    Open,
    /// The command has gone on since this line.
    Continued(u64),
}

impl<S: Sink> Decoder<S> {
    pub fn new(request: Request, sink: S) -> Self {
        Self {
            watch: Some(AddressWatch::new(request.lookup.clone())),
            waiting: Vec::new(),
            request,
            sink,
            names: NameTables::default(),
            file: FileState::default(),
            header: Header::default(),
            body: None,
            lack: None,
            shape: LineShape::default(),
            reused_records: Records::default(),
            rescanned: Scanned::default(),
            buffer: Vec::new(),
            first_empty: None,
            any_part: false,
            inputs: 0,
        }
    }

    /// Decodes the next chunk, and returns the shape that later ones probably have.
    pub fn chunk(&mut self, chunk: &mut Chunk) -> Result<LineShape, Error> {
        if let Some(name) = chunk.opens.take() {
            (self.file, self.header) = (FileState { name, ..FileState::default() }, Header::default());
            self.names.start_file();
            self.inputs += 1;
        }
        let closes = chunk.closes.take();
        let decoded = if chunk.unterminated { self.last_line(chunk) } else { self.lines(chunk) };
        let decoded = decoded.and_then(|()| closes.map_or(Ok(()), |ending| self.end_file(ending)));
        let line = Some(self.file.line).filter(|&line| line > 0);
        decoded.map(|()| self.shape).map_err(|cause| Error { file: self.file.name.clone(), line, kind: cause })
    }

    /// Ends the reading. An empty input is passed over among others, since `--separate-threads` leaves one.
    pub fn finish(&mut self) -> Result<(), Error> {
        if let Some(file) = self.first_empty.take().filter(|_| !self.any_part) {
            return Err(Error { file, line: None, kind: ErrorKind::Empty });
        }
        let Some(lookup) = self.request.lookup.clone().filter(|_| !self.waiting.is_empty()) else { return Ok(()) };
        let footprint = self.watch.take().unwrap_or_default().footprint.finish(&mut self.names);
        let (info, warnings) = lookup.look_up(&footprint);
        warnings.into_iter().for_each(|warning| self.sink.warn(warning));
        let info = Arc::new(info);
        for part in take(&mut self.waiting) {
            let file = part.dump.file.clone();
            self.hand_on(part, Some(info.clone())).map_err(|kind| Error { file, line: None, kind })?;
        }
        Ok(())
    }

    pub fn interner(&self) -> &Interner {
        &self.names.interner
    }

    /// The names of all that was read, and the footprint if the request asked for one.
    pub fn into_tables(mut self) -> (Interner, Footprint) {
        let watch = self.watch.filter(|_| self.request.collects_footprint).unwrap_or_default();
        let footprint = watch.footprint.finish(&mut self.names);
        (self.names.interner, footprint)
    }

    fn lines(&mut self, chunk: &Chunk) -> Result<(), ErrorKind> {
        let (text, scanned, first) = (chunk.text(), &chunk.scanned, self.file.lines + 1);
        self.file.lines += u64::from(scanned.lines);

        for run in &scanned.runs {
            let items = &scanned.items[run.items.clone()];
            if let Some(line) = items.first().filter(|_| self.file.command != CommandState::Closed) {
                self.file.line = first + u64::from(line.number);
                self.continue_command(&text[run.text.clone()])?;
            } else if let Some(line) = items.first() {
                self.file.line = first + u64::from(line.number);
                self.begin_body(line_at(text, line.number))?;
                if scanned.shape == self.shape {
                    self.items(items, scanned, text, first)?;
                } else {
                    let (mut again, text) = (take(&mut self.rescanned), &text[run.text.clone()]);
                    again.scan(text, self.shape);
                    self.items(&again.items, &again, text, first + u64::from(run.first_line))?;
                    self.rescanned = again;
                }
            }
            if let Some((number, line)) = &run.header {
                self.file.line = first + u64::from(*number);
                self.header_line(&text[line.clone()])?;
            }
        }
        Ok(())
    }

    /// A last line without a line feed may be the stump of a longer one.
    fn last_line(&mut self, chunk: &Chunk) -> Result<(), ErrorKind> {
        self.file.line = self.file.lines;
        match self.ending() {
            PartEnding::Truncated(closing) if !chunk.text().starts_with(closing.as_bytes()) => self.file.lines += 1,
            PartEnding::Aborted => _ = self.lines(chunk),
            _ => self.lines(chunk)?,
        }
        Ok(())
    }

    fn items(&mut self, items: &[ScannedLine], scanned: &Scanned, text: &[u8], first: u64) -> Result<(), ErrorKind> {
        let Self { body: Some(body), names, buffer, file, sink, .. } = self else { return Ok(()) };
        for line in items {
            let number = first + u64::from(line.number);
            let decoded = match line.item {
                BodyItem::Fault { fault } => Err(explain(scanned.faults[fault as usize], line_at(text, line.number)())),
                BodyItem::UnknownKey => {
                    file.warn(sink, number, || {
                        format!("skipped the unknown line {:?}", excerpt(line_at(text, line.number)()))
                    });
                    Ok(())
                }
                item => body.item(item, scanned, text, names, buffer),
            };
            if decoded.is_err() {
                file.line = number;
                return decoded;
            }
            if let Some(placeholder) = names.undefined {
                file.warn(sink, number, || {
                    format!("an id is never defined; it is shown as {}", names.interner.names.get(placeholder))
                });
                names.undefined = None;
            }
        }
        Ok(())
    }

    fn continue_command(&mut self, lines: &[u8]) -> Result<(), ErrorKind> {
        if self.file.command == CommandState::Open {
            self.file.command = CommandState::Continued(self.file.line);
        }
        let command = self.header.command.get_or_insert_default();
        command.push('\n');
        command.push_str(String::from_utf8_lossy(lines).trim_end());
        if command.len() > limits::COMMAND_BYTES { Err(self.endless_command()) } else { Ok(()) }
    }

    /// What looked like more of the command was the body of a file without `events:`.
    fn endless_command(&mut self) -> ErrorKind {
        if let CommandState::Continued(line) = self.file.command {
            self.file.line = line;
        }
        ErrorKind::NoEvents
    }

    /// Fixes the part's columns, if this is its first body line.
    fn begin_body<'t>(&mut self, line: impl FnOnce() -> &'t [u8]) -> Result<(), ErrorKind> {
        if self.body.is_some() {
            return Ok(());
        }
        if self.header.events.is_empty() {
            return Err(what_it_is(line()));
        }
        let measure = Measure::new(&self.request.events, &self.header).unwrap_or_else(|cause| {
            self.lack = Some(cause);
            Measure::default()
        });
        let Header { positions, events, producer, .. } = &self.header;
        if let Some(names) = self.request.events.with_first(&events[0]) {
            self.request.events = Events::Named(names);
        }
        let column = |name| positions.iter().position(|column| column == name).map(|column| column as u8);
        if let Some(Notes { run, info }) = self.file.notes.finish() {
            self.file.run = run.map(Arc::new);
            self.file.debug_info = Some((self.header.pid, Arc::new(info)));
        }
        self.file.debug_info.take_if(|(pid, _)| *pid != self.header.pid);
        let finds_inlined = self.request.inline_frames && column("instr").is_some();
        let notes = self.file.debug_info.as_ref().map(|(_, info)| info.clone());
        let looks_up =
            finds_inlined && notes.is_none() && self.request.lookup.is_some() && self.header.is_from_callgrind();
        let (width, unneeded) = (measure.width as u16, (events.len() - measure.width) as u16);
        let part = PartBuilder::new(measure.events.len(), *producer, take(&mut self.reused_records));
        let mut body = BodyDecoder::new(part, measure, *producer, self.request.detail, self.request.inline_frames);
        let notes = notes.filter(|_| column("instr").is_some());
        let uses_addresses = notes.is_some_and(|info| body.use_debug_info(info, &mut self.names));
        body.watch = self.watch.take_if(|_| looks_up || self.request.collects_footprint);
        // Inlined functions are found by address, so the positions are needed even where lines are not.
        let least_detail = match (&body.watch, uses_addresses) {
            (Some(_), _) => Detail::Instructions,
            (None, true) => Detail::Lines,
            (None, false) => Detail::Functions,
        };
        self.shape = LineShape {
            detail: self.request.detail.max(least_detail),
            positions: positions.len().max(1) as u8,
            address_column: column("instr"),
            line_column: if positions.is_empty() { Some(0) } else { column("line") },
            width,
            unneeded,
        };
        self.body = Some(body);
        self.file.part_is_open = true;
        Ok(())
    }

    fn note_line(&mut self, note: &[u8]) -> Result<(), ErrorKind> {
        let Request { inline_frames, detail, .. } = self.request;
        let wanted = WantedNotes { inline_frames, lines: detail != Detail::Functions };
        match self.file.notes.line(&String::from_utf8_lossy(note), wanted) {
            Ok(Some(warning)) => self.file.warn(&mut self.sink, self.file.line, || warning),
            Ok(None) => {}
            Err(BadNote) => return Err(ErrorKind::Syntax { expected: "a recording's note", found: excerpt(note) }),
        }
        Ok(())
    }

    fn header_line(&mut self, line: &[u8]) -> Result<(), ErrorKind> {
        if let Some(note) = line.strip_prefix(notes::PREFIX.as_bytes()) {
            return self.note_line(note);
        }
        if has_bare_returns(line) {
            return Err(ErrorKind::BareReturns);
        }
        self.file.has_content = true;
        let line = String::from_utf8_lossy(line);
        // Xdebug's append mode separates runs by a line of equals signs.
        let (key, value) = line.split_once(':').filter(|_| !line.starts_with('=')).unwrap_or(("====", ""));
        let is_command = match self.file.command {
            CommandState::Closed => false,
            CommandState::Open => key != "====" && !Header::KEYS.contains(&key),
            CommandState::Continued(_) => !matches!(key, "part" | "positions" | "events"),
        };
        if is_command {
            return self.continue_command(line.as_bytes());
        }
        let follows_command = self.file.command != CommandState::Closed;
        let has_body = self.body.is_some() || self.header.totals.is_some();
        let starts_part = match key {
            "====" | "version" | "events" => has_body || self.header.has_events,
            "part" | "thread" | "pid" | "creator" | "positions" => has_body,
            "desc" | "cmd" | "event" => self.header.totals.is_some(),
            _ => false,
        };
        if starts_part {
            self.end_part()?;
            self.header = if matches!(key, "====" | "version") { Header::default() } else { self.header.next() };
        }
        self.file.part_is_open |= key != "====";
        self.header.set(key, value.trim_ascii())?;
        let opens_command = key == "cmd" && self.header.events.is_empty();
        self.file.command = if opens_command { CommandState::Open } else { CommandState::Closed };
        self.header.starts_like_cachegrind = match key {
            "cmd" => self.file.line == 1,
            "events" => self.header.starts_like_cachegrind && follows_command && line.starts_with("events: Ir"),
            _ => self.header.starts_like_cachegrind,
        };
        Ok(())
    }

    fn end_file(&mut self, ending: Result<(), ErrorKind>) -> Result<(), ErrorKind> {
        self.file.line = self.file.lines;
        match ending {
            Err(ErrorKind::Gzip(error)) if self.request.allow_truncated && self.file.has_content => {
                self.sink.warn(format!(
                    "{}: broken gzip stream ({error}); read up to line {}",
                    self.file.name, self.file.line
                ));
            }
            Err(cause @ (ErrorKind::LineTooLong | ErrorKind::Binary)) => {
                self.file.line += 1;
                return Err(cause);
            }
            ending => ending?,
        }
        if matches!(self.file.command, CommandState::Continued(_)) {
            return Err(self.endless_command());
        }
        if !self.file.has_content {
            self.first_empty.get_or_insert_with(|| self.file.name.clone());
        }
        if self.file.part_is_open { self.end_part() } else { Ok(()) }
    }

    fn ending(&self) -> PartEnding {
        let has_calls = self.body.as_ref().is_some_and(|body| !body.part.measurements.calls.is_empty());
        PartEnding::of(&self.header, !has_calls && self.file.line > 50)
    }

    fn end_part(&mut self) -> Result<(), ErrorKind> {
        let ending = self.ending();
        let place = format!("{}:{}", self.file.name, self.file.line);
        match ending {
            PartEnding::Truncated(line) if !self.request.allow_truncated => return Err(ErrorKind::Truncated(line)),
            PartEnding::Truncated(line) => {
                self.sink.warn(format!("{place}: truncated before its `{line}` line; costs are missing"))
            }
            PartEnding::Aborted => {
                self.sink.warn(format!("{place}: the run was aborted; calls that had not returned are missing"))
            }
            PartEnding::Whole => {}
        }
        self.begin_body(|| &[])?;
        let Some(mut body) = self.body.take() else { return Ok(()) };
        self.watch = self.watch.take().or(body.watch.take());
        let truncated = ending != PartEnding::Whole;
        if body.awaits_call_cost() && !truncated && !self.request.allow_truncated {
            return Err(ErrorKind::CallWithoutCost);
        }
        self.check_totals(&body.column_totals, &place);
        self.names.raw_names.resolve(&mut self.names.interner, truncated);
        (self.any_part, self.file.part_is_open) = (true, false);
        let dump = Dump {
            file: self.file.name.clone(),
            header: self.header.clone(),
            debug_info: self.file.debug_info.as_ref().map(|(_, info)| info.clone()),
            run: self.file.run.take(),
            totals: body.measure.apply(&body.column_totals, &mut self.buffer)?.to_vec(),
            events: self.lack.take().map_or(Ok(body.measure.events.clone()), Err),
            input: self.inputs - 1,
            is_empty: body.column_totals.iter().all(|&total| total == 0),
            entries: Vec::new(),
            measurements: Measurements::new(0),
            levels_are_certain: self.header.producer == Producer::Regrind && self.header.exact_marks,
            truncated,
        };
        if self.watch.as_ref().is_some_and(|watch| watch.interest == Interest::Wanted) {
            self.waiting.push(EndedPart { body, dump });
            return Ok(());
        }
        let taken = self.hand_on(EndedPart { body, dump }, None);
        // What the sink refuses is the whole part, and not its last line, unless that made a sum overflow.
        if taken.as_ref().is_err_and(|kind| !matches!(kind, ErrorKind::Overflow)) {
            self.file.line = 0;
        }
        taken
    }

    /// Completes a part for the sink. `looked_up` is for the lines that have waited.
    fn hand_on(&mut self, part: EndedPart, looked_up: Option<Arc<DebugInfo>>) -> Result<(), ErrorKind> {
        let EndedPart { mut body, mut dump } = part;
        body.book_waiting(looked_up.clone(), &mut self.names);
        let NameTables { raw_names, interner, .. } = &mut self.names;
        let (mut part, records) = body.part.finish(dump.header.producer, self.request.detail, raw_names, interner);
        self.reused_records = records;
        // In a file that is cut off, the missing blocks would have had calls of their own.
        if !dump.truncated {
            add(&mut dump.totals, &part.charge_callees_without_block(self.request.detail));
        }
        if let Some(info) = dump.debug_info.as_ref().or(looked_up.as_ref()) {
            refile_functions(&mut part.entries, info, &mut interner.names);
        }
        dump.is_empty &= dump.totals.iter().all(|&total| total == 0);
        dump.levels_are_certain |= part.is_tree;
        self.sink.dump(Dump { entries: part.entries, measurements: part.measurements, ..dump }, interner)
    }

    fn check_totals(&mut self, sums: &[Cost], place: &str) {
        let Some(stated) = &self.header.totals else { return };
        let stated = stated.iter().chain(std::iter::repeat(&0));
        if let Some(((sum, stated), event)) =
            sums.iter().zip(stated).zip(&self.header.events).find(|((sum, stated), _)| sum != stated)
        {
            self.sink.warn(format!(
                "{place}: `totals:` gives {stated} {event}, but the costs add up to {sum}, which is used"
            ));
        }
    }
}

impl FileState {
    #[cold]
    fn warn(&mut self, sink: &mut dyn Sink, line: u64, message: impl FnOnce() -> String) {
        self.warnings += 1;
        if self.warnings <= WARNINGS_PER_INPUT {
            sink.warn(format!("{}:{line}: {}", self.name, message()));
        }
    }
}

/// Finds a line again, when a message needs it.
fn line_at<'t>(text: &'t [u8], number: u32) -> impl FnOnce() -> &'t [u8] {
    move || text.split(|&byte| byte == b'\n').nth(number as usize).unwrap_or_default()
}

fn excerpt(line: &[u8]) -> String {
    String::from_utf8_lossy(&line[..line.len().min(80)]).trim_end().into()
}

#[cold]
fn explain(fault: Fault, line: &[u8]) -> ErrorKind {
    match fault {
        Fault::Expected(expected) => ErrorKind::Syntax { expected, found: excerpt(line) },
        Fault::Overflow => ErrorKind::Overflow,
        Fault::LargeId => ErrorKind::TooMany { what: "in a name's id", limit: limits::ID as usize },
    }
}

/// Guesses what was passed in place of a profile, from a line that came before any `events:`.
fn what_it_is(line: &[u8]) -> ErrorKind {
    let pid = line.strip_prefix(b"==").or(line.strip_prefix(b"--")).and_then(|rest| grammar::number(rest).ok());
    if pid.is_some_and(|(rest, _)| rest.starts_with(b"==") || rest.starts_with(b"--")) {
        ErrorKind::Log
    } else if has_bare_returns(line) {
        ErrorKind::BareReturns
    } else if line.iter().any(|&byte| byte.is_ascii_control() && !grammar::is_blank(byte)) {
        ErrorKind::Binary
    } else {
        ErrorKind::NoEvents
    }
}

fn has_bare_returns(line: &[u8]) -> bool {
    memchr::memmem::find(line, b"\revents:").is_some()
}
