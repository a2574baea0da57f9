//! Which functions ran as inlined copies, by the debug information.

use std::borrow::Cow;

use addr2line::Context;
use addr2line::gimli::{self, DwarfSections, EndianSlice, LittleEndian, SectionId};
use foldhash::HashSet;
use object::{Object, ObjectSection};

use super::elf::Elf;
use super::{Binary, Execution, SymbolId, demangle, names, within};

/// The names of the functions that were inlined into code that ran.
#[derive(Clone, Debug, Default)]
pub struct Inlined {
    /// Symbols, or bare names where the compiler gave no more.
    names: HashSet<String>,
    /// Whether nearly all the code that ran has debug information.
    pub is_complete: bool,
}

impl Inlined {
    /// Without addresses, all of a function counts as run. Damaged debug information counts as none.
    pub fn of(binary: &Binary, execution: &Execution) -> Self {
        let read = || {
            let file = Elf::parse(binary.data()).ok()?;
            let section = |id: SectionId| {
                file.section_by_name(id.name()).map_or(Ok(Cow::default()), |section| section.uncompressed_data())
            };
            let sections = DwarfSections::load(section).ok()?;
            let context = Context::from_dwarf(sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian))).ok()?;
            Self::read(&context, binary, execution).ok()
        };
        read().unwrap_or_default()
    }

    fn read(
        context: &Context<EndianSlice<LittleEndian>>,
        binary: &Binary,
        execution: &Execution,
    ) -> gimli::Result<Self> {
        let (mut names, mut described, mut all) = (HashSet::default(), 0, 0);
        for id in binary.symbol_ids().filter(|id| execution.usage[id.index()].ran) {
            let (symbol, mut is_described) = (binary.symbol(id), false);
            for (start, length, _) in context.find_location_range(symbol.address, symbol.range().end)? {
                let row = start..start.saturating_add(length);
                let ran =
                    execution.addresses.as_ref().map(|all| within(&all.instructions, row, |&(address, _)| address));
                if ran.is_some_and(<[_]>::is_empty) {
                    continue;
                }
                let (mut frames, mut inner) = (context.find_frames(start).skip_all_loads()?, None);
                while let Some(frame) = frames.next()? {
                    is_described |= frame.function.is_some();
                    names.extend(std::mem::replace(&mut inner, frame.function.map(|function| function.name.slice())));
                }
            }
            // The C runtime's own functions never have any.
            if symbol.sized && binary.name(id) != "_start" {
                all += symbol.size;
                described += if is_described { symbol.size } else { 0 };
            }
        }
        let names = names.into_iter().map(|name| untemplated(&String::from_utf8_lossy(name)).into()).collect();
        Ok(Self { names, is_complete: described > 0 && described >= all - all / 10 })
    }

    /// Whether a copy of the function may have run.
    pub fn contains(&self, binary: &Binary, symbol: SymbolId) -> bool {
        let is_listed = |raw: &str| self.names.contains(raw) || self.names.contains(bare_name(&demangle(raw)));
        !self.names.is_empty() && binary.raw_names(symbol).any(|raw| is_listed(names::split(raw).0))
    }
}

fn untemplated(name: &str) -> &str {
    name.find('<').filter(|_| !name.starts_with("operator")).map_or(name, |end| &name[..end])
}

/// `push` for `void a::b<c::d>::push<int>(e::f) const`.
pub(crate) fn bare_name(name: &str) -> &str {
    let (mut start, mut depth) = (0, 0usize);
    for (at, byte) in name.bytes().enumerate() {
        match byte {
            b'o' if at == start && name[at..].starts_with("operator") => {
                let end = name[at..].char_indices().skip("operator(".len()).find(|&(_, c)| c == '(');
                return &name[at..end.map_or(name.len(), |(end, _)| at + end)];
            }
            b'(' if depth == 0 && at > start => return untemplated(&name[start..at]),
            b'<' | b'(' => depth += 1,
            b'>' | b')' => depth = depth.saturating_sub(1),
            b' ' | b':' if depth == 0 => start = at + 1,
            _ => {}
        }
    }
    untemplated(&name[start..])
}

#[test]
fn a_bare_name_has_no_scope_and_no_arguments() {
    let names = ["void a::b<c::d>::push<int>(e::f) const", "(anonymous namespace)::f()", "a::operator()(int)", "main"];
    assert_eq!(names.map(bare_name), ["push", "f", "operator()", "main"]);
}
