//! A quick pass over valgrind's own dumps that finds which code ran, and leaves out who called it.
//!
//! The full reader keeps a row for each instruction under each chain of callers, which takes too long for a step of
//! every recording.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use foldhash::{HashMap, HashSet};

use super::chunks::{Chunk, Chunker};
use super::grammar::{self, Key, Start};

/// Small enough to stay in the processor's cache between the read and the scan.
const CHUNK_BYTES: usize = 1 << 16;

/// The code that ran in all parts of a file.
#[derive(Default)]
pub(crate) struct Footprint {
    /// By the object's path, which is `???` for code outside every `.text` section.
    pub objects: BTreeMap<String, ObjectFootprint>,
}

/// The code that ran in one executable or library.
#[derive(Default)]
pub(crate) struct ObjectFootprint {
    /// The self cost in the first event.
    pub cost: u64,
    /// The instructions that have a cost or make a call.
    pub addresses: HashSet<u64>,
    /// The source files of those instructions.
    pub files: BTreeSet<String>,
    /// The addresses that stand in for the names of functions.
    pub unnamed: BTreeSet<u64>,
    /// Calls of code under `???`: the run-time address that was called, by the address of the call.
    pub calls_outside: BTreeMap<u64, u64>,
}

impl Footprint {
    /// `None` if the profile cannot be read, or is not as valgrind writes them.
    pub fn read(dump: impl Read) -> Option<Self> {
        let (mut scanner, mut footprint) = (Scanner::default(), Self::default());
        let (mut chunker, mut chunk) = (Chunker::new(vec![(String::new(), dump)], CHUNK_BYTES), Chunk::default());
        while chunker.fill(&mut chunk) {
            let mut rest = chunk.text();
            while !rest.is_empty() {
                rest = scanner.line(rest, &mut footprint)?;
            }
            chunk.closes.take().transpose().ok()?;
        }
        scanner.leave_object(&mut footprint);
        Some(footprint)
    }
}

/// What the next cost line belongs to.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Awaited {
    #[default]
    Own,
    Call,
    Jump,
}

#[derive(Default)]
struct Scanner {
    objects: NameTable,
    files: NameTable,
    /// The address in the name of each function id that has one.
    unnamed_ids: HashMap<u64, u64>,
    position_columns: usize,
    has_addresses: bool,
    /// The current object's footprint is taken out of the whole while its lines are read.
    object: Option<(String, ObjectFootprint)>,
    object_files: HashSet<usize>,
    /// The current file and unnamed function, until a cost line shows that they ran.
    new_file: Option<usize>,
    new_unnamed: Option<u64>,
    home_file: Option<usize>,
    callee_is_outside: bool,
    awaited: Awaited,
    address: u64,
    target: u64,
}

