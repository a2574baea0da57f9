//! Takes `name'2'caller'caller` apart.
//!
//! Nothing is escaped, so `f'g` may be a context or a name. A split is right when what follows it
//! starts the name of some record, perhaps a later one. Texts are therefore first kept as a tree
//! of the pieces between apostrophes, and understood when their part has ended.

use foldhash::{HashMap, HashSet};

use super::{ErrorKind, limits};
use crate::id::id;
use crate::model::fingerprint::{Fingerprint, Hashed};
use crate::model::{ContextId, Interner, Level, NameId, Names};
use crate::symbol::is_balanced;

id! {
    /// The text of an `fn=` line, or a suffix of one that starts after an apostrophe.
    pub(super) RawNameId
}

/// What a raw name means.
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
    /// The piece is inside a name, whose callers are this raw name.
    Inside(Option<RawNameId>),
    Starts(Label),
}

struct PieceNode {
    piece: NameId,
    rest: Option<RawNameId>,
    meaning: Meaning,
    recorded: bool,
}

#[derive(Default)]
pub(super) struct RawNames {
    nodes: Vec<PieceNode>,
    /// With whether it was recorded, which spares a cache miss on its node.
    ids: HashMap<Fingerprint, (RawNameId, bool)>,
    /// The raw names that are names as they stand, apostrophes or not.
    literals: HashMap<NameId, RawNameId>,
    /// The first piece, and the first two, of the recorded raw names that have several.
    first_pieces: HashSet<NameId>,
    first_pairs: HashSet<(NameId, NameId)>,
    /// The one-piece raw names that were recorded since the last `resolve`.
    bare: Vec<NameId>,
    resolved: usize,
    any_chain: bool,
}

