//! Name decompression: from `(12)` or `(12) text` to a name.

use foldhash::HashMap;

use super::dialect::{NameSuffix, Producer, switches_fibers};
use super::id_table::IdTable;
use super::raw_names::{Label, RawNameId, RawNames, check_depth};
use super::{ErrorKind, grammar};
use crate::model::fingerprint::{Fingerprint, Hashed};
use crate::model::{ContextId, Interner, Level, NameId, Names};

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
    pub interner: Interner,
    pub raw_names: RawNames,
    objects: IdTable<NameId>,
    files: IdTable<NameId>,
    functions: IdTable<RawNameId>,
    /// The stack that each list of references to callers stands for, until one of their ids is defined again.
    caller_lists: HashMap<Fingerprint, ContextId>,
    /// The placeholder of an id that was just used without a definition.
    pub undefined: Option<NameId>,
    /// PHP's functions that switch to another fiber, as far as they were named.
    pub fiber_switches: Vec<RawNameId>,
}

impl NameTables {
    pub fn start_file(&mut self) {
        (self.objects, self.files, self.functions, self.caller_lists) = Default::default();
    }

    #[inline(always)]
    pub fn object(&mut self, named: Named) -> NameId {
        path(&mut self.objects, named, &mut self.interner.names, &mut self.undefined, "object")
    }

    #[inline(always)]
    pub fn file(&mut self, named: Named) -> NameId {
        path(&mut self.files, named, &mut self.interner.names, &mut self.undefined, "file")
    }

    #[inline(always)]
    pub fn function(&mut self, named: Named, producer: Producer) -> Result<RawNameId, ErrorKind> {
        match named {
            Named::Reference(id) => Ok(self.function_by_id(id)),
            Named::Plain(text) => self.spell(text, producer),
            Named::Definition(id, text) => {
                let raw_name = self.spell(text, producer)?;
                if !self.caller_lists.is_empty() && self.functions.get(id).is_some() {
                    self.caller_lists = HashMap::default();
                }
                self.functions.define(id, raw_name);
                Ok(raw_name)
            }
        }
    }

    /// The function of a `cfni=` line; `None` for the `???` that ends it.
    pub fn inline_function(&mut self, named: Named) -> Option<RawNameId> {
        let Named::Plain(text) = named else { return None };
        (text.text != b"???").then(|| self.raw_names.literal(self.interner.names.intern_inlined(text.text)))
    }

    #[inline(always)]
    fn function_by_id(&mut self, id: u32) -> RawNameId {
        self.functions.get(id).unwrap_or_else(|| {
            let raw_name =
                self.raw_names.literal(placeholder(&mut self.interner.names, &mut self.undefined, "function", id));
            self.functions.define(id, raw_name);
            raw_name
        })
    }

    fn spell(&mut self, text: Hashed, producer: Producer) -> Result<RawNameId, ErrorKind> {
        let names = &mut self.interner.names;
        Ok(match (producer.name_suffix(), Level::split_mark(text.text)) {
            (NameSuffix::LevelAndCallers, _) => match self.mangled(text)? {
                Some(label) => self.raw_names.certain(label),
                None => self.raw_names.marked(text, &mut self.interner)?,
            },
            (NameSuffix::Level, Some((name, level))) => {
                self.raw_names.certain(Label { name: names.intern(name), mark: Some(level), context: ContextId::EMPTY })
            }
            _ => {
                let raw_name = self.raw_names.literal(names.intern_hashed(text.text, text.whole));
                let is_switch = producer == Producer::Xdebug && switches_fibers(text.text);
                if is_switch && !self.fiber_switches.contains(&raw_name) {
                    self.fiber_switches.push(raw_name);
                }
                raw_name
            }
        })
    }

    /// Reads a name that is made of references: `(1)'2'(3)'(4)`.
    fn mangled(&mut self, text: Hashed) -> Result<Option<Label>, ErrorKind> {
        let Ok((mut rest, (head, mark))) = grammar::mangled_head(text.text) else { return Ok(None) };
        let Ok(head) = u32::try_from(head) else { return Ok(None) };
        // Nearly all of a long list was seen before, as the callers of an earlier name.
        let mut fresh = Vec::new();
        let mut context = ContextId::EMPTY;
        while !rest.is_empty() {
            let fingerprint = text.suffix(text.text.len() - rest.len());
            if let Some(&known) = self.caller_lists.get(&fingerprint) {
                context = known;
                break;
            }
            let Ok((after, caller)) = grammar::mangled_caller(rest) else { return Ok(None) };
            let Ok(caller) = u32::try_from(caller) else { return Ok(None) };
            check_depth(fresh.len() + 1)?;
            fresh.push((fingerprint, caller));
            rest = after;
        }
        for (fingerprint, caller) in fresh.into_iter().rev() {
            let name = self.whole_name(caller);
            context = self.interner.contexts.push(context, name);
            self.caller_lists.insert(fingerprint, context);
        }
        Ok(Some(Label { name: self.whole_name(head), mark: mark.and_then(Level::of_mark), context }))
    }

    fn whole_name(&mut self, id: u32) -> NameId {
        let raw_name = self.function_by_id(id);
        self.raw_names.whole(raw_name, &mut self.interner)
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
