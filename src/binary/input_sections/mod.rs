//! The parts of a binary that a linker can move, from a link map or else guessed from symbols.

mod shared;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use super::elf::DataSymbol;
use super::{Binary, Error, Execution, LinkMap, SectionKind, within};
use crate::id::id;

const UNLIKELY: &str = ".text.unlikely.";

id! {
    /// One of [`InputSections`]. Ids rise with the address.
    pub InputSectionId
}

/// An input section.
#[derive(Clone, Debug)]
pub struct InputSection<'a> {
    /// Its link-time address.
    pub address: u64,
    /// Its bytes.
    pub size: u64,
    /// What it holds.
    pub kind: SectionKind,
    /// Its name, or without a map its most likely one.
    pub section: Cow<'a, str>,
    /// Its object file, if known.
    pub object: Option<&'a str>,
    /// Whether it holds strings or constants that the linker pools across objects.
    pub pooled: bool,
}

/// A binary's code and data, one input section after the other.
pub struct InputSections<'a> {
    binary: &'a Binary,
    inputs: Vec<InputSection<'a>>,
    /// By rising address.
    data_symbols: Vec<DataSymbol<'a>>,
    guessed: bool,
    /// The addresses of the input sections that hold several functions, in rising order.
    shared: OnceLock<Vec<Range<u64>>>,
}

/// Every section that may hold a function of this name: a symbol does not tell which the compiler
/// chose. If it `has_cold_part`, that part is what `.text.unlikely.NAME` holds.
pub fn text_sections(name: &str, has_cold_part: bool) -> impl Iterator<Item = String> {
    let usual: &[&str] = &[".text.", ".text.startup.", ".text.hot.", UNLIKELY];
    let (name, prefixes) =
        name.strip_suffix(".cold").map_or((name, usual), |whole| (whole, &[UNLIKELY, ".text.split."]));
    prefixes
        .iter()
        .filter(move |&&prefix| !(has_cold_part && prefix == UNLIKELY))
        .map(move |prefix| format!("{prefix}{name}"))
}