impl RawNames {
    /// The raw name of a name that may carry marks.
    #[inline]
    pub fn marked(&mut self, text: Hashed, interner: &mut Interner) -> Result<RawNameId, ErrorKind> {
        let id = match self.ids.get(&text.whole) {
            Some(&(id, true)) => return Ok(id),
            Some(&(id, false)) => id,
            None => self.insert(text, interner)?,
        };
        self.ids.insert(text.whole, (id, true));
        let PieceNode { piece, rest, .. } = self.nodes[id.index()];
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
    fn insert(&mut self, text: Hashed, interner: &mut Interner) -> Result<RawNameId, ErrorKind> {
        let mut fresh = Vec::new();
        let (mut start, mut fingerprint) = (0, text.whole);
        let mut rest = loop {
            let Some(length) = memchr::memchr(b'\'', &text.text[start..]) else {
                let piece = interner.names.intern_hashed(&text.text[start..], fingerprint);
                let last = self.push(piece, None, Meaning::Pending);
                self.ids.insert(fingerprint, (last, false));
                break last;
            };
            check_depth(fresh.len())?;
            fresh.push((fingerprint, interner.names.intern(&text.text[start..][..length])));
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

    /// The raw name of a name from a producer that writes no marks.
    pub fn literal(&mut self, name: NameId) -> RawNameId {
        if let Some(&known) = self.literals.get(&name) {
            return known;
        }
        let id = self.certain(Label { name, mark: None, context: ContextId::EMPTY });
        self.literals.insert(name, id);
        id
    }

    /// A raw name that needs no guess.
    pub fn certain(&mut self, label: Label) -> RawNameId {
        self.push(label.name, None, Meaning::Starts(label))
    }

    /// The first piece, if a known caller follows it, perhaps after a mark.
    pub fn head(&self, id: RawNameId, names: &Names) -> Option<NameId> {
        let mut rest = self.pieces(id, None).skip(1).take(2).map(|next| self.nodes[next.index()].piece);
        let caller = rest.find(|&piece| Level::of_mark(names.get(piece).as_bytes()).is_none())?;
        self.first_pieces.contains(&caller).then_some(self.nodes[id.index()].piece)
    }

    /// All of a raw name's text as one name.
    pub fn whole(&self, id: RawNameId, interner: &mut Interner) -> NameId {
        self.join(id, None, interner)
    }

    fn push(&mut self, piece: NameId, rest: Option<RawNameId>, meaning: Meaning) -> RawNameId {
        self.nodes.push(PieceNode { piece, rest, meaning, recorded: false });
        RawNameId::new(self.nodes.len() - 1)
    }

    /// Works out the new raw names, from their last piece to their first.
    /// In a `truncated` part, records are missing, and a piece's looks have to do.
    pub fn resolve(&mut self, interner: &mut Interner, truncated: bool) {
        if self.any_chain {
            self.first_pieces.extend(self.bare.drain(..));
        }
        for index in self.resolved..self.nodes.len() {
            let PieceNode { piece, rest, meaning: Meaning::Pending, recorded } = self.nodes[index] else { continue };
            let (starts, callers) = match rest.map(|rest| &self.nodes[rest.index()]) {
                Some(&PieceNode { meaning: Meaning::Inside(callers), piece: next, .. }) => {
                    (self.first_pairs.contains(&(piece, next)), callers)
                }
                _ => {
                    let known = recorded || self.first_pieces.contains(&piece);
                    (known || truncated && looks_whole(interner.names.get(piece)), rest)
                }
            };
            self.nodes[index].meaning = match starts {
                true => Meaning::Starts(self.read_label(RawNameId::new(index), callers, interner)),
                false => Meaning::Inside(callers),
            };
        }
        self.resolved = self.nodes.len();
    }

    /// What a recorded raw name means, after `resolve`.
    pub fn label(&mut self, id: RawNameId, interner: &mut Interner) -> Label {
        match self.nodes[id.index()].meaning {
            Meaning::Starts(label) => label,
            // An earlier part knew this text only as the end of a longer name.
            Meaning::Inside(callers) => self.read_label(id, callers, interner),
            Meaning::Pending => self.read_label(id, None, interner),
        }
    }

    fn read_label(&self, id: RawNameId, callers: Option<RawNameId>, interner: &mut Interner) -> Label {
        let context = match callers.map(|callers| self.nodes[callers.index()].meaning) {
            Some(Meaning::Starts(caller)) => interner.contexts.push(caller.context, caller.name),
            _ => ContextId::EMPTY,
        };
        let last = self.pieces(id, callers).skip(1).last();
        let mark = last.and_then(|last| Level::of_mark(interner.names.get(self.nodes[last.index()].piece).as_bytes()));
        Label { name: self.join(id, if mark.is_some() { last } else { callers }, interner), mark, context }
    }

    fn pieces(&self, first: RawNameId, end: Option<RawNameId>) -> impl Iterator<Item = RawNameId> {
        std::iter::successors(Some(first), |id| self.nodes[id.index()].rest).take_while(move |&id| Some(id) != end)
    }

    fn join(&self, first: RawNameId, end: Option<RawNameId>, interner: &mut Interner) -> NameId {
        let node = &self.nodes[first.index()];
        if node.rest == end {
            return node.piece;
        }
        let pieces: Vec<_> =
            self.pieces(first, end).map(|id| interner.names.get(self.nodes[id.index()].piece)).collect();
        let text = pieces.join("'");
        interner.names.intern(text.as_bytes())
    }
}

pub(super) fn check_depth(callers: usize) -> Result<(), ErrorKind> {
    match callers > limits::STACK_DEPTH {
        true => Err(ErrorKind::TooMany { what: "callers in one name", limit: limits::STACK_DEPTH }),
        false => Ok(()),
    }
}

/// Whether a piece can be a name alone: the end of `f::<'a>` closes a bracket that it did not open.
fn looks_whole(piece: &str) -> bool {
    !piece.is_empty() && Level::of_mark(piece.as_bytes()).is_none() && is_balanced(piece)
}
