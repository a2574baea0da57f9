//! Turns a chunk's lines into compact items. This needs no earlier chunk, so any thread may do it.

use std::ops::Range;

use super::grammar::{self, Coordinate, Key, Parsed, Start};
use super::notes;
use crate::model::fingerprint::{Fingerprint, Hashed};
use crate::model::{Cost, Detail};

/// All that the scanner must know of a header. It is a guess, which the decoder checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct LineShape {
    pub detail: Detail,
    pub positions: u8,
    pub address_column: Option<u8>,
    pub line_column: Option<u8>,
    /// How many costs of a line are needed.
    pub width: u16,
    /// How many more a line may have. They are checked, but not added up.
    pub unneeded: u16,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    pub address: Coordinate,
    pub line: Coordinate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Expected(&'static &'static str),
    Overflow,
    LargeId,
}

/// A line of a part's body. The numbers other than `id` index the columns of [`Scanned`].
#[derive(Clone, Copy, Debug)]
pub(super) enum BodyItem {
    Reference {
        key: Key,
        id: u32,
    },
    Definition {
        key: Key,
        id: u32,
        text: u32,
    },
    Plain {
        key: Key,
        text: u32,
    },
    /// Where positions are not needed, this is the sum of neighbouring self cost lines.
    Cost {
        costs: u32,
        position: u32,
    },
    Calls {
        count: u32,
        target: u32,
    },
    Jump {
        count: u32,
        target: u32,
    },
    UnknownKey,
    Fault {
        fault: u32,
    },
}

/// An item and its line in the scanned text, from 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScannedLine {
    pub number: u32,
    pub item: BodyItem,
}

/// Body lines, and the header line that ends them, if any.
pub(super) struct BodyRun {
    pub text: Range<usize>,
    pub first_line: u32,
    pub items: Range<usize>,
    pub header: Option<(u32, Range<usize>)>,
}

struct Text {
    bytes: Range<u32>,
    whole: Fingerprint,
    blocks: Range<u32>,
}

#[derive(Default)]
pub(super) struct Scanned {
    pub shape: LineShape,
    pub lines: u32,
    pub runs: Vec<BodyRun>,
    pub items: Vec<ScannedLine>,
    pub costs: Vec<Cost>,
    pub counts: Vec<u64>,
    pub positions: Vec<Position>,
    pub faults: Vec<Fault>,
    texts: Vec<Text>,
    blocks: Vec<Fingerprint>,
    /// Where the last item's costs are, if the next cost line may be added to them.
    open_sum: Option<usize>,
    /// The next cost line may be a call's, so it must stay alone.
    after_call: bool,
}

type Scan<'a> = Result<&'a [u8], Fault>;

#[inline(always)]
fn expect<'a, T>(parsed: Parsed<'a, T>, what: &'static &'static str) -> Result<(&'a [u8], T), Fault> {
    parsed.map_err(|error| if matches!(error, nom::Err::Failure(())) { Fault::Overflow } else { Fault::Expected(what) })
}

/// Passes over the rest of a line, which has to be at most `most` costs.
#[cold]
fn check_costs(mut rest: &[u8], most: usize) -> Scan<'_> {
    for _ in 0..most {
        if rest.starts_with(b"\n") {
            break;
        }
        rest = expect(grammar::cost(rest), &"a cost")?.0;
    }
    rest.strip_prefix(b"\n").ok_or(Fault::Expected(&"no more costs than the `events:` line names"))
}

impl Scanned {
    #[inline]
    pub fn text<'a>(&'a self, chunk: &'a [u8], index: u32) -> Hashed<'a> {
        let Text { bytes, whole, blocks } = &self.texts[index as usize];
        let blocks = &self.blocks[blocks.start as usize..blocks.end as usize];
        Hashed { text: &chunk[bytes.start as usize..bytes.end as usize], whole: *whole, blocks }
    }

