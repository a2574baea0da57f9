//! Who refers to whom, among all the functions and data of a binary.

use std::ops::Range;

use crate::binary::{Binary, Linkage, Reference, ReferenceKind, SectionKind, SymbolId, within};
use crate::id::id;
use crate::parallel;

id! {
    /// A variable, or the nameless data from one address that is referred to up to the next.
    pub DataId
}

/// Something that can be referred to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target<'a> {
    /// A function of the binary.
    Code(SymbolId),
    /// Data of the binary.
    Data(DataId),
    /// A symbol of a shared library.
    Import(&'a str),
}

/// A reference, followed through the GOT and the PLT.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CrossReference<'a> {
    /// What is referred to.
    pub target: Target<'a>,
    /// Whether it is a call or a jump, and not the taking of an address.
    pub is_call: bool,
}

/// A stretch of data.
#[derive(Clone, Debug)]
pub struct Data<'a> {
    /// Its link-time addresses.
    pub range: Range<u64>,
    /// Its symbol.
    pub name: Option<&'a str>,
    /// What its section holds, if that is one of the usual kinds.
    pub kind: Option<SectionKind>,
    /// Whether the program may write to it.
    pub is_variable: bool,
}

/// The references of a whole binary.
pub struct CrossReferences<'a> {
    data: Vec<Data<'a>>,
    pointers: Vec<Reference>,
    from_code: Vec<Vec<CrossReference<'a>>>,
    from_data: Vec<Vec<CrossReference<'a>>>,
}

struct Resolver<'a, 'b> {
    binary: &'a Binary,
    linkage: &'b Linkage<'a>,
    pointers: &'b [Reference],
    data: &'b [Data<'a>],
}

impl<'a> CrossReferences<'a> {
    /// Decodes all the code.
    pub fn of(binary: &'a Binary, linkage: &Linkage<'a>) -> Self {
        let references = parallel::map(&Vec::from_iter(binary.symbol_ids()), |&symbol| {
            let (mut found, own) = (Vec::new(), binary.symbol(symbol));
            binary
                .references(symbol, |reference| found.extend(Some(reference).filter(|_| !own.contains(reference.to))));
            found
        });
        let mut pointers = binary.pointers();
        let bound = linkage.slots.iter().filter_map(|(&from, &(_, to))| Some((from, to?)));
        pointers.extend(bound.map(|(from, to)| Reference { from, to, kind: ReferenceKind::Address }));
        pointers.sort_unstable();
        let data = cut_data(binary, references.iter().flatten().chain(&pointers).map(|reference| reference.to));

        let resolver = Resolver { binary, linkage, pointers: &pointers, data: &data };
        let from_code = parallel::map(&references, |references| resolver.links(references.iter()));
        let from_data = parallel::map(&data, |data| {
            // A pointer into the middle of a function is an entry of its jump table, or no pointer at all.
            let counts = |pointer: &&Reference| {
                binary.symbol_at(pointer.to).is_none_or(|symbol| binary.symbol(symbol).address == pointer.to)
            };
            resolver.links(within(&pointers, data.range.clone(), |pointer| pointer.from).iter().filter(counts))
        });
        Self { data, pointers, from_code, from_data }
    }

    /// What a function refers to, with the address of each instruction. This decodes it again.
    pub fn with_addresses(
        &self,
        binary: &'a Binary,
        linkage: &Linkage<'a>,
        symbol: SymbolId,
    ) -> Vec<(u64, CrossReference<'a>)> {
        let resolver = Resolver { binary, linkage, pointers: &self.pointers, data: &self.data };
        let mut links = Vec::new();
        binary
            .references(symbol, |reference| links.extend(resolver.link(&reference).map(|link| (reference.from, link))));
        links
    }

    /// What a function or a stretch of data refers to, by the rising address of the reference.
    pub fn from(&self, source: Target) -> &[CrossReference<'a>] {
        match source {
            Target::Code(symbol) => &self.from_code[symbol.index()],
            Target::Data(data) => &self.from_data[data.index()],
            Target::Import(_) => &[],
        }
    }

    /// All data, by rising address.
    pub fn all_data(&self) -> impl Iterator<Item = (DataId, &Data<'a>)> {
        self.data.iter().enumerate().map(|(index, data)| (DataId::new(index), data))
    }

