//! Takes `name'2'caller'caller` apart.
//!
//! Nothing is escaped, so `f'g` may be a context or a name. A split is right when what follows it
//! starts the name of some record, perhaps a later one. Texts are therefore first kept as a tree
//! of the pieces between apostrophes, and understood when their part has ended.

use foldhash::{HashMap, HashSet};

use super::fingerprint::{Fingerprint, Hashed};
use super::{Cause, ContextId, Level, NameId, Names, Symbols, limits};
use crate::id::id;

id! {
    /// The text of an `fn=` line, or a suffix of one that starts after an apostrophe.
    pub(super) SpellingId
}

/// What a spelling means.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub name: NameId,
    /// `None` without a mark.
    pub mark: Option<Level>,
    pub context: ContextId,
}

#[derive(Clone, Copy)]
enum Meaning {
    Pending,
    /// The piece is inside a name, whose callers are this spelling.
    Inside(Option<SpellingId>),
    Starts(Label),
}

struct Node {
    piece: NameId,
    rest: Option<SpellingId>,
    meaning: Meaning,
    recorded: bool,
}

#[derive(Default)]
pub(super) struct Spellings {
    nodes: Vec<Node>,
    /// With whether it was recorded, which spares a cache miss on its node.
    ids: HashMap<Fingerprint, (SpellingId, bool)>,
    /// Spellings that are names as they stand, apostrophes or not.
    literals: HashMap<NameId, SpellingId>,
    /// The first piece, and the first two, of the recorded spellings that have several.
    first_pieces: HashSet<NameId>,
    first_pairs: HashSet<(NameId, NameId)>,
    /// The one-piece spellings that were recorded since the last `resolve`.
    bare: Vec<NameId>,
    resolved: usize,
    any_chain: bool,
}

impl Spellings {
    /// The spelling of a name that may carry marks.
    #[inline]
    pub fn marked(&mut self, text: Hashed, symbols: &mut Symbols) -> Result<SpellingId, Cause> {
        let id = match self.ids.get(&text.whole) {
            Some(&(id, true)) => return Ok(id),
            Some(&(id, false)) => id,
            None => self.insert(text, symbols)?,
        };
        self.ids.insert(text.whole, (id, true));
        let Node { piece, rest, .. } = self.nodes[id.index()];
        self.nodes[id.index()].recorded = true;
        match rest {
            None => self.bare.push(piece),
            Some(rest) => {
                self.any_chain = true;
                self.first_pieces.insert(piece);
                self.first_pairs.insert((piece, self.nodes[rest.index()].piece));
            }
        }
        Ok(id)
    }

    /// Adds nodes for the pieces in front of the longest suffix that is known.
    fn insert(&mut self, text: Hashed, symbols: &mut Symbols) -> Result<SpellingId, Cause> {
        let mut fresh = Vec::new();
        let (mut start, mut fingerprint) = (0, text.whole);
        let mut rest = loop {
            let Some(length) = memchr::memchr(b'\'', &text.text[start..]) else {
                let piece = symbols.names.intern_hashed(&text.text[start..], fingerprint);
                let last = self.push(piece, None, Meaning::Pending);
                self.ids.insert(fingerprint, (last, false));
                break last;
            };
            check_depth(fresh.len())?;
            fresh.push((fingerprint, symbols.names.intern(&text.text[start..][..length])));
            start += length + 1;
            fingerprint = text.suffix(start);
            if let Some(&(known, _)) = self.ids.get(&fingerprint) {
                break known;
            }
        };
        for (fingerprint, piece) in fresh.into_iter().rev() {
            rest = self.push(piece, Some(rest), Meaning::Pending);
            self.ids.insert(fingerprint, (rest, false));
        }
        Ok(rest)
    }

    /// The spelling of a name from a producer that writes no marks.
    pub fn literal(&mut self, name: NameId) -> SpellingId {
        if let Some(&known) = self.literals.get(&name) {
            return known;
        }
        let id = self.certain(Label { name, mark: None, context: ContextId::EMPTY });
        self.literals.insert(name, id);
        id
    }

    /// A spelling that needs no guess.
    pub fn certain(&mut self, label: Label) -> SpellingId {
        self.push(label.name, None, Meaning::Starts(label))
    }