    /// Replaces the contents by those of `text`, which is empty or ends in a line feed.
    pub fn scan(&mut self, text: &[u8], shape: LineShape) {
        self.clear(shape);
        let offset = |rest: &[u8]| text.len() - rest.len();
        let mut run = BodyRun { text: 0..0, first_line: 0, items: 0..0, header: None };
        let mut rest = text;
        while let Some(&first) = rest.first() {
            let line = rest;
            let scanned = match first {
                b'0'..=b'9' | b'+' | b'-' | b'*' => self.cost_line(line),
                b'\n' => Ok(&line[1..]),
                _ => match grammar::start(line) {
                    Ok((after, Start::Name(key))) => self.name_line(key, after, text.len()),
                    Ok((after, Start::Calls)) => self.calls_line(after),
                    Ok((after, Start::Jump)) => self.jump_line(after, line.starts_with(b"jcnd")),
                    Ok((after, Start::Redundant)) => Ok(grammar::rest_of_line(after).0),
                    Err(_) => self.other_line(line, offset(line), &mut run),
                },
            };
            rest = scanned.unwrap_or_else(|fault| {
                self.faults.push(fault);
                self.push(BodyItem::Fault { fault: self.faults.len() as u32 - 1 });
                grammar::rest_of_line(line).0
            });
            self.lines += 1;
        }
        (run.text.end, run.items.end) = (text.len(), self.items.len());
        self.runs.push(run);
    }

    fn clear(&mut self, shape: LineShape) {
        (self.shape, self.lines, self.open_sum, self.after_call) = (shape, 0, None, true);
        self.runs.clear();
        self.items.clear();
        self.costs.clear();
        self.counts.clear();
        self.positions.clear();
        self.faults.clear();
        self.texts.clear();
        self.blocks.clear();
    }

    #[inline(always)]
    fn push(&mut self, item: BodyItem) {
        self.open_sum = None;
        self.items.push(ScannedLine { number: self.lines, item });
    }

