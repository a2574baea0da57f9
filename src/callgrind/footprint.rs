//! Which code ran, without who called it. That is all that is needed to ask a binary about its inlined functions.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::body::{Awaited, CostLine};
use super::{Dump, Error, ErrorKind, Input, Request, Sink, pipeline};
use crate::model::{Cost, Interner, NameId, Names};
use crate::symbol::address_in_name;

/// What valgrind calls the object of JIT code, and of all code outside a `.text` section.
pub(crate) const NO_OBJECT: &str = "???";

/// The code that ran in all parts of some inputs.
#[derive(Default)]
pub(crate) struct Footprint {
    /// By the object's path.
    pub objects: BTreeMap<String, ObjectFootprint>,
    /// The code under [`NO_OBJECT`].
    pub outside: ObjectFootprint,
}

/// The code that ran in one executable or library.
#[derive(Default)]
pub(crate) struct ObjectFootprint {
    /// The self cost in the first event.
    pub cost: u64,
    /// The source file and the line of each instruction that has a cost or makes a call.
    pub instructions: HashMap<u64, (NameId, u32)>,
    /// The paths of the source files.
    pub files: HashMap<NameId, String>,
    /// The addresses that stand in for the names of functions.
    pub unnamed: BTreeSet<u64>,
    /// Where the calls and jumps within the object went, by their own address.
    pub branches: HashMap<u64, u64>,
    /// Calls of code under [`NO_OBJECT`]: the run-time address that was called, by the address of the call.
    pub calls_outside: BTreeMap<u64, u64>,
}

impl Footprint {
    /// Reads a profile for nothing else.
    pub fn read(input: Input) -> Result<Self, Error> {
        let request = Request { collects_footprint: true, ..Request::default() };
        let mut unnamed = Unnamed::default();
        let (interner, mut builder) = pipeline::read(vec![input], &request, &mut unnamed)?;
        for (object, address) in unnamed.0 {
            builder.objects.entry(object).or_default().unnamed.insert(address);
        }
        Ok(builder.finish(&interner.names))
    }
}

/// Keeps the object and the address of each function that has no name.
#[derive(Default)]
struct Unnamed(BTreeSet<(NameId, u64)>);

impl Sink for Unnamed {
    fn dump(&mut self, dump: Dump, interner: &mut Interner) -> Result<(), ErrorKind> {
        let entries = dump.entries.iter();
        self.0.extend(entries.filter_map(|it| Some((it.object, address_in_name(interner.names.get(it.name))?))));
        Ok(())
    }

    fn warn(&mut self, _: String) {}
}

/// A [`Footprint`] while the lines are read.
#[derive(Default)]
pub(crate) struct FootprintBuilder {
    objects: HashMap<NameId, ObjectFootprint>,
}

impl FootprintBuilder {
    /// `callee_object` is given for a call.
    #[inline]
    pub(super) fn add(&mut self, line: &CostLine, cost: Cost, callee_object: Option<NameId>, names: &Names) {
        let object = self.objects.entry(line.object).or_default();
        let source = (line.file, line.line.try_into().unwrap_or(0));
        // Most instructions come again and again, once for each chain of callers.
        if line.address == 0 || object.instructions.insert(line.address, source) != Some(source) {
            object.files.entry(line.file).or_insert_with(|| names.get(line.file).into());
        }
        match line.awaited {
            None => object.cost = object.cost.saturating_add(cost.try_into().unwrap_or(0)),
            Some(_) if line.address == 0 => {}
            Some(Awaited::Call { target, .. }) if callee_object == Some(NameId::UNKNOWN) => {
                object.calls_outside.insert(line.address, target);
            }
            Some(Awaited::Call { .. }) if callee_object != Some(line.object) => {}
            Some(Awaited::Call { target, .. } | Awaited::Jump { target, .. }) => {
                object.branches.insert(line.address, target);
            }
        }
    }

    pub(super) fn finish(mut self, names: &Names) -> Footprint {
        let outside = self.objects.remove(&NameId::UNKNOWN).unwrap_or_default();
        Footprint {
            outside,
            objects: self.objects.into_iter().map(|(name, ran)| (names.get(name).into(), ran)).collect(),
        }
    }
}