    /// The first piece, if a known caller follows it, perhaps after a mark.
    pub fn head(&self, id: SpellingId, names: &Names) -> Option<NameId> {
        let mut rest = self.pieces(id, None).skip(1).take(2).map(|next| self.nodes[next.index()].piece);
        let caller = rest.find(|&piece| Level::of_mark(names.get(piece).as_bytes()).is_none())?;
        self.first_pieces.contains(&caller).then_some(self.nodes[id.index()].piece)
    }

    /// All of a spelling's text as one name.
    pub fn whole(&self, id: SpellingId, symbols: &mut Symbols) -> NameId {
        self.join(id, None, symbols)
    }

    fn push(&mut self, piece: NameId, rest: Option<SpellingId>, meaning: Meaning) -> SpellingId {
        self.nodes.push(Node { piece, rest, meaning, recorded: false });
        SpellingId::new(self.nodes.len() - 1)
    }

    /// Works out the new spellings, from their last piece to their first.
    /// In a `truncated` part, records are missing, and a piece's looks have to do.
    pub fn resolve(&mut self, symbols: &mut Symbols, truncated: bool) {
        if self.any_chain {
            self.first_pieces.extend(self.bare.drain(..));
        }
        for index in self.resolved..self.nodes.len() {
            let Node { piece, rest, meaning: Meaning::Pending, recorded } = self.nodes[index] else { continue };
            let (starts, callers) = match rest.map(|rest| &self.nodes[rest.index()]) {
                Some(&Node { meaning: Meaning::Inside(callers), piece: next, .. }) => {
                    (self.first_pairs.contains(&(piece, next)), callers)
                }
                _ => {
                    let known = recorded || self.first_pieces.contains(&piece);
                    (known || truncated && looks_whole(symbols.names.get(piece)), rest)
                }
            };
            self.nodes[index].meaning = match starts {
                true => Meaning::Starts(self.read_label(SpellingId::new(index), callers, symbols)),
                false => Meaning::Inside(callers),
            };
        }
        self.resolved = self.nodes.len();
    }

    /// What a recorded spelling means, after `resolve`.
    pub fn label(&mut self, id: SpellingId, symbols: &mut Symbols) -> Label {
        match self.nodes[id.index()].meaning {
            Meaning::Starts(label) => label,
            // An earlier part knew this text only as the end of a longer name.
            Meaning::Inside(callers) => self.read_label(id, callers, symbols),
            Meaning::Pending => self.read_label(id, None, symbols),
        }
    }

    fn read_label(&self, id: SpellingId, callers: Option<SpellingId>, symbols: &mut Symbols) -> Label {
        let context = match callers.map(|callers| self.nodes[callers.index()].meaning) {
            Some(Meaning::Starts(caller)) => symbols.contexts.push(caller.context, caller.name),
            _ => ContextId::EMPTY,
        };
        let last = self.pieces(id, callers).skip(1).last();
        let mark = last.and_then(|last| Level::of_mark(symbols.names.get(self.nodes[last.index()].piece).as_bytes()));
        Label { name: self.join(id, if mark.is_some() { last } else { callers }, symbols), mark, context }
    }

    fn pieces(&self, first: SpellingId, end: Option<SpellingId>) -> impl Iterator<Item = SpellingId> {
        std::iter::successors(Some(first), |id| self.nodes[id.index()].rest).take_while(move |&id| Some(id) != end)
    }

    fn join(&self, first: SpellingId, end: Option<SpellingId>, symbols: &mut Symbols) -> NameId {
        let node = &self.nodes[first.index()];
        if node.rest == end {
            return node.piece;
        }
        let pieces: Vec<_> =
            self.pieces(first, end).map(|id| symbols.names.get(self.nodes[id.index()].piece)).collect();
        let text = pieces.join("'");
        symbols.names.intern(text.as_bytes())
    }
}

pub(super) fn check_depth(callers: usize) -> Result<(), Cause> {
    match callers > limits::STACK_DEPTH {
        true => Err(Cause::TooMany { what: "callers in one name", limit: limits::STACK_DEPTH }),
        false => Ok(()),
    }
}

/// Whether a piece can be a name alone: the end of `f::<'a>` closes a bracket that it did not open.
fn looks_whole(piece: &str) -> bool {
    let count = |brackets: &[char]| piece.matches(brackets).count();
    let balanced = count(&['<', '(', '[']) + piece.matches("->").count() == count(&['>', ')', ']']);
    !piece.is_empty() && Level::of_mark(piece.as_bytes()).is_none() && (balanced || piece.contains("operator"))
}