impl Scanner {
    /// Takes the first line, and returns the others.
    #[inline]
    fn line<'a>(&mut self, text: &'a [u8], all: &mut Footprint) -> Option<&'a [u8]> {
        if matches!(text[0], b'0'..=b'9' | b'+' | b'-' | b'*') {
            return self.cost_line(text);
        }
        let Ok((value, start)) = grammar::start(text) else {
            let (rest, line) = grammar::rest_of_line(text);
            if let Some(columns) = line.strip_prefix(b"positions:") {
                self.has_addresses = columns.trim_ascii().starts_with(b"instr");
                self.position_columns = columns.trim_ascii().split(|&byte| byte == b' ').count();
            }
            return Some(rest);
        };
        let (rest, line) = grammar::rest_of_line(value);
        match start {
            Start::Name(key) => self.name_line(key, line, all)?,
            Start::Calls => {
                let (target, _) = grammar::call_count(value).ok()?;
                self.target = grammar::coordinate(target).ok()?.1.from(self.address);
                self.awaited = Awaited::Call;
            }
            Start::Jump => self.awaited = Awaited::Jump,
            Start::Redundant => {}
        }
        Some(rest)
    }

    #[inline]
    fn cost_line<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let (mut rest, first) = grammar::coordinate(text).ok()?;
        let address = first.from(self.address);
        let (_, object) = self.object.get_or_insert_with(|| ("???".into(), ObjectFootprint::default()));
        match std::mem::take(&mut self.awaited) {
            Awaited::Own => {
                for _ in 1..self.position_columns {
                    rest = grammar::coordinate(rest).ok()?.0;
                }
                if let Ok((after, cost)) = grammar::count(rest) {
                    (rest, object.cost) = (after, object.cost.saturating_add(cost));
                }
                self.address = address;
            }
            Awaited::Call if std::mem::take(&mut self.callee_is_outside) && self.has_addresses => {
                object.calls_outside.insert(address, self.target);
            }
            Awaited::Call | Awaited::Jump => {}
        }
        if self.has_addresses {
            object.addresses.insert(address);
        }
        if let Some(file) = self.new_file.take() {
            self.object_files.insert(file);
        }
        if let Some(address) = self.new_unnamed.take() {
            object.unnamed.insert(address);
        }
        Some(rest.strip_prefix(b"\n").unwrap_or_else(|| grammar::rest_of_line(rest).0))
    }

    fn name_line(&mut self, key: Key, value: &[u8], all: &mut Footprint) -> Option<()> {
        let (text, id) = grammar::id(value).map_or((value, None), |(text, id)| (text, Some(id)));
        let text = text.trim_ascii();
        match key {
            Key::Object => {
                self.leave_object(all);
                let place = self.objects.place(id, text)?;
                let path = &self.objects.texts[place];
                self.object = Some((path.clone(), all.objects.remove(path).unwrap_or_default()));
            }
            Key::CalleeObject => {
                let place = self.objects.place(id, text)?;
                self.callee_is_outside = self.objects.texts[place] == "???";
            }
            Key::File => {
                self.home_file = Some(self.files.place(id, text)?);
                self.new_file = self.home_file;
            }
            Key::InlineFile => self.new_file = Some(self.files.place(id, text)?),
            Key::CalleeFile | Key::OtherFile => _ = self.files.place(id, text)?,
            Key::Function => (self.new_unnamed, self.new_file) = (self.unnamed(id, text), self.home_file),
            Key::Callee | Key::OtherFunction if !text.is_empty() => _ = self.unnamed(id, text),
            Key::Callee | Key::OtherFunction | Key::InlineFunction => {}
        }
        Some(())
    }

    /// The address that a function has for a name, if it has.
    fn unnamed(&mut self, id: Option<u64>, text: &[u8]) -> Option<u64> {
        let address = match text {
            [] => return self.unnamed_ids.get(&id?).copied(),
            [b'0', b'x', ..] => grammar::number(text).ok()?.1,
            _ => *self.unnamed_ids.get(&grammar::mangled_head(text).ok()?.1.0)?,
        };
        self.unnamed_ids.extend(id.map(|id| (id, address)));
        Some(address)
    }

    fn leave_object(&mut self, all: &mut Footprint) {
        if let Some((path, mut object)) = self.object.take() {
            object.files.extend(self.object_files.drain().map(|file| self.files.texts[file].clone()));
            all.objects.insert(path, object);
        }
    }
}

/// The paths of files or of objects.
#[derive(Default)]
struct NameTable {
    texts: Vec<String>,
    by_id: HashMap<u64, usize>,
    by_text: HashMap<Vec<u8>, usize>,
}

impl NameTable {
    /// The place among the texts of a name that is defined, referred to or spelled out.
    fn place(&mut self, id: Option<u64>, text: &[u8]) -> Option<usize> {
        if let Some(id) = id.filter(|_| text.is_empty()) {
            return self.by_id.get(&id).copied();
        }
        let place = self.by_text.get(text).copied().unwrap_or_else(|| {
            self.by_text.insert(text.into(), self.texts.len());
            self.texts.push(String::from_utf8_lossy(text).into_owned());
            self.texts.len() - 1
        });
        self.by_id.extend(id.map(|id| (id, place)));
        Some(place)
    }
}