impl<'a> InputSections<'a> {
    /// Without a map, each symbol is taken for a section of its own.
    ///
    /// # Errors
    ///
    /// Fails if `map` is no link map, or the map of another link.
    pub fn new(binary: &'a Binary, map: Option<&'a LinkMap>) -> Result<Self, Error> {
        let data_symbols = binary.data_symbols();
        let kind_at = |address| SectionKind::of(&binary.section_at(address)?.name);
        let mut inputs: Vec<_> = match map {
            Some(map) => {
                let entries = map.input_sections(binary)?.into_iter();
                let input = |entry: super::MapEntry<'a>| {
                    let (kind, section) = (kind_at(entry.address)?, entry.name.into());
                    let pooled = kind == SectionKind::ReadOnly && is_pool(entry.name);
                    Some(InputSection {
                        address: entry.address,
                        size: entry.size,
                        kind,
                        section,
                        object: entry.object,
                        pooled,
                    })
                };
                entries.filter_map(input).collect()
            }
            None => {
                let code =
                    binary.symbol_ids().map(|id| (binary.symbol(id).address, binary.symbol(id).size, binary.name(id)));
                let input = |(address, size, name): (u64, u64, &str)| {
                    let kind = kind_at(address)?;
                    let section = if kind == SectionKind::Code {
                        text_sections(name, false).next()?
                    } else {
                        format!("{}.{name}", kind.section())
                    };
                    Some(InputSection { address, size, kind, section: section.into(), object: None, pooled: false })
                };
                code.chain(data_symbols.iter().map(|symbol| (symbol.address, symbol.size, symbol.name)))
                    .filter_map(input)
                    .collect()
            }
        };
        inputs.sort_by_key(|input| input.address);
        inputs.dedup_by_key(|input| input.address);
        Ok(Self { binary, inputs, data_symbols, guessed: map.is_none(), shared: OnceLock::new() })
    }

    /// Whether they come from symbols alone.
    pub fn are_guessed(&self) -> bool {
        self.guessed
    }

    /// Every section.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (InputSectionId, &InputSection<'a>)> + Clone {
        self.inputs.iter().enumerate().map(|(index, input)| (InputSectionId::new(index), input))
    }

    /// One section.
    pub fn get(&self, id: InputSectionId) -> &InputSection<'a> {
        &self.inputs[id.index()]
    }

    /// The section that holds an address.
    pub fn at(&self, address: u64) -> Option<InputSectionId> {
        let index = self.inputs.partition_point(|input| input.address <= address).checked_sub(1)?;
        (address - self.inputs[index].address < self.inputs[index].size).then_some(InputSectionId::new(index))
    }

    /// The input section around an address, if it holds several functions, as it does without
    /// `-ffunction-sections`. A linker moves or removes it only as a whole. Without a map this is a guess.
    pub fn shared_section(&self, address: u64) -> Option<Range<u64>> {
        let shared = self.shared.get_or_init(|| {
            if self.guessed {
                return shared::shared_sections(self.binary);
            }
            let functions = |range: &Range<u64>| {
                within(self.binary.symbols(), range.clone(), |symbol| symbol.address)
                    .iter()
                    .filter(|it| it.sized)
                    .count()
            };
            let ranges = self.inputs.iter().map(|input| input.address..input.address + input.size);
            ranges.filter(|range| functions(range) > 1).collect()
        });
        let below = &shared[..shared.partition_point(|section| section.start <= address)];
        below.last().filter(|section| section.contains(&address)).cloned()
    }

    /// How much of the code that ran lies in [shared sections](Self::shared_section), from 0 to 1.
    pub fn shared_fraction(&self, execution: &Execution) -> f64 {
        let (mut shared, mut all) = (0.0, 0.0);
        for (symbol, usage) in self.binary.symbols().iter().zip(&execution.usage) {
            if usage.ran && symbol.sized {
                all += symbol.size as f64;
                shared += self.shared_section(symbol.address).map_or(0.0, |_| symbol.size as f64);
            }
        }
        shared / f64::max(all, 1.0)
    }

    /// The raw names of the symbols in a section.
    pub fn symbols(&self, id: InputSectionId) -> impl Iterator<Item = &'a str> {
        let (binary, &InputSection { address, size, .. }) = (self.binary, self.get(id));
        let inside = move |at: u64| at - address < size;
        let first = binary.symbols().partition_point(|symbol| symbol.address < address);
        let code = (first..binary.symbols().len())
            .map(super::SymbolId::new)
            .take_while(move |&id| inside(binary.symbol(id).address));
        let data = &self.data_symbols[self.data_symbols.partition_point(|symbol| symbol.address < address)..];
        let data = data.iter().take_while(move |symbol| inside(symbol.address)).map(|symbol| symbol.name);
        code.flat_map(move |id| binary.aliases(id).map(|alias| alias.name)).chain(data)
    }

    /// The other names that a guessed section's section may have.
    pub fn other_sections(&self, id: InputSectionId) -> Vec<String> {
        let (input, mut sections) = (self.get(id), Vec::new());
        for name in self.symbols(id).filter(|_| self.guessed) {
            match input.kind {
                SectionKind::Code => sections
                    .extend(text_sections(name, self.binary.symbols_named(&format!("{name}.cold")).next().is_some())),
                SectionKind::Relocated => {
                    sections.extend([format!(".data.rel.ro.{name}"), format!(".data.rel.ro.local.{name}")])
                }
                _ => sections.push(format!("{}.{name}", input.kind.section())),
            }
        }
        sections.retain(|section| *section != input.section);
        sections
    }
}

/// `.rodata.str1.1`, gcc's `.rodata.f.str1.1`, or `.rodata.cst16`.
fn is_pool(section: &str) -> bool {
    let numbered = |rest: &str| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    [".str", ".cst"].iter().any(|mark| section.rsplit_once(mark).is_some_and(|(_, rest)| numbered(rest)))
}
