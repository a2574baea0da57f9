//! Which code ran, without who called it. That is all that is needed to ask a binary about its inlined functions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::body::{Awaited, CostLine};
use super::name_tables::NameTables;
use super::part::FunctionKey;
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
    /// The functions that have source lines, sorted by name.
    pub functions: Vec<FunctionFootprint>,
    /// The addresses that stand in for the names of functions.
    pub unnamed: BTreeSet<u64>,
    /// Where the calls and jumps within the object went, by their own address.
    pub branches: HashMap<u64, u64>,
    /// Calls of code under [`NO_OBJECT`]: the run-time address that was called, by the address of the call.
    pub calls_outside: BTreeMap<u64, u64>,
}

/// A function as valgrind knows it, in all its contexts.
pub(crate) struct FunctionFootprint {
    pub name: String,
    /// The source file that it is filed under.
    pub file: NameId,
    /// From the lowest to the highest of its instructions that are of that file.
    pub addresses: RangeInclusive<u64>,
}

impl Footprint {
    /// Reads a profile for nothing else.
    pub fn read(input: Input) -> Result<Self, Error> {
        let request = Request { collects_footprint: true, ..Request::default() };
        let mut unnamed = Unnamed::default();
        let (interner, mut footprint) = pipeline::read(vec![input], &request, &mut unnamed)?;
        for (object, address) in unnamed.0 {
            footprint.object_mut(object, &interner.names).unnamed.insert(address);
        }
        Ok(footprint)
    }

    fn object_mut(&mut self, object: NameId, names: &Names) -> &mut ObjectFootprint {
        match object {
            NameId::UNKNOWN => &mut self.outside,
            _ => self.objects.entry(names.get(object).into()).or_default(),
        }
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

/// A cost line, with what the footprint needs to know of the records that it names.
#[derive(Clone, Copy)]
pub(super) struct SeenLine<'a> {
    pub line: &'a CostLine,
    /// The function whose block it is in.
    pub function: FunctionKey,
    pub costs: &'a [Cost],
    /// It is given for a call.
    pub callee_object: Option<NameId>,
}

/// A [`Footprint`] while the lines are read.
#[derive(Default)]
pub(super) struct FootprintBuilder {
    objects: HashMap<NameId, ObjectFootprint>,
    /// For each block of lines, the addresses that are of its function's file. Names are understood only later.
    blocks: Vec<(FunctionKey, RangeInclusive<u64>)>,
}

impl FootprintBuilder {
    #[inline]
    pub fn add(&mut self, SeenLine { line, function, costs, callee_object }: SeenLine, names: &Names) {
        if line.file == function.file && line.object == function.object && line.address != 0 {
            let here = line.address..=line.address;
            match self.blocks.last_mut() {
                Some((last, addresses)) if *last == function => widen(addresses, &here),
                _ => self.blocks.push((function, here)),
            }
        }
        let cost = costs.first().copied().unwrap_or(0);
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

    pub fn finish(mut self, NameTables { raw_names, interner, .. }: &mut NameTables) -> Footprint {
        let mut functions = HashMap::default();
        for (FunctionKey { object, file, raw_name }, addresses) in self.blocks {
            let name = raw_names.label(raw_name, interner).name;
            widen(functions.entry((object, file, name)).or_insert(addresses.clone()), &addresses);
        }
        let names = &interner.names;
        for ((object, file, name), addresses) in functions {
            let function = FunctionFootprint { name: names.get(name).into(), file, addresses };
            self.objects.entry(object).or_default().functions.push(function);
        }
        let mut footprint = Footprint::default();
        for (object, mut ran) in self.objects {
            ran.functions.sort_unstable_by(|a, b| (&a.name, a.file).cmp(&(&b.name, b.file)));
            *footprint.object_mut(object, names) = ran;
        }
        footprint
    }
}

fn widen(addresses: &mut RangeInclusive<u64>, more: &RangeInclusive<u64>) {
    *addresses = *addresses.start().min(more.start())..=*addresses.end().max(more.end());
}
