//! Finds the input sections that hold several functions, where there is no link map to tell.
//!
//! Without `-ffunction-sections` all functions of an object share one section. That leaves two
//! traces: debug information gives them one address range, and the assembler pads between them with
//! other bytes than the linker puts between sections.

use std::ops::Range;

use crate::binary::dwarf::unit_ranges;
use crate::binary::{Architecture, Binary, Linker, Symbol, SymbolId, Toolchain};

/// GNU ld's longest x86 no-op. Assemblers fill a longer gap with one that has more prefixes.
const LONGEST_LINKER_NOP: usize = 10;
const LONGEST_GNU_AS_NOP: usize = 11;
const AARCH64_NOP: [u8; 4] = 0xd503_201f_u32.to_le_bytes();

/// What is known of a symbol and the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Neighbours {
    Together,
    Apart,
    Unknown,
}

/// What the linker puts between sections of code.
#[derive(Clone, Copy)]
enum Fill {
    /// Traps or zeros, from lld and mold.
    NoCode,
    /// GNU ld's no-ops for x86.
    ShortNops,
    /// gold's no-ops for x86, which are clang's too, but longer than those of GNU as.
    LongNops,
    /// No-ops that an assembler might have written too.
    AnyNops,
}

/// The addresses of each section that seems to hold several functions, in rising order.
pub(super) fn shared_sections(binary: &Binary) -> Vec<Range<u64>> {
    let (symbols, mut sections) = (binary.symbols(), Vec::<Range<u64>>::new());
    let evidence = evidence(binary);
    let is_together = |index: Option<usize>| index.and_then(|at| evidence.get(at)) == Some(&Neighbours::Together);
    let mut first = 0;
    for run in evidence.chunk_by(|a, b| a == b) {
        let end = first + run.len();
        // Many pairs leave no disassembly. Beside a shared section, they most likely belong to it.
        let adjoins_shared = is_together(first.checked_sub(1)) || is_together(Some(end));
        if run[0] == Neighbours::Together || run[0] == Neighbours::Unknown && adjoins_shared {
            let addresses = symbols[first].address..symbols[end].range().end;
            match sections.last_mut().filter(|last| last.end > addresses.start) {
                Some(last) => last.end = addresses.end,
                None => sections.push(addresses),
            }
        }
        first = end;
    }
    sections
}

/// One item for each symbol but the last.
fn evidence(binary: &Binary) -> Vec<Neighbours> {
    let units = unit_ranges(binary).unwrap_or_default();
    let unit_of = |symbol: &Symbol| {
        let index = units.partition_point(|unit| unit.start <= symbol.address).checked_sub(1)?;
        units[index].contains(&symbol.address).then_some(index)
    };
    let fill = match (Toolchain::of(binary).linker, binary.architecture()) {
        (Linker::Lld | Linker::Mold, _) => Fill::NoCode,
        (Linker::Gnu, Architecture::X86_64) => Fill::ShortNops,
        (Linker::Gold, Architecture::X86_64) => Fill::LongNops,
        _ => Fill::AnyNops,
    };
    let mut last_file = None;
    let pair = |(index, pair): (usize, &[Symbol])| {
        let (this, next) = (&pair[0], &pair[1]);
        let file = binary.aliases(SymbolId::new(index + 1)).find_map(|alias| alias.file);
        let is_new_file = file.is_some() && file != last_file;
        last_file = file.or(last_file);
        let end = this.range().end;
        let gap = binary.bytes(this.address, next.address - this.address + 1).filter(|_| this.sized && next.sized);
        let Some(gap) = gap.map(|bytes| &bytes[(end - this.address) as usize..bytes.len() - 1]) else {
            return Neighbours::Apart;
        };
        match (unit_of(this), unit_of(next), fill.judge(gap)) {
            (None, None, Neighbours::Unknown) if is_new_file => Neighbours::Apart,
            (None, None, by_padding) => by_padding,
            (this, next, _) if this == next => Neighbours::Together,
            _ => Neighbours::Apart,
        }
    };
    binary.symbols().windows(2).enumerate().map(pair).collect()
}

impl Fill {
    fn judge(self, gap: &[u8]) -> Neighbours {
        let is_nop = matches!(gap, [0x90 | 0x66 | 0x0f, ..]) || gap.starts_with(&AARCH64_NOP);
        match self {
            _ if gap.is_empty() => Neighbours::Unknown,
            _ if !is_nop || gap.ends_with(&[0xcc]) => Neighbours::Apart,
            Self::NoCode => Neighbours::Together,
            Self::ShortNops if gap.starts_with(&[0x66, 0x66]) => Neighbours::Together,
            Self::ShortNops if gap.len() > LONGEST_LINKER_NOP => Neighbours::Apart,
            Self::LongNops if gap.starts_with(&[0x66, 0x66, 0x66]) => Neighbours::Apart,
            Self::LongNops if gap.starts_with(&[0x66, 0x66]) && gap.len() > LONGEST_GNU_AS_NOP => Neighbours::Together,
            Self::ShortNops | Self::LongNops | Self::AnyNops => Neighbours::Unknown,
        }
    }
}