    /// Keeps a position if the detail needs it.
    #[inline(always)]
    fn position<'a>(&mut self, mut rest: &'a [u8]) -> Result<(&'a [u8], u32), Fault> {
        let mut position = Position::default();
        for column in 0..self.shape.positions {
            let coordinate;
            (rest, coordinate) = expect(grammar::coordinate(rest), &"a line number or an address")?;
            if self.shape.detail != Detail::Functions {
                if Some(column) == self.shape.line_column {
                    position.line = coordinate;
                } else if Some(column) == self.shape.address_column {
                    position.address = coordinate;
                }
            }
        }
        let index = self.positions.len() as u32;
        if self.shape.detail != Detail::Functions {
            self.positions.push(position);
        }
        Ok((rest, index))
    }

    #[inline(always)]
    fn cost_line<'a>(&mut self, line: &'a [u8]) -> Scan<'a> {
        let (mut rest, position) = self.position(line)?;
        let width = usize::from(self.shape.width);
        let start = self.open_sum.unwrap_or_else(|| {
            let start = self.costs.len();
            (0..width).for_each(|_| self.costs.push(0));
            self.push(BodyItem::Cost { costs: start as u32, position });
            let alone = std::mem::take(&mut self.after_call) || self.shape.detail != Detail::Functions;
            self.open_sum = (!alone).then_some(start);
            start
        });
        for sum in &mut self.costs[start..] {
            if let [b'\n', after @ ..] = rest {
                return Ok(after);
            }
            let cost;
            (rest, cost) = expect(grammar::cost(rest), &"a cost")?;
            *sum += cost;
        }
        if let [b'\n', after @ ..] = rest {
            return Ok(after);
        }
        let unneeded = usize::from(self.shape.unneeded);
        grammar::skip_plain_costs(rest, unneeded).map_or_else(|| check_costs(rest, unneeded), Ok)
    }

    #[inline(always)]
    fn name_line<'a>(&mut self, key: Key, value: &'a [u8], end: usize) -> Scan<'a> {
        let value = grammar::blanks(value);
        let (value, id) = match grammar::id(value) {
            Ok((rest, id)) if key != Key::InlineFunction => {
                (grammar::blanks(rest), Some(u32::try_from(id).map_err(|_| Fault::LargeId)?))
            }
            Err(nom::Err::Failure(())) => return Err(Fault::LargeId),
            _ => (value, None),
        };
        let (rest, name) = grammar::rest_of_line(value);
        let item = match id {
            Some(_) if name.is_empty() && matches!(key, Key::OtherFile | Key::OtherFunction) => return Ok(rest),
            Some(id) if name.is_empty() => BodyItem::Reference { key, id },
            Some(id) => BodyItem::Definition { key, id, text: self.hash(name, end - value.len()) },
            None => BodyItem::Plain { key, text: self.hash(name, end - value.len()) },
        };
        self.push(item);
        Ok(rest)
    }

    fn hash(&mut self, name: &[u8], offset: usize) -> u32 {
        let first_block = self.blocks.len() as u32;
        let whole = Fingerprint::with_blocks(name, |state| self.blocks.push(state));
        let bytes = offset as u32..(offset + name.len()) as u32;
        self.texts.push(Text { bytes, whole, blocks: first_block..self.blocks.len() as u32 });
        self.texts.len() as u32 - 1
    }

    #[inline(always)]
    fn calls_line<'a>(&mut self, value: &'a [u8]) -> Scan<'a> {
        let (rest, count) = expect(grammar::call_count(grammar::blanks(value)), &"a call count")?;
        // Only layout needs the target, and producers other than valgrind get it wrong.
        let wanted = self.shape.detail == Detail::Instructions;
        let target = if wanted { self.position(rest).map_or(u32::MAX, |(_, target)| target) } else { u32::MAX };
        self.counts.push(count);
        self.push(BodyItem::Calls { count: self.counts.len() as u32 - 1, target });
        self.after_call = true;
        Ok(grammar::rest_of_line(rest).0)
    }

    #[inline(always)]
    fn jump_line<'a>(&mut self, value: &'a [u8], conditional: bool) -> Scan<'a> {
        // The line after a jump has no costs, so among functions it adds nothing.
        if self.shape.detail != Detail::Functions {
            let (rest, count) = expect(grammar::taken(grammar::blanks(value), conditional), &"a jump count")?;
            let target = self.position(rest)?.1;
            self.counts.push(count);
            self.push(BodyItem::Jump { count: self.counts.len() as u32 - 1, target });
        }
        Ok(grammar::rest_of_line(value).0)
    }

    #[cold]
    fn other_line<'a>(&mut self, line: &'a [u8], offset: usize, run: &mut BodyRun) -> Scan<'a> {
        let (rest, content) = grammar::rest_of_line(line);
        let separator = grammar::keyword(content).ok().map(|(_, (_, separator))| separator);
        if separator == Some(b':') || content.starts_with(b"====") || content.starts_with(notes::PREFIX.as_bytes()) {
            let (next, items) = (offset + line.len() - rest.len(), self.items.len());
            let fresh = BodyRun { text: next..next, first_line: self.lines + 1, items: items..items, header: None };
            let mut ended = std::mem::replace(run, fresh);
            (ended.text.end, ended.items.end) = (offset, items);
            ended.header = Some((self.lines, offset..offset + content.len()));
            self.runs.push(ended);
            (self.open_sum, self.after_call) = (None, true);
        } else if separator == Some(b'=') {
            self.push(BodyItem::UnknownKey);
        } else if let [b'0'..=b'9' | b'+' | b'-' | b'*', ..] = grammar::blanks(content) {
            return self.cost_line(grammar::blanks(line));
        } else if content.starts_with(b"#") && content.contains(&b'\r') {
            return Err(Fault::Expected(&"LF or CRLF at the end of each line"));
        } else if !content.is_empty() && !content.starts_with(b"#") {
            return Err(Fault::Expected(&"a header, name, call or cost line"));
        }
        Ok(rest)
    }
}