    /// One stretch of data.
    pub fn data(&self, id: DataId) -> &Data<'a> {
        &self.data[id.index()]
    }

    /// The functions that `roots` lead to, themselves included. The walk goes on only where it may `enter`, which is
    /// told the referrer, if any, and the target.
    pub fn reach(
        &self,
        roots: impl IntoIterator<Item = Target<'a>>,
        enter: impl Fn(Option<Target>, Target) -> bool,
    ) -> Vec<SymbolId> {
        let [mut reached, mut entered] = [(); 2].map(|()| vec![false; self.from_code.len() + self.data.len()]);
        let mut visit = |from, target| {
            let index = match target {
                Target::Code(symbol) => symbol.index(),
                Target::Data(id) => self.from_code.len() + id.index(),
                Target::Import(_) => return false,
            };
            reached[index] = true;
            let is_new = !entered[index] && enter(from, target);
            entered[index] |= is_new;
            is_new
        };
        let mut pending = Vec::from_iter(roots.into_iter().filter(|&root| visit(None, root)));
        while let Some(from) = pending.pop() {
            pending.extend(self.from(from).iter().map(|link| link.target).filter(|&target| visit(Some(from), target)));
        }
        (0..self.from_code.len()).filter(|&index| reached[index]).map(SymbolId::new).collect()
    }
}

fn cut_data<'a>(binary: &'a Binary, referred: impl Iterator<Item = u64>) -> Vec<Data<'a>> {
    let symbols = binary.data_symbols();
    let symbol_at = |address: u64| {
        let before = &symbols[..symbols.partition_point(|symbol| symbol.address <= address)];
        before.last().filter(|symbol| address - symbol.address < symbol.size)
    };
    let section_at = |address| binary.section_at(address).filter(|section| !section.executable);
    let mut cuts = Vec::from_iter(referred.filter(|&address| section_at(address).is_some()));
    cuts.sort_unstable();
    cuts.dedup();
    cuts.retain(|&address| symbol_at(address).is_none());
    cuts.extend(symbols.iter().flat_map(|symbol| [symbol.address, symbol.address + symbol.size]));
    cuts.extend(binary.sections().iter().flat_map(|section| [section.address, section.address + section.size]));
    cuts.sort_unstable();
    cuts.dedup();
    let data = cuts.windows(2).filter_map(|ends| {
        let section = section_at(ends[0]).filter(|section| !section.name.starts_with(".got"))?;
        let (name, kind) = (symbol_at(ends[0]).map(|symbol| symbol.name), SectionKind::of(&section.name));
        Some(Data {
            range: ends[0]..ends[1],
            name,
            kind,
            is_variable: section.writable && kind != Some(SectionKind::Relocated),
        })
    });
    data.collect()
}

impl<'a> Resolver<'a, '_> {
    fn links<'r>(&self, references: impl Iterator<Item = &'r Reference>) -> Vec<CrossReference<'a>> {
        let mut links = Vec::from_iter(references.filter_map(|reference| self.link(reference)));
        links.dedup();
        links
    }

    fn link(&self, reference: &Reference) -> Option<CrossReference<'a>> {
        let through_slot = || matches!(self.binary.bytes(reference.from, 2), Some([0xff, 0x15 | 0x25]));
        let is_call =
            reference.kind == ReferenceKind::Branch || reference.kind == ReferenceKind::Access && through_slot();
        Some(CrossReference { target: self.target(reference.to)?, is_call })
    }

    fn target(&self, address: u64) -> Option<Target<'a>> {
        let section = self.binary.section_at(address)?;
        let slot = match &section.name[..] {
            ".got" | ".got.plt" => address,
            name if name.contains("plt") => self.slot_of_stub(address)?,
            _ => return self.direct(address),
        };
        match self.linkage.slots.get(&slot) {
            Some(&(name, None)) => Some(Target::Import(name)),
            _ => self.direct(within(self.pointers, slot..slot.saturating_add(1), |pointer| pointer.from).last()?.to),
        }
    }

    fn direct(&self, address: u64) -> Option<Target<'a>> {
        self.binary.symbol_at(address).map(Target::Code).or_else(|| {
            let index = self.data.partition_point(|data| data.range.end <= address);
            self.data.get(index)?.range.contains(&address).then_some(Target::Data(DataId::new(index)))
        })
    }

    /// The slot in a PLT stub's `jmp *SLOT(%rip)`, which may follow `endbr64` and `bnd`.
    fn slot_of_stub(&self, address: u64) -> Option<u64> {
        let code = self.binary.bytes_from(address)?;
        let at = code.windows(2).take(6).position(|opcode| opcode == [0xff, 0x25])?;
        let distance = i32::from_le_bytes(*code[at + 2..].first_chunk()?);
        Some(address.wrapping_add(at as u64 + 6).wrapping_add_signed(distance.into()))
    }
}
