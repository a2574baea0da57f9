//! Name decompression: from `(12)` or `(12) text` to a name.

use super::dialect::{Marks, Producer, switches_fibers};
use super::fingerprint::Hashed;
use super::id_table::IdTable;
use super::spellings::{Label, SpellingId, Spellings, check_depth};
use super::{Cause, ContextId, Level, NameId, Names, Symbols, grammar};

/// The value of a `key=name` line.
#[derive(Clone, Copy)]
pub(super) enum Named<'a> {
    Reference(u32),
    Definition(u32, Hashed<'a>),
    Plain(Hashed<'a>),
}

impl Named<'_> {
    pub fn id(&self) -> Option<u32> {
        match *self {
            Self::Reference(id) | Self::Definition(id, _) => Some(id),
            Self::Plain(_) => None,
        }
    }
}

/// The id tables last for a whole file, and a later definition replaces an earlier one.
#[derive(Default)]
pub(super) struct NameTables {
    pub symbols: Symbols,
    pub spellings: Spellings,
    objects: IdTable<NameId>,
    files: IdTable<NameId>,
    functions: IdTable<SpellingId>,
    /// The placeholder of an id that was just used without a definition.
    pub undefined: Option<NameId>,
    /// PHP's functions that switch to another fiber, as far as they were named.
    pub fiber_switches: Vec<SpellingId>,
}

impl NameTables {
    pub fn start_file(&mut self) {
        (self.objects, self.files, self.functions) = Default::default();
    }

    #[inline(always)]
    pub fn object(&mut self, named: Named) -> NameId {
        path(&mut self.objects, named, &mut self.symbols.names, &mut self.undefined, "object")
    }

    #[inline(always)]
    pub fn file(&mut self, named: Named) -> NameId {
        path(&mut self.files, named, &mut self.symbols.names, &mut self.undefined, "file")
    }

    #[inline(always)]
    pub fn function(&mut self, named: Named, producer: Producer) -> Result<SpellingId, Cause> {
        match named {
            Named::Reference(id) => Ok(self.function_by_id(id)),
            Named::Plain(text) => self.spell(text, producer),
            Named::Definition(id, text) => {
                let spelling = self.spell(text, producer)?;
                self.functions.define(id, spelling);
                Ok(spelling)
            }
        }
    }

    /// The function of a `cfni=` line; `None` for the `???` that ends it.
    pub fn inline_function(&mut self, named: Named) -> Option<SpellingId> {
        let Named::Plain(text) = named else { return None };
        let name = self.symbols.names.intern_hashed(text.text, text.whole);
        (name != NameId::UNKNOWN).then(|| self.spellings.literal(name))
    }

    #[inline(always)]
    fn function_by_id(&mut self, id: u32) -> SpellingId {
        self.functions.get(id).unwrap_or_else(|| {
            let spelling =
                self.spellings.literal(placeholder(&mut self.symbols.names, &mut self.undefined, "function", id));
            self.functions.define(id, spelling);
            spelling
        })
    }

    fn spell(&mut self, text: Hashed, producer: Producer) -> Result<SpellingId, Cause> {
        let names = &mut self.symbols.names;
        Ok(match (producer.marks(), Level::split_mark(text.text)) {
            (Marks::LevelAndCallers, _) => match self.mangled(text.text)? {
                Some(label) => self.spellings.certain(label),
                None => self.spellings.marked(text, &mut self.symbols)?,
            },
            (Marks::Level, Some((name, level))) => {
                self.spellings.certain(Label { name: names.intern(name), mark: Some(level), context: ContextId::EMPTY })
            }
            _ => {
                let spelling = self.spellings.literal(names.intern_hashed(text.text, text.whole));
                let is_switch = producer == Producer::Xdebug && switches_fibers(text.text);
                if is_switch && !self.fiber_switches.contains(&spelling) {
                    self.fiber_switches.push(spelling);
                }
                spelling
            }
        })
    }

    /// Reads a name that is made of references: `(1)'2'(3)'(4)`.
    fn mangled(&mut self, text: &[u8]) -> Result<Option<Label>, Cause> {
        let Ok((mut rest, (head, mark))) = grammar::mangled_head(text) else { return Ok(None) };
        let mut ids = vec![head];
        while let Ok((after, caller)) = grammar::mangled_caller(rest) {
            check_depth(ids.len())?;
            ids.push(caller);
            rest = after;
        }
        let Ok(ids) = ids.into_iter().map(u32::try_from).collect::<Result<Vec<_>, _>>() else { return Ok(None) };
        if !rest.is_empty() {
            return Ok(None);
        }
        let mut context = ContextId::EMPTY;
        for &caller in ids[1..].iter().rev() {
            let name = self.whole_name(caller);
            context = self.symbols.contexts.push(context, name);
        }
        Ok(Some(Label { name: self.whole_name(ids[0]), mark: mark.and_then(Level::of_mark), context }))
    }

    fn whole_name(&mut self, id: u32) -> NameId {
        let spelling = self.function_by_id(id);
        self.spellings.whole(spelling, &mut self.symbols)
    }
}

#[inline(always)]
fn path(
    table: &mut IdTable<NameId>,
    named: Named,
    names: &mut Names,
    undefined: &mut Option<NameId>,
    kind: &str,
) -> NameId {
    let (id, name) = match named {
        Named::Plain(text) => return names.intern_hashed(text.text, text.whole),
        Named::Definition(id, text) => (id, names.intern_hashed(text.text, text.whole)),
        Named::Reference(id) => match table.get(id) {
            Some(name) => return name,
            None => (id, placeholder(names, undefined, kind, id)),
        },
    };
    table.define(id, name);
    name
}

#[cold]
fn placeholder(names: &mut Names, undefined: &mut Option<NameId>, kind: &str, id: u32) -> NameId {
    *undefined.insert(names.intern(format!("({kind} {id})").as_bytes()))
}
